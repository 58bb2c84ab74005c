"""An SQLite database with the tables `pages`, `links` and `sites`."""

import contextlib
import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from dcrawl._model.page import Page, key_of
from dcrawl._results.files import WriteFailed, draft_for, put_in_place
from dcrawl._results.formats.columns import TableColumn, page_columns, site_columns
from dcrawl._results.formats.records import Records

_TYPES = {"integer": "INTEGER", "boolean": "INTEGER", "real": "REAL", "any": ""}

_BEGINNING = """
    PRAGMA journal_mode = OFF;  -- a draft that fails is thrown away
    PRAGMA synchronous = OFF;
"""
_END = """
    CREATE INDEX pages_by_url ON pages (url);
    CREATE INDEX links_by_source ON links (source);
    CREATE INDEX links_by_target ON links (target);
"""


def write(records: Records, path: Path) -> int:
    with new_database(path) as database:
        return _fill(database, records)


@contextlib.contextmanager
def new_database(path: Path) -> Iterator[sqlite3.Connection]:
    """Open an empty database, which replaces `path` if the block ends without an error."""
    with draft_for(path) as draft:
        try:
            with contextlib.closing(sqlite3.connect(draft)) as database:
                database.executescript(_BEGINNING)
                yield database
                database.commit()
        except (sqlite3.Error, OverflowError) as error:
            raise WriteFailed(f"cannot write {path}: {error}") from None
        # SQLite would replay an earlier database's journal into this one, and so ruin it.
        for journal in "-journal", "-wal", "-shm":
            Path(f"{path.resolve()}{journal}").unlink(missing_ok=True)
        put_in_place(draft, path)


def _fill(database: sqlite3.Connection, records: Records) -> int:
    database.execute("CREATE TABLE links (source TEXT, target TEXT, nofollow INTEGER)")
    pages = Table(database, "pages", [c for c in page_columns(records) if c.name != "links"])
    sites = Table(database, "sites", site_columns())
    sites.insert(records.metadata.sites if records.metadata else ())
    count = 0
    for batch in records.batches(True):
        pages.insert(batch)
        database.executemany("INSERT INTO links VALUES (?, ?, ?)", _links(batch))
        count += len(batch)
    database.executescript(_END)
    return count


def _links(pages: Iterable[Page]) -> Iterator[tuple[str, str, int]]:
    for page in pages:
        source, not_followed = key_of(page), set(page.nofollow)
        for link in page.links:
            yield source, link, int(link in not_followed)


class Table:
    def __init__(
        self, database: sqlite3.Connection, name: str, columns: Sequence[TableColumn]
    ) -> None:
        self._database = database
        self._columns = columns
        self._insert = f"INSERT INTO {name} VALUES ({', '.join('?' * len(columns))})"
        declared = (f"{_quoted(c.name)} {_TYPES.get(c.kind, 'TEXT')}" for c in columns)
        database.execute(f"CREATE TABLE {name} ({', '.join(declared)})")

    def insert(self, rows: Iterable[object]) -> None:
        values = ([column.flat_value(row) for column in self._columns] for row in rows)
        self._database.executemany(self._insert, values)


def _quoted(name: str) -> str:
    return '"{}"'.format(name.replace('"', '""'))
