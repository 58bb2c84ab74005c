"""Reading a crawl's records, site by site."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dcrawl._coordinator.counts import SiteList
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.messages import Backlog
from dcrawl._frontier.registry import CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisFull
from dcrawl._model.page import Page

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
        self._registry = Registry(store)
        self._follows = follows
        self._content = content
        self._drain = drain
        self._sites = SiteList(store)
        self._cursors: dict[str, RecordCursor] = {}
        self._next_drain = 0.0

    @property
    def position(self) -> int:
        """How many of the records now in Redis have been read."""
        return sum(cursor.position for cursor in self._cursors.values())

    def read_on(self, entry: CrawlEntry) -> Iterator[list[Page]]:
        """What is new. While a large crawl runs, a site's records may be left for a later call."""
        choose = self._sites.changed if self._follows and not entry.has_ended else self._sites.all
        for site in self._store.retrying(partial(choose, entry)):
            cursor = self._cursors.get(site.hostname) or self._open(site, entry)
            while True:
                if batch := self._store.retrying(cursor.read):
                    yield batch
                if self._drain and not entry.has_ended and time.monotonic() >= self._next_drain:
                    self._drain_if_piled_up(entry, self._drain)
                if cursor.has_caught_up:
                    break

    def _open(self, site: SiteFrontier, entry: CrawlEntry) -> RecordCursor:
        cursor = self._cursors[site.hostname] = RecordCursor(site, self._follows, self._content)
        is_retried = self._follows and entry.purpose == "retry" and not entry.has_ended
        if is_retried or (self._drain and entry.backlog):
            counts = self._store.retrying(site.counts)
            if is_retried:
                has_begun = counts.round >= entry.round
                cursor.retried_before = counts.round_start if has_begun else counts.records
            if self._drain and counts.backlog[1]:  # an earlier reader may have died as it drained
                self._tell(entry, site.hostname, counts.backlog)
        return cursor

    def _drain_if_piled_up(self, entry: CrawlEntry, drain: Drain) -> None:
        limits = entry.limits()
        kept = (limits.content_limit or 0) / 2
        if drain.eager:
            kept = min(kept, _KEPT_WHEN_EAGER)
        cursors = {site: cursor for site, cursor in self._cursors.items() if cursor.undrained}
        undrained = sum(cursor.undrained for cursor in cursors.values())
        if undrained > kept or (undrained and self._store.retrying(self._is_redis_full)):
            drain.make_safe()
            for site, cursor in cursors.items():
                self._tell(entry, site, self._store.retrying(partial(cursor.drain, limits)))
        self._next_drain = time.monotonic() + _BETWEEN_DRAINS

    def _is_redis_full(self) -> bool:
        try:
            self._registry.require_room()
        except RedisFull:
            return True
        return False

    def _tell(self, entry: CrawlEntry, site: str, backlog: Backlog) -> None:
        with contextlib.suppress(RedisFull):
            self._store.retrying(partial(self._registry.report_statistics, entry, {site: backlog}))
