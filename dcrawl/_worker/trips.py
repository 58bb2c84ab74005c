"""Runs the exchanges of several sites in one round trip, and shares the free slots among them.

It also keeps the quarantine. A task that has been lost with two workers must run with nothing
beside it, so that another death is known to be its doing. A worker that hears of such a task stops
leasing, lets its other tasks end, and then comes back for it.
"""

import time
from collections import deque
from typing import NamedTuple

from dcrawl._frontier.outage import LONGEST_PAUSE
from dcrawl._frontier.site import exchange_all
from dcrawl._frontier.store import SlotAway
from dcrawl._worker.context import WorkerContext
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.scheduler import Scheduler
from dcrawl._worker.site import PendingExchange, SiteWork

# While it waits for Redis, the worker reads responses up to this size. A larger one would delay
# the requests that the reply brings, and so spoil their host's pace.
_SMALL_BODY = 32 * 1024


class _Planned(NamedTuple):
    site: SiteWork
    exchange: PendingExchange
    asks_for_tasks: bool


class RoundTrips:
    def __init__(self, worker: WorkerContext, scheduler: Scheduler) -> None:
        self._store = worker.config.store
        self._slots = worker.slots
        self._scheduler = scheduler
        self.quarantined: SiteWork | None = None  # the site whose task is to run alone

    @property
    def free_slots(self) -> int:
        return 0 if self.quarantined else self._slots.count - self._slots.taken

    def exchange_with_due_sites(self, now: float, reclaim: bool) -> None:
        for site in self._scheduler.sites():
            site.is_crowded = self._would_be_crowded(site, 0)
        due = self._scheduler.due(now)
        waiting = deque(due)
        try:
            while waiting:
                if self._store.is_cluster:
                    self._exchange_alone(*waiting.popleft(), reclaim)
                else:
                    self._run(self._plan(waiting, reclaim))
        finally:  # a site that has ended is never due again, so it must be released now
            for crawl, site in due:
                if site is not self.quarantined:
                    crawl.release_if_idle(site, time.monotonic())

    def _exchange_alone(self, crawl: CrawlWork, site: SiteWork, reclaim: bool) -> None:
        """On a Cluster each site has a trip of its own, and one whose slot is away waits alone."""
        try:
            self._run(self._plan(deque([(crawl, site)]), reclaim))
        except SlotAway:
            site.away_until = time.monotonic() + LONGEST_PAUSE
            if site is self.quarantined:
                self.quarantined = None

    def _plan(self, waiting: deque[tuple[CrawlWork, SiteWork]], reclaim: bool) -> list[_Planned]:
        """Take one round trip's worth of sites from the front of the line.

        Each has the slots that it asks for set aside. A site that would be left short by that waits
        for the next trip, when it is known how many the others really took.
        """
        slots, sites = self._slots, self._scheduler.sites
        is_idle = not slots.taken and not any(
            s.context.leases and not s.away_until for s in sites()
        )
        trip: list[_Planned] = []
        set_aside = 0
        while waiting and not (is_idle and trip):  # an idle worker may get a quarantined task
            crawl, site = waiting[0]
            site.is_crowded = self._would_be_crowded(site, 0)
            free = slots.count if is_idle and site is self.quarantined else self.free_slots
            want = min(free, site.room)
            is_squeezed = self._would_be_crowded(site, set_aside) and not site.is_crowded
            if want and (set_aside + want > free or is_squeezed):
                break
            waiting.popleft()
            if want or site.needs_exchange or site.context.permits:
                left = slots.count - slots.taken - set_aside
                exchange = site.prepare(
                    want, left, is_idle=is_idle, watch=crawl.is_small, reclaim=reclaim
                )
                trip.append(_Planned(site, exchange, asks_for_tasks=want > 0))
                set_aside += exchange.slots
        return trip

    def _run(self, trip: list[_Planned]) -> None:
        calls = [planned.exchange.call for planned in trip]
        replies = exchange_all(self._store, calls, lambda: self._slots.read_one(_SMALL_BODY))
        for (site, exchange, asked_for_tasks), reply in zip(trip, replies, strict=True):
            site.settle(exchange, reply)
            self._update_quarantine(site, asked_for_tasks)
            site.start_tasks()

    def _update_quarantine(self, site: SiteWork, asked_for_tasks: bool) -> None:
        if site.context.reply.has_quarantined:
            self.quarantined = site
        elif site is self.quarantined:
            is_abandoned = not site.room and not site.context.leases
            if asked_for_tasks or is_abandoned:
                self.quarantined = None
        if site is self.quarantined:
            site.ask_at = 0.0  # as soon as the worker holds nothing

    def _would_be_crowded(self, site: SiteWork, set_aside: int) -> bool:
        return self._slots.taken + set_aside - site.open >= self._slots.count / 2
