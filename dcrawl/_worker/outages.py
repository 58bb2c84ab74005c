"""Tells a site that is away from a page that is broken, so that an outage uses up no tries.

A task whose request has failed waits here for evidence. If a request that started later is
answered, the site is up and the failure was the page's. If there is no such request, or several
URLs have failed, the worker probes the site: it requests something that has been answered before.
health.lua keeps the site's side of this, and gives up after --patience.

A site is waited for in the same way while every proxy fails, with that as the cause.
"""

from collections.abc import Sequence

from dcrawl._frontier.commits import HostReport
from dcrawl._frontier.tasks import Task
from dcrawl._transport import FetchResult
from dcrawl._web.urls import origin_of
from dcrawl._worker.context import Attempt, FailedRequest, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.responses import is_retryable

# So many failures with no answer between them call for a probe at once.
_MANY_FAILURES = 4


async def is_part_of_outage(attempt: Attempt) -> bool:
    """Given an attempt that has its response, return True if it failed because the site is away."""
    site, health = attempt.site, attempt.host_report and attempt.host_report.health
    if health in ("fine", "throttle"):
        if site.failures:
            _settle(site, is_away=False, failed_before=attempt.number)
        return False
    proxy_failure = attempt.response.detail if attempt.response.is_proxy_fault else None
    if not ((health or proxy_failure) and site.options.patience and site.config.speaks_http):
        return False
    if not site.reply.good_url:  # so there is nothing to probe
        if not (proxy_failure and site.crawl.proxies and site.crawl.proxies.has_answered):
            return False
        attempt.host_report = HostReport("away", proxy_failure=proxy_failure)
        return True

    failure = site.failures[attempt] = FailedRequest(site.requests_sent, site.reply.is_away)
    try:
        is_away = await attempt.wait_for(failure.is_away)
    finally:
        del site.failures[attempt]
    if is_away or failure.has_seen_outage:
        attempt.host_report = HostReport("away" if is_away else "back", proxy_failure=proxy_failure)
    return is_away or failure.has_seen_outage


def holds_back(site: SiteContext) -> bool:
    """Return True if the worker should start no more tasks until a probe has been answered."""
    return site.is_probing or len(site.failures) >= _MANY_FAILURES


def probe_if_needed(
    site: SiteContext, expects_more_tasks: bool, extensions: Sequence[Extension]
) -> None:
    """Call this after each exchange, while any failure is waiting."""
    for attempt, failure in site.failures.items():
        failure.has_seen_outage |= site.reply.is_away
        # Under a slow pace, the evidence may be long in coming.
        site.prolong_lease(attempt.lease)
    has_sent_more = all(f.requests_sent < site.requests_sent for f in site.failures.values())
    is_evidence_coming = (has_sent_more and site.open_requests) or expects_more_tasks
    if not site.is_probing and (holds_back(site) or site.reply.is_away or not is_evidence_coming):
        site.runner.start(_probe(site, extensions))


async def _probe(site: SiteContext, extensions: Sequence[Extension]) -> None:
    url, is_away = _url_to_probe(site), False
    site.is_probing = True
    try:
        site.needs_exchange |= url is not None
        is_permitted = url and await site.permits.acquire(url, obeys_robots=False) == "granted"
        number = site.requests_sent + 1
        if url and is_permitted and (response := await _send_probe(site, url, extensions)):
            is_away = is_retryable(response) and response.status != 429
            if not is_retryable(response) and site.failures:
                waiting = next(iter(site.failures))
                waiting.host_report = HostReport("up")
                waiting.send_host_report()
    finally:
        site.is_probing = False
    site.needs_exchange = True
    _settle(site, is_away, failed_before=site.requests_sent + 1 if is_away else number)


async def _send_probe(
    site: SiteContext, url: str, extensions: Sequence[Extension]
) -> FetchResult | None:
    """Return the response, or None if an extension has kept the request from being sent."""
    probe = Attempt(site, lease="", task=Task("resource", url))
    probe.request = site.requests.build(probe.task, {})
    probe.request.wants_body = lambda status, headers: False
    try:
        for extension in extensions:
            await extension.before_send(probe)
    except EndAttempt:
        return None
    return await site.send(probe.request)


def _url_to_probe(site: SiteContext) -> str | None:
    """Choose robots.txt, which costs the site least, unless only a page can give the answer.

    None means no probe: under --ignore-robots, a page that has tries left just uses one.
    """
    page = str(site.reply.good_url)
    robots = f"{origin_of(page)}/robots.txt"
    if site.reply.is_away or len(site.failures) >= _MANY_FAILURES:
        return page
    for failed in site.failures:
        status, is_last_try = failed.response.status, failed.task.tries >= site.options.retries
        # A web server may still serve robots.txt while the application behind it is down.
        # A lone 500 is nearly always the page's own fault, and no reason to fetch another twice.
        may_be_application = is_last_try and status is not None and status > 500
        cannot_use_robots = failed.task.url == robots or (site.options.ignore_robots and not status)
        if may_be_application or cannot_use_robots:
            return page
    return None if site.options.ignore_robots else robots


def _settle(site: SiteContext, is_away: bool, failed_before: int) -> None:
    """Give the verdict to the attempts that had failed before the request of that number."""
    for failure in list(site.failures.values()):
        if failure.requests_sent < failed_before:
            failure.is_away.resolve(is_away)
