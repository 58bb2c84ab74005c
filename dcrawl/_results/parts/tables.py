"""One part's file in each format: writing it, reading it back, and taking records out of it."""

import csv
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager
from pathlib import Path
from typing import Any

from dcrawl._model.follow import request_key
from dcrawl._model.page import Page, key_of
from dcrawl._results.files import replacing
from dcrawl._results.formats import lines, spreadsheet
from dcrawl._results.formats.columns import TableColumn
from dcrawl._results.formats.records import Records
from dcrawl._results.jsonl import read_batches, read_lines
from dcrawl._results.parts.rows import StoredColumn, page_of_row
from dcrawl._results.target import Format

_PAGES_PER_BATCH = 500

_Keeps = Callable[[str], bool]  # is given a record's key


def write(format: Format, columns: Sequence[TableColumn], records: Records, path: Path) -> None:
    if format is Format.PARQUET:
        from dcrawl._results.formats import parquet  # pyarrow is an extra, and slow to load

        typed = [(column, parquet.TYPES[column.kind]) for column in columns]
        parquet.write_table(typed, records.batches(True), path)
    elif format is Format.CSV:
        spreadsheet.write_table(columns, records.pages(), path)
    else:
        (lines.write_gzip if format is Format.GZIP else lines.write_jsonl)(records, path)


def read(format: Format, columns: Sequence[StoredColumn], path: Path) -> Iterator[list[Page]]:
    """Yield the records of a part. CSV cannot be read back, since it escapes some text."""
    if format is not Format.PARQUET:
        yield from read_batches(path, _PAGES_PER_BATCH)
        return
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(
            _PAGES_PER_BATCH, columns=[column.name for column in columns]
        ):
            yield [page_of_row(columns, row) for row in batch.to_pylist()]


def copy(format: Format, old: Path, new: Path, keeps: _Keeps) -> int:
    """Copy a part with only some of its records, and return their number."""
    if format is Format.PARQUET:
        return _copy_parquet(old, new, keeps)
    if format is Format.CSV:
        return _copy_csv(old, new, keeps)
    count = 0
    with replacing_lines(format, new) as file:
        for page, line in read_lines(old):
            if keeps(key_of(page)):
                file.write(line)
                count += 1
    return count


def replacing_lines(format: Format, path: Path) -> AbstractContextManager[Any]:
    return lines.replacing_gzipped(path) if format is Format.GZIP else replacing(path)


def _copy_parquet(old: Path, new: Path, keeps: _Keeps) -> int:
    import pyarrow.parquet as pq

    count = 0
    with pq.ParquetFile(old) as source, replacing(new) as file:
        key_columns = [
            name for name in source.schema_arrow.names if name in ("url", "request_hash")
        ]
        with pq.ParquetWriter(file, source.schema_arrow, compression="zstd") as writer:
            for group in map(source.read_row_group, range(source.num_row_groups)):
                kept = group.filter(
                    [keeps(_key(row)) for row in group.select(key_columns).to_pylist()]
                )
                if len(kept):
                    writer.write_table(kept)
                    count += len(kept)
    return count


def _copy_csv(old: Path, new: Path, keeps: _Keeps) -> int:
    csv.field_size_limit(sys.maxsize)  # a cell may hold a whole page
    count = 0
    with old.open(encoding="utf-8", newline="") as source, replacing(new) as file:
        rows, table = csv.reader(source), spreadsheet.csv_writer(file)
        table.writerow(names := next(rows))
        for row in rows:
            cells = dict(zip(names, row, strict=True))
            if keeps(_key(cells | {"url": spreadsheet.unescaped(cells["url"])})):
                table.writerow(row)
                count += 1
    return count


def _key(row: dict[str, Any]) -> str:
    request_hash = row.get("request_hash")  # a column of --extract can have that name too
    return request_key(row["url"], request_hash if isinstance(request_hash, str) else None)
