"""Sends one request of a rendered page, under its host's robots.txt and limiter, with retries."""

import time
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from dcrawl._frontier.tasks import Task
from dcrawl._render import Wanted
from dcrawl._transport import Request
from dcrawl._transport.cookies import merge_cookies
from dcrawl._web.urls import hostname_of, origin_of
from dcrawl._worker import robots
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.render.hosts import OtherHost
from dcrawl._worker.extensions.render.under_way import UnderWay
from dcrawl._worker.link_filter import OriginRules
from dcrawl._worker.outages import is_part_of_outage
from dcrawl._worker.processor import fetch
from dcrawl._worker.retries import delay_before_retry, hand_back, should_retry

_MOST_HOSTS = 256  # that are remembered, and likewise their robots.txt files
_ROBOTS_LIFETIME = 24 * 3600  # seconds
# So long, pages do not wait again for a host that has not answered.
_UNANSWERED_ROBOTS_LIFETIME = 10


class NoAnswer(Exception):
    """The request was refused, or has failed. The argument is the reason, for the page's record."""


class _KeptRules(NamedTuple):
    rules: OriginRules
    until: float


class ResourceFetcher:
    def __init__(self, crawl: CrawlContext, extensions: Sequence[Extension]) -> None:
        self._crawl = crawl
        self._extensions = extensions
        self._hosts: dict[str, OtherHost] = {}
        # By origin, and by the reach of the sites that ask, since the address guard depends on it.
        self._robots: dict[tuple[str, str | None], _KeptRules] = {}
        self._fetching_robots = UnderWay(crawl.worker.mailbox)

    async def fetch(self, page: Attempt, url: str, wanted: Wanted) -> Attempt:
        """Return the last attempt. A redirect is not followed: the browser does that."""
        site = page.site
        if not (site.options.ignore_robots or site.scope.has_host(url)):
            rules = await self._robots_of_other_host(page, origin_of(url))
            if not rules.allows(url):
                raise NoAnswer(_why_forbidden(rules))
        return await self._send(page, Task("resource", url), wanted)

    async def _send(self, page: Attempt, task: Task, wanted: Wanted | None = None) -> Attempt:
        site = page.site
        while True:
            host = None if site.scope.has_host(task.url) else self._host(task.url)
            await (_wait_for_turn(host, task) if host else _wait_for_permit(site, task))
            attempt = Attempt(site, page.lease, task)
            attempt.cookies = page.cookies
            request = site.requests.build(task, page.cookies)
            if wanted:
                wanted.sent_at = wanted.sent_at or time.monotonic()
                _adapt(request, wanted)
                if wanted.cookies and not host:
                    own = site.requests.jar.allowed_from_scripts(wanted.cookies, page.cookies)
                    request.cookie = merge_cookies(request.cookie or "", "; ".join(own))
            response = await fetch(attempt, request, self._extensions, host.send if host else None)
            attempt.send_host_report()
            page.archive_writes += attempt.archive_writes
            # Without a page to probe, a request that always fails would hold its page for ever.
            if response.is_proxy_fault and site.reply.good_url and await is_part_of_outage(attempt):
                raise EndAttempt(hand_back)
            if not should_retry(attempt):
                return attempt
            if wanted and response.failure != "timeout":
                wanted.sent_at = None
            await self._crawl.worker.timers.sleep(delay_before_retry(attempt))
            task = replace(task, tries=task.tries + 1)

    async def _robots_of_other_host(self, page: Attempt, origin: str) -> OriginRules:
        key = origin, page.site.requests.reach
        while key in self._fetching_robots:
            await self._fetching_robots.wait(key)
        kept = self._robots.pop(key, None)
        if kept is None or kept.until < time.monotonic():
            with self._fetching_robots.holding(key):
                kept = await self._fetch_robots(page, origin)
        self._robots[key] = kept
        if len(self._robots) > _MOST_HOSTS:
            del self._robots[next(iter(self._robots))]
        self._host(f"{origin}/").use_crawl_delay(kept.rules.parsed.crawl_delay)
        return kept.rules

    async def _fetch_robots(self, page: Attempt, origin: str) -> _KeptRules:
        attempt = await self._send(page, Task("robots", f"{origin}/robots.txt"))
        while hop := robots.next_hop(attempt):
            attempt = await self._send(page, hop)
        file = robots.file_of(attempt)
        is_unanswered = file.failure or file.server_error
        lifetime = _UNANSWERED_ROBOTS_LIFETIME if is_unanswered else _ROBOTS_LIFETIME
        rules = OriginRules(file, self._crawl.options.user_agent)
        return _KeptRules(rules, time.monotonic() + lifetime)

    def _host(self, url: str) -> OtherHost:
        hostname = hostname_of(url)
        if hostname not in self._hosts:
            if len(self._hosts) >= _MOST_HOSTS:
                self._hosts = {name: host for name, host in self._hosts.items() if not host.is_idle}
            self._hosts[hostname] = OtherHost(self._crawl, hostname)
        return self._hosts[hostname]


async def _wait_for_turn(host: OtherHost, task: Task) -> None:
    # Each page would sit out a long pause, so one host could stall the whole crawl.
    if host.paused_until > time.monotonic() + host.crawl.options.timeout:
        raise NoAnswer("retry_after")
    if not await host.wait_for_turn(task.url):
        raise NoAnswer("max_time")


async def _wait_for_permit(site: SiteContext, task: Task) -> None:
    site.needs_exchange = True
    permit = await site.permits.acquire(task.url, obeys_robots=task.kind != "robots")
    if permit == "forbidden":
        raise NoAnswer(_why_forbidden(site.link_filter.robots_for(task.url)))
    if permit == "expired":
        raise NoAnswer("max_time" if site.reply.is_out_of_time else "robots_unavailable")


def _why_forbidden(rules: OriginRules | None) -> str:
    if rules is None or rules.file.server_error:
        return "robots_unavailable"
    return rules.file.failure or "robots"


def _adapt(request: Request, wanted: Wanted) -> None:
    """Give the request the page's method and body, and the headers that the crawl does not set."""
    ours = {name.lower() for name in request.headers}
    theirs = {name: value for name, value in wanted.headers.items() if name not in ours}
    request.headers = {**theirs, **request.headers}
    request.method, request.body = wanted.method, wanted.body
    request.wants_body = lambda status, headers: True
