"""How one site's tasks become requests, and its responses become outcomes."""

from collections.abc import Callable

from dcrawl._frontier.messages import Reply, Result, Task, url_id
from dcrawl._transport import Request, Response
from dcrawl._web.urls import origin_of
from dcrawl._worker import sitemaps
from dcrawl._worker.conclusion import conclude
from dcrawl._worker.courier import Courier
from dcrawl._worker.member import Member
from dcrawl._worker.outcome import (
    LOSSES_UNTIL_GUILTY,
    Outcome,
    handed_back,
    may_pass,
    next_try,
    retried,
)
from dcrawl._worker.records import blank_record, record_of, redirect_of
from dcrawl._worker.robots import OriginRules, RobotsFile, judge_robots, settled
from dcrawl._worker.rules import Rules


class Visitor:
    def __init__(
        self,
        member: Member,
        rules: Rules,
        courier: Courier,
        stored_robots: Callable[[str], bytes | None],
    ) -> None:
        self._member = member
        self._rules = rules
        self._options = rules.options
        self._stored_robots = stored_robots
        self._courier = courier

    def begin(self, lease: str, task: Task, site: Reply) -> Request | Outcome:
        """The request to make, or the outcome if none is needed."""
        outcome = self._without_request(lease, task, site)
        if outcome is None:
            return self._courier.request_for(task)
        outcome.result.unrequested = True
        return outcome

    def judge(self, lease: str, task: Task, response: Response) -> Outcome:
        cookies = self._courier.take_cookies(task, response)
        outcome = self._judge(lease, task, response)
        outcome.result.cookies = cookies
        self._courier.report_on_host(task, response, outcome.result)
        return outcome

    def _judge(self, lease: str, task: Task, response: Response) -> Outcome:
        if may_pass(response) and task.tries < self._options.retries:
            return retried(lease, task)
        target = redirect_of(response)
        detour = self._courier.detour(task, response.request, target) if target else None
        is_back_with_cookies = (
            detour and target == task.url and detour.cookies_now != detour.cookies_sent
        )
        if is_back_with_cookies and task.tries < max(self._options.retries, 1):
            return Outcome(Result(lease, "retry", task=next_try(task)))
        if task.kind == "robots":
            return judge_robots(lease, task, response, self._options)
        if task.kind == "sitemap":
            return sitemaps.judge_sitemap(lease, task, response, self._rules)

        page = record_of(task, response, self._member.id, self._options)
        outcome = conclude(lease, page, task.hops, task.seeded, self._rules)
        if detour and page.redirect_to:
            detour.target = page.redirect_to  # less any parameters that are ignored
            outcome.result.detour = detour
        return outcome

    def _without_request(self, lease: str, task: Task, site: Reply) -> Outcome | None:
        if task.losses >= LOSSES_UNTIL_GUILTY:
            return self._failed(lease, task, "worker_lost", task.losses)
        if site.given_up:
            return self._failed(lease, task, "site_down", task.tries)
        if task.kind == "sitemap":
            is_needless = site.is_full or not self._member.speaks_http
            return sitemaps.closed(lease, None) if is_needless else None
        if not self._member.speaks_http or self._options.ignore_robots:
            return (
                settled(lease, task, RobotsFile(), self._options) if task.kind != "page" else None
            )
        return self._kept_out_by_robots(lease, task) if task.kind == "page" else None

    def _kept_out_by_robots(self, lease: str, task: Task) -> Outcome | None:
        origin, at_hand = origin_of(task.url), self._rules.robots
        if origin not in at_hand:
            stored = self._stored_robots(origin)
            if not stored:  # Redis has gone back in time since it granted the lease
                return handed_back(lease)
            at_hand[origin] = OriginRules(RobotsFile.unpack(stored), self._options.user_agent)
        file = at_hand[origin].file
        if file.failure:
            return self._failed(lease, task, file.failure, file.tries)
        reason = at_hand[origin].refusal(task.url)
        if reason is None:
            return None
        result = Result(lease, "drop", skips={reason: [url_id(task.url, reason)]})
        if task.seeded and file.server_error:
            result.note = f"{origin}/robots.txt answered {file.server_error}, which forbids it all"
        elif task.seeded:
            result.note = f"robots.txt forbids {task.url}"
        return Outcome(result)

    def _failed(self, lease: str, task: Task, error: str, attempts: int) -> Outcome:
        if task.kind == "robots":
            return settled(lease, task, RobotsFile(failure=error, tries=attempts), self._options)
        if task.kind == "sitemap":
            return sitemaps.closed(lease, error)
        page = blank_record(task, self._member.id, attempts, error)
        return conclude(lease, page, task.hops, task.seeded, self._rules)
