"""Decides on each request of one page: passed to the worker, answered from memory, or refused."""

import asyncio
import base64
import contextlib
import re
from collections import Counter
from typing import Any

from playwright.async_api import CDPSession, Error, Request, Route

from dcrawl._render.messages import Answer, Ask, Job, Wanted
from dcrawl._web import mime
from dcrawl._web.encodings import declared_encoding, guess_encoding, xml_encoding
from dcrawl._web.urls import normalize

MAX_REQUESTS = 300
MAX_BYTES = 64 << 20
MAX_REPEATS = 5  # a URL that is asked for more often is being polled, and gets its last answer
_FLOOD_REQUESTS = 1000  # requests of any kind; even to refuse them takes time from other pages

_STATIC = {"script", "stylesheet"}
_FETCHED = _STATIC | {"fetch", "xhr"}
_BUILD_THE_PAGE = _FETCHED - {"stylesheet"}
_CACHE_BUSTER = re.compile(r"(?<=[?=])(1\d{12}|0\.\d{8,})(?=&|$)")  # Date.now(), Math.random()

_SET_BY_BROWSER = re.compile(
    r"sec-.*|accept-(encoding|language)|cache-control|cookie|origin|pragma|referer|user-agent"
)
# Headers that describe the finished transfer, or would make the browser act on its own. A security
# policy could stop the timers of observer.js.
_WITHHELD_HEADERS = re.compile(
    r"content-(disposition|encoding|length)|transfer-encoding|location|refresh|set-cookie"
    r"|(www|proxy)-authenticate|content-security-policy"
)
_VALID_FIELD = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\t -~]*", re.ASCII)


class Traffic:
    def __init__(self, job: Job, ask: Ask) -> None:
        self.outstanding = 0  # requests that the worker has yet to answer
        self.hit_limit = False  # a request was refused because of a limit
        self.was_refused = False  # a request for a script or for data was refused
        self.navigated_to: str | None = None
        self._job = job
        self._ask = ask
        self._is_served = False
        self._seen = 0
        self._bytes = 0
        self._asked: Counter[str] = Counter()
        self._latest: dict[str, asyncio.Task[Answer | None]] = {}
        self._fetches: list[asyncio.Task[Answer | None]] = []
        self._moved_scripts: dict[str | None, Answer] = {}  # by where they moved to

    @property
    def distinct_urls(self) -> int:
        return len(self._asked)

    @property
    def is_flood(self) -> bool:
        return self._seen > _FLOOD_REQUESTS

    async def handle(self, route: Route) -> None:
        self._seen += 1
        with contextlib.suppress(Error, asyncio.CancelledError):  # the page may close meanwhile
            answer, kind = await self._answer(route.request), _kind_of(route.request)
            if answer is None:
                self.was_refused |= kind in _BUILD_THE_PAGE
                await route.abort("aborted")  # any other code would put an error page in its place
            elif answer.moved_to and kind == "script":  # redirect, so its imports resolve correctly
                self._moved_scripts[answer.moved_to] = answer
                await route.fulfill(status=302, headers={"location": answer.moved_to})
            else:
                headers = _for_browser(answer.headers)
                await route.fulfill(status=answer.status, headers=headers, body=answer.body)

    async def catch_redirect(self, session: CDPSession, paused: dict[str, Any]) -> None:
        """Answer the request that follows a script's redirect, which Playwright does not route."""
        step = {"requestId": paused["requestId"]}
        answer = self._moved_scripts.get(normalize(paused["request"]["url"]))
        with contextlib.suppress(Error):
            if answer and "redirectedRequestId" in paused:
                fields = _for_browser(answer.headers).items()
                step["responseCode"] = answer.status
                step["responseHeaders"] = [{"name": name, "value": value} for name, value in fields]
                step["body"] = base64.b64encode(answer.body).decode()
                await session.send("Fetch.fulfillRequest", step)
            else:
                await session.send("Fetch.continueRequest", step)

    def close(self) -> None:
        for fetch in self._fetches:
            fetch.cancel()

    async def _answer(self, request: Request) -> Answer | None:
        if request.method != "GET" or not request.url.startswith(("http://", "https://")):
            return None
        if request.is_navigation_request():
            return None if request.frame.parent_frame else self._navigate(request.url)
        if _kind_of(request) not in _FETCHED:
            return None
        key = _CACHE_BUSTER.sub("", request.url)
        if self._asked[key] < MAX_REPEATS:
            if len(self._fetches) >= MAX_REQUESTS or self._bytes > MAX_BYTES:
                self.hit_limit = True
                return None
            self._asked[key] += 1
            self.outstanding += 1
            self._latest[key] = asyncio.create_task(self._fetch(request))
            self._fetches.append(self._latest[key])
        return await self._latest[key]

    def _navigate(self, url: str) -> Answer | None:
        if self._is_served:
            self.navigated_to = self.navigated_to or url
            return None
        self._is_served = True
        headers = self._job.headers | {"content-type": _content_type(self._job)}
        # Always 200, as Chromium shows its own page for some statuses.
        return Answer(200, headers, self._job.body)

    async def _fetch(self, request: Request) -> Answer | None:
        headers = {
            name: value
            for name, value in request.headers.items()
            if not _SET_BY_BROWSER.fullmatch(name)
        }
        is_static = request.resource_type in _STATIC
        answer = await self._ask(Wanted(self._job, request.url, headers, is_static))
        self.outstanding -= 1
        self._bytes += len(answer.body) if answer else 0
        if self._bytes > MAX_BYTES:
            self.hit_limit = True
            return None
        return answer


def _kind_of(request: Request) -> str:
    """Return the resource type, counting a `<link rel=preload>` as the `fetch` that will use it.

    Preloads, icons and prefetched pages all have the type "other", but only preloads accept `*/*`.
    """
    is_preload = request.resource_type == "other" and request.headers.get("accept") == "*/*"
    return "fetch" if is_preload else request.resource_type


def _content_type(job: Job) -> str:
    """Return a Content-Type with the charset of a plain crawl, so Chromium does not guess."""
    served = job.headers.get("content-type")
    if mime.media_type(served) == mime.XHTML:
        return f"{mime.XHTML}; charset={xml_encoding(job.body, mime.charset(served))}"
    encoding = declared_encoding(job.body, mime.charset(served)) or guess_encoding(job.body)
    return f"text/html; charset={encoding}"


def _for_browser(headers: dict[str, str]) -> dict[str, str]:
    return {
        name: value
        for name, value in headers.items()
        if _VALID_FIELD.fullmatch(f"{name}:{value}") and not _WITHHELD_HEADERS.fullmatch(name)
    }
