"""Listing and counting a crawl's sites, cheaply even if there are many thousands."""

import itertools
import time

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import FEW_SITES, Registry
from dcrawl._frontier.site import SiteFrontier, count_all
from dcrawl._frontier.store import Store

# In seconds.
_FULL_COUNT_INTERVAL = 120.0  # a full count finds what a failover or an eviction has changed
_UNFINISHED_INTERVAL = 1.0  # between two visits to the unfinished sites of a large crawl
_MAX_POLL_INTERVAL = 5.0
_MAX_POLL_INTERVAL_PER_SITE = 0.00005  # on top of that, for a poll that goes through every site

_PAUSE_PER_POLL = 20  # times as long as the poll took


class SiteList:
    """One reader's list of a crawl's sites. It fetches only what it does not have yet."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = Registry(store)
        self._by_hostname: dict[str, SiteFrontier] = {}
        self._listed = 0  # how much of the registry's list has been read
        self._ended: int | None = None
        self._finished_known = 0
        self._next_unfinished = 0.0
        self._turns = itertools.count()

    def all(self, entry: CrawlEntry) -> list[SiteFrontier]:
        # Hosts of link checks are added as the crawl runs, and a failover can reorder them.
        known = self._listed if entry.ended == self._ended else min(self._listed, entry.seeded)
        for hostname in self._registry.sites(entry, known):
            self._by_hostname.setdefault(hostname, SiteFrontier(self._store, entry.id, hostname))
        self._listed, self._ended = entry.sites, entry.ended
        return list(self._by_hostname.values())

    def changed(self, entry: CrawlEntry) -> list[SiteFrontier]:
        """Return the sites that are new or may have changed since the last call."""
        if entry.sites <= FEW_SITES or not (known := len(self._by_hostname)):
            return self.all(entry)
        active = self.active(entry)
        new = self.all(entry)[known:] if self._listed != entry.sites else []
        return new + [site for site in active if site.hostname in self._by_hostname]

    def active(self, entry: CrawlEntry) -> list[SiteFrontier]:
        """Return the sites that workers may have changed since the last call."""
        if entry.sites <= FEW_SITES:
            return self.all(entry)
        turn = None
        if time.monotonic() >= self._next_unfinished:
            turn, self._next_unfinished = next(self._turns), time.monotonic() + _UNFINISHED_INTERVAL
        changed = self._registry.changed_sites(entry, self._finished_known, turn)
        self._finished_known += len(changed.finished)
        return [
            self._by_hostname.get(hostname) or SiteFrontier(self._store, entry.id, hostname)
            for hostname in changed.finished + changed.begun
        ]


class SiteCounter:
    """Keeps each site's counts, and mostly reads only those that may have changed."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self.sites = SiteList(store)
        self._counts: dict[str, SiteCounts] = {}
        self._next_full_count = 0.0
        self._retried: int | None = None  # when the crawl was retried and ended, as last counted
        self._ended: int | None = None
        self._fresh_until = 0.0

    def count(self, entry: CrawlEntry, in_full: bool = False) -> dict[str, SiteCounts]:
        began = time.monotonic()
        if entry.retried != self._retried:  # finished sites have been reopened
            self.sites, self._next_full_count = SiteList(self._store), 0.0
            self._retried = entry.retried
        if not in_full and self._is_final(entry) and began < self._fresh_until:
            return self._counts  # a summary asks several times, and each count would take seconds
        in_full |= entry.state not in ("running", "paused")
        in_full |= began >= self._next_full_count
        due, self._next_full_count = self._next_full_count, 0.0  # if this count fails, do all next
        if in_full:
            self._counts = count_all(self._store, self.sites.all(entry))
            pause = max(_FULL_COUNT_INTERVAL, _PAUSE_PER_POLL * (time.monotonic() - began))
            due = 0.0 if entry.state == "seeding" else time.monotonic() + pause
        else:
            self._counts |= count_all(self._store, self.sites.changed(entry))
        self._next_full_count = due
        self._ended, self._fresh_until = entry.ended, next_poll_time(began, 0, entry.sites)
        return self._counts

    def _is_final(self, entry: CrawlEntry) -> bool:
        return entry.state == "done" and entry.ended == self._ended and entry.sites > FEW_SITES


def next_poll_time(began: float, min_interval: float, sites: int = 0) -> float:
    """Return when to repeat a poll that began then. A slow one is repeated less often."""
    now, longest = time.monotonic(), _MAX_POLL_INTERVAL + sites * _MAX_POLL_INTERVAL_PER_SITE
    return now + max(min_interval, min(_PAUSE_PER_POLL * (now - began), longest))
