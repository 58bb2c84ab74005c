"""A handle on one submitted crawl."""

import contextlib
import logging
import math
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from dcrawl._coordinator.counts import SiteCounter, next_poll_time
from dcrawl._coordinator.facts import facts_of
from dcrawl._coordinator.reader import Drain, Reader
from dcrawl._coordinator.seeding import in_parts
from dcrawl._coordinator.status import build_status, has_lost_keys
from dcrawl._coordinator.verdicts import status_of_site
from dcrawl._frontier.messages import SiteCounts, SiteReport
from dcrawl._frontier.registry import FEW_SITES, Command, CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier, erase_all
from dcrawl._frontier.store import PATIENCE, Store
from dcrawl._model.errors import DcrawlError, InvalidOption, RedisFull, UnknownCrawl, WaitTimeout
from dcrawl._model.options import Options, options_that
from dcrawl._model.page import Page
from dcrawl._model.status import Activity, SiteFacts, SiteStatus, Status
from dcrawl._model.validators import checked, number

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.05  # seconds between two looks at whether the crawl has ended
_CENSUS = 0.25  # and the least between two counts of its sites
_FOLLOW = 0.01  # and the least between two looks for new records
_STUCK = 2.0  # seconds at a standstill before that is worth saying
_STANDSTILLS = "no_workers", "no_browser", "content", "handlers", "archive"
_SITES_PER_STEP = 500


class Crawl:
    """From `Coordinator.submit` or `Coordinator.get`. Any number may refer to one crawl."""

    def __init__(self, store: Store, entry: CrawlEntry) -> None:
        self._store = store
        self._registry = Registry(store)
        self._entry = entry
        self._counter = SiteCounter(store)
        self._stuck_since: float | None = None
        self._is_draining = False
        self._has_own_workers = False  # which may be slow to start

    def __repr__(self) -> str:
        return f"<Crawl {self.name!r}>"

    @property
    def name(self) -> str:
        return self._entry.name

    def status(self) -> Status:
        return self._store.retrying(self._status)

    def wait(
        self, timeout: float | None = None, *, on_progress: Callable[[Status], None] | None = None
    ) -> Status:
        """Block until the crawl is done, failed or cancelled, and return its last status.

        Raises WaitTimeout after `timeout` seconds, and UnknownCrawl if its keys vanish.
        """
        seconds = math.inf if timeout is None else checked("timeout", timeout, number(0))
        deadline, next_count = time.monotonic() + seconds, 0.0
        while True:
            began = time.monotonic()
            patience = min(PATIENCE, deadline - began)
            if began >= next_count or self._store.retrying(self._look, patience).has_ended:
                status = self._store.retrying(self._tend, patience)
                if status.has_ended:
                    return status
                if on_progress:
                    on_progress(status)
                next_count = next_poll_time(began, _CENSUS)
            if time.monotonic() >= deadline:
                raise WaitTimeout(f"crawl {self.name!r} has not ended after {seconds:g} s")
            time.sleep(_POLL_INTERVAL)

    def sites(self) -> list[SiteStatus]:
        """Each site's counts and verdict, in the order of the seeds."""
        entry, counts = self._store.retrying(self._count)
        return [status_of_site(*site) for site in list(counts.items())[: entry.seeded]]

    def pages(self, *, follow: bool = False, drain: bool = False) -> Iterator[Page]:
        """The records so far, or with `follow` all of them as they come, until the crawl ends.

        With `drain`, content that you have been given leaves Redis for good once it piles up.
        """
        for batch in self._batches(follow, drain=Drain() if drain else None):
            yield from batch

    def adjust(self, **changes: Any) -> None:
        """Change `rate`, `concurrency` or `exclude` as the crawl runs. None is the default."""
        for name in changes.keys() - options_that(lambda about: about.adjustable):
            raise InvalidOption(name, "cannot be changed once a crawl has been submitted")
        checked_values = Options.parse(changes)
        values = {name: getattr(checked_values, name) for name in changes}
        entry = self._store.retrying(self._look)
        while not entry.has_ended:
            options = replace(entry.options(), **values)
            if options == entry.options():
                return
            entry = self._store.retrying(partial(self._registry.adjust, entry, options))
        raise DcrawlError(f"cannot adjust crawl {self.name!r}: it is {entry.state}")

    def retry(self) -> int:
        """Queue the failed URLs of a crawl that has ended again, and return their number."""
        entry, counts = self._store.retrying(self._count)
        if entry.state != "done" and entry.reason != "no_seed_fetched":
            state = "running" if entry.state == "seeding" else entry.state
            raise DcrawlError(f"cannot retry crawl {self.name!r}: it is {state}")
        failed = {hostname: count.failed for hostname, count in counts.items() if count.failed}
        if failed:
            for sites, _ in in_parts(list(failed), _SITES_PER_STEP):
                self._store.retrying(partial(self._registry.add_to_next_round, entry, sites))
            limits = self._store.retrying(partial(self._registry.control, entry, "retry")).limits()
            for hostname in failed:  # a worker would do this too, but the status should not wait
                site = SiteFrontier(self._store, entry.id, hostname)
                self._store.retrying(partial(site.sweep, limits))
            self._counter = SiteCounter(self._store)
        return sum(failed.values())

    def pause(self) -> None:
        """Open requests finish, and no more start until `resume`."""
        self._command("pause", "paused")

    def resume(self) -> None:
        self._command("resume", "running")

    def cancel(self) -> None:
        """End the crawl for good. Its records stay until it is deleted."""
        self._command("cancel", "cancelled")

    def delete(self) -> None:
        """Stop the crawl and remove all of it from Redis. If this is cut short, call it again."""
        entry = self._store.retrying(partial(self._registry.control, self._entry, "delete"))
        self._erase(self._store.retrying(partial(self._counter.sites.all, entry)))

    def _discard(self, hostnames: Sequence[str]) -> None:
        """Clear up after a submit that failed, if Redis is still there."""
        with contextlib.suppress(DcrawlError):
            with contextlib.suppress(UnknownCrawl):
                self._registry.control(self._entry, "delete")
            self._erase([SiteFrontier(self._store, self._entry.id, name) for name in hostnames])

    def _erase(self, sites: Sequence[SiteFrontier]) -> None:
        for start in range(0, len(sites), _SITES_PER_STEP):
            some = sites[start : start + _SITES_PER_STEP]
            self._store.retrying(partial(erase_all, self._store, some))
        self._store.retrying(partial(self._registry.remove, self._entry))

    def _command(self, command: Command, aim: str) -> None:
        entry = self._store.retrying(partial(self._registry.control, self._entry, command))
        if entry.state != aim:
            state = "still being submitted" if entry.state == "seeding" else entry.state
            raise DcrawlError(f"cannot {command} crawl {self.name!r}: it is {state}")

    def _look(self) -> CrawlEntry:
        return self._registry.get(self.name, self._entry.id)

    def _options(self) -> Options:
        return self._store.retrying(self._look).options()

    def _seeds(self) -> list[str]:
        entry = self._store.retrying(self._look)
        sites = self._store.retrying(partial(self._counter.sites.all, entry))[: entry.seeded]
        return [seed for site in sites for seed in self._store.retrying(site.seeds)]

    def _facts(self) -> dict[str, SiteFacts]:
        entry, counts = self._store.retrying(self._count)
        facts = {}
        for place, (hostname, count) in enumerate(counts.items()):
            site = SiteFrontier(self._store, entry.id, hostname)
            in_full = place < entry.seeded <= FEW_SITES
            facts[hostname] = self._store.retrying(partial(facts_of, site, count, in_full))
        return {hostname: known for hostname, known in facts.items() if known != SiteFacts()}

    def _activity(self) -> Activity:
        return self._store.retrying(lambda: self._registry.activity(self._look()))

    def _count(self, in_full: bool = False) -> tuple[CrawlEntry, dict[str, SiteCounts]]:
        entry = self._look()
        counts = self._counter.count(entry, in_full)
        if has_lost_keys(entry, counts.values()) and self._look().state != entry.state:
            return self._count(in_full=True)  # a deletion or a retry began in mid-count
        return entry, counts

    def _status(self) -> Status:
        return self._status_of(*self._count())

    def _status_of(self, entry: CrawlEntry, counts: dict[str, SiteCounts]) -> Status:
        workers = [worker for worker in self._registry.workers() if worker.serves(self.name)]
        return build_status(entry, counts.values(), workers)

    def _tend(self) -> Status:
        """The status, for someone who is waiting: what needs no worker is done on the way."""
        entry, counts = self._count()
        status = self._status_of(entry, counts)
        if status.reason == "keys_lost":
            raise self._lost()
        if entry.state in ("running", "paused"):
            with contextlib.suppress(RedisFull):
                self._end_what_is_over(entry, counts)
        self._mind_standstill(status)
        return status

    def _end_what_is_over(self, entry: CrawlEntry, counts: dict[str, SiteCounts]) -> None:
        limits = entry.limits()
        if limits.deadline and entry.now >= limits.deadline:
            for site in self._counter.sites.all(entry):
                if counts[site.hostname].state == "running" or _awaits(
                    entry, counts[site.hostname]
                ):
                    site.sweep(limits)
                    counts[site.hostname] = site.counts()
        # The worker that ended the last site may have died before it told the registry.
        if not any(count.state == "running" or _awaits(entry, count) for count in counts.values()):
            for hostname, count in self._counter.count(entry, in_full=True).items():
                if count.state == "done" and not _awaits(entry, count):
                    report = SiteReport(hostname, count.state, count.fetched, round=entry.round)
                    self._registry.claim_sites(entry, [report], 0)

    def _mind_standstill(self, status: Status) -> None:
        now, limiter = time.monotonic(), status.limited_by
        if limiter not in _STANDSTILLS or (limiter == "content" and self._is_draining):
            self._stuck_since = None
        elif self._stuck_since is None:
            self._stuck_since = now
        elif now - self._stuck_since >= _STUCK:
            why = self._why_no_worker() if limiter == "no_workers" else status.limited_because
            if why:
                log.warning("%s", why)
                self._stuck_since = math.inf  # said once, until the crawl has moved again

    def _why_no_worker(self) -> str | None:
        try:
            self._registry.require_room()
        except RedisFull as error:  # workers cannot even say that they live
            return str(error)
        except DcrawlError:
            pass
        if self._has_own_workers:
            return None
        return f"no worker is alive for crawl {self.name}: start one with `dcrawl worker`"

    def _batches(
        self, follow: bool, content: bool = True, drain: Drain | None = None
    ) -> Iterator[list[Page]]:
        """An empty batch means that there is nothing new for now."""
        entry = self._store.retrying(self._look)
        content = content and entry.options().keeps_content
        reader = Reader(self._store, follow, content, drain if content else None)
        if drain and content:
            self._is_draining = True
            self._store.retrying(partial(self._registry.control, entry, "follow"))
        next_count = time.monotonic() + _CENSUS
        while True:
            began, is_flowing = time.monotonic(), False
            for batch in reader.read_on(entry):
                yield batch
                began, is_flowing = time.monotonic(), True
            if (entry.has_ended or not follow) and self._has_given_all(reader, follow):
                return
            yield []
            if entry.has_ended or not is_flowing:
                entry = self._store.retrying(self._look)
            rest_until = next_poll_time(began, _FOLLOW if entry.sites <= FEW_SITES else _CENSUS)
            if (began := time.monotonic()) >= next_count:
                self._store.retrying(self._tend)
                next_count = next_poll_time(began, 4 * _CENSUS)
            time.sleep(_FOLLOW if entry.has_ended else max(0, rest_until - time.monotonic()))

    def _has_given_all(self, reader: Reader, follow: bool) -> bool:
        entry, counts = self._store.retrying(partial(self._count, in_full=True))
        if entry.state == "deleting" or has_lost_keys(entry, counts.values()):
            raise self._lost()
        records = sum(count.records for count in counts.values())
        return not follow or (entry.has_ended and reader.position == records)

    def _lost(self) -> UnknownCrawl:
        return UnknownCrawl(f"crawl {self.name!r} is not whole: keys have vanished from Redis")


def _awaits(entry: CrawlEntry, site: SiteCounts) -> bool:
    """It has work in the crawl's present round, and has not yet been opened for it."""
    has_work = site.checks if entry.purpose == "checks" else site.failed
    return site.round < entry.round and has_work > 0
