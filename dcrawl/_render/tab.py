"""Runs one page until it has settled, and takes its DOM.

The page is polled every 50 ms by its own timers; each poll is a beat. Waits are counted in beats
rather than seconds, so that a busy machine does not give up on a page too early.
"""

import asyncio
import contextlib
import time
from collections import deque
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from dcrawl._render.messages import Ask, Job, Rendered
from dcrawl._render.polls import Endpoint, OpenRequests
from dcrawl._render.traffic import Traffic
from dcrawl._web.shells import is_still_loading

QUIET_BEATS = 3  # beats with no request, short timer or change, after which a page is done
STALE_BEATS = 40  # the same, with no new URL and no growth: it only polls or animates
_BEATS_AFTER_SCROLLING = 10  # what such a page gets to react
MAX_WAIT = 300  # seconds of waiting for the worker that do not count against the timeout
_STEP_TIMEOUT = 30  # seconds to open a tab, or to take the DOM
_CLOSE_TIMEOUT = 5
_POLL_SECONDS = 0.05

_WORLD = "dcrawl"
_HOOKS = (files(__package__) / "hooks.js").read_text()
_OBSERVER = "".join(
    (files(__package__) / name).read_text() for name in ("observer.js", "rows.js", "scrolling.js")
)


class PageLost(Exception):
    """The page crashed, or its DOM could not be read."""


async def render_in_tab(browser: Browser, job: Job, ask: Ask, polls: deque[Endpoint]) -> Rendered:
    """Each page has a context to itself, so it shares no cookies, storage or process."""
    requests = OpenRequests(ask, polls)
    traffic = Traffic(job, requests.ask)
    async with asyncio.timeout(_STEP_TIMEOUT):
        context = await browser.new_context(
            user_agent=job.user_agent,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
    try:
        return await _Tab(job, traffic, requests).render(context)
    finally:
        traffic.close()
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(context.close(), _CLOSE_TIMEOUT)


class _Tab:
    _session: CDPSession

    def __init__(self, job: Job, traffic: Traffic, requests: OpenRequests) -> None:
        self._job = job
        self._traffic = traffic
        self._requests = requests
        self._has_more_below = False  # scrolling has reached its limit
        self._world: int | None = None  # the id of the isolated world in which observer.js runs
        self._lost = asyncio.Event()

    async def render(self, context: BrowserContext) -> Rendered:
        # A call to a page that has lost gets no reply, not even an error.
        steps = asyncio.create_task(self._load_and_snapshot(context))
        lost = asyncio.create_task(self._lost.wait())
        try:
            await asyncio.wait([steps, lost], return_when=asyncio.FIRST_COMPLETED)
            if steps.done():
                return steps.result()
            raise PageLost("the page ran out of memory, or its browser died")
        finally:
            steps.cancel()
            lost.cancel()

    async def _load_and_snapshot(self, context: BrowserContext) -> Rendered:
        async with asyncio.timeout(_STEP_TIMEOUT):
            await self._open(context)
        is_done = await self._ends_in_time()
        async with asyncio.timeout(_STEP_TIMEOUT):
            if not is_done:
                await self._stop_scripts()
            snapshot = await self._call(f"snapshot({self._job.max_bytes})")
        return self._result(snapshot, is_done)

    async def _open(self, context: BrowserContext) -> None:
        for name, value in self._job.cookies:
            with contextlib.suppress(Error):  # Chromium is stricter than the crawl's cookie jar
                await context.add_cookies([{"name": name, "value": value, "url": self._job.url}])
        page = await context.new_page()
        page.on("crash", lambda _: self._lost.set())
        page.on("close", lambda _: self._lost.set())
        session = self._session = await context.new_cdp_session(page)
        add_script = "Page.addScriptToEvaluateOnNewDocument"
        await asyncio.gather(
            session.send("Page.enable"),
            self._traffic.intercept(session),
            session.send(add_script, {"source": _HOOKS}),
            session.send(add_script, {"source": _OBSERVER, "worldName": _WORLD}),
        )
        arrival = await session.send("Page.navigate", {"url": self._job.url})
        if "errorText" in arrival:
            raise PageLost(f"the browser did not take the page: {arrival['errorText']}")

    async def _ends_in_time(self) -> bool:
        """Whether the page settles within its timeout, which pauses while the worker fetches."""
        run = asyncio.create_task(self._run())
        time_left, wait_left = self._job.timeout, float(MAX_WAIT)
        try:
            while time_left > 0 and not self._traffic.is_flood:
                began = time.monotonic()
                await asyncio.wait([run], timeout=_POLL_SECONDS)
                if run.done():
                    run.result()
                    return True
                if self._requests and wait_left > 0:
                    wait_left -= time.monotonic() - began
                else:
                    time_left -= time.monotonic() - began
            return False
        finally:
            run.cancel()

    async def _run(self) -> None:
        quiet = stale = 0
        most, last_change = (0, 0), 0.0
        while quiet < QUIET_BEATS and stale < STALE_BEATS:
            page = await self._call("beat()")
            last_change = time.monotonic() if page["hasChanged"] else last_change
            is_busy = await self._await_requests() or page["hasChanged"] or page["isBusy"]
            quiet = 0 if is_busy else quiet + 1
            before, most = most, (page["mostElements"], len(self._requests.urls))
            stale = stale + 1 if most == before else 0
            if (quiet or stale == STALE_BEATS) and await self._scroll():
                quiet, stale = 0, min(stale, STALE_BEATS - _BEATS_AFTER_SCROLLING)
        self._requests.remember_polls(last_change)

    async def _await_requests(self) -> bool:
        """Wait for the worker's answers, and return whether the page has been loading anything."""
        has_waited = False
        while self._requests and not await self._only_polls():
            has_waited = True
            await asyncio.sleep(_POLL_SECONDS)
        return has_waited or not all(map(self._requests.has, self._traffic.loading.values()))

    async def _only_polls(self) -> bool:
        """Whether all that is open is long polls, and the page shows no sign of needing them."""
        if not self._requests.has_only_idle_polls:
            return False
        return not is_still_loading(await self._call("visibleText()"))

    async def _scroll(self) -> bool:
        """Scroll until the page ends or reaches the limit, and return whether it has moved."""
        has_moved = False
        while (step := await self._call(f"scrollOn({self._job.max_scrolls})")) == "moved":
            has_moved = True
            for _ in range(STALE_BEATS):
                if not await self._await_requests():
                    break
                await self._call("reaction()")
        self._has_more_below = step == "limit"
        return has_moved

    async def _stop_scripts(self) -> None:
        await asyncio.gather(
            self._session.send("Emulation.setScriptExecutionDisabled", {"value": True}),
            self._session.send("Runtime.terminateExecution"),
        )

    async def _call(self, call: str) -> Any:
        """Call a function of observer.js."""
        if self._world is None:
            tree = await self._session.send("Page.getFrameTree")
            where = {"frameId": tree["frameTree"]["frame"]["id"], "worldName": _WORLD}
            world = await self._session.send("Page.createIsolatedWorld", where)
            self._world = world["executionContextId"]
        reply = await self._session.send(
            "Runtime.evaluate",
            {
                "expression": call,
                "contextId": self._world,
                "awaitPromise": True,
                "returnByValue": True,
            },
        )
        if "exceptionDetails" in reply:
            raise PageLost(f"the page could not be read: {reply['result'].get('description')}")
        return reply["result"].get("value")

    def _result(self, snapshot: dict[str, Any], is_done: bool) -> Rendered:
        job, traffic = self._job, self._traffic
        html = snapshot["html"] and snapshot["html"].encode(errors="replace")
        if html is None or len(html) > job.max_bytes:
            return Rendered(job, failure="too_large", detail=f"a DOM of over {job.max_bytes} bytes")
        rendered = Rendered(job, html, snapshot["leavingFor"] or traffic.navigated_to)
        if traffic.hit_limit or traffic.is_flood:
            rendered.cut = "render_requests"
        elif not is_done:
            rendered.cut = "render_timeout"
        elif self._has_more_below:
            rendered.cut = "max_scrolls"
        rendered.refused = traffic.refused
        return rendered
