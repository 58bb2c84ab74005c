"""A crawl's records a slice at a time, for a reader who keeps nothing but a cursor."""

import base64
import re
from collections.abc import Container
from typing import Annotated, Self

import msgspec
from msgspec import Meta, Struct

from dcrawl._coordinator.counts import SiteList
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.store import Store
from dcrawl._model.broken import is_counted_as_broken
from dcrawl._model.errors import InvalidOption
from dcrawl._model.outcomes import is_broken, is_spider_fault
from dcrawl._model.page import Page, as_it_ended, key_of
from dcrawl._web.search import Search

# One call does no more than this, however few records match.
MAX_RECORDS = 5000
MAX_READS = 500
_RECORDS_PER_READ = 500
_RECORDS_PER_READ_WITH_CONTENT = 50
_MAX_BYTES = 16 * 1024 * 1024

_STATUS = re.compile(r"[1-9](\d\d|xx)|error|broken|problem|spider")
_Index = Annotated[int, Meta(ge=0, le=2**53)]


class PageFilter:
    def __init__(self, search: str = "", status: str = "") -> None:
        if status and not _STATUS.fullmatch(status):
            choices = "a code such as 404 or 4xx, error, broken, problem or spider"
            raise InvalidOption("status", f"must be {choices}, not {status!r}")
        self._search = Search(search)
        self.status = status
        self.broken_keys: Container[str] | None = None  # of the report's broken links, if known
        self.takes_all = not (self._search.text or status)

    def __call__(self, page: Page) -> bool:
        return self._has_status(page) and self._search.finds(page.url, page.title)

    def _has_status(self, page: Page) -> bool:
        match self.status:
            case "":
                return True
            case "error":
                return page.error is not None
            case "broken" if self.broken_keys is not None:
                return key_of(page) in self.broken_keys
            case "broken":
                return is_counted_as_broken(page)
            case "problem":
                return is_broken(page)
            case "spider":
                return is_spider_fault(page)
            case _:
                return str(as_it_ended(page).status).startswith(self.status.rstrip("x"))


class Slice(Struct):
    pages: list[Page]
    next: str | None = None  # a slice may be short or empty and still have one


class _Position(Struct, array_like=True):
    crawl_id: str
    site: _Index = 0
    record: _Index = 0
    item: _Index = 0  # how many of the items from that record on have been returned

    @classmethod
    def parse(cls, cursor: str, crawl_id: str) -> Self:
        try:
            position = msgspec.json.decode(base64.urlsafe_b64decode(cursor + "=="), type=cls)
        except (ValueError, msgspec.DecodeError):
            raise InvalidOption("cursor", "must be the `next` of an earlier answer") from None
        if position.crawl_id != crawl_id:
            raise InvalidOption("cursor", "belongs to another crawl")
        return position

    def move_past(self, records: RecordCursor) -> None:
        self.record, self.item = records.position, 0
        if records.has_caught_up:
            self.site, self.record = self.site + 1, 0

    def next_cursor(self, sites: int) -> str | None:
        if self.site >= sites:
            return None
        return base64.urlsafe_b64encode(msgspec.json.encode(self)).decode().rstrip("=")


class Paginator:
    """Reads a crawl's records site by site, and a site's in the order that they finished."""

    def __init__(self, store: Store) -> None:
        self._sites = SiteList(store)

    def read(
        self, entry: CrawlEntry, cursor: str, limit: int, wanted: PageFilter, content: bool
    ) -> Slice:
        position = _Position.parse(cursor, entry.id) if cursor else _Position(entry.id)
        sites = self._sites.all(entry)
        content = content and entry.options().keeps_content
        step = _RECORDS_PER_READ_WITH_CONTENT if content else _RECORDS_PER_READ
        pages: list[Page] = []
        seen = size = 0
        for _ in range(MAX_READS):
            room = limit - len(pages)
            if position.site >= len(sites) or not room or seen >= MAX_RECORDS or size > _MAX_BYTES:
                break
            records = RecordCursor(sites[position.site], follows=False, content=content)
            records.position = position.record
            batch = records.read(min(step, room) if wanted.takes_all else step)
            found = list(filter(wanted, batch))
            if len(found) > room:
                # The list may have gaps, so only a shorter read tells where the slice ends.
                step = max(room, step // 2)
                continue
            pages += found
            size += len(msgspec.json.encode(batch if content else found))
            seen += records.position - position.record
            position.move_past(records)
        return Slice(pages, position.next_cursor(len(sites)))

    def read_items(
        self, entry: CrawlEntry, cursor: str, limit: int
    ) -> tuple[list[tuple[Page, int]], str | None]:
        """Return items, each as its record and its index in that, and the next cursor."""
        position = _Position.parse(cursor, entry.id) if cursor else _Position(entry.id)
        sites = self._sites.all(entry) if entry.spider else []
        items: list[tuple[Page, int]] = []
        seen = size = 0
        for _ in range(MAX_READS):
            room = limit - len(items)
            if position.site >= len(sites) or not room or seen >= MAX_RECORDS or size > _MAX_BYTES:
                break
            records = RecordCursor(sites[position.site], follows=False, content=True)
            records.position = position.record
            batch = records.read(_RECORDS_PER_READ_WITH_CONTENT)
            found = [(page, index) for page in batch for index in range(len(page.items or ()))]
            items += found[position.item : position.item + room]
            if len(found) > position.item + room:
                position.item += room
                break
            size += len(msgspec.json.encode(batch))
            seen += records.position - position.record
            position.move_past(records)
        return items, position.next_cursor(len(sites))
