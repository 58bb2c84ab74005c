"""Reading a crawl's records, site by site."""

import contextlib
import time
from collections.abc import Callable, Iterator
from functools import partial
from typing import NamedTuple

from dcrawl._coordinator.counts import SiteList, next_poll_time
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.draining import DrainLock
from dcrawl._coordinator.status import has_lost_keys
from dcrawl._coordinator.waiting import Waiter
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import Backlog
from dcrawl._frontier.registry import FEW_SITES
from dcrawl._frontier.room import Room
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import CrawlBusy, RedisFull
from dcrawl._model.page import Page

_BYTES_KEPT_WHEN_EAGER = 8 * 1024 * 1024
_RECORD_BYTES_WORTH_FORGETTING = 16 * 1024  # of one site

# The fewest seconds between two of each.
_READ_INTERVAL = 0.1
_READ_INTERVAL_MANY_SITES = 0.25
_DRAIN_INTERVAL = 0.1
_POLL_INTERVAL = 1.0


class Drain(NamedTuple):
    """Lets a reader delete page content from Redis once it has saved it.

    That happens only once content piles up, so a small crawl can be exported any number of times.
    """

    sync: Callable[[], None] = lambda: None  # makes what has been read durable, before it goes
    eager: bool = False  # nobody else will read the crawl, so keep little
    lock: DrainLock | None = None  # if the caller holds it already


def read_batches(
    crawl: CrawlClient,
    *,
    follow: bool = False,
    content: bool = True,
    drain: Drain | None = None,
    forgets: bool = False,
    has_own_workers: bool = False,
    pause: Callable[[float], None] = time.sleep,
) -> Iterator[list[Page]]:
    """Yield the records so far, or with `follow` all as they come, until the crawl ends.

    An empty batch means that there is nothing new for the moment. A retry withdraws records and
    makes new ones, so only a follower that begins after it gets each URL once. Any other reader
    that meets a retry raises CrawlBusy.

    A reader that `forgets` deletes records from Redis when it is asked for the next ones, and
    begins after those that are gone. It must be the crawl's only reader.

    `pause` passes the seconds between two reads. It may return sooner if the crawl has ended.
    """
    entry = crawl.store.retrying(crawl.read_entry)
    if not follow:
        _refuse_during_retry(entry)
    if entry.may_have_forgotten:
        crawl.require_all_records()
    content = content and entry.options().keeps_content
    drain = drain if content else None
    with contextlib.ExitStack() as stack:
        if drain and not drain.lock:
            drain = drain._replace(lock=stack.enter_context(DrainLock(crawl)))
        reader = _Reader(crawl, entry, follow, content, drain, forgets)
        waiter = Waiter(crawl, has_own_workers=has_own_workers, is_draining=drain is not None)
        yield from reader.read_to_end(entry, waiter, pause)


def read_whole(crawl: CrawlClient, content: bool = True) -> Iterator[list[Page]]:
    """Yield the records so far, with those that Redis has forgotten if parts hold them."""
    entry = crawl.store.retrying(crawl.read_entry)
    if entry.may_have_forgotten and crawl.count_forgotten():
        from dcrawl._coordinator.forgotten import read_with_parts

        _refuse_during_retry(entry)
        yield from read_with_parts(crawl, content)
    else:
        yield from read_batches(crawl, content=content)


def _refuse_during_retry(entry: CrawlEntry) -> None:
    if entry.is_being_retried:
        raise CrawlBusy(
            f"crawl {entry.name!r} is being retried, so some URLs have no record for now:"
            f" try again after `dcrawl wait {entry.name}`"
        )


class _Reader:
    """Holds a cursor for each site."""

    def __init__(
        self,
        crawl: CrawlClient,
        entry: CrawlEntry,
        follows: bool,
        content: bool,
        drain: Drain | None,
        forgets: bool,
    ) -> None:
        self._crawl = crawl
        self._store = crawl.store
        self._retried = entry.retried
        self._follows = follows
        self._content = content
        self._drain = drain
        self._forgets = forgets
        self._sites = SiteList(crawl.store)
        self._cursors: dict[str, RecordCursor] = {}
        self._room = Room(crawl.store)
        self._next_drain = 0.0

    def read_to_end(
        self, entry: CrawlEntry, waiter: Waiter, pause: Callable[[float], None]
    ) -> Iterator[list[Page]]:
        next_poll = time.monotonic() + _POLL_INTERVAL / 4
        while True:
            began = time.monotonic()
            for batch in self._read_new(entry):
                yield batch
                began = time.monotonic()
            if (entry.has_ended or not self._follows) and self._has_read_all():
                break
            yield []
            interval = _READ_INTERVAL if entry.sites <= FEW_SITES else _READ_INTERVAL_MANY_SITES
            next_read = next_poll_time(began, interval)
            if (began := time.monotonic()) >= next_poll:
                self._store.retrying(waiter.poll)
                next_poll = next_poll_time(began, _POLL_INTERVAL, entry.sites)
            pause(_READ_INTERVAL if entry.has_ended else max(0, next_read - time.monotonic()))
            entry = self._store.retrying(self._crawl.read_entry)
            self._check_undisturbed(entry)
        yield from filter(None, (cursor.not_superseded() for cursor in self._cursors.values()))

    def _read_new(self, entry: CrawlEntry) -> Iterator[list[Page]]:
        """Yield what is new. While a large crawl runs, some sites are left for a later call."""
        choose = self._sites.active if self._follows and not entry.has_ended else self._sites.all
        for site in self._store.retrying(partial(choose, entry)):
            cursor = self._cursors.get(site.hostname) or self._open(site, entry)
            while True:
                self._crawl.postpone_expiry(entry)
                if batch := self._store.retrying(partial(self._read_from, cursor)):
                    yield batch
                if self._forgets and cursor.unforgotten > _RECORD_BYTES_WORTH_FORGETTING:
                    self._store.retrying(partial(cursor.forget, entry.limits()))
                if self._drain and not entry.has_ended and time.monotonic() >= self._next_drain:
                    self._drain_if_piled_up(entry, self._drain)
                if cursor.has_caught_up:
                    break

    def _read_from(self, cursor: RecordCursor) -> list[Page]:
        return cursor.read(content_bytes=self._room.for_reply) if self._content else cursor.read()

    def _has_read_all(self) -> bool:
        """Raises UnknownCrawl if records have vanished meanwhile."""
        entry, counts = self._store.retrying(partial(self._crawl.read_counts, in_full=True))
        if entry.state == "deleting" or has_lost_keys(entry, counts.values()):
            raise self._crawl.lost_keys_error()
        self._check_undisturbed(entry)
        self._confirm_lock()
        read = sum(cursor.position for cursor in self._cursors.values())
        stored = sum(count.records for count in counts.values())
        return not self._follows or (entry.has_ended and read == stored)

    def _check_undisturbed(self, entry: CrawlEntry) -> None:
        if entry.retried != self._retried:
            raise CrawlBusy(
                f"a retry of crawl {entry.name!r} began while it was being read, so URLs may be"
                f" missing or doubled: read it again after `dcrawl wait {entry.name}`"
            )

    def _confirm_lock(self) -> None:
        if self._drain and self._drain.lock:
            self._drain.lock.confirm()

    def _open(self, site: SiteFrontier, entry: CrawlEntry) -> RecordCursor:
        cursor = self._cursors[site.hostname] = RecordCursor(site, self._follows, self._content)
        if self._forgets:
            cursor.position = self._store.retrying(site.forgotten)
        is_retried = entry.is_being_retried
        if is_retried or (self._drain and entry.backlog):
            counts = self._store.retrying(site.counts)
            if is_retried:
                has_begun = counts.round >= entry.round
                cursor.retried_before = counts.round_start if has_begun else counts.records
            if self._drain and counts.backlog[1]:  # an earlier reader may have died as it drained
                self._report_backlog(entry, site.hostname, counts.backlog)
        return cursor

    def _drain_if_piled_up(self, entry: CrawlEntry, drain: Drain) -> None:
        limits = entry.limits()
        kept = (limits.content_limit or 0) / 2
        if drain.eager:
            kept = min(kept, _BYTES_KEPT_WHEN_EAGER)
        cursors = {site: cursor for site, cursor in self._cursors.items() if cursor.undrained}
        undrained = sum(cursor.undrained for cursor in cursors.values())
        if undrained > kept or (undrained and self._store.retrying(self._is_redis_full)):
            drain.sync()
            self._confirm_lock()
            for site, cursor in cursors.items():
                backlog = self._store.retrying(partial(cursor.drain, limits))
                self._report_backlog(entry, site, backlog)
        self._next_drain = time.monotonic() + _DRAIN_INTERVAL

    def _is_redis_full(self) -> bool:
        crawl = self._crawl
        return self._room.is_short or crawl.read_is_redis_full(crawl.registry.workers())

    def _report_backlog(self, entry: CrawlEntry, site: str, backlog: Backlog) -> None:
        report = partial(self._crawl.registry.report_statistics, entry, {site: backlog})
        with contextlib.suppress(RedisFull):
            self._store.retrying(report)
