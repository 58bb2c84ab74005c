"""Starts browsers on demand, watches their memory, and replaces them.

None outlives the worker, even after kill -9. Playwright's driver ends when its pipe to the worker
closes, and Chromium ends when its pipe to the driver does.
"""

import asyncio
import contextlib
import mmap
import os
import re
import signal
import time
from collections import deque
from pathlib import Path

from playwright.async_api import Browser, Error, async_playwright

from dcrawl._render.launch import launch
from dcrawl._render.messages import Ask, Job, Rendered
from dcrawl._render.page import render_page
from dcrawl._render.polls import KnownEndpoints
from dcrawl._render.tabs import Tabs

PAGES_PER_BROWSER = 200
IDLE_SECONDS = 30
MAX_MEMORY = 1 << 30  # resident bytes of any one process; each page has its own
FROZEN_SECONDS = 30  # a browser that does not answer for this long is killed
_WATCH_INTERVAL = 0.2
_CLOSE_TIMEOUT = 5


class Browsers:
    def __init__(self) -> None:
        self._shared: _Chromium | None = None
        self._running: set[_Chromium] = set()
        # Any page that was open when a browser died may have killed it. Each gets its own browser
        # next time, so that only the one at fault fails again.
        self._quarantined: deque[str] = deque(maxlen=100)
        self._endpoints = KnownEndpoints()

    async def render(self, job: Job, ask: Ask) -> Rendered:
        chromium = self._choose(job)
        chromium.open_pages += 1
        try:
            tabs = await asyncio.shield(chromium.launched)
            if isinstance(tabs, str):
                return Rendered(job, failure="no_browser", detail=tabs)
            return await render_page(tabs, job, ask, self._endpoints)
        except Exception as error:  # every job must end in a Rendered, whatever went wrong
            chromium.retire()
            self._quarantined.append(job.url)
            if isinstance(error, TimeoutError):
                return Rendered(job, failure="render_timeout", detail="the page does not respond")
            return Rendered(job, failure="browser_crashed", detail=_cause(error))
        finally:
            chromium.open_pages -= 1
            chromium.last_used = time.monotonic()

    async def close(self) -> None:
        for chromium in self._running:
            chromium.retire()
        await asyncio.gather(*(chromium.task for chromium in self._running))

    def _choose(self, job: Job) -> "_Chromium":
        if job.url in self._quarantined:
            self._quarantined.remove(job.url)
            chromium = self._start(pages=1)
        elif self._shared and self._shared.pages_left:
            chromium = self._shared
        else:
            chromium = self._shared = self._start(PAGES_PER_BROWSER)
        chromium.pages_left -= 1
        return chromium

    def _start(self, pages: int) -> "_Chromium":
        chromium = _Chromium(pages)
        self._running.add(chromium)
        chromium.task.add_done_callback(lambda _: self._running.remove(chromium))
        return chromium


class _Chromium:
    """A browser and its driver, which exit once no page is open and they are retired or idle."""

    def __init__(self, pages: int) -> None:
        self.pages_left = pages
        self.open_pages = 0
        self.last_used = time.monotonic()
        self.launched: asyncio.Future[Tabs | str] = asyncio.Future()  # or the error message
        self.task = asyncio.create_task(self._run())
        self._pid: int | None = None

    async def _run(self) -> None:
        try:
            async with async_playwright() as playwright:
                browser = await launch(playwright)
                browser.on("disconnected", lambda _: self.retire())
                self.launched.set_result(Tabs(browser))
                try:
                    await self._watch(browser)
                finally:
                    self.retire()
                    await self._close(browser)
        except Exception as error:  # if it was launched, its pages report their own failures
            self.retire()
            if not self.launched.done():
                self.launched.set_result(f"Chromium did not start: {_cause(error)}")

    def retire(self) -> None:
        """Take no more pages."""
        self.pages_left = 0

    def _is_needed(self) -> bool:
        is_idle = time.monotonic() - self.last_used > IDLE_SECONDS
        return self.open_pages > 0 or (self.pages_left > 0 and not is_idle)

    async def _watch(self, browser: Browser) -> None:
        """Kill processes that use too much memory. The heap limit misses buffers and the DOM."""
        async with asyncio.timeout(FROZEN_SECONDS):
            session = await browser.new_browser_cdp_session()
        while self._is_needed():
            async with asyncio.timeout(FROZEN_SECONDS):
                listing = await session.send("SystemInfo.getProcessInfo")
            for process in listing["processInfo"]:
                if not _is_descendant(process["id"]):
                    continue
                if process["type"] == "browser":
                    self._pid = process["id"]
                if _resident_bytes(process["id"]) > MAX_MEMORY:
                    _kill(process["id"])
            await asyncio.sleep(_WATCH_INTERVAL)

    async def _close(self, browser: Browser) -> None:
        try:
            async with asyncio.timeout(_CLOSE_TIMEOUT):
                await browser.close()
        except (TimeoutError, Error):
            if self._pid and browser.is_connected():
                _kill(self._pid)


def _cause(error: Exception) -> str:
    """Return Playwright's message without the method name before it and the log after it."""
    return re.sub(r"^\w+\.\w+: ", "", str(error).partition("\n")[0]) or type(error).__name__


def _is_descendant(pid: int) -> bool:
    """Whether `pid` descends from this process. A browser in a container reports foreign pids."""
    try:
        while pid > 1 and pid != os.getpid():
            pid = int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[1])
    except OSError:  # it has ended, or this is not Linux
        return False
    return pid == os.getpid()


def _resident_bytes(pid: int) -> int:
    try:
        return int(Path(f"/proc/{pid}/statm").read_text().split()[1]) * mmap.PAGESIZE
    except OSError:
        return 0


def _kill(pid: int) -> None:
    with contextlib.suppress(OSError):
        os.kill(pid, signal.SIGKILL)
