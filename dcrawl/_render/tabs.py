"""A browser's tabs. Each has a context of its own, and shares no cookies, storage or process.

A new tab costs more than most pages do. So a tab whose page has ended well is emptied, and serves
the next page of the same crawl and origin, for which it has the site's scripts compiled already.
"""

import asyncio
import contextlib
from collections.abc import Iterator
from dataclasses import replace
from importlib.resources import files
from typing import Any

from playwright.async_api import Browser, BrowserContext, CDPSession, Error

from dcrawl._render.messages import AT_ONCE, Job, Wanted
from dcrawl._render.traffic import Traffic
from dcrawl._web.urls import origin_of

PAGES_PER_TAB = 50
_CLOSE_TIMEOUT = 5

_WORLD = "dcrawl"
_HOOKS = (files(__package__) / "hooks.js").read_text()
_OBSERVER = "".join(
    (files(__package__) / name).read_text() for name in ("observer.js", "rows.js", "scrolling.js")
)


class PageLost(Exception):
    """The page crashed, or its DOM could not be read."""


class Tab:
    _session: CDPSession

    def __init__(self, context: BrowserContext, job: Job) -> None:
        self.owner = _owner_of(job)
        self.pages = 0
        self.lost = asyncio.Event()
        self._context = context
        self._world: int | None = None  # the id of the isolated world in which observer.js runs

    async def open(self) -> None:
        page = await self._context.new_page()
        page.on("crash", lambda _: self.lost.set())
        page.on("close", lambda _: self.lost.set())
        session = self._session = await self._context.new_cdp_session(page)
        add_script = "Page.addScriptToEvaluateOnNewDocument"
        await asyncio.gather(
            session.send("Page.enable"),
            session.send("Log.enable"),
            session.send("Network.enable", {"maxTotalBufferSize": 0}),
            session.send("Fetch.enable"),
            session.send(add_script, {"source": _HOOKS}),
            session.send(add_script, {"source": _OBSERVER, "worldName": _WORLD}),
        )

    @contextlib.contextmanager
    def served_by(self, traffic: Traffic) -> Iterator[None]:
        listeners = traffic.listeners(self._session)
        for event, listener in listeners.items():
            self._session.on(event, listener)
        try:
            yield
        finally:
            traffic.close()
            for event, listener in listeners.items():
                self._session.remove_listener(event, listener)

    async def load(self, job: Job) -> None:
        for name, value in job.cookies:
            with contextlib.suppress(Error):  # Chromium is stricter than the crawl's cookie jar
                await self._context.add_cookies([{"name": name, "value": value, "url": job.url}])
        if not job.may_cache:
            await self._session.send("Network.setCacheDisabled", {"cacheDisabled": True})
        self._world = None
        arrival = await self._session.send("Page.navigate", {"url": job.url})
        if "errorText" in arrival:
            raise PageLost(f"the browser did not take the page: {arrival['errorText']}")

    async def call(self, call: str) -> Any:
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

    async def cookies(self) -> list[str]:
        """Return each as in a Set-Cookie header. All are the site's, as other hosts set none."""
        cookies = await self._context.cookies()
        return [f"{cookie['name']}={cookie['value']}; Path={cookie['path']}" for cookie in cookies]

    async def stop_scripts(self) -> None:
        await asyncio.gather(
            self._session.send("Emulation.setScriptExecutionDisabled", {"value": True}),
            self._session.send("Runtime.terminateExecution"),
        )

    async def empty(self, job: Job) -> None:
        """Leave the job's page for a blank one of its origin, and clear all that it has stored."""
        origin, send = origin_of(job.url), self._session.send
        blank = replace(job, url=f"{origin}/.dcrawl-blank", headers={}, body=b"", cookies=())
        with self.served_by(Traffic(blank, _refuse)):
            await self.load(blank)
            await send("Runtime.evaluate", {"expression": "name = ''; sessionStorage.clear()"})
            await asyncio.gather(
                send("Storage.clearDataForOrigin", {"origin": origin, "storageTypes": "all"}),
                send("Network.clearBrowserCookies"),
                send("HeapProfiler.collectGarbage"),
                send("Page.resetNavigationHistory"),
            )

    async def close(self) -> None:
        with contextlib.suppress(Error, TimeoutError):
            await asyncio.wait_for(self._context.close(), _CLOSE_TIMEOUT)


class Tabs:
    def __init__(self, browser: Browser) -> None:
        self._browser = browser
        self._idle: list[Tab] = []
        self._busy: set[Tab] = set()

    async def take(self, job: Job) -> Tab:
        """Return an empty tab, which must be given back."""
        for tab in self._idle:
            if tab.owner == _owner_of(job) and not tab.lost.is_set():
                self._idle.remove(tab)
                self._busy.add(tab)
                return tab
        if self._idle and len(self._idle) + len(self._busy) >= AT_ONCE:
            await self._idle.pop(0).close()
        context = await self._browser.new_context(
            user_agent=job.user_agent,
            service_workers="block",
            accept_downloads=False,
            reduced_motion="reduce",
        )
        tab = Tab(context, job)
        try:
            await tab.open()
        except BaseException:
            await tab.close()
            raise
        self._busy.add(tab)
        return tab

    async def give_back(self, tab: Tab, job: Job, has_ended_well: bool) -> None:
        tab.pages += 1
        try:
            if has_ended_well and tab.pages < PAGES_PER_TAB:
                with contextlib.suppress(Error, PageLost, TimeoutError):
                    await asyncio.wait_for(tab.empty(job), _CLOSE_TIMEOUT)
                    self._idle.append(tab)
        finally:
            self._busy.remove(tab)
            if tab not in self._idle:
                await tab.close()


def _owner_of(job: Job) -> tuple[str, str, str]:
    return job.crawl, origin_of(job.url), job.user_agent


async def _refuse(wanted: Wanted) -> None:
    return None
