"""A report's sections and their columns, as all writers see them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from dcrawl._analysis.report.survey import Survey

Row = tuple[Any, ...]
Level = Literal["error", "warning", "notice", "listing"]
Kind = Literal[
    "url",
    "text",
    "tag",  # one of a few values, which the table can be narrowed to
    "number",
    "bytes",
    "seconds",
    "route",  # a few URLs, each leading to the next
    "urls",  # any number of them
    "notes",  # None, or a text or None for each URL in the column before
]


class Column(NamedTuple):
    key: str
    kind: Kind
    title: str | None = None  # without one, it is only in the JSON


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    level: Level
    about: str
    columns: tuple[Column, ...]
    find: Callable[[Survey], Iterable[Row]]
    needs: str | None = None  # the option without which a crawl has no data for it
    is_known: Callable[[Survey], bool] | None = None  # if that option alone may not give the data
    better_with: tuple[str, ...] = ()
    counts: str | None = None  # the column whose sum or lengths are counted, in place of the rows

    @property
    def has_groups(self) -> bool:
        """Whether a row is a group of pages. In other sections of findings, a row has a `URL`."""
        return MEMBERS in self.columns

    def count(self, rows: list[Row]) -> int:
        if self.counts is None:
            return len(rows)
        place = [column.key for column in self.columns].index(self.counts)
        return sum(row[place] if isinstance(row[place], int) else len(row[place]) for row in rows)


def section(
    title: str, level: Level, about: str, *columns: Column, **more: Any
) -> Callable[[Callable[[Survey], Iterable[Row]]], Section]:
    """Turn a function that finds rows into a section, whose key is the function's name."""
    return lambda find: Section(find.__name__, title, level, about, columns, find, **more)


URL = Column("url", "url", "URL")
TITLE = Column("title", "text", "Title")
INLINKS = Column("inlinks", "number", "Links in")
SOURCES = Column("sources", "urls", "Found on")
LINK_TEXTS = Column("link_texts", "notes", "Link text")
MEMBERS = Column("urls", "urls", "Pages")
