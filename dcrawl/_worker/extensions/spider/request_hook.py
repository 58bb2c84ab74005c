"""Lets a spider's `on_request` set the headers and the proxy of each request to the site."""

import time
from collections.abc import Callable
from functools import partial

from dcrawl._frontier.commits import HostReport
from dcrawl._spider import OutgoingRequest
from dcrawl._spider.request import checked_headers
from dcrawl._worker.context import Attempt
from dcrawl._worker.extension import EndAttempt
from dcrawl._worker.extensions.spider.crashes import Crash
from dcrawl._worker.extensions.spider.user_code import UserCode
from dcrawl._worker.processor import fail
from dcrawl._worker.retries import hand_back

# A request that starts later than this after its lease would be out of step with the host's pace.
_LONGEST_DELAY = 0.05  # seconds


class RequestHook(UserCode):
    async def before_send(self, attempt: Attempt) -> None:
        site, request, hook = attempt.site, attempt.request, self.spider.request_hook
        if hook is None or not site.requests.is_for_the_site(attempt.task):
            return
        outgoing = OutgoingRequest(
            request.url,
            method=request.method,
            body=request.body,
            attempt=attempt.task.tries + 1,
            headers=request.headers,
            proxy=request.proxy,
        )
        name, started = getattr(hook, "__name__", "on_request"), time.monotonic()
        with site.keeping_a_slot():
            headers = await self.call(attempt, name, partial(_run_hook, hook, outgoing))
        if isinstance(headers, Crash) and attempt.task.kind == "login":
            raise RuntimeError(self.explain(name, headers)[1])  # the login reports it, masked
        if isinstance(headers, Crash):
            attempt.host_report = HostReport(unrequested=True)
            error, detail = self.retry_or_explain(attempt, name, headers)
            raise EndAttempt(lambda failed: fail(failed, error, failed.task.tries + 1, detail))

        if outgoing.proxy != request.proxy:
            request.proxy, request.has_own_proxy = outgoing.proxy, True
        if not request.anonymous:  # as with --header, no key goes out over a stray http link
            request.headers = headers
        if time.monotonic() - started > _LONGEST_DELAY:
            await _wait_for_another_turn(attempt)


def _run_hook(
    hook: Callable[[OutgoingRequest], object], request: OutgoingRequest
) -> dict[str, str]:
    hook(request)
    return checked_headers(request.headers)


async def _wait_for_another_turn(attempt: Attempt) -> None:
    site = attempt.site
    attempt.host_report = HostReport(unrequested=True)
    attempt.send_host_report()
    if await site.permits.acquire(attempt.request.url, obeys_robots=False) != "granted":
        raise EndAttempt(hand_back)
    site.prolong_lease(attempt.lease)
