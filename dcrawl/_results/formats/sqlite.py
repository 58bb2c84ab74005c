"""An SQLite database with the tables `pages`, `links` and `sites`."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dcrawl._model.page import Page
from dcrawl._results.files import WriteFailed, draft_for, put_in_place
from dcrawl._results.formats.columns import TableColumn, page_columns, site_columns
from dcrawl._results.formats.records import Records

_TYPES = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL"}

_BEGINNING = """
    PRAGMA journal_mode = OFF;  -- a draft that fails is thrown away
    PRAGMA synchronous = OFF;
    CREATE TABLE links (source TEXT, target TEXT, nofollow INTEGER);
"""
_END = """
    CREATE INDEX pages_by_url ON pages (url);
    CREATE INDEX links_by_source ON links (source);
    CREATE INDEX links_by_target ON links (target);
"""


def write(records: Records, path: Path) -> int:
    with draft_for(path) as draft:
        try:
            with contextlib.closing(sqlite3.connect(draft)) as database:
                count = _fill(database, records)
        except (sqlite3.Error, OverflowError) as error:
            raise WriteFailed(f"cannot write {path}: {error}") from None
        # SQLite would replay an earlier database's journal into this one, and so ruin it.
        for journal in "-journal", "-wal", "-shm":
            Path(f"{path.resolve()}{journal}").unlink(missing_ok=True)
        put_in_place(draft, path)
    return count


def _fill(database: sqlite3.Connection, records: Records) -> int:
    database.executescript(_BEGINNING)
    pages = _Table(database, "pages", [c for c in page_columns(records) if c.name != "links"])
    sites = _Table(database, "sites", site_columns())
    sites.insert(records.metadata.sites if records.metadata else ())
    count = 0
    for batch in records.batches(True):
        pages.insert(batch)
        database.executemany("INSERT INTO links VALUES (?, ?, ?)", _links(batch))
        count += len(batch)
    database.commit()
    database.executescript(_END)
    return count


def _links(pages: Iterable[Page]) -> Iterator[tuple[str, str, int]]:
    for page in pages:
        not_followed = set(page.nofollow)
        for link in page.links:
            yield page.url, link, int(link in not_followed)


class _Table:
    def __init__(
        self, database: sqlite3.Connection, name: str, columns: Sequence[TableColumn]
    ) -> None:
        self._database = database
        self._columns = columns
        self._insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})"
        # A column's name has only letters, digits, `_` and `-`.
        declared = (f'"{column.name}" {_TYPES.get(column.kind, "TEXT")}' for column in columns)
        database.execute(f"CREATE TABLE {name} ({', '.join(declared)})")

    def insert(self, rows: Iterable[object]) -> None:
        values = ([column.flat_value(row) for column in self._columns] for row in rows)
        self._database.executemany(self._insert, values)
