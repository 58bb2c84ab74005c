"""A named reader of a crawl, whose place Redis keeps, and which may have records forgotten."""

import contextlib
import logging
import time
from collections.abc import Iterator, Mapping
from functools import partial
from typing import NamedTuple

from dcrawl._coordinator.counts import next_poll_time
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.status import has_lost_keys
from dcrawl._coordinator.waiting import Waiter
from dcrawl._frontier.consumer_cursor import Bookmark, ConsumerCursor, Mark, StaleCursor
from dcrawl._frontier.entries import ConsumerEntry
from dcrawl._frontier.kept_links import LinkKeeper
from dcrawl._frontier.messages import Backlog
from dcrawl._frontier.room import Room
from dcrawl._model.errors import InvalidInput, RecordsForgotten, RedisFull
from dcrawl._model.page import Page

log = logging.getLogger("dcrawl")

# The fewest seconds between two of each.
_READ_INTERVAL = 0.1
_POLL_INTERVAL = 1.0

_BODIES_WORTH_PACKING = 16  # of one site


class Delivery(NamedTuple):
    page: Page
    cursor: ConsumerCursor  # of its site; a new one begins again at the bookmark
    mark: Mark


class Consumer:
    """Delivers each record after its bookmarks at least once. Use it from one thread.

    With `forgets`, acknowledged records leave Redis once no other consumer or job needs them.
    With `drains`, only their content does, and only when it piles up.
    """

    def __init__(
        self, crawl: CrawlClient, name: str, *, forgets: bool = False, drains: bool = False
    ) -> None:
        self.crawl = crawl
        self.name = name
        self.cursors: dict[str, ConsumerCursor] = {}
        self._retrying = crawl.store.retrying
        self._forgets = forgets
        self._drains = drains
        self._entry = self._retrying(crawl.read_entry)
        self._content = self._entry.options().keeps_content
        self._registration: ConsumerEntry | None = None
        self._keeper = LinkKeeper(self._entry.options())
        self._room = Room(crawl.store)
        self._is_redis_full = False
        self._has_named_others = False
        _, counts = self._retrying(partial(crawl.read_counts, in_full=True))
        for hostname in (hostname for hostname, count in counts.items() if count.records):
            self._open(hostname)

    def register(self, output: str | None = None, *, has_parts: bool = False) -> None:
        """Have records kept for this consumer, which is what allows it to acknowledge them."""
        self._registration = ConsumerEntry(output, has_parts)
        self._stay_registered(anew=True)
        backlogs = {site: self._ack_again(cursor) for site, cursor in self.cursors.items()}
        self._report(backlogs)  # an earlier run may have died before it did

    @property
    def is_awaited(self) -> bool:
        """Whether the crawl is stalled or soon will be, unless what was read is acknowledged."""
        if (self._forgets or self._drains) and self._has_content_piled_up():
            return True
        makes_room = self._forgets or (self._drains and self._entry.backlog > 0)
        return makes_room and self._is_short_of_room()

    def deliveries(self, follow: bool) -> Iterator[Delivery | None]:
        """Yield the records so far, or with `follow` all until the crawl ends.

        None means that there is nothing new for the moment.
        """
        waiter = Waiter(self.crawl, is_draining=self._drains or self._forgets)
        next_poll = 0.0
        while True:
            began = time.monotonic()
            self._entry, counts = self._retrying(self.crawl.read_counts)
            pause = next_poll_time(began, _READ_INTERVAL, len(counts)) - time.monotonic()
            self._stay_registered()
            is_last = self._entry.has_ended or not follow
            for hostname, count in list(counts.items()):
                cursor = self.cursors.get(hostname)
                # After a failover, a list can have the same length with other records.
                if count.records != (cursor.position if cursor else 0) or (cursor and is_last):
                    yield from self._read(hostname)
            if is_last and (self.has_read_all() or not follow):
                return
            yield None
            if (began := time.monotonic()) >= next_poll:
                self._is_redis_full = self._retrying(waiter.poll).limited_by == "redis_full"
                self.release()
                next_poll = next_poll_time(began, _POLL_INTERVAL, len(counts))
            time.sleep(max(0, pause))

    def has_read_all(self) -> bool:
        """Whether the crawl has ended, with no record left to read. Raises if it has lost keys."""
        entry, counts = self._retrying(partial(self.crawl.read_counts, in_full=True))
        if entry.state == "deleting" or has_lost_keys(entry, counts.values()):
            raise self.crawl.lost_keys_error()
        read = sum(cursor.position for cursor in self.cursors.values())
        return entry.has_ended and read == sum(count.records for count in counts.values())

    def ack(
        self,
        marks: Mapping[ConsumerCursor, Mark],
        version: int = 0,
        ahead: Mapping[ConsumerCursor, set[int]] | None = None,
    ) -> None:
        """Move the bookmarks to these marks. `Bookmark` explains the other arguments."""
        if self._registration is None:
            return
        self._entry = self._retrying(self.crawl.read_entry)
        self._stay_registered()
        self.crawl.postpone_expiry(self._entry)
        backlogs = {}
        for cursor, mark in marks.items():
            bookmark = Bookmark(mark.position, version, frozenset(ahead[cursor] if ahead else ()))
            backlogs[cursor.site.hostname] = self._ack(cursor, bookmark, mark.record)
        self._report(backlogs)

    def release(self) -> None:
        """Delete what was acknowledged but had to stay, for a job or for another consumer."""
        if self._registration is None:
            return
        self._entry = self._retrying(self.crawl.read_entry)
        self._stay_registered()
        backlogs = {}
        if self._forgets:
            for site, cursor in self.cursors.items():
                if cursor.forgotten < cursor.bookmark.position:
                    backlogs[site] = self._ack_again(cursor)
                    if cursor.forgotten < cursor.bookmark.position:
                        self._name_other_consumers()
        elif self._drains and not self._entry.has_ended and self.is_awaited:
            limits = self._entry.limits()
            for site in self._retrying(
                partial(self.crawl.registry.sites_with_content, self._entry)
            ):
                backlogs[site] = self._retrying(partial(self.crawl.frontier(site).drain, limits))
        self._report(backlogs)

    def _open(self, hostname: str) -> ConsumerCursor:
        site = self.crawl.frontier(hostname)
        cursor = self._retrying(partial(ConsumerCursor, site, self.name, self._content))
        if cursor.forgotten > cursor.position:
            if self._registration:  # it came a moment too late, and must not hold the others up
                remove_consumer(self.crawl, self.name)
            raise self.crawl.forgotten_error("a new reader cannot have them")
        self.cursors[hostname] = cursor
        return cursor

    def _read(self, hostname: str) -> Iterator[Delivery]:
        cursor = self.cursors.get(hostname) or self._open(hostname)
        while True:
            self.crawl.postpone_expiry(self._entry)
            try:
                room = self._retrying(lambda: self._room.for_reply)
                read = self._retrying(partial(cursor.read_marked, room))
            except (StaleCursor, RecordsForgotten):
                cursor = self._open(hostname)
                continue
            for page, mark in read:
                yield Delivery(page, cursor, mark)
            if cursor.has_caught_up:
                return

    def _stay_registered(self, anew: bool = False) -> None:
        """Register again if need be, since Redis may have lost that write."""
        entry = self._entry
        is_known = self.name in entry.consumers() and (
            entry.may_have_forgotten or not self._forgets
        )
        if self._registration and (anew or not is_known):
            if self._forgets:
                self.crawl.require_version(2)
            register = self.crawl.registry.set_consumer
            self._entry = self._retrying(
                partial(register, entry, self.name, self._registration, self._forgets)
            )

    def _ack(self, cursor: ConsumerCursor, bookmark: Bookmark, last: bytes) -> Backlog:
        limits = self._entry.limits()
        summary = None
        if self._forgets and limits.may_need_rescan:
            summary = self._retrying(
                partial(self._keeper.summarize, cursor.site, bookmark.position)
            )
        reply = self._retrying(partial(cursor.ack, limits, bookmark, last, self._forgets, summary))
        if self._forgets and reply.loose_bodies >= _BODIES_WORTH_PACKING:
            self._retrying(cursor.site.pack_bodies)
        return reply.backlog

    def _ack_again(self, cursor: ConsumerCursor) -> Backlog:
        return self._ack(cursor, cursor.bookmark, b"-")  # no record: it counts only if it stands

    def _report(self, backlogs: Mapping[str, Backlog]) -> None:
        if self._content and backlogs:
            with contextlib.suppress(RedisFull):
                self._retrying(
                    partial(self.crawl.registry.report_statistics, self._entry, backlogs)
                )

    def _has_content_piled_up(self) -> bool:
        return self._entry.backlog > (self._entry.limits().content_limit or 0) / 2

    def _is_short_of_room(self) -> bool:
        return self._is_redis_full or self._retrying(lambda: self._room.is_nearly_full)

    def _name_other_consumers(self) -> None:
        others = {name: one for name, one in self._entry.consumers().items() if name != self.name}
        if others and not self._has_named_others:
            self._has_named_others = True
            names = [
                f"{name} ({one.output})" if one.output else name for name, one in others.items()
            ]
            log.warning(
                "records stay in Redis until the other consumers have them too: %s. Remove one"
                " that will not come back with `dcrawl export %s --remove-consumer NAME`",
                *(", ".join(names), self.crawl.name),
            )


def remove_consumer(crawl: CrawlClient, name: str) -> None:
    """Stop keeping records for a consumer."""
    entry = crawl.store.retrying(crawl.read_entry)
    if name not in entry.consumers():
        known = ", ".join(entry.consumers()) or "none"
        raise InvalidInput(f"crawl {crawl.name!r} has no consumer {name!r}: it has {known}")
    crawl.store.retrying(partial(crawl.registry.set_consumer, entry, name, None))
