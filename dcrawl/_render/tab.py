"""Runs one page until it has settled, and takes its DOM.

The page is polled every 50 ms by its own timers; each poll is a beat. Waits are counted in beats
rather than seconds, so that a busy machine does not give up on a page too early.
"""

import asyncio
import contextlib
import time
from functools import partial
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from dcrawl._render.messages import Ask, Job, Rendered
from dcrawl._render.traffic import Traffic

QUIET_BEATS = 3  # beats with no request, short timer or change, after which a page is done
STALE_BEATS = 40  # the same, with no new URL and no growth: it only polls or animates
MAX_WAIT = 300  # seconds of waiting for the worker that do not count against the timeout
_STEP_TIMEOUT = 30  # seconds to open a tab, or to take the DOM
_CLOSE_TIMEOUT = 5
_POLL_SECONDS = 0.05

_WORLD = "dcrawl"
_HOOKS = (files(__package__) / "hooks.js").read_text()
_OBSERVER = (files(__package__) / "observer.js").read_text()


class PageLost(Exception):
    """The page crashed, or its DOM could not be read."""


async def render_in_tab(browser: Browser, job: Job, ask: Ask) -> Rendered:
    """Each page has a context to itself, so it shares no cookies, storage or process."""
    traffic = Traffic(job, ask)
    async with asyncio.timeout(_STEP_TIMEOUT):
        context = await browser.new_context(
            user_agent=job.user_agent,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
    try:
        return await _Tab(job, traffic).render(context)
    finally:
        traffic.close()
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(context.close(), _CLOSE_TIMEOUT)


class _Tab:
    _session: CDPSession

    def __init__(self, job: Job, traffic: Traffic) -> None:
        self._job = job
        self._traffic = traffic
        self._world: int | None = None  # the id of the isolated world in which observer.js runs
        self._loading: set[str] = set()  # requests, as the page's own process sees them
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
        await page.route("**/*", self._traffic.handle)
        session = self._session = await context.new_cdp_session(page)
        session.on("Network.requestWillBeSent", lambda sent: self._loading.add(sent["requestId"]))
        for end in "Network.loadingFinished", "Network.loadingFailed":
            session.on(end, lambda ended: self._loading.discard(ended["requestId"]))
        session.on("Fetch.requestPaused", partial(self._traffic.catch_redirect, session))
        add_script = "Page.addScriptToEvaluateOnNewDocument"
        await asyncio.gather(
            session.send("Page.enable"),
            session.send("Network.enable", {"maxTotalBufferSize": 0}),
            session.send("Fetch.enable", {"patterns": [{"resourceType": "Script"}]}),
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
                if self._traffic.outstanding and wait_left > 0:
                    wait_left -= time.monotonic() - began
                else:
                    time_left -= time.monotonic() - began
            return False
        finally:
            run.cancel()

    async def _run(self) -> None:
        quiet = stale = 0
        most = (0, 0)
        while quiet < QUIET_BEATS and stale < STALE_BEATS:
            is_busy, most_elements = await self._call("beat()")
            quiet = 0 if is_busy or self._loading else quiet + 1
            before, most = most, (most_elements, self._traffic.distinct_urls)
            stale = stale + 1 if most == before else 0
            while self._traffic.outstanding:
                quiet = 0
                await asyncio.sleep(_POLL_SECONDS)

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
        return reply["result"]["value"]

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
        elif traffic.was_refused and not rendered.navigated_to:
            rendered.cut = "refused_request"
        return rendered
