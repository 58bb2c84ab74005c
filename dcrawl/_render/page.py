"""Runs one page until it has settled, and takes its DOM.

The page is polled every 50 ms by its own timers; each poll is a beat. Waits are counted in beats
rather than seconds, so that a busy machine does not give up on a page too early.
"""

import asyncio
import time
from typing import Any

from dcrawl._render.messages import Ask, Job, Rendered
from dcrawl._render.polls import KnownEndpoints, OpenRequests
from dcrawl._render.tabs import PageLost, Tab, Tabs
from dcrawl._render.traffic import Traffic
from dcrawl._web.shells import is_still_loading

QUIET_BEATS = 3  # beats with no request, short timer or change, after which a page is done
STALE_BEATS = 40  # the same, with no new URL and no growth: it only polls or animates
_BEATS_AFTER_SCROLLING = 10  # what such a page gets to react
MAX_WAIT = 300  # seconds of waiting for the worker that do not count against the timeout
_STEP_TIMEOUT = 30  # seconds to open a tab, or to take the DOM
_POLL_SECONDS = 0.05


async def render_page(tabs: Tabs, job: Job, ask: Ask, known: KnownEndpoints) -> Rendered:
    async with asyncio.timeout(_STEP_TIMEOUT):
        tab = await tabs.take(job)
    rendered = None
    try:
        rendered = await _RunningPage(tab, job, OpenRequests(ask, known)).render()
        return rendered
    finally:
        await tabs.give_back(tab, job, bool(rendered and rendered.html and not rendered.cut))


class _RunningPage:
    def __init__(self, tab: Tab, job: Job, requests: OpenRequests) -> None:
        self._tab = tab
        self._job = job
        self._requests = requests
        self._traffic = Traffic(job, requests.ask)
        self._has_more_below = False  # scrolling has reached its limit
        self._text_before_writes: str | None = None  # what it showed before any of them failed

    async def render(self) -> Rendered:
        # A call to a page that is lost gets no reply, not even an error.
        steps = asyncio.create_task(self._load_and_snapshot())
        lost = asyncio.create_task(self._tab.lost.wait())
        try:
            with self._tab.served_by(self._traffic):
                await asyncio.wait([steps, lost], return_when=asyncio.FIRST_COMPLETED)
            if steps.done():
                return steps.result()
            raise PageLost("the page ran out of memory, or its browser died")
        finally:
            steps.cancel()
            lost.cancel()

    async def _load_and_snapshot(self) -> Rendered:
        async with asyncio.timeout(_STEP_TIMEOUT):
            await self._tab.load(self._job)
        is_done = await self._ends_in_time()
        async with asyncio.timeout(_STEP_TIMEOUT):
            if not is_done:
                await self._tab.stop_scripts()
            job = self._job
            snapshot = await self._tab.call(f"snapshot({job.max_bytes}, {job.shows_rules:d})")
            rendered = self._result(snapshot, is_done)
            if self._text_before_writes is not None:
                text = await self._tab.call("visibleText()")
                rendered.needs_writes = text != self._text_before_writes or is_still_loading(text)
            if rendered.reloads or rendered.navigated_to:
                rendered.cookies = self._traffic.set_by_scripts(await self._tab.cookies())
        return rendered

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
                if self._traffic.held_writes and time_left < self._job.timeout / 2:
                    self._fail_writes("")  # it may be stuck on one, as with a synchronous XHR
            return False
        finally:
            run.cancel()

    async def _run(self) -> None:
        await self._settle()
        if self._traffic.held_writes:
            self._fail_writes(await self._tab.call("visibleText()"))
            await self._settle()

    def _fail_writes(self, text_before: str) -> None:
        self._text_before_writes = text_before
        self._traffic.fails_writes.set()

    async def _settle(self) -> None:
        quiet = stale = 0
        most, last_change = (0, 0), 0.0
        while quiet < QUIET_BEATS and stale < STALE_BEATS:
            page = await self._tab.call("beat()")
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
        return has_waited or not all(map(self._requests.has, self._traffic.loading))

    async def _only_polls(self) -> bool:
        """Whether all that is open is long polls, and the page shows no sign of needing them."""
        if not self._requests.are_all_overdue(has_empty_place=False):
            return False
        text, has_empty_place = await self._tab.call("[visibleText(), hasEmptyPlace()]")
        return not is_still_loading(text) and self._requests.give_up(has_empty_place)

    async def _scroll(self) -> bool:
        """Scroll until the page ends or reaches the limit, and return whether it has moved."""
        has_moved = False
        while (step := await self._tab.call(f"scrollOn({self._job.max_scrolls})")) == "moved":
            has_moved = True
            for _ in range(STALE_BEATS):
                if not await self._await_requests():
                    break
                await self._tab.call("reaction()")
        self._has_more_below = step == "limit"
        return has_moved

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
        rendered.lacked = [*traffic.lacked, *self._requests.unanswered()]
        rendered.reloads, rendered.fonts = snapshot["reloads"], traffic.fonts
        return rendered
