"""Where the addresses are in a file that may be a plain list or a spreadsheet's export.

Commas and semicolons are at home in URLs too. So a file is a table only if most of its lines have
the delimiter, and some line makes no sense as a single URL.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from dcrawl._inputs.addresses import has_scheme, is_address, unwrap

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 1000
_MAX_TITLE_ROWS = 30
_MAX_LINES_IN_A_ROW = 100

_STATED_DELIMITER = re.compile(r'"?sep=([^\w"])"?[,;\s]*', re.IGNORECASE)
_HEADING = re.compile(
    r"""(?: [^\W\d]+ [\ _-] ){0,2}
    (?: (?P<surely> ur[li] | web\ ?site | home\ ?page | seed )
      | address(?:es)? | adresse | domain | host(?:name)? | href | link | loc | page
      | site | web ) s?
    (?: [\ _-] (?:name|address) )? :?""",
    re.IGNORECASE | re.VERBOSE,
)
_UNBROKEN = re.compile(r"[^\s\"]+")
_EMAIL = re.compile(r"[\w.+-]++@[\w-]++\.[\w.-]+")


class Cell(NamedTuple):
    line_number: int
    text: str


class _Row(NamedTuple):
    line_number: int
    cells: list[str]

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))

    def at(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""


def address_cells(lines: list[str]) -> Iterator[Cell]:
    """What stands where an address should, leaving out comments, titles and headings."""
    if stated := _STATED_DELIMITER.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    delimiter = stated[1] if stated else _guess_delimiter(lines)
    sample = list(islice(_rows(lines, delimiter), _SAMPLE_ROWS))
    if len(sample) == 1 and all(map(is_address, filter(None, sample[0].cells))):
        yield from (Cell(sample[0].line_number, cell) for cell in sample[0].cells if cell)
        return

    column = _address_column(sample)
    header = _header(sample, column)
    for row in _rows(lines, delimiter):
        if header and (row.line_number <= header.line_number or row.cells == header.cells):
            continue
        text = row.at(column)
        if delimiter and header and len(header.cells) == column + 1 and "/" in text:
            text = delimiter.join(row.cells[column:]).rstrip(delimiter)  # it was not quoted
        if not header and not is_address(text):
            text = next(filter(has_scheme, row.cells), text)  # nothing says which column is meant
        if text:
            yield Cell(row.line_number, text)


def _rows(lines: list[str], delimiter: str | None) -> Iterator[_Row]:
    index = 0
    while index < len(lines):
        line, length = lines[index], 1
        if not _is_remark(line):
            if delimiter and '"' in line:
                cells, length = _quoted_row(lines, index, delimiter)
            else:
                cells = line.split(delimiter) if delimiter else [line]
            if any(cells := list(map(unwrap, cells))):
                yield _Row(index + 1, cells)
        index += length


def _is_remark(line: str) -> bool:
    text = line.lstrip()
    return not text or (text.startswith(("#", "// ", "```", '"# ')) and not _is_numbering(text))


def _is_numbering(line: str) -> bool:
    """A first column may be headed `#`."""
    return len(line) > 2 and line[1] in _DELIMITERS and any(map(_is_heading, line.split(line[1])))


def _quoted_row(lines: list[str], index: int, delimiter: str) -> tuple[list[str], int]:
    """Its cells, and how many lines it takes. A quote that is never closed costs no other line."""
    ahead = (lines[n] + "\n" for n in range(index, min(index + _MAX_LINES_IN_A_ROW, len(lines))))
    reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return lines[index].split(delimiter), 1


def _is_heading(cell: str) -> bool:
    return _HEADING.fullmatch(unwrap(cell)) is not None


def _is_header(row: _Row) -> bool:
    return any(map(_is_heading, row.cells)) and not any(map(is_address, row.cells))


def _guess_delimiter(lines: list[str]) -> str | None:
    """Of those that make the file a table, the one that lays bare the most addresses."""
    scores = {delimiter: _score(lines, delimiter) for delimiter in _DELIMITERS}
    best = max(scores, key=scores.__getitem__)
    return best if scores[best] > (False, 0) else None


def _score(lines: list[str], delimiter: str) -> tuple[bool, int]:
    sample = list(islice(_rows(lines, delimiter), _SAMPLE_ROWS))
    data = [row for row in sample if any(map(is_address, row.cells))]
    split = [row for row in data if len(row.cells) > 1]
    has_header = any(len(row.cells) > 1 and _is_header(row) for row in sample[:_MAX_TITLE_ROWS])
    is_table = (2 * len(split) > len(data) or not data) and (
        has_header or not all(_may_be_one_url(lines[row.line_number - 1], row) for row in split)
    )
    return (has_header, len(split)) if is_table else (False, 0)


def _may_be_one_url(line: str, row: _Row) -> bool:
    first, *rest = row.cells
    is_within_path = "/" in first.replace("//", "", 1) and (
        not first.endswith("/") or "=" in rest[0]
    )
    return (
        is_address(first)
        and (is_within_path or "?" in first)
        and bool(rest[-1] and _UNBROKEN.fullmatch(line.strip()))
        and not any(has_scheme(cell) or _EMAIL.fullmatch(cell) for cell in rest)
    )


def _address_column(sample: list[_Row]) -> int:
    """Of the columns that hold addresses: the best heading, the most addresses, the leftmost."""
    counts: Counter[int] = Counter()
    for row in sample:
        for column, cell in enumerate(row.cells):
            if is_address(cell):
                counts[column] += 2 if has_scheme(cell) else 1
    headers = [row for row in sample[:_MAX_TITLE_ROWS] if _is_header(row)]

    def merit(column: int) -> tuple[int, int, int]:
        headings = filter(None, (_HEADING.fullmatch(row.at(column)) for row in headers))
        clarity = max((2 if heading["surely"] else 1 for heading in headings), default=0)
        return clarity, counts[column], -column

    return max(counts, key=merit, default=0)


def _header(sample: list[_Row], column: int) -> _Row | None:
    """The last row that is only words, above the first one with data. All above it are titles."""
    header = None
    top = sample[:_MAX_TITLE_ROWS]
    width = max((row.width for row in top if _is_header(row)), default=0)
    for row in top:
        cell = row.at(column)
        if is_address(cell) and (header or row.width >= width):  # a title may name a site, too
            break
        is_named = header is not None and _is_heading(header.at(column))
        is_wide = row.width > 1 and not any(map(is_address, row.cells))
        if _is_heading(cell) or (is_wide and not is_named and "/" not in cell):
            header = row
    return header
