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

# What this export has learnt of a file's page: no record has come ("absent"), nor does anything
# link to it ("unlinked"), the file stays ("present"), a new version waits to replace it ("staged"),
# or it is to be removed ("gone").
FileState = Literal["absent", "unlinked", "present", "staged", "gone"]


class LedgerEntry(msgspec.Struct, omit_defaults=True):
    url: str
    suffix: Annotated[str, msgspec.Meta(pattern=r"^\.[a-z]+\Z")]
    digest: str
    reach: str  # see `Coverage.reach`; that of the last crawl that had the page
    earlier_digest: str = ""  # the file still has this one if an export was killed
    hashes: dict[str, str] | None = None  # of the record

    @property
    def name(self) -> str:
        return stem_of(self.url) + self.suffix


_decode = msgspec.json.Decoder(LedgerEntry).decode


class Ledger:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._database = sqlite3.connect("")
        self._database.execute(
            "CREATE TABLE files (url, suffix, entry, state, PRIMARY KEY (url, suffix))"
            " WITHOUT ROWID"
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

    def get(self, url: str, suffix: str) -> LedgerEntry | None:
        query = "SELECT entry FROM files WHERE url = ? AND suffix = ?"
        found = self._database.execute(query, (url, suffix)).fetchone()
        return _decode(found[0]) if found else None

    def put(self, entry: LedgerEntry, state: FileState) -> None:
        row = entry.url, entry.suffix, msgspec.json.encode(entry), state
        self._database.execute("INSERT OR REPLACE INTO files VALUES (?, ?, ?, ?)", row)

    def mark(self, urls: Iterable[str], state: FileState, was: FileState = "absent") -> int:
        """Change the state of the URLs' files that are in the state `was`, and count them."""
        update = "UPDATE files SET state = ? WHERE url = ? AND state = ?"
        return self._database.executemany(update, ((state, url, was) for url in urls)).rowcount

    def entries(self, state: FileState) -> Iterator[LedgerEntry]:
        rows = self._database.execute("SELECT entry FROM files WHERE state = ?", (state,))
        return (_decode(entry) for (entry,) in rows)

    def urls_beneath(self, prefix: str) -> set[str]:
        """Return the URLs that go on from the prefix, but for those whose files are new."""
        query = "SELECT entry, state FROM files WHERE url > ?1 AND url < ?1 || char(0x10ffff)"
        rows = ((_decode(e), state) for e, state in self._database.execute(query, (prefix,)))
        return {entry.url for entry, state in rows if state != "staged" or entry.earlier_digest}

    def has(self, url: str, state: FileState) -> bool:
        query = "SELECT 1 FROM files WHERE url = ? AND state = ?"
        return self._database.execute(query, (url, state)).fetchone() is not None

    def save(self) -> None:
        query = "SELECT entry FROM files WHERE state != 'gone' ORDER BY url, suffix"
        with draft_for(self._path) as draft:
            with draft.open("wb") as file:
                file.writelines(entry + b"\n" for (entry,) in self._database.execute(query))
            if not (self._path.exists() and filecmp.cmp(draft, self._path, shallow=False)):
                put_in_place(draft, self._path)
