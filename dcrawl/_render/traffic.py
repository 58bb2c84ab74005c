"""Decides on each request of one page: passed to the worker, answered from memory, or refused.

Requests are caught with Chromium's own protocol. Playwright's routing would answer preflights
itself, add permissive CORS headers, and skip the request that follows a redirect. Here the browser
gets each response as it came, so it follows redirects and applies cross-origin rules as usual.
"""

import asyncio
import base64
import contextlib
import re
from collections import Counter
from collections.abc import Awaitable, Callable, Iterable
from typing import Any

from playwright.async_api import CDPSession, Error

from dcrawl._render.messages import Answer, Ask, Job, Lack, ResourceKind, Wanted
from dcrawl._web import mime
from dcrawl._web.encodings import declared_encoding, guess_encoding, xml_encoding

MAX_REQUESTS = 300
MAX_BYTES = 64 << 20
MAX_REPEATS = 5  # a request that is made more often is a poll, and gets its last answer
_FLOOD_REQUESTS = 1000  # requests of any kind; even to refuse them takes time from other pages

_KINDS: dict[str, ResourceKind] = {
    "Script": "script",
    "Stylesheet": "style",
    "Fetch": "data",
    "XHR": "data",
    "EventSource": "data",
    "Preflight": "data",
}
_CACHE_BUSTER = re.compile(r"(?<=[?=])(1\d{12}|0\.\d{8,})(?=&|$)")  # Date.now(), Math.random()

# The worker sets these itself, or does without them.
_WITHHELD_FROM_WORKER = re.compile(
    r"sec-.*|accept-(encoding|language)|cache-control|content-length|cookie|pragma|user-agent"
)
# Headers that describe the finished transfer, or would make the browser act on its own. A security
# policy could stop the timers of observer.js.
_WITHHELD_FROM_BROWSER = re.compile(
    r"content-(disposition|encoding|length)|transfer-encoding|refresh"
    r"|(www|proxy)-authenticate|content-security-policy"
)
_VALID_FIELD = re.compile(r"[\w!#$%&'*+.^`|~-]+:[\t -~]*", re.ASCII)

# Only Chromium's log tells that it has discarded an answer. The URL is in the text or beside it.
_DISCARDED: dict[Lack, re.Pattern[str]] = {
    "integrity": re.compile(
        r"(?:Failed to find a valid digest.* for|Subresource Integrity: The) resource '(http\S+)'"
    ),
    "wrong_type": re.compile(
        r"Failed to load module script|Refused to execute script from '(\S+)'"
    ),
}

# Requests that differ in these are no repeats of each other.
_TELLING_HEADERS = "access-control-request-headers", "access-control-request-method", "range"

_Key = tuple[str | bytes | None, ...]


class Traffic:
    def __init__(self, job: Job, ask: Ask) -> None:
        self.lacked: list[tuple[Wanted, Lack]] = []
        # A refused write fails only once this is set, so that its effect on the page shows alone.
        self.fails_writes = asyncio.Event()
        self.held_writes: list[str] = []
        self.navigated_to: str | None = None
        self.fonts: list[str] = []
        self._job = job
        self._ask = ask
        self._loading: dict[str, str] = {}  # URLs by request, as the page's own process sees them
        self._given_cookies = {f"{name}={value}" for name, value in job.cookies}
        self._main_frame: str | None = None
        self._styles: set[str] = set()
        self._seen = 0
        self._bytes = 0
        self._asked: Counter[_Key] = Counter()
        self._latest: dict[_Key, asyncio.Task[Answer | None]] = {}
        self._fetches: list[asyncio.Task[Answer | None]] = []
        self._answered: dict[str, Wanted] = {}  # by the id that `_loading` has
        self._preflights: dict[str, Wanted] = {}  # those that were answered, by URL

    @property
    def loading(self) -> set[str]:
        return set(self._loading.values()).difference(self.held_writes)

    @property
    def hit_limit(self) -> bool:
        return any(reason == "limit" for _, reason in self.lacked)

    @property
    def is_flood(self) -> bool:
        return self._seen > _FLOOD_REQUESTS

    def listeners(self, session: CDPSession) -> dict[str, Callable[[Any], Awaitable[None] | None]]:
        """Return what takes over the requests of the session's page and its workers, by event."""
        return {
            "Network.requestWillBeSent": self._note_start,
            "Network.loadingFinished": self._note_end,
            "Network.loadingFailed": self._note_end,
            "Network.webSocketCreated": self._note_socket,
            "Log.entryAdded": self._note_log,
            "Fetch.requestPaused": lambda paused: self._handle(session, paused),
        }

    def set_by_scripts(self, cookies: Iterable[str]) -> list[str]:
        """Return, as Latin-1, the cookies that have come neither with the job nor from a server."""
        own = (one for one in cookies if one and one.partition(";")[0] not in self._given_cookies)
        return [cookie.encode(errors="replace").decode("latin-1") for cookie in own]

    def close(self) -> None:
        self.fails_writes.set()
        for fetch in self._fetches:
            fetch.cancel()

    def _note_start(self, sent: dict[str, Any]) -> None:
        self._loading[sent["requestId"]] = sent["request"]["url"]

    def _note_end(self, ended: dict[str, Any]) -> None:
        url = self._loading.pop(ended["requestId"], "")
        wanted = self._answered.pop(ended["requestId"], None) or self._preflights.get(url)
        if wanted and "errorText" in ended and not ended.get("canceled"):
            self.lacked.append((wanted, "browser"))
        elif ended.get("blockedReason") == "mixed-content" and ended["type"] in _KINDS:
            self._note_lack(url, _KINDS[ended["type"]], "browser")

    def _note_socket(self, socket: dict[str, Any]) -> None:
        self._seen += 1
        self._note_lack("http" + socket["url"].removeprefix("ws"), "data", "stream")

    def _note_log(self, added: dict[str, Any]) -> None:
        entry = added["entry"]
        for lack, pattern in _DISCARDED.items():
            if found := pattern.match(entry["text"]):
                url = found[1] or entry.get("url", "")
                self._note_lack(url, "style" if url in self._styles else "script", lack)

    def _note_lack(self, url: str, kind: ResourceKind, lack: Lack) -> None:
        self.lacked.append((Wanted(self._job, url, {}, kind), lack))

    async def _handle(self, session: CDPSession, paused: dict[str, Any]) -> None:
        self._seen += 1
        step = {"requestId": paused["requestId"]}
        with contextlib.suppress(Error, asyncio.CancelledError):  # the page may close meanwhile
            if answer := await self._answer(paused):
                await session.send("Fetch.fulfillRequest", step | _for_browser(answer))
            else:  # any other reason would put an error page in a document's place
                await session.send("Fetch.failRequest", step | {"errorReason": "Aborted"})

    async def _answer(self, paused: dict[str, Any]) -> Answer | None:
        if paused["resourceType"] == "Document":
            return self._navigate(paused)
        if paused["resourceType"] == "Font":
            self.fonts.append(paused["request"]["url"])
        wanted = _wanted(self._job, paused)
        if wanted is None:
            return None
        if wanted.headers.get("accept") == "text/event-stream":  # it would never end
            self.lacked.append((wanted, "stream"))
            return None
        cookies = paused["request"]["headers"].get("Cookie", "")
        wanted.cookies = self.set_by_scripts(cookies.split("; "))
        if wanted.kind == "style":
            self._styles.add(wanted.url)
        url = _CACHE_BUSTER.sub("", wanted.url)
        key = wanted.method, url, wanted.body, *map(wanted.headers.get, _TELLING_HEADERS)
        if self._asked[key] < MAX_REPEATS:
            self._bytes += len(wanted.body or b"")
            if len(self._fetches) >= MAX_REQUESTS or self._bytes > MAX_BYTES:
                self.lacked.append((wanted, "limit"))
                return None
            self._asked[key] += 1
            self._latest[key] = asyncio.create_task(self._fetch(wanted))
            self._fetches.append(self._latest[key])
        answer = await self._latest[key]
        if answer and wanted.is_preflight:
            self._preflights[wanted.url] = wanted
        elif answer and "networkId" in paused:
            self._answered[paused["networkId"]] = wanted
        return answer

    def _navigate(self, paused: dict[str, Any]) -> Answer | None:
        """Serve the page itself, once. Frames and other pages get nothing."""
        if self._main_frame is None:
            self._main_frame = paused["frameId"]
            headers = self._job.headers | {"content-type": _content_type(self._job)}
            headers.pop("set-cookie", None)  # the job has its cookies
            # Always 200, as Chromium shows its own page for some statuses.
            return Answer(200, headers, self._job.body)
        if paused["frameId"] == self._main_frame and paused["request"]["method"] == "GET":
            self.navigated_to = self.navigated_to or paused["request"]["url"]
        return None

    async def _fetch(self, wanted: Wanted) -> Answer | None:
        answer = await self._ask(wanted)
        self._bytes += len(answer.body) if answer else 0
        if answer and self._bytes > MAX_BYTES:
            self.lacked.append((wanted, "limit"))
            return None
        if answer:
            lines = answer.headers.get("set-cookie", "").splitlines()
            self._given_cookies.update(line.partition(";")[0].strip() for line in lines)
        elif wanted.is_write:
            self.held_writes.append(wanted.url)
            await self.fails_writes.wait()
            self.held_writes.remove(wanted.url)
        return answer


def _wanted(job: Job, paused: dict[str, Any]) -> Wanted | None:
    """Return the request for the worker, or None unless it is for a script, a style or data."""
    request = paused["request"]
    headers = {name.lower(): value for name, value in request["headers"].items()}
    kind = _kind_of(paused["resourceType"], headers)
    if kind is None or not request["url"].startswith(("http://", "https://")):
        return None
    parts = [base64.b64decode(part.get("bytes", "")) for part in request.get("postDataEntries", ())]
    own = {name: v for name, v in headers.items() if not _WITHHELD_FROM_WORKER.fullmatch(name)}
    return Wanted(job, request["url"], own, kind, request["method"], b"".join(parts) or None)


def _kind_of(resource_type: str, headers: dict[str, str]) -> ResourceKind | None:
    accept = headers.get("accept")
    if "sec-purpose" in headers:  # a prefetch
        return None
    # Icons have the type "Other" too, but only preloads and a worker's scripts accept anything.
    return "data" if (resource_type, accept) == ("Other", "*/*") else _KINDS.get(resource_type)


def _content_type(job: Job) -> str:
    """Return a Content-Type with the charset of a plain crawl, so Chromium does not guess."""
    served = job.headers.get("content-type")
    if mime.media_type(served) == mime.XHTML:
        return f"{mime.XHTML}; charset={xml_encoding(job.body, mime.charset(served))}"
    encoding = declared_encoding(job.body, mime.charset(served)) or guess_encoding(job.body)
    return f"text/html; charset={encoding}"


def _for_browser(answer: Answer) -> dict[str, Any]:
    fields = [
        {"name": name, "value": value}
        for name, values in answer.headers.items()
        for value in values.split("\n")
        if _VALID_FIELD.fullmatch(f"{name}:{value}") and not _WITHHELD_FROM_BROWSER.fullmatch(name)
    ]
    return {
        "responseCode": answer.status,
        "responsePhrase": "OK" if answer.status == 200 else "-",  # it knows none for odd statuses
        "responseHeaders": fields,
        "body": base64.b64encode(answer.body).decode(),
    }
