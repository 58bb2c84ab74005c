"""Turning records into parts."""

import logging
import math
import tempfile
import time
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path

import msgspec
from xxhash import xxh3_64_intdigest

from dcrawl._model.errors import DcrawlError
from dcrawl._model.outcomes import may_be_superseded
from dcrawl._model.page import Page, key_of
from dcrawl._results.formats.columns import TableColumn
from dcrawl._results.formats.records import Records
from dcrawl._results.items import ItemPicker
from dcrawl._results.items.fixed_schema import FixedSchema
from dcrawl._results.items.picker import TypedItem
from dcrawl._results.items.schema import ItemSchema
from dcrawl._results.items.tables import write_csv, write_parquet
from dcrawl._results.jsonl import json_lines
from dcrawl._results.parts import tables
from dcrawl._results.parts.ledger import PartsLedger, Provisional, SiteIds, draft_name
from dcrawl._results.parts.target import format_of
from dcrawl._results.target import Format

log = logging.getLogger("dcrawl")

_LARGEST_PART = 2**30  # bytes of JSON
_BYTES_PER_BATCH = 1024 * 1024

_encode = msgspec.json.Encoder().encode
_decode = msgspec.json.Decoder(Page).decode


def id_of(page: Page) -> int:
    return _id_of_key(key_of(page))


def _id_of_key(key: str) -> int:
    return xxh3_64_intdigest(key.encode())


class PartWriter:
    """Gathers the records of the next part in a nameless file, until `commit` is called."""

    def __init__(self, ledger: PartsLedger, columns: Sequence[TableColumn], most_rows: int) -> None:
        self._ledger = ledger
        self._contents = contents = ledger.contents
        self._format = format_of(contents.pattern)
        self._columns = columns
        self._most_rows = most_rows
        self.picker = ItemPicker(contents.items) if contents.items else None
        self._spool = tempfile.TemporaryFile(dir=ledger.store.scratch)  # noqa: SIM115
        self._has_warned = False
        self._begin()

    def _begin(self) -> None:
        self._commit = self._ledger.new_commit()
        self._part = len(self._contents.rows) + 1
        self._rows = 0
        self._began = math.inf
        self._superseded: dict[int, set[int]] = {}  # ids, by the part that has their old records
        self._spool.seek(0)
        self._spool.truncate()

    def close(self) -> None:
        self._spool.close()

    @property
    def age(self) -> float:
        """The seconds since the first record that has not been committed; negative with none."""
        return time.monotonic() - self._began

    @property
    def is_full(self) -> bool:
        return self._rows >= self._most_rows or self._spool.tell() >= _LARGEST_PART

    def can_take(self, page: Page, id: int) -> bool:
        """Whether it goes into the same commit. A page's items stay together, however many."""
        rows = len(self._items_of([page])) if self.picker else 1
        fits = not self._rows or self._rows + rows <= self._most_rows
        return fits and id not in self._commit.provisional

    def has_provisional(self, id: int) -> bool:
        return id in self._contents.provisional

    def uncommitted_ids(self, site: str) -> list[int]:
        return self._commit.sites[site].ids if site in self._commit.sites else []

    def add(self, page: Page, id: int, site: str) -> None:
        """Add a record. It takes the place of a provisional one with its id, if they differ."""
        commit = self._commit
        if earlier := self._contents.provisional.get(id):
            if earlier.fingerprint == _fingerprint(page):
                return
            self._superseded.setdefault(earlier.part, set()).add(id)
            commit.provisional[id] = None
        else:
            commit.records += 1
        if may_be_superseded(page):
            part = 0 if self.picker else self._part
            commit.provisional[id] = Provisional(part, _fingerprint(page))
        if site not in commit.sites:
            commit.sites[site] = SiteIds(self._contents.last_commit_of.get(site, 0))
        commit.sites[site].ids.append(id)
        self._began = min(self._began, time.monotonic())
        if rows := len(list(self.picker.pick([page]))) if self.picker else 1:
            self._rows += rows
            self._spool.write(_encode(page) + b"\n")

    def commit(self) -> None:
        """Put all that was added into the folder."""
        if not self._commit.sites:
            return
        try:
            self._write_drafts()
        except (OSError, DcrawlError):
            if self._ledger.has_other_writer():  # which has removed the drafts
                raise self._ledger.busy_error() from None
            raise
        self._ledger.commit(self._commit)
        self._begin()

    def _write_drafts(self) -> None:
        store, commit = self._ledger.store, self._commit
        for part, ids in self._superseded.items():
            if part:
                self._rewrite(part, ids)
        if self._rows:
            commit.rows[self._part] = self._rows
            with store.writing(draft_name(commit, self._part)) as path:
                if not self.picker:
                    tables.write(self._format, self._columns, Records(self._batches, None), path)
                elif self._format in (Format.JSONL, Format.GZIP):
                    self._write_item_lines(path)
                else:
                    self._write_item_table(path)

    def _rewrite(self, part: int, without: set[int]) -> None:
        store, commit = self._ledger.store, self._commit
        with store.reading(self._ledger.name_of(part)) as old:
            if old:  # or else the user has moved it away
                with store.writing(draft_name(commit, part)) as new:
                    commit.rows[part] = tables.copy(
                        self._format, old, new, lambda key: _id_of_key(key) not in without
                    )

    def _write_item_table(self, path: Path) -> None:
        """The first part's items decide the columns of all parts."""
        if (shapes := self._contents.item_shapes) is None:
            first = ItemSchema()
            for item in chain.from_iterable(self._items()):
                first.add(item)
            shapes = self._commit.item_shapes = first.shapes
        is_parquet = self._format is Format.PARQUET
        schema = FixedSchema(shapes, is_typed=is_parquet)
        (write_parquet if is_parquet else write_csv)(schema, self._items(), path)
        if schema.misfit and not self._has_warned:
            self._has_warned = True
            log.warning(
                "the first part has no column for some values of the field %r, so they are in"
                " the last column, as JSON",
                schema.misfit,
            )

    def _write_item_lines(self, path: Path) -> None:
        with tables.replacing_lines(self._format, path) as file:
            for items in self._items():
                file.write(json_lines([item.fields for item in items]))

    def _items(self) -> Iterator[list[TypedItem]]:
        return map(self._items_of, self._batches())

    def _items_of(self, pages: list[Page]) -> list[TypedItem]:
        assert self._contents.items
        return list(ItemPicker(self._contents.items).pick(pages))

    def _batches(self, _content: bool = True) -> Iterator[list[Page]]:
        self._spool.seek(0)
        while lines := self._spool.readlines(_BYTES_PER_BATCH):
            yield list(map(_decode, lines))


def _fingerprint(page: Page) -> int:
    """Return what tells one fetch of a URL from another."""
    return xxh3_64_intdigest(_encode((page.fetched_at, page.elapsed, page.status, page.error)))
