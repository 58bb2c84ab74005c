"""A section's rows without lists in their cells: one for each finding and page."""

from collections.abc import Iterator
from typing import Any

from dcrawl._analysis.report.section import MEMBERS, SOURCES, URL, Column, Row, Section

Cells = dict[Column, Any]


def flat_rows(section: Section, row: Row) -> Iterator[Cells]:
    """Yield the row's cells once for each URL in its list, or once if there is none."""
    cells: Cells = {}
    lists = {}
    for column, value in zip(section.columns, row, strict=True):
        if column.kind in ("urls", "notes"):
            lists[column] = value or ()
        cells[column] = " -> ".join(value) or None if column.kind == "route" else value
    for place in range(max([1, *map(len, lists.values())])):
        yield cells | {column: items[place] if items else None for column, items in lists.items()}


def url_of(section: Section, row: Row) -> str:
    """Return what the finding is about: a link or a page, or the first page of a group."""
    value = row[section.columns.index(MEMBERS if section.has_groups else URL)]
    return str(value[0] if section.has_groups else value)


def page_of(cells: Cells) -> str | None:
    """Return the page on which to mend the finding. A broken seed has none."""
    page: str | None = next(cells[c] for c in (SOURCES, MEMBERS, URL) if c in cells)
    return page


def problem_of(section: Section, cells: Cells) -> str:
    return next((str(cells[c]) for c in cells if c.key == "problem"), section.title)


def details_of(cells: Cells) -> str:
    """Return in words the cells that are not the finding's URL, page, problem or link text."""
    return ", ".join(
        f"{column.title}: {value}"
        for column, value in cells.items()
        if column.title
        and value is not None
        and column.key not in ("url", "problem")
        and column.kind not in ("urls", "notes")
    )
