"""Which crawls a worker is on, and the order in which their sites get its slots."""

import contextlib
import logging
import math
import threading
from collections import deque
from collections.abc import Iterator

from msgspec.structs import replace

from dcrawl._frontier.entries import CrawlEntry, LiveCrawl
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import SlotAway
from dcrawl._model.errors import UnknownCrawl, UnsupportedCrawl
from dcrawl._worker.context import CrawlContext, SpiderChanged, WorkerContext
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.extensions import ExtensionFactory
from dcrawl._worker.extensions.jobs import dispatch_done_job
from dcrawl._worker.site import SiteWork
from dcrawl._worker.suitability import why_unsuited

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.5


class Scheduler:
    def __init__(self, worker: WorkerContext, extensions: ExtensionFactory) -> None:
        self._worker = worker
        self._extensions = extensions
        self._registry = Registry(worker.config.store)
        self._identity = worker.config.status()
        self._live: dict[str, LiveCrawl] = {}  # by id, all that the worker may serve
        self._joined: dict[str, CrawlWork] = {}
        self._unsupported: dict[str, tuple[LiveCrawl, str]] = {}  # by id, with the reason
        self._closing: list[threading.Thread] = []
        self._poll_at = 0.0
        self._finished_before = 0  # pages, of the crawls that it has left
        self._is_leaving = False

    # The heartbeat's thread calls these four too, so they work on copies.

    def crawls(self) -> list[CrawlWork]:
        return list(self._joined.copy().values())

    def sites(self) -> list[SiteWork]:
        return [site for crawl in self.crawls() for site in crawl.sites.copy().values()]

    def pages_finished(self) -> int:
        return self._finished_before + sum(c.context.statistics.finished for c in self.crawls())

    def unsupported(self) -> dict[str, str]:
        """Return the names of the crawls that this worker cannot do, each with the reason."""
        return {live.name: reason for live, reason in self._unsupported.copy().values()}

    @property
    def is_settled(self) -> bool:
        return all(crawl.is_settled for crawl in self._joined.values())

    @property
    def has_running_crawl(self) -> bool:
        supported = (c for c in self._live.values() if c.id not in self._unsupported)
        return any(crawl.state != "paused" for crawl in supported)

    def leave(self) -> None:
        """Take no more tasks of any crawl."""
        self._is_leaving = True
        for crawl in self._joined.values():
            crawl.leave()

    def close(self) -> None:
        for crawl in self.crawls():
            crawl.close()
        for thread in self._closing:
            thread.join()

    def refresh(self, now: float, wakeups: deque[str]) -> None:
        """Act on wake-ups, join the crawls that are running, and leave the others."""
        while wakeups:
            crawl_id, _, hostname = wakeups.popleft().partition("/")
            if not crawl_id:
                self._poll_at = 0.0
            elif (crawl := self._joined.get(crawl_id)) and not crawl.is_leaving:
                with contextlib.suppress(SlotAway):
                    crawl.join(hostname).context.needs_exchange = True
        if now >= self._poll_at:
            try:
                self._poll_crawls()
            except SlotAway:  # the worker goes on with the sites that it has
                if not self._joined:
                    raise
            self._poll_at = now + _POLL_INTERVAL

    def due(self, now: float) -> list[tuple[CrawlWork, SiteWork]]:
        """Return the sites that need an exchange, in the order in which they get free slots.

        A free slot goes to the crawl, and then the site, with the fewest open requests, and among
        equals to the one that has waited longest. That alone evens out their shares.
        """
        due = []
        for crawl in self._joined.values():
            crawl_open = crawl.open_requests
            for site in crawl.sites.values():
                if (site.needs_exchange and site.away_until <= now) or site.wants_work(now):
                    due.append(((crawl_open, site.open, site.last_leased), crawl, site))
        due.sort(key=lambda entry: entry[0])
        return [(crawl, site) for _, crawl, site in due]

    def claim_sites(self, free_slots: int, is_busy: bool, now: float) -> None:
        """Find more sites for the crawls that could use more slots than their sites will take.

        A busy worker takes on no more: it would only spread the same work over smaller batches.
        """
        for crawl in self._joined.values():
            if is_busy or not free_slots:
                crawl.end_long_turns(now, is_short_of_slots=not free_slots)
            with contextlib.suppress(SlotAway):
                crawl.read_changed_rules()
            with contextlib.suppress(SlotAway):
                crawl.report_statistics(now)
            has_enough = is_busy and crawl.has_site_in_turn
            try:
                crawl.claim_sites(0 if has_enough else self._room_for(crawl, free_slots, now), now)
            except UnsupportedCrawl:
                crawl.leave()  # the next poll finds that out too, and reports it
            except SlotAway:
                crawl.claim_at = now + _POLL_INTERVAL

    def next_due(self, free_slots: int, now: float) -> float:
        """Return the time at which there is next something to ask of Redis."""
        due = self._poll_at
        for crawl in self._joined.values():
            if free_slots and not crawl.is_leaving:
                due = min(due, crawl.claim_at)
            for site in crawl.sites.values():
                if site.needs_exchange:
                    due = min(due, site.away_until)
                elif site.context.permits or (free_slots and site.room):
                    due = min(due, max(site.ask_at, site.away_until))
                if due <= now:
                    return now
        return due

    def _room_for(self, crawl: CrawlWork, free_slots: int, now: float) -> int:
        if any(site.wants_work(now) for site in crawl.sites.values()):
            return 0
        share = math.ceil(self._worker.slots.count / len(self._joined))
        return max(free_slots, share - crawl.open_requests)

    def _poll_crawls(self) -> None:
        self._live = {c.id: c for c in self._registry.live() if c.is_for(self._identity)}
        for crawl_id, (refused, _) in list(self._unsupported.items()):
            if crawl_id not in self._live or self._live[crawl_id].revision != refused.revision:
                del self._unsupported[crawl_id]

        for live in list(self._live.values()):
            if live.id not in self._unsupported:
                with self._unless_unsupported(live), contextlib.suppress(UnknownCrawl):
                    self._serve(live)

        for crawl_id, crawl in list(self._joined.items()):
            state = self._live[crawl_id].state if crawl_id in self._live else None
            if state == "running" and crawl_id not in self._unsupported:
                continue
            if state == "paused":
                crawl.context.follow_state(self._live[crawl_id])
            elif state != "running":
                for site in crawl.sites.values():
                    site.hand_back()
            crawl.leave()
            if crawl.is_settled:
                self._drop(crawl_id)

    @contextlib.contextmanager
    def _unless_unsupported(self, live: LiveCrawl) -> Iterator[None]:
        """Set the crawl aside if the block finds that this worker cannot do it."""
        try:
            yield
        except UnsupportedCrawl as error:
            self._unsupported[live.id] = live, str(error)
            log.warning("leaving crawl %s alone: %s", live.name, error, extra={"crawl": live.name})

    def _serve(self, live: LiveCrawl) -> None:
        if live.has_ended:  # it is still listed because its job for --on-done is missing
            self._suitable_entry(live)
            if dispatch_done_job(self._worker.config.store, live):
                del self._live[live.id]
        elif live.state == "running" and not self._is_leaving:
            crawl = self._joined.get(live.id) or self._join(live)
            if crawl:
                self._keep_up(crawl, live)

    def _keep_up(self, crawl: CrawlWork, live: LiveCrawl) -> None:
        crawl.context.follow_state(live)
        try:
            crawl.catch_up(live.revision)
            crawl.is_leaving = False
        except SpiderChanged:
            crawl.leave()
            if crawl.is_settled:
                self._drop(live.id)

    def _suitable_entry(self, live: LiveCrawl) -> CrawlEntry:
        entry = self._registry.get(live.name, live.id)
        if reason := why_unsuited(self._worker.config, entry):
            raise UnsupportedCrawl(reason)
        return entry

    def _join(self, live: LiveCrawl) -> CrawlWork | None:
        """Return None if the crawl's spider has just become one that this worker lacks."""
        entry = self._suitable_entry(live)
        if entry.spider and "@" not in entry.spider:  # the first worker to come fixes the version
            own = self._identity.spiders_for(entry.spider)[-1]
            entry = self._registry.adjust(entry, replace(entry.options(), spider=own))
        if entry.spider and entry.spider not in self._identity.spiders:
            return None
        context = CrawlContext(self._worker, entry)
        crawl = self._joined[live.id] = CrawlWork(context, self._extensions.build(context))
        log.debug("joined crawl %s", live.name, extra={"crawl": live.name})
        return crawl

    def _drop(self, crawl_id: str) -> None:
        crawl = self._joined.pop(crawl_id)
        self._finished_before += crawl.context.statistics.finished
        log.debug("left crawl %s", crawl.name, extra={"crawl": crawl.name})
        if crawl.extensions:  # closing an archive can take a while
            closing = threading.Thread(target=crawl.close, daemon=True)
            closing.start()
            self._closing = [*filter(threading.Thread.is_alive, self._closing), closing]
