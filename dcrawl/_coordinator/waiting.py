"""Waiting for a crawl to end."""

import contextlib
import logging
import math
import time
from collections.abc import Callable

from dcrawl._coordinator.counts import next_poll_time
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.status import urls_to_retry
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts, SiteReport
from dcrawl._frontier.site import reopen_all
from dcrawl._frontier.store import PATIENCE
from dcrawl._model.errors import RedisFull, UnsupportedCrawl, WaitTimeout
from dcrawl._model.status import STANDSTILLS, Status
from dcrawl._model.validators import checked, number
from dcrawl._words import counted

log = logging.getLogger("dcrawl")

# In seconds.
_POLL_INTERVAL = 0.05  # between two checks of whether the crawl has ended
_COUNT_INTERVAL = 0.25  # at least, between two counts of its sites
_WARN_AFTER = 2.0  # at a standstill


class Waiter:
    """Polls a crawl. On the way it ends what needs no worker to end, and warns of a standstill.

    It does not ask for a worker if the caller `has_own_workers`, which may be slow to start, nor
    for a reader of the content if the caller `is_draining` it.
    """

    def __init__(
        self, crawl: CrawlClient, *, has_own_workers: bool = False, is_draining: bool = False
    ) -> None:
        self._crawl = crawl
        self._has_own_workers = has_own_workers
        self._is_draining = is_draining
        self._stuck_since: float | None = None

    def wait(
        self,
        timeout: float | None,
        on_progress: Callable[[Status], None] | None,
        *,
        with_jobs: bool = False,
    ) -> Status:
        seconds = math.inf if timeout is None else checked("timeout", timeout, number(0))
        deadline, next_count = time.monotonic() + seconds, 0.0
        crawl, retrying = self._crawl, self._crawl.store.retrying
        while True:
            began = time.monotonic()
            patience = min(PATIENCE, deadline - began)
            if began >= next_count or retrying(crawl.read_entry, patience).has_ended:
                status = retrying(self.poll, patience)
                if status.has_ended and with_jobs and crawl.jobs:
                    if wait_for_jobs(crawl, gives_up=lambda: time.monotonic() >= deadline):
                        return crawl.status()
                elif status.has_ended:
                    return status
                if on_progress:
                    on_progress(status)
                next_count = next_poll_time(began, _COUNT_INTERVAL, status.sites)
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"crawl {crawl.name!r} has not ended after {seconds:g} s")
            time.sleep(_POLL_INTERVAL)

    def poll(self) -> Status:
        entry, counts = self._crawl.read_counts()
        status = self._crawl.read_status(entry, counts)
        if status.reason == "keys_lost":
            raise self._crawl.lost_keys_error()
        if entry.state in ("running", "paused"):
            with contextlib.suppress(RedisFull):
                with contextlib.suppress(UnsupportedCrawl):  # then it is left to newer workers
                    self._enforce_deadline(entry, counts)
                if not any(_has_work(entry, count) for count in counts.values()):
                    self._report_finished_sites()
        self._warn_of_standstill(status)
        return status

    def _enforce_deadline(self, entry: CrawlEntry, counts: dict[str, SiteCounts]) -> None:
        """End the sites that have run past --max-time, and update their counts."""
        limits = entry.limits()
        if limits.deadline and entry.now >= limits.deadline:
            for site in self._crawl.read_frontiers(entry):
                if _has_work(entry, counts[site.hostname]):
                    site.sweep(limits)
                    counts[site.hostname] = site.counts()

    def _report_finished_sites(self) -> None:
        """Tell the registry, as the worker that ended the last site may have died before it did."""
        entry, counts = self._crawl.read_counts(in_full=True)
        for hostname, count in counts.items():
            if count.state == "done" and not _has_work(entry, count):
                report = SiteReport(
                    hostname, "done", count.fetched, 0, entry.round, count.generation
                )
                if to_reopen := self._crawl.registry.claim_sites(entry, [report], 0).to_reopen:
                    limits = self._crawl.read_entry().limits()
                    reopen_all(self._crawl.store, entry.id, to_reopen, limits)

    def _warn_of_standstill(self, status: Status) -> None:
        now, limiter = time.monotonic(), status.limited_by
        # A reader that drains makes room by itself, as long as there is content.
        makes_room = self._is_draining and (
            limiter == "content" or (limiter == "redis_full" and status.content_bytes)
        )
        if limiter not in STANDSTILLS or makes_room:
            self._stuck_since = None
        elif self._stuck_since is None:
            self._stuck_since = now
        elif now - self._stuck_since >= _WARN_AFTER:
            why = self._why_no_worker(status) if limiter == "no_workers" else status.limited_because
            if why:
                log.warning("%s", why)
                self._stuck_since = math.inf  # no more warnings until the crawl has moved again

    def _why_no_worker(self, status: Status) -> str | None:
        if self._has_own_workers:
            return None
        if self._crawl.entry.spider or self._crawl.entry.pool:
            return status.limited_because
        return f"no worker is alive for crawl {self._crawl.name}: start one with `dcrawl worker`"


def wait_for_jobs(
    crawl: CrawlClient, *, gives_up: Callable[[], bool], runs_them: bool = False
) -> bool:
    """Wait until the crawl's handler jobs have ended, or nobody is there to run them.

    Returns False if it has given up before that.
    """
    jobs, retrying = crawl.jobs, crawl.store.retrying
    warn_at = time.monotonic() + _WARN_AFTER
    while jobs and (runs_them or retrying(jobs.has_rq_worker)):
        began = time.monotonic()
        # One count can miss a job that moves meanwhile.
        if not (waiting := retrying(jobs.count_waiting) or retrying(jobs.count_waiting)):
            break
        if gives_up():
            return False
        if began >= warn_at:
            crawled, left = counted(crawl.status().finished, "URL"), counted(waiting, "handler job")
            log.warning("Crawled %s; waiting for %s", crawled, left)
            warn_at = math.inf
        time.sleep(max(0, next_poll_time(began, _POLL_INTERVAL) - time.monotonic()))
    return True


def _has_work(entry: CrawlEntry, site: SiteCounts) -> bool:
    """Whether the site is running, or has work in this round and is yet to be reopened for it."""
    waiting = urls_to_retry(entry, site) if entry.purpose == "retry" else site.checks
    is_due = site.round < entry.round or entry.purpose == "checks"
    return site.state == "running" or (is_due and waiting > 0)
