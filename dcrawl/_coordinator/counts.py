"""Keeping track of a crawl's sites, of which there may be one or many thousands."""

import time
from collections.abc import Iterable

from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import FEW_SITES, CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier, count_all
from dcrawl._frontier.store import Store

_FULL_COUNT_EVERY = 120.0  # seconds; it finds what a failover or an eviction has changed
_TOUR = 1.0  # seconds between two looks at the unfinished sites of a large crawl
_LONGEST_REST = 5.0


class SiteList:
    """One watcher's view: all sites, and those that may have changed since it last asked."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._registry = Registry(store)
        self._by_hostname: dict[str, SiteFrontier] = {}
        self._listed = 0  # of the registry's list
        self._ended: int | None = None
        self._finished_known = 0
        self._next_tour = 0.0

    def all(self, entry: CrawlEntry) -> list[SiteFrontier]:
        # Hosts of link checks are added as the crawl runs, and a failover can reorder them.
        known = self._listed if entry.ended == self._ended else min(self._listed, entry.seeded)
        for hostname in self._registry.sites(entry, known):
            self._by_hostname.setdefault(hostname, SiteFrontier(self._store, entry.id, hostname))
        self._listed, self._ended = entry.sites, entry.ended
        return list(self._by_hostname.values())

    def changed(self, entry: CrawlEntry) -> list[SiteFrontier]:
        known = len(self._by_hostname)
        new = self.all(entry)[known:] if self._listed != entry.sites else []
        if entry.sites <= FEW_SITES or not known:
            return self.all(entry)
        changed = self._registry.changed_sites(entry, self._finished_known)
        self._finished_known += len(changed.finished)
        if time.monotonic() < self._next_tour:
            return new + self._known(changed.finished)
        self._next_tour = time.monotonic() + _TOUR
        return new + self._known(changed.finished + changed.begun)

    def _known(self, hostnames: Iterable[str]) -> list[SiteFrontier]:
        return [site for hostname in hostnames if (site := self._by_hostname.get(hostname))]


class SiteCounter:
    def __init__(self, store: Store) -> None:
        self._store = store
        self.sites = SiteList(store)
        self._counts: dict[str, SiteCounts] = {}
        self._next_full_count = 0.0
        self._counted_end: int | None = None  # a retry ends the crawl anew
        self._good_until = 0.0

    def count(self, entry: CrawlEntry, in_full: bool = False) -> dict[str, SiteCounts]:
        """By hostname, the seeded sites first.

        The entry is read before them, so the counts of a crawl that has ended are final.
        """
        began = time.monotonic()
        if not in_full and self._is_final(entry) and began < self._good_until:
            return self._counts  # a summary asks several times, and each count would take seconds
        in_full |= entry.state not in ("running", "paused")
        in_full |= began >= self._next_full_count
        due, self._next_full_count = self._next_full_count, 0.0  # as it stays if this is cut short
        if in_full:
            self._counts = count_all(self._store, self.sites.all(entry))
            due = 0.0 if entry.state == "seeding" else time.monotonic() + _FULL_COUNT_EVERY
        else:
            self._counts |= count_all(self._store, self.sites.changed(entry))
        self._next_full_count = due
        self._counted_end, self._good_until = entry.ended, next_poll_time(began, 0)
        return self._counts

    def _is_final(self, entry: CrawlEntry) -> bool:
        is_as_counted = entry.state == "done" and entry.ended == self._counted_end
        return is_as_counted and entry.sites > FEW_SITES


def next_poll_time(began: float, least: float) -> float:
    """Return when to repeat a poll that began then. The slower it was, the longer the pause."""
    now = time.monotonic()
    return now + max(least, min(20 * (now - began), _LONGEST_REST))
