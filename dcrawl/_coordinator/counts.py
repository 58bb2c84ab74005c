"""Listing and counting a crawl's sites, cheaply even if there are many thousands."""

import time
from collections.abc import Iterable

from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import FEW_SITES, CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier, count_all
from dcrawl._frontier.store import Store

# In seconds.
_FULL_COUNT_INTERVAL = 120.0  # a full count finds what a failover or an eviction has changed
_UNFINISHED_INTERVAL = 1.0  # between two visits to the unfinished sites of a large crawl
_MAX_POLL_INTERVAL = 5.0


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

    def all(self, entry: CrawlEntry) -> list[SiteFrontier]:
        # Hosts of link checks are added as the crawl runs, and a failover can reorder them.
        known = self._listed if entry.ended == self._ended else min(self._listed, entry.seeded)
        for hostname in self._registry.sites(entry, known):
            self._by_hostname.setdefault(hostname, SiteFrontier(self._store, entry.id, hostname))
        self._listed, self._ended = entry.sites, entry.ended
        return list(self._by_hostname.values())

    def changed(self, entry: CrawlEntry) -> list[SiteFrontier]:
        """Return the sites that may have changed since the last call."""
        known = len(self._by_hostname)
        new = self.all(entry)[known:] if self._listed != entry.sites else []
        if entry.sites <= FEW_SITES or not known:
            return self.all(entry)
        changed = self._registry.changed_sites(entry, self._finished_known)
        self._finished_known += len(changed.finished)
        if time.monotonic() < self._next_unfinished:
            return new + self._known(changed.finished)
        self._next_unfinished = time.monotonic() + _UNFINISHED_INTERVAL
        return new + self._known(changed.finished + changed.begun)

    def _known(self, hostnames: Iterable[str]) -> list[SiteFrontier]:
        return [site for hostname in hostnames if (site := self._by_hostname.get(hostname))]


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
            due = 0.0 if entry.state == "seeding" else time.monotonic() + _FULL_COUNT_INTERVAL
        else:
            self._counts |= count_all(self._store, self.sites.changed(entry))
        self._next_full_count = due
        self._ended, self._fresh_until = entry.ended, next_poll_time(began, 0)
        return self._counts

    def _is_final(self, entry: CrawlEntry) -> bool:
        return entry.state == "done" and entry.ended == self._ended and entry.sites > FEW_SITES


def next_poll_time(began: float, min_interval: float) -> float:
    """Return when to repeat a poll that began then. A slow one is repeated less often."""
    now = time.monotonic()
    return now + max(min_interval, min(20 * (now - began), _MAX_POLL_INTERVAL))
