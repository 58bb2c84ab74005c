"""Answers the requests for scripts, styles and data that a crawl's pages make in the browser.

The browser has no network. A request is refused (rules.py), answered from the cache (cache.py) or
fetched (fetching.py), and the page notes what it did not get (open_page.py).
"""

import time
from collections.abc import Sequence

from dcrawl._render import Answer, Wanted
from dcrawl._web.logins import is_login_redirect
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.extensions.render.cache import Fetched, ResourceCache
from dcrawl._worker.extensions.render.fetching import NoAnswer, ResourceFetcher
from dcrawl._worker.extensions.render.open_page import OpenPage
from dcrawl._worker.extensions.render.pool import RenderPool
from dcrawl._worker.extensions.render.rules import RequestRules
from dcrawl._worker.extensions.render.under_way import UnderWay
from dcrawl._worker.responses import redirect_of


class ResourceLoader:
    def __init__(
        self, crawl: CrawlContext, pool: RenderPool, extensions: Sequence[Extension]
    ) -> None:
        self._pool = pool
        self._rules = RequestRules(crawl)
        self._cache = ResourceCache()
        self._fetcher = ResourceFetcher(crawl, extensions)
        self._under_way = UnderWay(crawl.worker.mailbox)

    def load(self, page: OpenPage, wanted: Wanted) -> None:
        """Answer a request of the browser's, now or once it has been fetched."""
        page.loads[wanted] = routine = self._load(page, wanted)
        page.attempt.site.runner.start(routine)

    def blocks(self, page: OpenPage, wanted: Wanted) -> bool:
        """Whether it is one of the requests that no record mentions."""
        url = normalize(wanted.url)
        return not url or self._rules.reason_to_refuse(page.attempt.site, url, wanted) == "blocked"

    def close_page(self, page: OpenPage) -> None:
        for routine in list(page.loads.values()):
            page.attempt.site.runner.cancel(routine)

    async def _load(self, page: OpenPage, wanted: Wanted) -> None:
        answer = None
        try:
            answer = await self._answer(page.attempt, wanted)
        except NoAnswer as refusal:
            if (reason := refusal.args[0]) != "blocked":
                page.note_missing(wanted, reason)
            wanted.is_write = reason == "write"
        except Exception as error:  # it costs the page, and not the worker
            page.end.fail(error)
            return
        finally:
            del page.loads[wanted]
        if answer and (reason := _fault_in(answer, page.attempt, wanted)):
            page.note_missing(wanted, reason)
        elif answer:
            page.note_served(wanted)
        self._pool.answer(wanted, answer)

    async def _answer(self, page: Attempt, wanted: Wanted) -> Answer:
        site, url = page.site, normalize(wanted.url)
        if url is None:
            raise NoAnswer("blocked")
        if reason := self._rules.reason_to_refuse(site, url, wanted):
            raise NoAnswer(reason)
        if not self._cache.may_keep(wanted):
            return (await self._fetch(page, url, wanted)).answer

        fetched = self._cache.get(site, url, wanted)
        if fetched is None and url in self._under_way:
            await self._under_way.wait(url)  # only once, or pages would fail one after another
            fetched = self._cache.get(site, url, wanted)
        if fetched:
            page.archive_writes += fetched.archive_writes
        else:
            with self._under_way.holding(url):
                fetched = await self._fetch(page, url, wanted)
                if not _is_page_in_place_of_file(fetched.answer, wanted):
                    self._cache.put(site, url, wanted, fetched)
        return fetched.answer

    async def _fetch(self, page: Attempt, url: str, wanted: Wanted) -> Fetched:
        attempt = await self._fetcher.fetch(page, url, wanted)
        response = attempt.response
        if response.failure or response.status is None:
            raise NoAnswer(response.failure)
        headers = dict(response.headers)
        if not page.site.scope.has_host(url):  # other hosts are sent no cookies, and set none
            headers.pop("set-cookie", None)
        if target := redirect_of(response):
            headers["location"] = target  # in ASCII, as the browser takes no other header
        elif response.status // 100 == 3:
            headers.pop("location", None)
        answer = Answer(response.status, headers, response.body or b"")
        return Fetched(answer, attempt.archive_writes, time.monotonic())


def _fault_in(answer: Answer, page: Attempt, wanted: Wanted) -> str | None:
    """Return why the answer is not what was asked for, if it is not."""
    # Any visitor is asked to log in, so that is a fault only if the crawl has a login.
    if page.site.link_filter.has_login:
        target = answer.headers.get("location") if answer.status // 100 == 3 else None
        if answer.status == 401 or (target and is_login_redirect(wanted.url, target)):
            return "login_required"
    if answer.status >= 400:
        return str(answer.status)
    return "wrong_type" if _is_page_in_place_of_file(answer, wanted) else None


def _is_page_in_place_of_file(answer: Answer, wanted: Wanted) -> bool:
    """Whether a script or a style sheet is HTML, as from a server that has one page for any URL."""
    is_page = answer.headers.get("content-type", "").startswith("text/html")
    is_markup = answer.body.lstrip().startswith(b"<")
    return wanted.kind != "data" and answer.status == 200 and is_page and is_markup
