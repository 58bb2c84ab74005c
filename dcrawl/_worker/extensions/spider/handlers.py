"""Gives each response to the spider's handler for it, and puts what that yields in the record."""

from collections.abc import Callable, Coroutine
from functools import partial
from typing import Any

from dcrawl._frontier.commits import HostReport, Reject
from dcrawl._model.errors import InvalidInput
from dcrawl._model.page import meta_over
from dcrawl._spider import HandlerResult, LoginExpired, Response, run_handler
from dcrawl._transport import Headers
from dcrawl._worker import stand_ins
from dcrawl._worker.context import Attempt
from dcrawl._worker.extension import EndAttempt
from dcrawl._worker.extensions.spider.crashes import Crash
from dcrawl._worker.extensions.spider.secrets import with_placeholders, with_values
from dcrawl._worker.extensions.spider.user_code import UserCode
from dcrawl._worker.outbox import Outcome

_WantsBody = Callable[[int, Headers], bool]


class ResponseHandlers(UserCode):
    def on_request(self, attempt: Attempt) -> None:
        if attempt.task.kind == "page":
            request = attempt.request
            has_handler = partial(self._handler_name, attempt.task.url, _named_by_follow(attempt))
            request.wants_body = partial(_wants_body, has_handler, request.wants_body)
            if attempt.follow and attempt.follow.headers:
                request.headers = with_values(request.headers, self.args)

    def on_response(self, attempt: Attempt) -> None:
        if attempt.task.kind == "page" and (status := attempt.response.status):
            url = attempt.task.url
            attempt.handler = self._handler_name(url, _named_by_follow(attempt), status)

    async def on_page(self, attempt: Attempt) -> None:
        page, name = attempt.page, attempt.handler
        is_sitemap = page.is_sitemap and not _named_by_follow(attempt)
        if name and not (page.error or page.not_modified or is_sitemap):
            await self._handle(attempt, name)
        elif page.error == "login_required":
            self._on_login_expired(attempt, str(page.error_detail))

    async def _handle(self, attempt: Attempt, name: str) -> None:
        page = attempt.page
        # The fleet hears of cookies and pushback before the handler runs, which may take long. But
        # a redirect may turn out to lead to the login, and its cookies then wait for its commit.
        may_be_rejected = attempt.login.generation and page.redirect_to
        if attempt.host_report != HostReport("fine") and not may_be_rejected:
            attempt.send_host_report()
        size = len(attempt.rendered_html or b"") + attempt.response.size
        result = await self.call(attempt, name, partial(self._run, attempt), size)

        if why := _why_login_is_needed(attempt, name, result):
            self._on_login_expired(attempt, why)
        elif isinstance(result, Crash):
            page.error, page.error_detail = self.retry_or_explain(attempt, name, result)
        else:
            for follow in result.follows:
                follow.headers = with_placeholders(follow.headers, self.args)
            page.handled, page.follows = True, result.follows or None
            page.items = result.items or None
            page.item_types = result.item_types if any(result.item_types) else None
            if page.follows and not attempt.has_old_login:
                _share_cookies(attempt)

    def _on_login_expired(self, attempt: Attempt, why: str) -> None:
        """Have the page wait for a new login, or fail it if there is none to wait for."""
        if attempt.login.generation and not attempt.login.is_last_try:
            raise EndAttempt(lambda _: Outcome(Reject(attempt.lease, why=why)))
        stand_ins.reject(attempt, "login_required", why)

    def _handler_name(self, url: str, named: str | None, status: int) -> str | None:
        try:
            handler = self.spider.handler_for(url, status, named)
        except InvalidInput:  # the spider has lost that handler, which `_run` will report
            return named
        return handler and handler.name

    def _run(self, attempt: Attempt) -> HandlerResult | Coroutine[Any, Any, HandlerResult]:
        """Run the handler. This is called on one of the pool's threads."""
        page, served, rendered = attempt.page, attempt.response, attempt.rendered_html
        response = Response(
            page.url,
            (served.body or b"") if rendered is None else rendered.decode(errors="replace"),
            status=served.status or 0,
            headers=served.headers,
            meta=meta_over(attempt.site.seed_meta, page.meta),
            args=self.args,
            encoding=page.encoding,
        )
        response.is_vetted = attempt.parsed is not None and page.cut != "too_complex"
        handler = self.spider.handler_for(page.url, response.status, attempt.handler)
        assert handler
        return run_handler(self.spider, handler, response)


def _named_by_follow(attempt: Attempt) -> str | None:
    return attempt.follow.handler if attempt.follow else None


def _wants_body(
    has_handler: Callable[[int], object], otherwise: _WantsBody, status: int, headers: Headers
) -> bool:
    return bool(has_handler(status)) or otherwise(status, headers)


def _why_login_is_needed(attempt: Attempt, name: str, result: HandlerResult | Crash) -> str | None:
    """Return why the page needs a new login, or None.

    dcrawl's own signs count only if the handler could make nothing of the page.
    """
    if isinstance(result, Crash) and result.signal:
        return f"{name} raised LoginExpired" if isinstance(result.signal, LoginExpired) else None
    if isinstance(result, Crash) or (attempt.page.status == 200 and result == HandlerResult()):
        return stand_ins.how_it_asks_for_a_login(attempt)
    return None


def _share_cookies(attempt: Attempt) -> None:
    """Keep the page's cookies for the whole site, since its Follows may need them."""
    if changes := attempt.site.requests.jar.keep_for_follows(attempt.cookies, attempt.page.url):
        attempt.send_host_report()  # the request's own, which the next line would replace
        attempt.host_report = HostReport(cookies=changes)
        attempt.send_host_report()
