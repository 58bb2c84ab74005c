"""The extension itself: which pages are rendered, and what becomes of their records."""

import time
from collections.abc import Sequence
from functools import partial
from weakref import WeakKeyDictionary

from dcrawl._frontier.commits import AwaitBrowser
from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._parsing.messages import ParsedPage
from dcrawl._render import Job, Rendered
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.render.pool import RenderPool
from dcrawl._worker.extensions.render.resources import OpenPage, ResourceLoader
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.records import read_markup
from dcrawl._worker.retries import retry_later


class Rendering(Extension):
    def __init__(self, crawl: CrawlContext, pool: RenderPool, others: Sequence[Extension]) -> None:
        super().__init__(crawl)
        self._pool = pool
        self._others = others
        self._is_always = crawl.options.render == "always"
        self._loaders: WeakKeyDictionary[SiteContext, ResourceLoader] = WeakKeyDictionary()

    async def on_page(self, attempt: Attempt) -> None:
        if not self._needs_browser(attempt):
            return
        if not self._pool.has_browser:
            raise EndAttempt(_await_browser)
        page, options, open_page = attempt.page, self.crawl.options, OpenPage(attempt)
        rendered = await self._render(open_page)
        if rendered.failure == "no_browser":
            raise EndAttempt(_await_browser)
        if rendered.failure == "browser_crashed" and attempt.task.tries < options.retries:
            raise EndAttempt(retry_later)

        if rendered.html is None:
            page.error, page.error_detail = rendered.failure, rendered.detail or None
        else:
            # The record's size, hash and encoding stay those of the body that was served.
            page.rendered, attempt.rendered_html = True, rendered.html
            await read_markup(attempt, rendered.html, "text/html; charset=utf-8")
            page.cut = page.cut or _cut_of(rendered, attempt.parsed) or open_page.cut
        if (target := normalize(rendered.navigated_to or "")) and target not in page.links:
            page.links = [*page.links, target]

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        exchange.renders = self._pool.has_browser

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        # A page may wait long for its turn in the browser, and for the host's pace.
        until = time.monotonic() + 3 * self.crawl.longest_attempt
        for open_page in self._loader(site).pages:
            site.leases[open_page.attempt.lease] = until

    def holds_back(self) -> bool:
        return self._is_always and not self._pool.has_browser

    def limit_tasks(self, site: SiteContext, most: int) -> int:
        room = self._pool.room
        if site.permits.awaited_origins:  # the robots.txt that a page waits for is a task too
            return min(most, max(1, room))
        is_sure_to_render = self._is_always or self._loader(site).pages
        return min(most, room) if is_sure_to_render or room <= 0 else most

    def _needs_browser(self, attempt: Attempt) -> bool:
        if attempt.parsed is None:
            return False
        page = attempt.page
        return 200 <= (page.status or 0) < 300 if self._is_always else page.script_shell

    async def _render(self, open_page: OpenPage) -> Rendered:
        attempt, options = open_page.attempt, self.crawl.options
        site, response = attempt.site, attempt.response
        job = Job(
            url=attempt.task.url,
            status=response.status or 200,
            headers=response.headers,
            body=response.body or b"",
            user_agent=options.user_agent,
            timeout=options.timeout,
            max_bytes=options.max_bytes,
            max_scrolls=options.max_scrolls,
            cookies=site.requests.jar.for_scripts(attempt.task.url, attempt.cookies),
        )
        loader = self._loader(site)
        loader.pages.add(open_page)
        self._pool.start(job, partial(loader.load, open_page), open_page.end)
        try:
            return await attempt.wait_for(open_page.end)
        finally:
            self._pool.abort(job)
            loader.close_page(open_page)

    def _loader(self, site: SiteContext) -> ResourceLoader:
        if site not in self._loaders:
            self._loaders[site] = ResourceLoader(self._pool, self._others)
        return self._loaders[site]


def _cut_of(rendered: Rendered, parsed: ParsedPage | None) -> str | None:
    """A refused request counts as a loss only if the page is still empty."""
    is_still_shell = parsed is not None and parsed.document.is_script_shell
    return None if rendered.cut == "refused_request" and not is_still_shell else rendered.cut


def _await_browser(attempt: Attempt) -> Outcome:
    return Outcome(AwaitBrowser(attempt.lease))
