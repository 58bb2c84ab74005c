"""Finds the URLs in a file that is either a plain list or a table exported from a spreadsheet."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from dcrawl._inputs.addresses import has_scheme, is_address, unwrap
from dcrawl._model.errors import InvalidInput

_DELIMITERS = "\t;,|"
_SAMPLE_ROWS = 1000
_MAX_TITLE_ROWS = 30
_MAX_COLUMNS = 9999
_MAX_LINES_IN_A_ROW = 100

_COMMENTS = ("#", '"# ', "// ", "```")
_STATED_DELIMITER = re.compile(r'"?sep=([^\w"])"?[,;\s]*', re.IGNORECASE)  # Excel's first line
_URL_HEADING = re.compile(
    r"""(?: [^\W\d]+ [\ _-] ){0,2}
    (?: ur[li] | web\ ?site | home\ ?page | seed | address(?:es)? | adresse | domain
      | host(?:name)? | href | link | loc | page | site | web ) s?
    (?: [\ _-] (?:name|address) )? :?""",
    re.IGNORECASE | re.VERBOSE,
)


class _Row(NamedTuple):
    line_number: int
    cells: list[str]  # without the quotes and brackets that people put around a URL
    as_written: Sequence[str] = ()
    is_comment: bool = False

    @property
    def width(self) -> int:
        return sum(map(bool, self.cells))

    @property
    def has_address(self) -> bool:
        return any(map(is_address, self.cells))

    @property
    def has_url_heading(self) -> bool:
        return any(map(_URL_HEADING.fullmatch, self.cells)) and not self.has_address


# A line's number, the text in its column of URLs, its kept cells, and whether it is commented out.
Entry = tuple[int, str, dict[str, str] | None, bool]


def read_entries(
    lines: list[str], name: str, url_column: str | None, keep: Sequence[str]
) -> Iterator[Entry]:
    """Yield the rows below the titles and headers. Comments are left out, unless they are rows.

    Columns go by heading, or by number from 1. A table needs `url_column` if several hold URLs.
    """
    if stated := _STATED_DELIMITER.fullmatch(lines[0]):
        lines = ["", *lines[1:]]
    delimiter = stated[1] if stated else _delimiter(lines)
    top = list(islice(_rows(lines, delimiter), _MAX_TITLE_ROWS))
    header = _header(top, url_column)
    width = max((len(row.cells) for row in top), default=0)
    kept = {heading: _named_column(header, heading, name, "--keep", width) for heading in keep}
    if not (delimiter or header or kept):  # a plain list, often long enough for this to matter
        for number, line in enumerate(lines, 1):
            if not line.lstrip().startswith(_COMMENTS) and (text := unwrap(line)):
                yield number, text, None, False
        return
    if not delimiter:
        column = 0
    elif url_column:
        column = _named_column(header, url_column, name, "--url-column", _MAX_COLUMNS)
    elif len(top) == 1 and all(map(is_address, filter(None, top[0].cells))) and not kept:
        yield from ((top[0].line_number, cell, None, False) for cell in top[0].cells if cell)
        return
    else:
        column = _only_url_column(_data_rows(lines, delimiter, header), header, name)
    for row in _data_rows(lines, delimiter, header, with_comments=column > 0):
        text = _cell(row.cells, column)
        if not row.is_comment or (len(row.cells) == width and is_address(text)):
            cells = {heading: _cell(row.as_written, n).strip() for heading, n in kept.items()}
            yield row.line_number, text, cells or None, row.is_comment


def _cell(cells: Sequence[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""


def _rows(lines: list[str], delimiter: str, with_comments: bool = False) -> Iterator[_Row]:
    """Yield the rows that are not blank. With no delimiter, each is one cell."""
    index = 0
    while index < len(lines):
        line, length = lines[index], 1
        row = line.split(delimiter) if delimiter else [line]
        is_header = row[0] == "#" and _Row(0, row).has_url_heading  # `#` heads the row numbers
        is_comment = not is_header and line.lstrip().startswith(_COMMENTS)
        if with_comments or not is_comment:
            if delimiter and '"' in line:
                most_lines = 1 if is_comment else _MAX_LINES_IN_A_ROW
                row, length = _quoted_row(lines[index : index + most_lines], delimiter)
            if any(cells := list(map(unwrap, row))):
                yield _Row(index + 1, cells, row, is_comment)
        index += length


def _quoted_row(lines: list[str], delimiter: str) -> tuple[list[str], int]:
    """Return the first row's cells and number of lines. An unclosed quote spoils only its line."""
    ahead = (line + "\n" for line in lines)
    reader = csv.reader(ahead, delimiter=delimiter, skipinitialspace=True, strict=True)
    try:
        return next(reader), reader.line_num
    except csv.Error:
        return lines[0].split(delimiter), 1


def _data_rows(
    lines: list[str], delimiter: str, header: _Row | None, with_comments: bool = False
) -> Iterator[_Row]:
    for row in _rows(lines, delimiter, with_comments):
        if header:
            if row.line_number <= header.line_number or row.cells == header.cells:
                continue
            last = len(header.cells) - 1
            if len(row.cells) > last + 1 and "/" in row.cells[last]:  # a URL with unquoted commas
                row.cells[last:] = [delimiter.join(row.cells[last:]).rstrip(delimiter)]
                row = row._replace(as_written=[*row.as_written[:last], row.cells[last]])
        yield row


def _delimiter(lines: list[str]) -> str:
    """Return the delimiter that splits a header, or else most rows; "" for a plain list.

    `csv.Sniffer` would take the commas and semicolons inside URLs for delimiters.
    """

    def score(delimiter: str) -> tuple[bool, int]:
        rows = list(islice(_rows(lines, delimiter), _SAMPLE_ROWS))
        data = [row for row in rows if row.has_address]
        split = [row for row in data if len(row.cells) > 1]
        has_header = any(len(r.cells) > 1 and r.has_url_heading for r in rows[:_MAX_TITLE_ROWS])
        is_table = (2 * len(split) > len(data) or not data) and (
            has_header or not all(_may_be_one_url(lines[n - 1], cells) for n, cells, *_ in split)
        )
        return (has_header, len(split)) if is_table else (False, 0)

    best = max(_DELIMITERS, key=score)
    return best if any(score(best)) else ""


def _may_be_one_url(line: str, cells: list[str]) -> bool:
    """Whether the delimiters in this line could all be part of one URL's path or query."""
    first, *rest = cells
    in_path = "/" in first.replace("//", "", 1) and (not first.endswith("/") or "=" in rest[0])
    return (
        is_address(first)
        and (in_path or "?" in first)
        and bool(rest[-1] and re.fullmatch(r'[^\s"]+', line.strip()))
        and not any(has_scheme(cell) or re.match(r"[\w.+-]+@[\w-]+\.", cell) for cell in rest)
    )


def _header(top: list[_Row], url_column: str | None) -> _Row | None:
    """Return the widest row of headings above the data. The rows above it are titles."""

    def is_named(row: _Row) -> bool:
        return row.has_url_heading or bool(_columns_headed(row, url_column))

    width = max((row.width for row in top if is_named(row)), default=0)
    candidates = []
    for row in top:
        if not row.has_address:
            if is_named(row) or (row.width > 1 and "://" not in "".join(row.cells)):
                candidates.append(row)
        elif row.width >= width or any(above.width >= width for above in candidates):
            break  # otherwise it is a title that names a site
    return max(reversed(candidates), key=lambda row: (row.width, is_named(row)), default=None)


def _columns_headed(header: _Row | None, heading: str | None) -> list[int]:
    cells = header.cells if header and heading else []
    return [n for n, cell in enumerate(cells) if cell.casefold() == str(heading).strip().casefold()]


def _named_column(header: _Row | None, wanted: str, name: str, flag: str, width: int) -> int:
    columns = _columns_headed(header, wanted)
    if len(columns) == 1:
        return columns[0]
    if not columns and re.fullmatch(r"[1-9][0-9]{0,3}", wanted) and int(wanted) <= width:
        return int(wanted) - 1
    problem = "several columns" if columns else "no column"
    known = _describe(range(len(header.cells)), header) if header else "it has no header"
    raise InvalidInput(
        f"{name} has {problem} named {wanted!r}; give {flag} a name or a number: {known}"
    )


def _only_url_column(rows: Iterable[_Row], header: _Row | None, name: str) -> int:
    """Return the column that holds URLs, or raise InvalidInput if there are several."""
    filled: Counter[int] = Counter()
    urls: Counter[int] = Counter()
    for row in rows:
        for column, cell in enumerate(row.cells):
            filled[column] += bool(cell)
            urls[column] += is_address(cell)
    headed = [n for n, h in enumerate(header.cells if header else []) if _URL_HEADING.fullmatch(h)]
    some = sorted(+urls)
    # A few addresses among names or notes do not make a column of URLs, unless no other has more.
    columns = [
        n for n in some if n in headed or 2 * urls[n] > filled[n] or urls[n] == max(urls.values())
    ]
    if len(columns) > 1:
        raise InvalidInput(
            f"{name} has URLs in several columns; choose one with --url-column:"
            f" {_describe(columns, header)}"
        )
    return (columns or headed or [0])[0]


def _describe(columns: Iterable[int], header: _Row | None) -> str:
    headings = dict(enumerate(header.cells if header else []))
    return ", ".join(
        f"{headings[n]!r} ({n + 1})" if headings.get(n) else str(n + 1) for n in columns
    )
