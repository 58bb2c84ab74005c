"""Keeps in a running crawl's metadata file what `--resume` cannot tell from the records."""

import math
import time
from collections.abc import Sequence
from pathlib import Path

from msgspec.structs import replace

from dcrawl._cli.output import Output
from dcrawl._cli.resuming import Plan
from dcrawl._coordinator import sitemaps
from dcrawl._coordinator.counts import SiteList, next_poll_time
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.registry import FEW_SITES
from dcrawl._frontier.site import count_all
from dcrawl._model.page import Page
from dcrawl._model.seed_row import pack_rows, seeds_of, unpack_rows
from dcrawl._model.status import SiteInfo, Status
from dcrawl._results.metadata import Metadata, needs_saved_robots
from dcrawl._web.urls import origin_of
from dcrawl._worker.cookies import unpack_cookies

# In seconds.
_ADJUST_INTERVAL = 0.1  # between two looks for what `dcrawl adjust` or `add` has changed
_SITEMAP_INTERVAL = 0.1  # at least, between two counts of the sitemaps that have been read
_CLOCK_INTERVAL = 1.0  # at least, between two saves of the time spent, under --max-time


class Checkpoints:
    """Saves the metadata at the start, and again whenever there is more to remember."""

    def __init__(
        self, crawl: CrawlClient, plan: Plan, output: Output, *, is_scratch: bool, is_shared: bool
    ) -> None:
        self._crawl = crawl
        self._plan = plan
        self._output = output
        self._is_scratch = is_scratch
        self._is_shared = is_shared
        self._revision = 0
        self._rows = pack_rows(plan.rows)
        self._sites = {site.hostname for site in crawl.all_sites}
        self._site_list = SiteList(crawl.store)
        self._origins: set[str] = set()
        self._site_info = dict(plan.first_run.site_info) if plan.first_run else {}
        self._next_look = 0.0 if is_shared else math.inf  # a private crawl cannot be adjusted
        self._next_count = 0.0 if plan.options.sitemaps else math.inf
        self._save()

    def save_if_due(self, pages: Sequence[Page]) -> None:
        """Call this before the pages are written, so that no kill comes between them and it."""
        if not self._output.path:
            return
        news = self._notice_cookies(pages), self._notice_robots(pages), self._notice_adjustment()
        began = time.monotonic()
        counts_sitemaps = began >= self._next_count
        if (counts_sitemaps and self._notice_sitemaps()) or any(news) or self._is_clock_due():
            self._save()
        if counts_sitemaps:
            self._next_count = next_poll_time(began, _SITEMAP_INTERVAL, len(self._sites))

    def last_metadata(self, status: Status) -> Metadata:
        """Return the metadata in full, as it is written at the end of a run."""
        self._read_site_info()
        return replace(self._metadata(status), sites=self._crawl.sites())

    def _read_site_info(self) -> None:
        """Keep the robots.txt files of an earlier run too, which this one may not have needed."""
        for hostname, info in self._crawl.site_info().items():
            earlier = self._site_info.get(hostname, SiteInfo()).robots
            self._site_info[hostname] = replace(info, robots=earlier | info.robots)

    def _metadata(self, status: Status) -> Metadata:
        plan, earlier = self._plan, self._plan.first_run
        self._take_up_changes()
        metadata = Metadata.of(plan.seeds, plan.options, plan.over_all_runs(status))
        metadata.is_scratch, metadata.has_site_cookies = self._is_scratch, plan.has_site_cookies
        metadata.has_changed_spider = plan.has_changed_spider
        metadata.has_added_seeds = plan.has_added_seeds
        metadata.site_info, metadata.rows = self._site_info, self._rows
        metadata.earlier_ids = earlier.crawl_ids if earlier else []
        metadata.overwrites = earlier.overwrites if earlier else plan.overwrites
        if plan.options.since or plan.options.on_page or plan.options.on_done:
            metadata.started_in = (earlier and earlier.started_in) or str(Path.cwd())
        return metadata.lacking_content(earlier.records_without_content if earlier else 0)

    def _save(self) -> None:
        began, status = time.monotonic(), self._crawl.status()
        if status.has_ended:  # but its last records have yet to be written
            status = replace(status, state="running", reason=None, verdicts={}, gaps={})
        self._output.write_metadata(self._metadata(status))
        self._clock_due = next_poll_time(began, _CLOCK_INTERVAL, len(self._sites))

    def _notice_cookies(self, pages: Sequence[Page]) -> bool:
        """Return True the first time that the pages' site has a cookie which it has set itself."""
        plan = self._plan
        if plan.has_site_cookies or not pages:
            return False
        # A batch is of one site.
        if site := pages[0].site:
            jar = self._crawl.store.retrying(self._crawl.frontier(site).cookies)
            plan.has_site_cookies = any(c.set_by for c in unpack_cookies(jar.values()).values())
        return plan.has_site_cookies

    def _notice_robots(self, pages: Sequence[Page]) -> bool:
        """Read the robots.txt files if the pages have a new origin, unless there are very many."""
        is_few = max(len(self._sites), len(self._origins)) <= FEW_SITES
        if not (is_few and needs_saved_robots(self._plan.options)):
            return False
        new = {origin_of(page.url) for page in pages if not page.checked_as} - self._origins
        if new:
            self._origins |= new
            self._read_site_info()
        return bool(new)

    def _notice_sitemaps(self) -> bool:
        """Return True if a site has had more sitemaps read than the metadata says."""
        store = self._crawl.store
        sites = store.retrying(lambda: self._site_list.active(self._crawl.read_entry()))
        counts = store.retrying(lambda: count_all(store, sites))
        has_news = False
        for hostname, site in counts.items():
            info = self._site_info.get(hostname, SiteInfo())
            if (read := sitemaps.count_read(site)) > info.sitemaps_read:
                self._site_info[hostname], has_news = replace(info, sitemaps_read=read), True
        return has_news

    def _notice_adjustment(self) -> bool:
        if time.monotonic() < self._next_look:
            return False
        self._next_look = time.monotonic() + _ADJUST_INTERVAL
        return self._take_up_changes()

    def _take_up_changes(self) -> bool:
        """Return True if `dcrawl adjust` or `dcrawl add` has changed the crawl."""
        plan, entry = self._plan, self._crawl.store.retrying(self._crawl.read_entry)
        is_adjusted = plan.adjust(plan.options, entry.options())
        if entry.revision == self._revision or not self._is_shared:
            return is_adjusted
        self._revision, rows = entry.revision, self._crawl.packed_rows()
        if len(rows) <= len(self._rows):
            return is_adjusted
        plan.seeds = list(dict.fromkeys([*plan.seeds, *seeds_of(unpack_rows(rows))]))
        plan.has_added_seeds = True
        plan.options, self._rows = replace(plan.options, keep=entry.options().keep), rows
        return True

    def _is_clock_due(self) -> bool:
        is_timed = self._plan.options.max_time is not None
        return is_timed and time.monotonic() >= self._clock_due
