"""Uses a crawl's proxies in turn, and rests one that fails.

Some failures are plainly the proxy's, such as a refused connection or a 407. Others, such as a
timeout or a 502, look the same whether the proxy or the site is at fault. Either way the request
goes through another proxy. An unclear failure is held against a proxy only if another then gets an
answer, so a dead site rests none. It is held against the page once it has repeated through a proxy
that is shown to work, and that page's further tries are then a single request each.
"""

import logging
import math
import time
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Protocol
from weakref import WeakSet

from dcrawl._transport import FetchResult, Request
from dcrawl._web.urls import origin_of

if TYPE_CHECKING:
    from dcrawl._worker.context import CrawlContext

log = logging.getLogger("dcrawl")

_FIRST_REST, _LONGEST_REST = 10.0, 300.0  # seconds; it doubles while the proxy keeps failing

# A request that has failed unclearly through so many proxies is taken for the site's failure.
_MOST_SUSPECTS = 8
_MOST_SUSPECTS_OF_FAILING_SITE = 2
_MOST_BROKEN_URLS = 1000  # that are remembered


class Destination(Protocol):
    """A site, or another host that its rendered pages load from."""

    crawl: "CrawlContext"

    async def wait_for_turn(self, url: str) -> bool: ...

    async def send_once(self, request: Request) -> FetchResult: ...


@dataclass(eq=False, repr=False)  # the URL may hold a password
class _Proxy:
    url: str
    used_at: float = -math.inf
    answered_at: float = -math.inf
    failed_at: float = -math.inf
    rest: float = 0.0  # the length of its last rest, until it answers again
    rests_until: float = -math.inf

    def note_answer(self) -> None:
        self.answered_at, self.rest, self.rests_until = time.monotonic(), 0.0, -math.inf


@dataclass
class _Failure:
    proxy: _Proxy
    sent_at: float
    response: FetchResult


class ProxyPool:
    """What one worker knows of one crawl's proxies."""

    def __init__(self, crawl_name: str) -> None:
        self._crawl_name = crawl_name
        self._proxies: list[_Proxy] = []
        self._failing_sites: WeakSet[Destination] = WeakSet()
        self._broken_urls: deque[str] = deque(maxlen=_MOST_BROKEN_URLS)
        self.has_answered = False  # any proxy, ever

    def use(self, urls: Sequence[str]) -> None:
        known = {proxy.url: proxy for proxy in self._proxies}
        self._proxies = [known.get(url) or _Proxy(url) for url in urls]

    async def send(self, site: Destination, request: Request) -> FetchResult:
        """Return the site's answer or failure, or a proxy's failure if they have all failed."""
        tried: set[_Proxy] = set()
        suspects: list[_Failure] = []
        is_broken = request.url in self._broken_urls
        likeliest = self._likeliest_to_work(tried) if is_broken else None
        proxy = likeliest or self._next_in_turn(request.timeout)
        while True:
            tried.add(proxy)
            request.proxy, sent_at = proxy.url, time.monotonic()
            response = await site.send_once(request)
            if response.is_proxy_fault:
                self._rest(_Failure(proxy, sent_at, response))
            elif _may_be_proxy_fault(response):
                if is_broken:
                    return response
                suspects.append(_Failure(proxy, sent_at, response))
                if await self._is_page_at_fault(site, request, suspects):
                    self._broken_urls.append(request.url)
                    return response
            else:
                if is_broken and request.url in self._broken_urls:
                    self._broken_urls.remove(request.url)
                self._note_answer(site, proxy, suspects)
                return response

            other = self._likeliest_to_work(tried)
            if other is None or self._is_site_at_fault(site, suspects):
                break
            # A request that may have reached the site has used up its turn at the host limiter.
            if not response.is_proxy_fault and not await site.wait_for_turn(request.url):
                break
            site.crawl.worker.slots.delayed_at = time.monotonic()  # keeps the task's lease alive
            proxy = other

        if not suspects:
            return response
        self._failing_sites.add(site)
        return suspects[-1].response

    def _next_in_turn(self, timeout: float) -> _Proxy:
        now = time.monotonic()
        ready = [proxy for proxy in self._proxies if proxy.rests_until <= now]
        proxy = min(ready or self._proxies, key=lambda proxy: proxy.used_at)
        proxy.used_at = now
        if proxy.rest:  # after a rest it gets one request, since it may still hang
            proxy.rests_until = max(proxy.rests_until, now + timeout)
        return proxy

    def _likeliest_to_work(self, tried: set[_Proxy]) -> _Proxy | None:
        others = (proxy for proxy in self._proxies if proxy not in tried)
        return max(others, key=lambda p: (-p.rest, p.answered_at, -p.used_at), default=None)

    async def _is_page_at_fault(
        self, site: Destination, request: Request, suspects: Sequence[_Failure]
    ) -> bool:
        """Ask for robots.txt through the last suspect, so as to spare the page more requests."""
        robots = f"{origin_of(request.url)}/robots.txt"
        may_probe = request.url != robots and not site.crawl.options.ignore_robots
        # A proxy may fail now and then, so the first suspect is never believed.
        if len(suspects) < 2 or not may_probe or site in self._failing_sites:
            return False
        if not await site.wait_for_turn(robots):
            return False
        site.crawl.worker.slots.delayed_at = time.monotonic()  # keeps the task's lease alive
        probe = replace(request, url=robots, method="GET", body=None, cookie=None, keeps_wire=False)
        probe.wants_body = lambda status, headers: False
        response = await site.send_once(probe)
        return not (response.is_proxy_fault or _may_be_proxy_fault(response))

    def _is_site_at_fault(self, site: Destination, suspects: Sequence[_Failure]) -> bool:
        most = _MOST_SUSPECTS_OF_FAILING_SITE if site in self._failing_sites else _MOST_SUSPECTS
        # One proxy may be broken for just this site, so the first suspect is never believed.
        has_witness = any(failure.proxy.answered_at > failure.sent_at for failure in suspects[1:])
        return has_witness or len(suspects) >= most

    def _note_answer(self, site: Destination, proxy: _Proxy, suspects: list[_Failure]) -> None:
        proxy.note_answer()
        self.has_answered = True
        self._failing_sites.discard(site)
        for failure in suspects:
            self._rest(failure)

    def _rest(self, failure: _Failure) -> None:
        proxy, response, now = failure.proxy, failure.response, time.monotonic()
        if failure.sent_at < proxy.failed_at:  # requests that were open together count once
            return
        if not proxy.rest and len(self._proxies) > 1:
            cause = response.detail or f"it answered {response.status}"
            extra = {"crawl": self._crawl_name}
            log.warning("resting the proxy %s: %s", _address_of(proxy.url), cause, extra=extra)
        proxy.rest = min(max(2 * proxy.rest, _FIRST_REST), _LONGEST_REST)
        proxy.failed_at, proxy.rests_until = now, now + proxy.rest


def _may_be_proxy_fault(response: FetchResult) -> bool:
    request = response.request
    if response.failure in ("proxy", "timeout", "protocol", "tls", "private_address"):
        return True
    # Through a tunnel, every status is the site's. So is a request to come back later.
    is_forwarded = request.url.startswith("http:") and str(request.proxy).startswith("http")
    asks_for_pause = "retry-after" in response.headers
    return is_forwarded and response.status in (502, 503, 504) and not asks_for_pause


def _address_of(url: str) -> str:
    return url.partition("://")[2].rpartition("@")[2]
