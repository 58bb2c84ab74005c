"""--on-page and --on-done: enqueues RQ jobs for the user's handlers. See jobs.lua.

A job holds a whole record, so the jobs that wait are kept to the crawl's --content-limit.
`dcrawl._handlers` is imported on use, since RQ is slow to import.
"""

import time
from collections.abc import Sequence
from weakref import WeakKeyDictionary

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._frontier.registry import LiveCrawl, Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import UnknownCrawl
from dcrawl._model.status import HANDLERS_LAG
from dcrawl._worker.context import CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.outbox import Outcome

_MEASURE_INTERVAL = 0.25
_DRAIN_INTERVAL = 1.0
_MOST_SITES_DRAINED = 500


def dispatch_done_job(store: Store, crawl: LiveCrawl) -> bool:
    """Enqueue the job for a crawl's end, unless another does. Return whether that is settled."""
    from dcrawl._handlers import enqueue_done_job

    return enqueue_done_job(store, crawl)


class HandlerJobs(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._store = crawl.worker.config.store
        # The position and number of the records that each site has asked this worker to dispatch.
        self._ranges: WeakKeyDictionary[SiteContext, tuple[int, int] | None] = WeakKeyDictionary()
        self._job_size = 0
        self._measure_at = 0.0
        self._drain_at = 0.0

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        if to_dispatch := self._ranges.get(site):
            exchange.dispatched = self._dispatch(site, *to_dispatch)
        exchange.can_dispatch = not site.is_leaving and not self.holds_back()
        # With no reader to wait for, content that is in a job makes way for more.
        live, limit = self.crawl.live, self.crawl.limits.content_limit
        if limit is not None and not live.is_followed:
            exchange.drains_dispatched = live.backlog >= limit / 2
            if live.backlog >= limit:
                self._drain_all_sites()

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        self._ranges[site] = reply.to_dispatch
        site.needs_exchange |= reply.to_dispatch is not None

    def holds_back(self) -> bool:
        if (now := time.monotonic()) >= self._measure_at:
            from dcrawl._handlers import bytes_waiting

            limit = self.crawl.options.content_limit * 2**20
            is_full = bytes_waiting(self._store, self._job_size) >= limit
            self.trouble = HANDLERS_LAG if is_full else None
            self._measure_at = now + _MEASURE_INTERVAL
        return self.trouble is not None

    def needs_exchanges(self) -> bool:
        return not self.holds_back()

    def _dispatch(self, site: SiteContext, start: int, count: int) -> int:
        """Enqueue a job for each of these records. Return the position that it got to."""
        from dcrawl._handlers import enqueue_page_jobs

        options = self.crawl.options
        cursor = RecordCursor(site.frontier, follows=False, content=options.keeps_content)
        cursor.position = start
        try:
            pages = cursor.read(count)
        except UnknownCrawl:  # the exchange finds that out too, and fails the crawl
            return start
        if pages:
            self._job_size = enqueue_page_jobs(self._store, str(options.on_page), pages)
        return cursor.position

    def _drain_all_sites(self) -> None:
        """Drain those too that ended before content piled up, and so get no more exchanges."""
        crawl = self.crawl
        if time.monotonic() >= self._drain_at:
            sites = Registry(self._store).sites_with_content(crawl.entry)
            for hostname in sites[:_MOST_SITES_DRAINED]:
                crawl.statistics.backlogs[hostname] = crawl.frontier(hostname).drain(crawl.limits)
            self._drain_at = time.monotonic() + _DRAIN_INTERVAL
