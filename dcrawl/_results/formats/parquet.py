"""Parquet, through pyarrow."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from dcrawl._results.files import WriteFailed, replacing
from dcrawl._results.formats.columns import TableColumn, page_columns
from dcrawl._results.formats.records import Records

_BYTES_PER_GROUP = 16 * 1024 * 1024  # a row group is held in memory until it is written
_TYPES = {
    "text": pa.string(),
    "json": pa.string(),
    "integer": pa.int64(),
    "real": pa.float64(),
    "boolean": pa.bool_(),
    "list": pa.list_(pa.string()),
}


def write(records: Records, path: Path) -> int:
    columns = page_columns(records)
    schema = pa.schema([(column.name, _TYPES[column.kind]) for column in columns])
    count = 0
    try:
        with replacing(path) as file, pq.ParquetWriter(file, schema, compression="zstd") as writer:
            for group in _row_groups(records, columns, schema):
                writer.write_table(group)
                count += len(group)
    except (pa.ArrowException, OverflowError) as error:
        raise WriteFailed(f"cannot write {path}: {error}") from None
    return count


def _row_groups(
    records: Records, columns: Sequence[TableColumn], schema: pa.Schema
) -> Iterator[pa.Table]:
    held, size = [], 0
    for batch in filter(None, records.batches(True)):
        values = {column.name: list(map(column.value, batch)) for column in columns}
        held.append(pa.table(values, schema))
        size += held[-1].nbytes
        if size >= _BYTES_PER_GROUP:
            yield pa.concat_tables(held)
            held, size = [], 0
    if held:
        yield pa.concat_tables(held)
