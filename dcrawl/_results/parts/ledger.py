"""What a folder's parts hold, and the commits by which they change.

Its files are in a folder whose name begins with `_`, which readers of tables pass over:

    ledger       the kind of parts, and the sum of the commits up to some number
    commits/N    one change: the new and the rewritten parts, and the ids of the records added
    drafts/N-…/  those parts, until they have been moved into place
    metadata     as the metadata file of any result

A change counts from the moment that `commits/N` exists, and only one process can create that file.
Whoever comes next finishes its moves. So no kill and no second writer can double or lose a record.
"""

import secrets
from collections.abc import Iterator
from functools import lru_cache
from typing import Self

import msgspec
from msgspec import Struct

from dcrawl._model.errors import CrawlBusy, DcrawlError
from dcrawl._results.items.schema import Shape
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.parts.rows import StoredColumn
from dcrawl._results.parts.store import PartStore
from dcrawl._results.parts.target import part_name
from dcrawl._results.target import PARTS_BOOKKEEPING

_FORMAT_VERSION = 1
_LEDGER = f"{PARTS_BOOKKEEPING}/ledger"
_DRAFTS = f"{PARTS_BOOKKEEPING}/drafts"
_METADATA = f"{PARTS_BOOKKEEPING}/metadata"
_COMMITS_PER_SAVE = 100


class Provisional(Struct, array_like=True):
    """A saved record that a later one for its URL may supersede: a failure, or a check."""

    part: int  # 0 in a folder of items, where it has no row
    fingerprint: int


class SiteIds(Struct, array_like=True):
    previous: int  # the last commit before with records of this site, or 0
    ids: list[int] = []


class LedgerCommit(Struct):
    drafts: str  # their folder
    rows: dict[int, int] = {}  # by part; one that is left with none is removed
    records: int = 0  # of URLs that had none
    sites: dict[str, SiteIds] = {}
    provisional: dict[int, Provisional | None] = {}  # by id; None if the new record is final
    item_shapes: dict[str, Shape] | None = None


class Contents(Struct, kw_only=True):
    format: int = _FORMAT_VERSION
    pattern: str  # of the parts' names
    items: ItemChoice | None
    columns: list[StoredColumn]
    crawl_id: str | None  # of the crawl in Redis from which an export can add to the folder
    consumer: str = msgspec.field(default_factory=lambda: f"parts-{secrets.token_hex(4)}")
    is_only_copy: bool = False  # records or their content may have left Redis
    records_without_content: int = 0

    # The sum of the commits.
    commits: int = 0
    records: int = 0
    rows: dict[int, int] = {}
    last_commit_of: dict[str, int] = {}  # by site
    provisional: dict[int, Provisional] = {}
    item_shapes: dict[str, Shape] | None = None


class PartsLedger:
    def __init__(self, store: PartStore, contents: Contents) -> None:
        self.store = store
        self.contents = contents
        self._stored_commit = lru_cache(maxsize=4)(self._read_commit)

    @classmethod
    def read(cls, store: PartStore) -> Self | None:
        if (stored := store.read(_LEDGER)) is None:
            return None
        ledger = cls(store, msgspec.msgpack.decode(stored, type=Contents))
        if ledger.contents.format > _FORMAT_VERSION:
            raise DcrawlError(f"{store.name} was written by a newer dcrawl: upgrade dcrawl")
        while stored := store.read(_commit_name(ledger.contents.commits + 1)):
            ledger._add(msgspec.msgpack.decode(stored, type=LedgerCommit))
        return ledger

    @classmethod
    def create(cls, store: PartStore, contents: Contents) -> Self:
        ledger = cls(store, contents)
        if not store.create(_LEDGER, msgspec.msgpack.encode(contents)):
            raise ledger.busy_error()
        return ledger

    def save(self) -> None:
        self.store.write(_LEDGER, msgspec.msgpack.encode(self.contents))

    def new_commit(self) -> LedgerCommit:
        return LedgerCommit(f"{_DRAFTS}/{self.contents.commits + 1}-{secrets.token_hex(4)}")

    def commit(self, commit: LedgerCommit) -> None:
        """Make the change count, and move its drafts into place."""
        name = _commit_name(self.contents.commits + 1)
        if not self.store.create(name, msgspec.msgpack.encode(commit)):
            self.store.remove(commit.drafts, recursive=True)
            raise self.busy_error()
        self._add(commit)
        self._finish(commit)
        if self.contents.commits % _COMMITS_PER_SAVE == 0:
            self.save()

    def finish_last_commit(self) -> None:
        """Do what a writer that was killed has left undone."""
        if self.contents.commits:
            self._finish(self._stored_commit(self.contents.commits))

    def has_other_writer(self) -> bool:
        return self.store.read(_commit_name(self.contents.commits + 1)) is not None

    def busy_error(self) -> CrawlBusy:
        return CrawlBusy(
            f"another dcrawl is writing {self.store.name}, so this one leaves it to that"
        )

    def ids_since(self, site: str, version: int) -> Iterator[int]:
        """Yield the ids of the site's records in the commits after the one of that number."""
        number = self.contents.last_commit_of.get(site, 0)
        while number > version:
            added = self._stored_commit(number).sites[site]
            yield from added.ids
            number = added.previous

    def name_of(self, part: int) -> str:
        return part_name(self.contents.pattern, part)

    def places_of(self, part: int) -> list[str]:
        """Return the names that a part may have: it is a draft until its commit is finished."""
        last = self._stored_commit(self.contents.commits)
        return [*([draft_name(last, part)] if part in last.rows else []), self.name_of(part)]

    def read_metadata(self) -> Metadata | None:
        stored = self.store.read(_METADATA)
        return Metadata.from_json(stored, self.store.name, _METADATA) if stored else None

    def write_metadata(self, metadata: Metadata) -> None:
        self.store.write(_METADATA, metadata.to_json())

    def _add(self, commit: LedgerCommit) -> None:
        contents = self.contents
        contents.commits += 1
        contents.records += commit.records
        contents.rows |= commit.rows
        contents.last_commit_of |= dict.fromkeys(commit.sites, contents.commits)
        if commit.item_shapes is not None:
            contents.item_shapes = commit.item_shapes
        for id, provisional in commit.provisional.items():
            if provisional:
                contents.provisional[id] = provisional
            else:
                contents.provisional.pop(id, None)

    def _finish(self, commit: LedgerCommit) -> None:
        # The new part comes last, so that no reader ever meets a URL twice.
        for part, rows in sorted(commit.rows.items()):
            if rows:
                self.store.move(draft_name(commit, part), self.name_of(part))
            else:
                self.store.remove(self.name_of(part))
        for folder in self.store.names_in(_DRAFTS):
            number = folder.partition("-")[0]
            if number.isdecimal() and int(number) <= self.contents.commits:
                self.store.remove(f"{_DRAFTS}/{folder}", recursive=True)

    def _read_commit(self, number: int) -> LedgerCommit:
        if (stored := self.store.read(_commit_name(number))) is None:
            raise DcrawlError(f"{self.store.name}/{_commit_name(number)} is missing: put it back")
        return msgspec.msgpack.decode(stored, type=LedgerCommit)


def draft_name(commit: LedgerCommit, part: int) -> str:
    return f"{commit.drafts}/{part}"


def _commit_name(number: int) -> str:
    return f"{PARTS_BOOKKEEPING}/commits/{number}"
