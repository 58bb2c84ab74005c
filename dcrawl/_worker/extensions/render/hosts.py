"""The hosts other than its site that a rendered page loads from: their limiters and their pace.

Such a host is no site of the crawl. It has no records, cookies or circuit breaker, and its requests
count against nothing of the page's site.
"""

import time
from collections import deque

from msgspec.structs import asdict

from dcrawl._frontier.other_host import HostSignals, PermitRequest, grant_permits
from dcrawl._frontier.store import SlotAway
from dcrawl._transport import FetchResult, Request
from dcrawl._worker.context import CrawlContext
from dcrawl._worker.responses import health_of, retry_after_ms
from dcrawl._worker.runner import Pending

_LONGEST_WAIT = 1.0  # seconds between two requests for permits


class OtherHost:
    def __init__(self, crawl: CrawlContext, hostname: str) -> None:
        self.crawl = crawl
        self._hostname = hostname
        self._waiting: deque[Pending[bool]] = deque()
        self._open = 0
        self._signals = HostSignals()
        self._crawl_delay = 0.0  # seconds
        self.paused_until = 0.0  # by a Retry-After that this worker has seen

    @property
    def is_idle(self) -> bool:
        return not (self._waiting or self._open)

    def use_crawl_delay(self, seconds: float) -> None:
        self._signals.has_longer_delay |= seconds > self._crawl_delay
        self._crawl_delay = max(self._crawl_delay, seconds)

    async def wait_for_turn(self, url: str) -> bool:
        """Return True when a request must start at once, or False if the crawl is out of time."""
        self._waiting.append(turn := Pending[bool]())
        self._ask_in(0)
        try:
            return await turn
        finally:
            self._waiting.remove(turn)

    async def send(self, request: Request) -> FetchResult:
        crawl = self.crawl
        if crawl.options.proxy and crawl.proxies:
            response = await crawl.proxies.send(self, request)
        else:
            response = await self.send_once(request)
        signals, health = self._signals, health_of(response)
        signals.good_answers += health == "fine"
        if health in ("throttle", "busy") and crawl.worker.config.waits_to_retry:
            pause = retry_after_ms(response) or 0
            signals.is_throttled, signals.retry_after = True, max(signals.retry_after, pause)
            self.paused_until = max(self.paused_until, time.monotonic() + pause / 1000)
        return response

    async def send_once(self, request: Request) -> FetchResult:
        slots = self.crawl.worker.slots
        self._open += 1
        try:
            return await slots.start(request)
        finally:
            self._open -= 1
            slots.abort(request)  # if it was cancelled
            self._ask_in(0)

    def _ask_in(self, seconds: float) -> None:
        self.crawl.worker.timers.set(self._ask, seconds)

    def _ask(self) -> None:
        """Tell the limiter how many requests are open, and start those that it has room for."""
        crawl, worker = self.crawl, self.crawl.worker
        if time.monotonic() >= crawl.deadline:
            for turn in list(self._waiting):
                turn.resolve(False)
        want = max(0, min(len(self._waiting), worker.slots.count - worker.slots.taken))
        request = PermitRequest(
            # With a crawl's id in front, a wake-up would make the worker join the host as a site.
            site=f"other/{crawl.entry.id}/{self._hostname}",
            worker=worker.config.id,
            limits=crawl.limits,
            lease_ms=worker.config.lease_ms,
            open=self._open,
            want=want,
            crawl_delay=round(self._crawl_delay * 1000),
            **asdict(self._signals),
        )
        try:
            granted, wait = grant_permits(worker.config.store, self._hostname, request)
        except SlotAway:
            self._ask_in(_LONGEST_WAIT)
            return
        self._signals = HostSignals()
        for turn in list(self._waiting)[:granted]:
            turn.resolve(True)
        if self._waiting:
            self._ask_in(min(wait / 1000, _LONGEST_WAIT))
        elif self._open:  # the limiter forgets open requests after a lease
            self._ask_in(worker.config.lease_ms / 3000)
