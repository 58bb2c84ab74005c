"""CSV, escaped so that no spreadsheet runs a cell as a formula."""

import codecs
import csv
import re
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any, BinaryIO

from dcrawl._results.files import replacing
from dcrawl._results.formats.columns import TableColumn, page_columns
from dcrawl._results.formats.records import Records, without_controls

# Spreadsheets may skip white space first, and some take the full-width signs too.
_FORMULA = re.compile(r"[\t\r]|[\s\ufeff\u200b]*[-=+@\uff0d\uff1d\uff0b\uff20]")


def write(records: Records, path: Path) -> int:
    return write_table(page_columns(records), records.pages(), path)


def write_table(columns: Sequence[TableColumn], rows: Iterable[object], path: Path) -> int:
    count = 0
    with replacing(path) as file:
        table = csv_writer(file)
        table.writerow(_cell(column.name) for column in columns)
        for row in rows:
            table.writerow([_cell(column.flat_value(row)) for column in columns])
            count += 1
    return count


def csv_writer(file: BinaryIO) -> Any:
    return csv.writer(codecs.getwriter("utf-8")(file))


def unescaped(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell, 1) else cell


def _cell(value: object) -> object:
    if isinstance(value, str):
        text = without_controls(value)
        return f"'{text}" if _FORMULA.match(text) else text
    return str(value).lower() if isinstance(value, bool) else value
