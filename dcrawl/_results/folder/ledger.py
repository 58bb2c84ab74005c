"""The list of the files that dcrawl wrote into a folder. No other file there is ever touched.

It is kept as sorted JSON Lines, which suit version control, and is worked on in a temporary
database, which keeps it out of memory.
"""

import filecmp
import sqlite3
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from dcrawl._model.errors import InvalidInput
from dcrawl._results.files import draft_for, put_in_place
from dcrawl._results.folder.names import stem_of

# What this export has learnt of a file's page. It is "absent" until a record of it comes.
Fate = Literal["absent", "present", "staged", "gone"]


class Entry(msgspec.Struct, omit_defaults=True):
    url: str
    suffix: Annotated[str, msgspec.Meta(pattern=r"^\.[a-z]+\Z")]
    digest: str
    reach: str  # of the last crawl that had the page
    earlier_digest: str = ""  # which the file still has if an export was killed

    @property
    def name(self) -> str:
        return stem_of(self.url) + self.suffix


_decode = msgspec.json.Decoder(Entry).decode


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE files (url, suffix, entry, fate, PRIMARY KEY (url, suffix)) WITHOUT ROWID"
        )

    def load(self) -> None:
        if not self._path.exists():
            return
        with self._path.open("rb") as file:
            for number, line in enumerate(file, 1):
                try:
                    self.put(_decode(line), "absent")
                except (msgspec.DecodeError, UnicodeDecodeError) as error:
                    raise InvalidInput(
                        f"{self._path}, line {number}, is damaged: {error}"
                    ) from None

    def close(self) -> None:
        self._database.close()

    def get(self, url: str, suffix: str) -> Entry | None:
        query = "SELECT entry FROM files WHERE url = ? AND suffix = ?"
        found = self._database.execute(query, (url, suffix)).fetchone()
        return _decode(found[0]) if found else None

    def put(self, entry: Entry, fate: Fate) -> None:
        row = entry.url, entry.suffix, msgspec.json.encode(entry), fate
        self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", row)

    def settle(self, urls: Iterable[str], fate: Fate) -> int:
        """Of those that are still absent. Gives the number of their files."""
        update = "UPDATE files SET fate = ? WHERE url = ? AND fate = 'absent'"
        return self._database.executemany(update, ((fate, url) for url in urls)).rowcount

    def having(self, fate: Fate) -> Iterator[Entry]:
        rows = self._database.execute("SELECT entry FROM files WHERE fate = ?", (fate,))
        return (_decode(entry) for (entry,) in rows)

    def save(self) -> None:
        query = "SELECT entry FROM files WHERE fate != 'gone' ORDER BY url, suffix"
        with draft_for(self._path) as draft:
            with draft.open("wb") as file:
                file.writelines(entry + b"\n" for (entry,) in self._database.execute(query))
            if not (self._path.exists() and filecmp.cmp(draft, self._path, shallow=False)):
                put_in_place(draft, self._path)
