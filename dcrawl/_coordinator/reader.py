"""Reading a crawl's records, site by site."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dcrawl._coordinator.census import Sites
from dcrawl._frontier.records import RecordCursor
from dcrawl._frontier.registry import CrawlEntry, Registry
from dcrawl._frontier.store import Store
from dcrawl._page import Page

_KEPT_WHEN_EAGER = 8 * 1024 * 1024
_BETWEEN_DRAINS = 0.1


class Drain(NamedTuple):
    """A follower's leave to take the content that it has been given out of Redis.

    That happens only once content piles up, so a small crawl can be exported any number of times.
    """

    make_safe: Callable[[], None] = lambda: None
    eager: bool = False  # nobody else will read the crawl


class Reader:
    def __init__(self, store: Store, follows: bool, content: bool, drain: Drain | None) -> None:
        self._store = store
        self._follows = follows
        self._content = content
        self._drain = drain
        self._sites = Sites(store)
        self._cursors: dict[str, RecordCursor] = {}
        self._next_drain = 0.0

    @property
    def position(self) -> int:
        """How many of the records now in Redis have been read."""
        return sum(cursor.position for cursor in self._cursors.values())

    def read_on(self, entry: CrawlEntry) -> Iterator[list[Page]]:
        """What is new. While a large crawl runs, a site's records may be left for a later call."""
        choose = self._sites.stirred if self._follows and not entry.has_ended else self._sites.all
        for site in self._store.patiently(partial(choose, entry)):
            cursor = self._cursors.get(site.hostname)
            if cursor is None:
                cursor = RecordCursor(site, self._follows, self._content)
                self._cursors[site.hostname] = cursor
            while True:
                if batch := self._store.patiently(cursor.read):
                    yield batch
                if self._drain and not entry.has_ended and time.monotonic() >= self._next_drain:
                    self._drain_if_piled_up(entry, self._drain)
                if cursor.has_caught_up:
                    break

    def _drain_if_piled_up(self, entry: CrawlEntry, drain: Drain) -> None:
        limits = entry.limits()
        kept = (limits.content_limit or 0) / 2
        if drain.eager:
            kept = min(kept, _KEPT_WHEN_EAGER)
        cursors = {site: cursor for site, cursor in self._cursors.items() if cursor.undrained}
        if sum(cursor.undrained for cursor in cursors.values()) > kept:
            drain.make_safe()
            for site, cursor in cursors.items():
                backlog = self._store.patiently(partial(cursor.drain, limits))
                self._store.patiently(partial(Registry(self._store).tell, entry, {site: backlog}))
        self._next_drain = time.monotonic() + _BETWEEN_DRAINS
