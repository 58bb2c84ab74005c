"""Excel workbooks, through XlsxWriter. What is past one of Excel's limits goes to another sheet."""

import contextlib
import logging
import re
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

import xlsxwriter
from xlsxwriter.exceptions import FileCreateError
from xlsxwriter.utility import xl_rowcol_to_cell

from dcrawl._results.files import WriteFailed, replacing
from dcrawl._results.formats.columns import TableColumn, page_columns
from dcrawl._results.formats.records import Records
from dcrawl._words import counted

log = logging.getLogger("dcrawl")

MOST_ROWS = 1_048_576
_MOST_COLUMNS = 16_384
_LONGEST_CELL = 32_767  # in UTF-16 units, of which a character takes one or two
_PIECE = 16_000  # characters, which fit in a cell whichever they are
_INEXACT = 10**15  # Excel keeps 15 digits of a number
_LONG_TEXTS = "Long texts"
_CONTINUED = f" [continued on the sheet {_LONG_TEXTS}]"
_WIDE_COLUMNS = {"url", "page", "title", "found on", "pages", "section", "redirects to"}


def write(records: Records, path: Path) -> int:
    return write_table("pages", page_columns(records), records.pages(), path)


def write_table(
    name: str, columns: Sequence[TableColumn], rows: Iterable[object], path: Path
) -> int:
    values = ([column.flat_value(row) for column in columns] for row in rows)
    with new_workbook(path) as workbook:
        return workbook.add_table(name, [column.name for column in columns], values)


def read_table(name: str, path: Path) -> Iterator[dict[str, Any]]:
    """Yield the rows that `write_table` wrote, from all their sheets and with long texts whole."""
    import openpyxl

    def rows_of(table: str) -> Iterator[dict[str, Any]]:
        for sheet in book:
            if re.fullmatch(rf"{table}( \d+)?", sheet.title):
                header = next(sheet.values)
                for row in sheet.iter_rows(min_row=2, max_col=len(header), values_only=True):
                    yield dict(zip(map(_as_written, header), map(_as_written, row), strict=True))

    with contextlib.closing(openpyxl.load_workbook(path, read_only=True)) as book:
        # They are in the order of the cells that they continue.
        rests = groupby(rows_of(_LONG_TEXTS), lambda part: (part["sheet"], part["cell"]))
        for row in rows_of(name):
            for column, value in row.items():
                if isinstance(value, str) and value[_PIECE:] == _CONTINUED:
                    row[column] = value[:_PIECE] + "".join(p["text"] for p in next(rests)[1])
            yield row


def _as_written(value: Any) -> Any:
    """Undo Excel's escapes of control characters, such as `_x000D_`."""
    from openpyxl.utils.escape import unescape

    return unescape(value) if isinstance(value, str) else value


@contextlib.contextmanager
def new_workbook(path: Path) -> Iterator["Workbook"]:
    """Yield a workbook, which replaces `path` if the block ends without an error."""
    with replacing(path) as file, tempfile.TemporaryDirectory(prefix="dcrawl-") as scratch:
        # With `constant_memory`, each row goes to a file in `scratch` once the next has begun.
        options = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True}
        book = xlsxwriter.Workbook(file, options)
        workbook = Workbook(book)
        yield workbook
        try:
            book.close()
        except FileCreateError as error:
            raise error.args[0] from None  # the OSError
    if workbook.long_cells:
        cells = counted(workbook.long_cells, "cell")
        log.warning('%s: text too long for %s goes on in the sheet "%s"', path, cells, _LONG_TEXTS)


class Workbook:
    def __init__(self, book: Any) -> None:
        self.book = book
        self.long_cells = 0
        self._long_texts: _Sheets | None = None

    def add_table(self, name: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> int:
        """Write the rows under a header, on as many sheets as they need. Return their number."""
        if len(header) > _MOST_COLUMNS:
            raise WriteFailed(f"{len(header):,} columns do not fit in Excel's {_MOST_COLUMNS:,}")
        sheets = _Sheets(self, name, header)
        count = 0
        for row in rows:
            sheets.append(row)
            count += 1
        if count >= MOST_ROWS:
            log.warning('the rows past Excel\'s limit go on in the sheet "%s 2"', name)
        return count

    def set_aside(self, text: str, sheet: str, cell: str) -> str:
        """Move the end of a text to the sheet of long texts, and return what stays in its cell."""
        self.long_cells += 1
        if self._long_texts is None:
            self._long_texts = _Sheets(self, _LONG_TEXTS, ["sheet", "cell", "part", "text"])
        for part, start in enumerate(range(_PIECE, len(text), _PIECE), 2):
            self._long_texts.append([sheet, cell, part, text[start : start + _PIECE]])
        return text[:_PIECE] + _CONTINUED


class _Sheets:
    """The sheets of one table: `name`, and when that is full `name 2`, and so on."""

    def __init__(self, workbook: Workbook, name: str, header: Sequence[str]) -> None:
        self._workbook, self._name, self._header = workbook, name, header
        self._count = 0
        self._begin_sheet()

    def append(self, values: Sequence[object]) -> None:
        if self._row == MOST_ROWS:
            self._begin_sheet()
        for column, value in enumerate(values):
            if value is not None:
                self._write(column, value)
        self._row += 1

    def _begin_sheet(self) -> None:
        book = self._workbook.book
        self._count += 1
        name = self._name if self._count == 1 else f"{self._name} {self._count}"
        self._sheet, self._row = book.add_worksheet(name), 0
        for column, title in enumerate(self._header):
            self._sheet.set_column(column, column, 50 if title.lower() in _WIDE_COLUMNS else 18)
        self._sheet.set_row(0, None, book.add_format({"bold": True}))
        self._sheet.freeze_panes(1, 0)
        self.append(self._header)

    def _write(self, column: int, value: object) -> None:
        """Write a cell with its type, since XlsxWriter's `write` takes `=1` for a formula."""
        sheet, row = self._sheet, self._row
        if isinstance(value, bool):
            sheet.write_boolean(row, column, value)
        elif isinstance(value, float) or (isinstance(value, int) and abs(value) < _INEXACT):
            sheet.write_number(row, column, value)
        else:
            text = str(value)
            if len(text) > _PIECE and len(text.encode("utf-16-le")) > 2 * _LONGEST_CELL:
                text = self._workbook.set_aside(text, sheet.name, xl_rowcol_to_cell(row, column))
            sheet.write_string(row, column, text)
