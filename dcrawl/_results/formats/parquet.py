"""Parquet, through pyarrow."""

from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dcrawl._results.files import WriteFailed, replacing
from dcrawl._results.formats.columns import TableColumn, page_columns
from dcrawl._results.formats.records import Records

_Batches = Iterable[Sequence[object]]

_BYTES_PER_GROUP = 16 * 1024 * 1024  # a row group is held in memory until it is written
TYPES = {
    "text": pa.string(),
    "json": pa.string(),
    "integer": pa.int64(),
    "real": pa.float64(),
    "boolean": pa.bool_(),
    "list": pa.list_(pa.string()),
}


def write(records: Records, path: Path) -> int:
    typed = [(column, TYPES[column.kind]) for column in page_columns(records)]
    return write_table(typed, records.batches(True), path)


def write_table(
    typed: Sequence[tuple[TableColumn, pa.DataType]], batches: _Batches, path: Path
) -> int:
    columns = [column for column, _ in typed]
    schema = pa.schema([(column.name, data_type) for column, data_type in typed])
    count = 0
    try:
        with replacing(path) as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for group in _row_groups(batches, columns, schema):
                writer.write_table(group)
                count += len(group)
    except (pa.ArrowException, OverflowError) as error:
        raise WriteFailed(f"cannot write {path}: {error}") from None
    return count


def _row_groups(
    batches: _Batches, columns: Sequence[TableColumn], schema: pa.Schema
) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(None, batches):
        values = {column.name: list(map(column.value, batch)) for column in columns}
        held.append(pa.table(values, schema))
        size += held[-1].nbytes
        if size >= _BYTES_PER_GROUP:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)
