"""Fetches the scripts, styles and data that one site's pages request in the browser.

The browser has no network. What a page asks for is fetched like anything else: within the site's
scope and robots.txt, past the address guard, and with a permit from the host limiter.
"""

import time
from collections import OrderedDict
from collections.abc import Sequence
from dataclasses import dataclass, field

from msgspec.structs import replace

from dcrawl._frontier.tasks import Task
from dcrawl._render import Answer, Rendered, Wanted
from dcrawl._transport import FetchResult, Request
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.render.pool import RenderPool
from dcrawl._worker.outages import is_part_of_outage
from dcrawl._worker.processor import fetch
from dcrawl._worker.responses import is_retryable, redirect_of
from dcrawl._worker.retries import hand_back, should_retry
from dcrawl._worker.runner import Pending, Routine

_MOST_REDIRECTS = 5
_CACHED_BYTES = 32 * 1024 * 1024


@dataclass(eq=False)
class OpenPage:
    """A page in the browser."""

    attempt: Attempt
    end: Pending[Rendered] = field(default_factory=Pending)
    cut: str | None = None  # set if a request of its own had a transient failure


@dataclass(eq=False)
class _Download:
    url: str
    is_shared: bool  # a script or style sheet, which is fetched once for all pages
    askers: dict[Wanted, OpenPage]

    @property
    def page(self) -> Attempt:
        """Any page that is still waiting. The download uses its lease and its local cookies."""
        return next(iter(self.askers.values())).attempt


class ResourceLoader:
    def __init__(self, pool: RenderPool, extensions: Sequence[Extension]) -> None:
        self._pool = pool
        self._extensions = extensions
        self._downloads: dict[_Download, Routine] = {}
        self._cache: OrderedDict[str, Answer] = OrderedDict()
        self.pages: set[OpenPage] = set()

    def load(self, page: OpenPage, wanted: Wanted) -> None:
        """Answer a request of the browser's, now or once it has been fetched."""
        url = normalize(wanted.url)
        if url is None:
            self._pool.answer(wanted, None)
        elif wanted.is_static and url in self._cache:
            self._cache.move_to_end(url)
            self._pool.answer(wanted, self._cache[url])
        elif wanted.is_static and (under_way := self._shared_download(url)):
            under_way.askers[wanted] = page
        else:
            site, download = page.attempt.site, _Download(url, wanted.is_static, {wanted: page})
            self._downloads[download] = routine = self._run(site, download)
            site.runner.start(routine)

    def close_page(self, page: OpenPage) -> None:
        """Cancel the downloads that no other page is waiting for."""
        self.pages.remove(page)
        for download, routine in list(self._downloads.items()):
            download.askers = {w: p for w, p in download.askers.items() if p is not page}
            if not download.askers:
                del self._downloads[download]
                page.attempt.site.runner.cancel(routine)

    def _shared_download(self, url: str) -> _Download | None:
        return next((d for d in self._downloads if d.is_shared and d.url == url), None)

    async def _run(self, site: SiteContext, download: _Download) -> None:
        try:
            response = await self._fetch(site, download)
        except Exception as error:  # it costs the pages that wait for it, and not the worker
            del self._downloads[download]
            for page in download.askers.values():
                page.end.fail(error)
            return
        del self._downloads[download]
        answer = None
        if response and response.status and response.body is not None:
            moved_to = response.request.url if response.request.url != download.url else None
            answer = Answer(response.status, response.headers, response.body, moved_to)
            if download.is_shared and response.status == 200:
                self._keep(download.url, answer)
        for wanted in download.askers:
            self._pool.answer(wanted, answer)

    async def _fetch(self, site: SiteContext, download: _Download) -> FetchResult | None:
        """Return the last response after retries and redirects, or None if a rule refuses it."""
        task = Task("resource", download.url)
        # --include picks pages, and says nothing of what they are made of.
        while not site.scope.reason_to_skip(task.url, is_seed=True):
            if task.url in site.link_filter.exclusions or site.link_filter.would_sign_out(task.url):
                return None
            site.needs_exchange = True
            permit = await site.permits.acquire(task.url)
            if permit != "granted":
                self._note_failure(download, permit == "expired")
                return None

            for wanted in download.askers:
                wanted.sent_at = wanted.sent_at or time.monotonic()
            attempt = Attempt(site, download.page.lease, task)
            attempt.cookies = download.page.cookies
            response = await fetch(attempt, self._request(site, task, download), self._extensions)
            attempt.lease = download.page.lease
            attempt.send_host_report()
            # Without a page to probe, a request that always fails would hold its page for ever.
            if response.is_proxy_fault and site.reply.good_url and await is_part_of_outage(attempt):
                raise EndAttempt(hand_back)
            if should_retry(attempt):
                task = replace(task, tries=task.tries + 1)
            elif (target := redirect_of(response)) and task.hops < _MOST_REDIRECTS:
                task = replace(task, url=target, hops=task.hops + 1)
            else:
                self._note_failure(download, is_retryable(response))
                return response
        return None

    def _request(self, site: SiteContext, task: Task, download: _Download) -> Request:
        """Build the request, with those of the browser's headers that the crawl does not set."""
        request = site.requests.build(task, download.page.cookies)
        asked = next(iter(download.askers)).headers
        ours = {name.lower() for name in request.headers}
        theirs = {name: value for name, value in asked.items() if name.lower() not in ours}
        request.headers = {**theirs, **request.headers}
        request.wants_body = lambda status, headers: True
        return request

    def _note_failure(self, download: _Download, is_transient: bool) -> None:
        if is_transient:
            for page in download.askers.values():
                page.cut = "failed_request"

    def _keep(self, url: str, answer: Answer) -> None:
        self._cache[url] = answer
        while sum(len(kept.body) for kept in self._cache.values()) > _CACHED_BYTES:
            self._cache.popitem(last=False)
