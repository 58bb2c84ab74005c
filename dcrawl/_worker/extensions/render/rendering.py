"""The extension itself: which pages are rendered, and what becomes of their records."""

from collections.abc import Sequence
from functools import partial
from uuid import uuid4

from dcrawl._frontier.commits import AwaitBrowser, HostReport
from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._model.content import add_assets
from dcrawl._model.missing import CAUSES, cause_of
from dcrawl._parsing.messages import ParsedPage
from dcrawl._render import Job, Rendered, Wanted
from dcrawl._web.hash_routes import has_route, with_route, without_route
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.render.open_page import OpenPage
from dcrawl._worker.extensions.render.pool import RenderPool
from dcrawl._worker.extensions.render.resources import ResourceLoader
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.records import read_markup
from dcrawl._worker.retries import has_try_left_for_cookie, retry_later, retry_now

_LONGEST_WAIT = 300  # seconds


class Rendering(Extension):
    def __init__(self, crawl: CrawlContext, pool: RenderPool, others: Sequence[Extension]) -> None:
        super().__init__(crawl)
        self._pool = pool
        self._id = uuid4().hex  # a crawl's name can be used again
        self._is_always = crawl.options.render == "always"
        self._loader = ResourceLoader(crawl, pool, others)
        self._open_pages: set[OpenPage] = set()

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
        if rendered.cookies:
            _take_cookies(attempt, rendered)

        if rendered.html is None:
            page.error, page.error_detail = rendered.failure, rendered.detail or None
        else:
            # The record's size, hash and encoding stay those of the body that was served.
            page.rendered, attempt.rendered_html = True, rendered.html
            served = attempt.parsed
            await read_markup(attempt, rendered.html, "text/html; charset=utf-8")
            if options.assets:
                _add_assets_outside_dom(attempt.parsed, served, rendered)
            self._note_gaps(open_page, rendered)
        if target := normalize(left_for := rendered.navigated_to or ""):
            target = with_route(target, left_for) if options.hash_routes else target
            page.links = list(dict.fromkeys([*page.links, target]))

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        exchange.renders = self._pool.has_browser

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        self._prolong_leases()

    def holds_back(self) -> bool:
        return self._is_always and not self._pool.has_browser

    def limit_tasks(self, site: SiteContext, most: int) -> int:
        room = self._pool.room
        if site.permits.awaited_origins:  # the robots.txt that a page waits for is a task too
            return min(most, max(1, room))
        is_sure_to_render = self._is_always or self._pages_of(site)
        return min(most, room) if is_sure_to_render or room <= 0 else most

    def _needs_browser(self, attempt: Attempt) -> bool:
        if attempt.parsed is None:
            return False
        page = attempt.page
        is_sure = self._is_always or has_route(page.url)
        return 200 <= (page.status or 0) < 300 if is_sure else page.script_shell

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
            crawl=self._id,
            max_scrolls=options.max_scrolls,
            may_cache=not options.warc,  # the worker must see all that a page has to wait for
            shows_rules=options.assets,
            cookies=site.requests.jar.for_scripts(attempt.task.url, attempt.cookies),
        )
        self._open_pages.add(open_page)
        self._pool.start(job, partial(self._load, open_page), open_page.end)
        try:
            return await attempt.wait_for(open_page.end)
        finally:
            self._pool.abort(job)
            self._open_pages.remove(open_page)
            self._loader.close_page(open_page)

    def _load(self, open_page: OpenPage, wanted: Wanted) -> None:
        self._prolong_leases()
        self._loader.load(open_page, wanted)

    def _prolong_leases(self) -> None:
        """A page may wait long for its turn in the browser, and for its hosts' pace."""
        for page in self._open_pages:
            page.attempt.site.prolong_lease(page.attempt.lease, wait=_LONGEST_WAIT)

    def _pages_of(self, site: SiteContext) -> list[OpenPage]:
        return [page for page in self._open_pages if page.attempt.site is site]

    def _note_gaps(self, open_page: OpenPage, rendered: Rendered) -> None:
        """Give the record its `missing_resources` and its `cut`."""
        page, parsed = open_page.attempt.page, open_page.attempt.parsed
        for wanted, reason in rendered.lacked:
            if not self._loader.blocks(open_page, wanted):
                open_page.note_missing(wanted, reason)
        comes_back = _comes_back(open_page.attempt, rendered)
        if comes_back and rendered.cookies:
            open_page.note_missing(Wanted(rendered.job, page.url, {}, "data"), "cookie_check")
        stays = comes_back or not rendered.navigated_to
        is_empty = bool(parsed and parsed.document.is_script_shell and stays)
        missing = open_page.missing_resources(is_empty, rendered.needs_writes)
        causes = {cause_of(one.reason) for one in missing if one.is_gap}
        cut = next((cause.cut for code, cause in CAUSES.items() if code in causes), None)
        page.cut = page.cut or (cut if cut == "failed_request" else rendered.cut or cut)
        if self.crawl.entry.crawl_version > 1:  # or else older workers could not retry the page
            page.missing_resources = missing or None


def _comes_back(attempt: Attempt, rendered: Rendered) -> bool:
    target = normalize(rendered.navigated_to or "")
    return rendered.reloads or target == without_route(attempt.task.url)


def _take_cookies(attempt: Attempt, rendered: Rendered) -> None:
    """Treat a script that sets cookies and leaves its page like a redirect that sets them."""
    jar, task, comes_back = attempt.site.requests.jar, attempt.task, _comes_back(attempt, rendered)
    lines = "\n".join(jar.allowed_from_scripts(rendered.cookies, attempt.cookies))
    if changes := jar.take(lines, task, attempt.cookies, task.url if comes_back else None):
        attempt.host_report = HostReport(cookies=changes)
    if lines and comes_back and has_try_left_for_cookie(attempt):
        raise EndAttempt(retry_now)


def _add_assets_outside_dom(
    parsed: ParsedPage | None, served: ParsedPage | None, rendered: Rendered
) -> None:
    """Add those that scripts have taken out of the page, and the fonts that they have loaded."""
    if parsed and parsed.content:
        add_assets(parsed.content, filter(None, map(normalize, rendered.fonts)))
        if served and served.content:
            add_assets(parsed.content, served.content.assets or (), served.content.asset_roles)


def _await_browser(attempt: Attempt) -> Outcome:
    return Outcome(AwaitBrowser(attempt.lease))
