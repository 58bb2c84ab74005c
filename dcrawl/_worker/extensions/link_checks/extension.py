"""A worker's part in checks: it makes their requests, and enqueues those that records lead to."""

import time
from collections.abc import Iterator, Sequence
from weakref import WeakKeyDictionary

from dcrawl._frontier.commits import HandOn, Requeue
from dcrawl._frontier.messages import Exchange
from dcrawl._frontier.tasks import Task
from dcrawl._web.asset_headers import asset_headers
from dcrawl._web.cookies import cookie_header
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.extensions.link_checks import html_answers
from dcrawl._worker.extensions.link_checks.chains import further_checks, going_on_with_cookies
from dcrawl._worker.extensions.link_checks.sender import CheckSender
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.request_builder import merged_headers


class LinkChecks(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        # Each site's sender, which is good until the site's next reset.
        self._senders: WeakKeyDictionary[SiteContext, tuple[int, CheckSender]] = WeakKeyDictionary()
        self._html: WeakKeyDictionary[Attempt, bytes | None] = WeakKeyDictionary()

    def on_request(self, attempt: Attempt) -> None:
        site, task, request = attempt.site, attempt.task, attempt.request
        if not task.checked_as:
            return
        html_answers.ask_for_start(request)
        request.public_only |= task.trail.is_guarded
        if task.checked_as == "asset" and task.parent:
            as_browser = asset_headers(task.url, task.parent, task.trail.role)
            request.headers = merged_headers(as_browser, request.headers)
        if site.requests.is_for_the_site(task):
            cookies = {cookie.key: cookie for cookie in task.trail.cookies}
            request.cookie = site.requests.cookie_for(task, task.url, cookies)
        else:
            request.cookie = cookie_header(task.trail.cookies, task.url, time.time())

    def on_response(self, attempt: Attempt) -> None:
        if attempt.task.checked_as:
            self._html[attempt] = html_answers.take_start(attempt.response)

    async def on_page(self, attempt: Attempt) -> None:
        if attempt.task.checked_as:
            await html_answers.judge(attempt, self._html.pop(attempt))

    async def before_commit(self, attempt: Attempt) -> None:
        if not (attempt.task.checked_as and hasattr(attempt, "page")):
            return
        step, sender = going_on_with_cookies(attempt), self._sender_of(attempt.site)
        if step and sender.follows_chains and sender.may_check(step.url):
            raise EndAttempt(lambda attempt: Outcome(Requeue(attempt.lease, task=str(step))))

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        sender, reach = self._sender_of(site), site.requests.reach or "public"
        pages = [o.page for o in outcomes if o.page and not o.page.checked_as]
        sender.enqueue(pages, reach)
        if site.reply.generation:
            sender.replace_checks(site.frontier.hostname, pages)
        sender.enqueue_further(self._further_checks(outcomes), reach)

    def _further_checks(self, outcomes: Sequence[Outcome]) -> Iterator[Task]:
        for outcome in outcomes:
            task, page = outcome.task, outcome.page
            if task and isinstance(outcome.commit, HandOn):
                yield task
            elif task and page and page.checked_as:
                yield from further_checks(task, page, self.crawl.options.max_redirects)

    def _sender_of(self, site: SiteContext) -> CheckSender:
        resets, sender = self._senders.get(site, (None, None))
        if sender is None or resets != site.resets:
            sender = CheckSender(site.config.store, self.crawl.entry, site.link_filter)
            self._senders[site] = site.resets, sender
        return sender
