"""CSV in UTF-8, escaped so that no spreadsheet runs a cell as a formula."""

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
_SIGN = r"[-=+@\uff0d\uff1d\uff0b\uff20]"
_FORMULA = re.compile(rf"[\t\r]|[\s\ufeff\u200b]*{_SIGN}")
# A spreadsheet that splits at semicolons or tabs misses our quotes. So for it, a cell also begins
# after each of those, and after each line break. `'` is skipped so that escaping can be undone.
_BREAK = r"([;\t\r\n])"
_BEFORE_SIGN = rf"""(?=(?:[^\S\t\r\n]|["'\ufeff\u200b])*+{_SIGN})"""
_INNER_FORMULA = re.compile(_BREAK + _BEFORE_SIGN)
_INNER_ESCAPE = re.compile(f"{_BREAK}'{_BEFORE_SIGN}")


def write(records: Records, path: Path) -> int:
    return write_table(page_columns(records), records.pages(), path)


def write_table(columns: Sequence[TableColumn], rows: Iterable[object], path: Path) -> int:
    values = ([column.flat_value(row) for column in columns] for row in rows)
    return write_rows([column.name for column in columns], values, path)


def write_rows(
    header: Sequence[str], rows: Iterable[Sequence[object]], path: Path, encoding: str = "utf-8"
) -> int:
    count = 0
    with replacing(path) as file:
        table = csv_writer(file, encoding)
        table.writerow(map(_cell, header))
        for row in rows:
            table.writerow(map(_cell, row))
            count += 1
    return count


def csv_writer(file: BinaryIO, encoding: str = "utf-8") -> Any:
    return csv.writer(codecs.getwriter(encoding)(file))


def unescaped(cell: str) -> str:
    text = _INNER_ESCAPE.sub(r"\1", cell)
    return text[1:] if text.startswith("'") and _FORMULA.match(text, 1) else text


def _cell(value: object) -> object:
    if isinstance(value, str):
        text = without_controls(value)
        escaped = _INNER_FORMULA.sub(r"\1'", text)
        return f"'{escaped}" if _FORMULA.match(text) else escaped
    return str(value).lower() if isinstance(value, bool) else value
