"""--on-page and --on-done: enqueues RQ jobs for the user's handlers. See jobs.lua.

A job holds a whole record, so the jobs that wait or have failed are kept to the crawl's
--content-limit. The modules that need RQ are imported on use, since it is slow to import.
"""

import secrets
import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.room import Room
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RecordsForgotten, UnknownCrawl
from dcrawl._model.status import HANDLERS_FAIL, HANDLERS_LAG
from dcrawl._worker.context import CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.outbox import Outcome

_MEASURE_INTERVAL = 0.25
_DRAIN_INTERVAL = 1.0
_MOST_SITES_DRAINED = 500

# The bytes that RQ keeps of a job beside its record, roughly.
_JOB_OVERHEAD = 500
_FAILED_JOB_OVERHEAD = 2000
# An RQ worker reads a job and saves it again, so Redis needs room for a few more copies.
_COPIES_WHILE_RUNNING = 3


def dispatch_done_job(store: Store, crawl: LiveCrawl) -> bool:
    """Enqueue the job for a crawl's end, unless another does. Return whether that is settled."""
    from dcrawl._handlers import enqueue_done_job

    return enqueue_done_job(store, crawl)


class HandlerJobs(Extension):
    def __init__(self, crawl: CrawlContext, room: Room) -> None:
        from dcrawl._frontier.handler_jobs import CrawlJobs

        super().__init__(crawl)
        self._store = crawl.worker.config.store
        self._room = room
        self._jobs = CrawlJobs(self._store, crawl.entry)
        # The records that each site has asked this worker to dispatch, and that have no job yet.
        self._ranges: WeakKeyDictionary[SiteContext, range] = WeakKeyDictionary()
        self._job_size = 0
        self._are_jobs_waiting = False
        self._all_failed = self._own_failed = 0  # jobs, when the crawl's own were last counted
        self._measure_at = 0.0
        self._drain_at = 0.0

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        if (records := self._ranges.get(site)) is not None:
            exchange.dispatched = position = self._dispatch(site, records)
            self._ranges[site] = range(position, position)  # in case the exchange is repeated
        has_room = self._room_for_jobs() > self._job_size
        exchange.can_dispatch = has_room and not site.is_leaving and not self.holds_back()

        is_short = self._room.is_short
        if is_short and exchange.dispatched:
            self._report_dispatched(site, exchange)
        # With no reader to wait for, content that is in a job makes way for more.
        live, limit = self.crawl.live, self.crawl.limits.content_limit
        if limit is not None and not live.is_followed:
            exchange.drains_dispatched = is_short or live.backlog >= limit / 2
            if is_short or live.backlog >= limit:
                self._drain_all_sites()

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        self._ranges.pop(site, None)
        if reply.to_dispatch:
            start, count = reply.to_dispatch
            self._ranges[site], site.needs_exchange = range(start, start + count), True

    def holds_back(self) -> bool:
        if (now := time.monotonic()) >= self._measure_at:
            self.trouble = self._find_trouble()
            self._measure_at = now + _MEASURE_INTERVAL
        return self.trouble is not None

    def needs_exchanges(self) -> bool:
        return not self.holds_back()

    def _room_for_jobs(self) -> float:
        """Return the bytes for more jobs. With none waiting, only a new one can free any memory."""
        kept_free = _COPIES_WHILE_RUNNING * self._job_size if self._are_jobs_waiting else 0
        return self._room.for_jobs - kept_free

    def _find_trouble(self) -> str | None:
        """Estimate the jobs' size in Redis from that of the latest, and compare it to the limit."""
        waiting, all_failed = self._jobs.count_of_all_crawls()
        self._are_jobs_waiting = waiting > 0
        limit = self.crawl.options.content_limit * 2**20
        waiting_bytes = waiting * (self._job_size + _JOB_OVERHEAD)
        failed_size = self._job_size + _FAILED_JOB_OVERHEAD
        if waiting_bytes + all_failed * failed_size < limit:
            return None
        if all_failed != self._all_failed:  # other crawls' failures must not stop this one
            self._all_failed, self._own_failed = all_failed, self._jobs.count_failed()
        if (failed_bytes := self._own_failed * failed_size) >= limit:
            return HANDLERS_FAIL
        return HANDLERS_LAG if waiting_bytes + failed_bytes >= limit else None

    def _dispatch(self, site: SiteContext, records: range) -> int:
        """Enqueue jobs for the first of these records and all that fit. Return where it stopped."""
        from dcrawl._handlers import enqueue_page_jobs

        if not records:
            return records.start
        fit = self._room_for_jobs() / (self._job_size + _JOB_OVERHEAD) if self._job_size else 1
        options = self.crawl.options
        cursor = RecordCursor(site.frontier, follows=False, content=options.keeps_content)
        cursor.position = records.start
        try:
            pages = cursor.read(max(1, int(min(fit, len(records)))))
        except UnknownCrawl:  # the exchange finds that out too, and fails the crawl
            return records.start
        except RecordsForgotten:  # another worker has made their jobs meanwhile
            return records.start
        if pages:
            size = enqueue_page_jobs(
                self._jobs, str(options.on_page), site.frontier.hostname, pages
            )
            self._room.take_for_jobs(size)
            self._job_size, self._are_jobs_waiting = size // len(pages), True
        return cursor.position

    def _report_dispatched(self, site: SiteContext, exchange: Exchange) -> None:
        """Report the jobs ahead of the commits, which may not fit until content is drained."""
        token = secrets.token_urlsafe(6)
        empty = Exchange(exchange.site, "-", exchange.channel, exchange.limits, token, 1, [], 0, 0)
        empty.dispatched = exchange.dispatched
        site.frontier.exchange(empty, [])

    def _drain_all_sites(self) -> None:
        """Drain those too that ended before content piled up, and so get no more exchanges."""
        crawl, backlogs = self.crawl, self.crawl.statistics.backlogs
        if time.monotonic() >= self._drain_at:
            reported = Registry(self._store).sites_with_content(crawl.entry)
            for hostname in {*backlogs, *reported[:_MOST_SITES_DRAINED]}:
                backlogs[hostname] = crawl.frontier(hostname).drain(crawl.limits)
            self._drain_at = time.monotonic() + _DRAIN_INTERVAL
