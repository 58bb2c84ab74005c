"""Reading the state of one crawl."""

import contextlib
import time
from collections.abc import Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

from dcrawl._coordinator import seed_rows, sitemaps, unseeded
from dcrawl._coordinator.counts import SiteCounter
from dcrawl._coordinator.exclusions import lifted_patterns
from dcrawl._coordinator.moves import lead_to_last_sites
from dcrawl._coordinator.status import build_status, has_lost_keys, has_seeds
from dcrawl._coordinator.verdicts import status_of_site
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import FEW_SITES, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.errors import (
    DcrawlError,
    RecordsForgotten,
    UnknownCrawl,
    UnsupportedCrawl,
)
from dcrawl._model.gaps import sum_up_verdicts
from dcrawl._model.options import Options
from dcrawl._model.status import REDIS_IS_FULL, Activity, SiteInfo, SiteStatus, Status, WorkerStatus
from dcrawl._web.scope import SeededSite
from dcrawl._words import counted

if TYPE_CHECKING:
    from dcrawl._frontier.handler_jobs import CrawlJobs

_POSTPONEMENT_INTERVAL = 0.5  # seconds


class CrawlClient:
    """Remembers its last counts, so keep one to poll a large crawl. Use it from one thread.

    The `read_*` methods ask Redis once. The others wait out an outage.
    """

    def __init__(self, store: Store, entry: CrawlEntry) -> None:
        self.store = store
        self.registry = Registry(store)
        self.entry = entry  # as it was when the crawl was found; `read_entry` gives the latest
        self.name = entry.name
        self.all_sites: Sequence[SeededSite] = ()  # known only to the client that submits it
        self._counter = SiteCounter(store)
        self._next_postponement = 0.0

    @cached_property
    def jobs(self) -> "CrawlJobs | None":
        """The jobs of its handlers, if it has any."""
        with contextlib.suppress(UnsupportedCrawl):
            options = self.entry.options()
            if options.on_page or options.on_done:
                from dcrawl._frontier.handler_jobs import CrawlJobs

                return CrawlJobs(self.store, self.entry)
        return None

    def status(self) -> Status:
        return self.store.retrying(lambda: self.read_status(*self.read_counts()))

    def sites(self) -> list[SiteStatus]:
        return self.store.retrying(lambda: self._read_seeded_sites(*self.read_counts()))

    def options(self) -> Options:
        return self.store.retrying(self.read_entry).options()

    def seeds(self) -> list[str]:
        entry = self.store.retrying(self.read_entry)
        sites = self.store.retrying(partial(self.read_frontiers, entry))
        sites = sites if entry.added else sites[: entry.seeded]
        return [seed for site in sites for seed in self.store.retrying(site.seeds)]

    def packed_rows(self) -> list[bytes]:
        """Return the rows of its input, for `unpack_rows`."""
        return self.store.retrying(partial(seed_rows.read_packed, self.store, self.entry))

    def site_info(self) -> dict[str, SiteInfo]:
        """Return what the sites hold beside their records, by hostname, if they hold anything."""
        entry, counts = self.store.retrying(self.read_counts)
        infos = {}
        for index, (hostname, count) in enumerate(counts.items()):
            all_robots = has_seeds(entry, index, count) and entry.seeded + entry.added <= FEW_SITES
            read = partial(_read_site_info, self.frontier(hostname), count, all_robots)
            info = infos[hostname] = self.store.retrying(read)
            if count.has_seed_redirects:
                info.seed_redirects = self.store.retrying(self.frontier(hostname).seed_redirects)
            info.lifted_exclusions = lifted_patterns(entry, count)
        return {hostname: info for hostname, info in infos.items() if info != SiteInfo()}

    def count_forgotten(self) -> int:
        """Return how many of its records have been taken out of Redis."""
        _, counts = self.store.retrying(partial(self.read_counts, in_full=True))
        return sum(site.forgotten for site in counts.values())

    def require_all_records(self) -> None:
        """Raise RecordsForgotten unless Redis still has all of its records."""
        if self.count_forgotten():
            raise self.forgotten_error("this needs all of them")

    def forgotten_error(self, trouble: str) -> RecordsForgotten:
        consumers = self.store.retrying(self.read_entry).consumers()
        outputs = [consumer.output for consumer in consumers.values() if consumer.output]
        saved = f"use {' or '.join(outputs)}, where they were exported to" if outputs else None
        return RecordsForgotten(
            f"Redis has forgotten {counted(self.count_forgotten(), 'record')} of crawl"
            f" {self.name!r}, and {trouble}: {saved or 'use what its consumers have saved'}"
        )

    def postpone_expiry(self, entry: CrawlEntry) -> None:
        """Keep the crawl a while longer, since it is being read. Most calls cost nothing."""
        if entry.expire and time.monotonic() >= self._next_postponement:
            self.store.retrying(partial(self.registry.postpone_expiry, entry))
            self._next_postponement = time.monotonic() + _POSTPONEMENT_INTERVAL

    def last_job_failure(self) -> list[str]:
        """Return the lines of the traceback of the last handler job to fail for good, if any."""
        return self.store.retrying(self.jobs.last_failure).splitlines() if self.jobs else []

    def activity(self) -> Activity:
        return self.store.retrying(lambda: self.registry.activity(self.read_entry()))

    def require_version(self, version: int) -> None:
        """Take the crawl out of the reach of workers that know only earlier versions, or raise.

        An older dcrawl that watches it, or takes an RQ turn for it, then fails and changes nothing.
        """
        entry = self.store.retrying(self.read_entry)
        if entry.crawl_version >= version:
            return
        if entry.state == "seeding":  # an older submit would fail half-way
            raise DcrawlError(f"crawl {self.name!r} is still being submitted: try again afterwards")
        if worker := self.store.retrying(partial(self.registry.upgrade, entry, version)):
            raise DcrawlError(
                f"worker {worker} runs an older dcrawl, which cannot follow this change to crawl"
                f" {self.name!r}: upgrade or stop that worker, or wait until the crawl has ended"
            )

    def frontier(self, hostname: str) -> SiteFrontier:
        return SiteFrontier(self.store, self.entry.id, hostname)

    def read_entry(self) -> CrawlEntry:
        return self.registry.get(self.name, self.entry.id)

    def read_frontiers(self, entry: CrawlEntry) -> list[SiteFrontier]:
        return self._counter.sites.all(entry)

    def read_counts(self, in_full: bool = False) -> tuple[CrawlEntry, dict[str, SiteCounts]]:
        """Return the latest entry, and the counts by hostname, the seeded sites first.

        The entry is read first, so if it says that the crawl has ended, the counts are final.
        """
        entry = self.read_entry()
        counts = self._counter.count(entry, in_full)
        if has_lost_keys(entry, counts.values()) and _has_moved_on(entry, self.read_entry()):
            return self.read_counts(in_full=True)  # it was deleted or reopened during the count
        return entry, counts

    def read_status(self, entry: CrawlEntry, counts: dict[str, SiteCounts]) -> Status:
        workers = self.registry.workers()
        is_full = not entry.has_ended and self.read_is_redis_full(workers)
        status = build_status(entry, counts.values(), workers, is_full)
        unseeded.add_to(status, entry, self.all_sites[entry.seeded :])
        if jobs := self.jobs:
            status.jobs_waiting, status.jobs_failed = jobs.count_waiting(), jobs.count_failed()
        if status.has_ended:
            sum_up_verdicts(status, self._read_seeded_sites(entry, counts))
        return status

    def read_is_redis_full(self, workers: Sequence[WorkerStatus]) -> bool:
        """Whether Redis refuses the smallest write, or a worker finds no room for a larger one.

        The write also shows if a failover has left this connection on a replica, which may be
        stale. The store then connects anew.
        """
        troubles = (worker.troubles.get(self.name) for worker in workers)
        return self.registry.is_full() or REDIS_IS_FULL in troubles

    def lost_keys_error(self) -> UnknownCrawl:
        return UnknownCrawl(f"crawl {self.name!r} is not whole: keys have vanished from Redis")

    def _read_seeded_sites(
        self, entry: CrawlEntry, counts: dict[str, SiteCounts]
    ) -> list[SiteStatus]:
        seeded = [site for n, site in enumerate(counts) if has_seeds(entry, n, counts[site])]
        failed = self.jobs.count_failed_by_site(seeded) if self.jobs else {}
        sites = [status_of_site(entry, site, counts[site], failed.get(site, 0)) for site in seeded]
        if any(site.moved_to for site in sites):
            lead_to_last_sites(sites)
        return sites + unseeded.statuses(entry, self.all_sites[entry.seeded :])


def _has_moved_on(before: CrawlEntry, after: CrawlEntry) -> bool:
    return (before.state, before.revision) != (after.state, after.revision)


def _read_site_info(site: SiteFrontier, counts: SiteCounts, all_robots: bool) -> SiteInfo:
    """Without `all_robots`, robots.txt files are read only if they have kept a URL out."""
    info = SiteInfo(has_twin=counts.has_twin, sitemaps_read=sitemaps.count_read(counts))
    info.ignores_links = "pages:links_ignored" in counts.tallies
    if all_robots or any("robots" in name for name in counts.tallies):
        for origin, file in site.all_robots().items():
            if file.server_error:
                info.unavailable_robots[origin] = file.server_error
            elif file.body:
                info.robots[origin] = file.body
    if any(name.startswith("sitemap:") for name in counts.tallies):
        info.sitemaps = site.listings()
    return info
