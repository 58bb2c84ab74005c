"""Tells data tables from layout tables, and makes a table of what only roles mark as one."""

from collections import Counter
from itertools import accumulate

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import element
from dcrawl._content.tree import outermost, remove, size_of

MAX_SPAN = 100
# Markdown pads every row to the widest, so a few cells could stand for millions.
_MAX_PLACES_PER_CELL = 20
_CELLS = "[role$=cell], [role=columnheader], [role=rowheader]"


def holds_data(table: LexborNode) -> bool:
    if table.attrs.sget("role") in ("presentation", "none") or holds_table(table):
        return False
    if not table.css_first("th"):
        is_one_row = len(table.css("tr")) == 1
        if table.css_first("h1, h2, h3, p, pre, ul, ol, dl" if is_one_row else "h1, h2, h3"):
            return False
    rows = [row.css("td, th") for row in table.css("tr")]
    is_grid = any(len(row) > 1 for row in rows) or bool(table.css_first("th"))
    return is_grid and len(rows) * _width(rows) <= _MAX_PLACES_PER_CELL * sum(map(len, rows))


def rewrite_as_table(drawn: LexborNode) -> None:
    """Put a table in the place of an element's content, unless some text lies outside its cells."""
    table = element(drawn, "table", map(_row, outermost(drawn.css("[role=row]"))))
    if table.first_child and size_of(table.text()) == size_of(drawn.text()):
        remove(list(drawn.iter(include_text=True)))
        drawn.insert_child(table)


def _row(drawn: LexborNode) -> LexborNode:
    cells = (
        element(cell, "th" if "header" in cell.attrs.sget("role") else "td", [cell])
        for cell in outermost(drawn.css(_CELLS))
    )
    return element(drawn, "tr", cells)


def put_foot_last(table: LexborNode) -> None:
    """Move `tfoot` to the end, where browsers show it. HTML 4 puts it before the body."""
    if foot := table.css_first("tfoot"):
        table.insert_child(foot)
        remove([foot])


def spans_of(cell: LexborNode) -> dict[str, int]:
    attributes, spans = cell.attributes, {}
    for name in ("colspan", "rowspan"):
        digits = (attributes.get(name) or "").strip()[:9]
        if digits.isdecimal() and int(digits) > 1:
            spans[name] = min(int(digits), MAX_SPAN)
    return spans


def holds_table(table: LexborNode) -> bool:
    """Whether a table is nested in this one. Stops at the first, to stay fast on deep nesting."""
    return any(child.css_first("table") for child in table.iter() if child.is_element_node)


def _width(rows: list[list[LexborNode]]) -> int:
    change: Counter[int] = Counter()
    for number, row in enumerate(rows):
        for cell in row:
            spans = spans_of(cell)
            columns = spans.get("colspan", 1)
            change[number] += columns
            change[number + spans.get("rowspan", 1)] -= columns
    return max(accumulate(change[number] for number in range(len(rows))))
