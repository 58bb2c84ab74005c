"""Reads the records of a CSV, Excel, SQLite or Parquet result back, so that its crawl can go on.

They lack what the table has no column for, so they serve only to write that table again.
"""

import csv
import sqlite3
import sys
from collections.abc import Iterator
from contextlib import closing
from itertools import islice
from pathlib import Path
from typing import Any

from dcrawl._model.page import Page
from dcrawl._results.formats.columns import TableColumn, page_columns
from dcrawl._results.formats.records import Records
from dcrawl._results.formats.spreadsheet import unescaped
from dcrawl._results.metadata import Metadata
from dcrawl._results.parts.rows import StoredColumn, page_of_row
from dcrawl._results.target import Format, Target, require_library_for

_PAGES_PER_BATCH = 500

_Rows = Iterator[dict[str, Any]]


def read_table(target: Target, metadata: Metadata) -> Iterator[list[Page]]:
    require_library_for(target.format)
    columns = page_columns(Records(lambda _: iter(()), metadata, match_options=True))
    stored = list(map(StoredColumn.of, columns))
    if target.format is Format.PARQUET:
        rows = _parquet_rows(target.path)
    else:
        readers = {Format.CSV: _csv_rows, Format.XLSX: _xlsx_rows, Format.SQLITE: _sqlite_rows}
        flat = readers[target.format](target.path)
        rows = ({c.name: _typed(c, row[c.name]) for c in columns} for row in flat)
    while batch := [page_of_row(stored, row) for row in islice(rows, _PAGES_PER_BATCH)]:
        yield batch


def _parquet_rows(path: Path) -> _Rows:
    import pyarrow.parquet as pq

    with pq.ParquetFile(path) as file:
        for batch in file.iter_batches(_PAGES_PER_BATCH):
            yield from batch.to_pylist()


def _csv_rows(path: Path) -> _Rows:
    csv.field_size_limit(sys.maxsize)  # a cell may hold a whole page
    with path.open(encoding="utf-8", newline="") as file:
        rows = ([unescaped(cell) for cell in row] for row in csv.reader(file))
        names = next(rows)
        for row in rows:
            yield {name: cell or None for name, cell in zip(names, row, strict=True)}


def _xlsx_rows(path: Path) -> _Rows:
    from dcrawl._results.formats import workbook

    return workbook.read_table("pages", path)


def _sqlite_rows(path: Path) -> _Rows:
    with closing(sqlite3.connect(f"{path.resolve().as_uri()}?immutable=1", uri=True)) as database:
        database.row_factory = sqlite3.Row
        for row in database.execute("SELECT * FROM pages ORDER BY rowid"):
            links = database.execute(
                "SELECT target FROM links WHERE source = ? ORDER BY rowid", [row["url"]]
            )
            yield dict(row) | {"links": "\n".join(link for (link,) in links) or None}


def _typed(column: TableColumn, flat: Any) -> Any:
    """Undo `flat_value`, and a CSV file's turning everything into text."""
    if flat is None:
        return None
    match column.kind:
        case "list":
            return flat.split("\n")
        case "boolean":
            return flat in (1, "true")
        case "integer":
            return int(flat)
        case "real":
            return float(flat)
    return flat
