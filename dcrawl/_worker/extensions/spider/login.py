"""Runs a spider's login when its task is leased. login.lua decides when that is."""

import asyncio
import inspect
import logging
from collections.abc import Callable, Coroutine, Sequence
from concurrent.futures import Future
from dataclasses import replace
from functools import partial
from typing import Any

from msgspec import json

from dcrawl._frontier.commits import FinishLogin, HostReport, Reject
from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._frontier.tasks import Task
from dcrawl._spider.request import checked_headers
from dcrawl._transport import FetchResult
from dcrawl._web.cookies import Cookie
from dcrawl._web.logins import is_login_redirect
from dcrawl._worker import retries
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.cookies import unpack_cookies
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.spider.crashes import Crash
from dcrawl._worker.extensions.spider.login_session import LoginRequest, LoginSession
from dcrawl._worker.extensions.spider.user_code import UserCode
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.responses import health_of, is_retryable, redirect_of
from dcrawl._worker.runner import Routine

log = logging.getLogger("dcrawl")

_FIRST_PAUSE_MS = 1000  # after a login that has failed
_MOST_REQUESTS = 200  # of one login. Its time limit stops while they wait for the host's pace.


class Login(UserCode):
    def __init__(self, crawl: CrawlContext, senders: Sequence[Extension]) -> None:
        """The login's requests pass through the `before_send` of `senders`, and no other hook."""
        super().__init__(crawl)
        self._senders = senders
        self._relays: set[_Relay] = set()

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        exchange.login_origin = site.requests.origin if site.config.speaks_http else None
        exchange.login_pause = _FIRST_PAUSE_MS if site.config.waits_to_retry else 1

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        if reply.login.headers != site.reply.login.headers and not reply.is_rolled_back:
            site.requests.use_login_headers(json.decode(reply.login.headers))
        for relay in self._relays:
            if relay.is_waiting_for_permit and relay.login.site is site:
                site.prolong_lease(relay.login.lease, self.crawl.options.handler_timeout)

    def on_response(self, attempt: Attempt) -> None:
        """Have a sitemap that asks for a login read again. Pages are seen to by their handlers."""
        task, response = attempt.task, attempt.response
        if task.kind != "sitemap" or task.tries >= attempt.site.options.retries:
            return
        target = redirect_of(response)
        asks = response.status == 401 or (target and is_login_redirect(task.url, target))
        requests = attempt.site.requests
        if asks and requests.is_for_the_site(task) and not requests.spec.is_anonymous:
            again = Reject(attempt.lease, why="", task=retries.next_try(task))
            raise EndAttempt(lambda _: Outcome(again))

    async def log_in(self, attempt: Attempt) -> None:
        site, origin = attempt.site, str(attempt.task.parent)
        attempt.host_report = HostReport(unrequested=True)  # each request takes a permit instead
        attempt.send_host_report()
        relay = _Relay(attempt, self._senders)
        starting = unpack_cookies(attempt.login.starting_cookies.splitlines()).values()
        session = LoginSession(
            origin,
            site.options.site_headers(),
            (cookie for cookie in starting if not cookie.offered_by),
            site.requests.may_carry_login,
            relay.fetch,
        )
        self._relays.add(relay)
        try:
            run = partial(self._run, session, origin)
            result = await self.call(
                attempt, "login", run, is_paused=lambda: relay.is_waiting_for_permit
            )
        finally:
            self._relays.remove(relay)
            relay.close()

        commit = FinishLogin(attempt.lease, met_outage=relay.has_met_outage)
        if isinstance(result, Crash):
            # No traceback: its lines of source may hold the password.
            message = session.without_secrets(result.message)
            commit.failure = self.explain("it", replace(result, message=message, signal=None))[1]
            extra = {"crawl": self.crawl.entry.name}
            log.warning("the login to %s failed: %s", origin, commit.failure, extra=extra)
        else:
            cookies, headers = result
            commit.cookies = site.requests.jar.after_login(cookies)
            commit.headers = json.encode(headers).decode()
        raise EndAttempt(lambda _: Outcome(commit))

    def _run(self, session: LoginSession, origin: str) -> tuple[list[Cookie], dict[str, str]]:
        """Call the user's function, on one of the pool's threads."""
        assert self.spider.login_hook
        result = self.spider.login_hook(session, origin)
        if inspect.iscoroutine(result):
            asyncio.run(result)  # on a loop of its own, since the session would block the handlers'
        return session.site_cookies(), checked_headers(session.added_headers())


class _Relay:
    """Sends one login's requests on the loop's thread, while the login's own thread waits."""

    def __init__(self, login: Attempt, senders: Sequence[Extension]) -> None:
        self.login = login
        self.is_waiting_for_permit = False
        self._senders = senders
        self._routines: list[Routine] = []
        self._answers: list[Future[FetchResult]] = []
        self._unanswered: set[tuple[str, str]] = set()  # requests whose last try met an outage
        self._is_closed = False

    @property
    def has_met_outage(self) -> bool:
        return bool(self._unanswered)

    def fetch(self, wanted: LoginRequest) -> FetchResult:
        """Called on the login's thread."""
        answer = Future[FetchResult]()
        self._answers.append(answer)
        if self._is_closed:
            raise RuntimeError("this session is only for the login, which has ended")
        if len(self._answers) > _MOST_REQUESTS:
            raise RuntimeError(f"a login may make at most {_MOST_REQUESTS} requests")
        self.login.site.crawl.worker.mailbox.post(partial(self._start, wanted, answer))
        return answer.result()

    def close(self) -> None:
        self._is_closed = True
        for routine in self._routines:
            self.login.site.runner.cancel(routine)
        for answer in self._answers:
            answer.cancel()

    def _start(self, wanted: LoginRequest, answer: Future[FetchResult]) -> None:
        if not self._is_closed:
            self._routines.append(routine := _report_to(answer, partial(self._send, wanted)))
            self.login.site.runner.start(routine)

    async def _send(self, wanted: LoginRequest) -> FetchResult:
        site = self.login.site
        attempt = Attempt(site, self.login.lease, Task("login", wanted.url))
        request = attempt.request = site.requests.build(attempt.task, {})
        request.method, request.body, request.headers = wanted.method, wanted.body, wanted.headers
        request.cookie, request.anonymous = None, not wanted.is_for_site
        request.wants_body = lambda status, headers: True
        if wanted.is_for_site:
            await self._wait_for_permit(wanted.url)
        try:
            for extension in self._senders:
                await extension.before_send(attempt)
        except EndAttempt:  # it has waited for another permit in vain
            raise RuntimeError("the crawl has ended") from None
        response = await site.send(request)

        if report := site.requests.learn_from(attempt.task, response, health_of(response), None):
            attempt.host_report = HostReport(retry_after=report.retry_after, reach=report.reach)
            attempt.send_host_report()
        # A 500 from a site that has never served a page is more likely the login's own doing.
        if is_retryable(response) and (response.status != 500 or site.reply.good_url):
            self._unanswered.add((wanted.method, wanted.url))
        else:
            self._unanswered.discard((wanted.method, wanted.url))
        return response

    async def _wait_for_permit(self, url: str) -> None:
        site = self.login.site
        site.needs_exchange = self.is_waiting_for_permit = True
        try:
            if await site.permits.acquire(url, obeys_robots=False) != "granted":
                raise RuntimeError("the crawl has ended")
        finally:
            self.is_waiting_for_permit = False


async def _report_to(
    answer: Future[FetchResult], send: Callable[[], Coroutine[Any, Any, FetchResult]]
) -> None:
    try:
        answer.set_result(await send())
    except Exception as error:
        answer.set_exception(error)
