"""How one site's tasks become requests, and its responses become outcomes."""

from collections.abc import Callable

from dcrawl._frontier.messages import Result, Task, url_id
from dcrawl._options import Options
from dcrawl._page import Page
from dcrawl._transport import Request, Response
from dcrawl._web.robots import MAX_ROBOTS_BYTES
from dcrawl._web.scope import Scope
from dcrawl._web.urls import origin_of
from dcrawl._worker.conclusion import conclude
from dcrawl._worker.member import Member
from dcrawl._worker.outcome import (
    LOSSES_UNTIL_GUILTY,
    Outcome,
    asked_hold,
    handed_back,
    may_pass,
    retried,
)
from dcrawl._worker.records import blank_record, record_of, wants_page_body
from dcrawl._worker.robots import OriginRules, RobotsFile, judge_robots, settled, wants_robots_body


class Visitor:
    def __init__(
        self,
        member: Member,
        options: Options,
        scope: Scope,
        stored_robots: Callable[[str], bytes | None],
    ) -> None:
        self._member = member
        self._options = options
        self._scope = scope
        self._stored_robots = stored_robots
        self._site_headers = options.site_headers()
        self._rules: dict[str, OriginRules] = {}

    def refusal(self, url: str, from_seed: bool) -> str | None:
        """Why a link is not followed. A robots.txt that is not at hand gets its say in `begin`."""
        if reason := self._scope.refusal(url, from_seed):
            return reason
        rules = self._rules.get(origin_of(url))
        return rules.refusal(url) if rules else None

    def begin(self, lease: str, task: Task) -> Request | Outcome:
        """The request to make, or the outcome if none is needed."""
        if task.kind == "robots":
            return self._begin_robots(lease, task)
        if task.losses >= LOSSES_UNTIL_GUILTY:
            return self._failed(lease, task, "worker_lost", task.losses)
        if self._member.speaks_http and not self._options.ignore_robots:
            rules = self._rules_for(origin_of(task.url))
            if rules is None:  # Redis has gone back in time since it granted the lease
                return handed_back(lease)
            if rules.file.failure:
                return self._failed(lease, task, rules.file.failure, rules.file.tries)
            if reason := rules.refusal(task.url):
                return self._dropped(lease, task, reason, rules.file)
        return self._request(task.url)

    def judge(self, lease: str, task: Task, response: Response) -> Outcome:
        if task.kind == "robots":
            return judge_robots(lease, task, response, self._options)
        if may_pass(response) and task.tries < self._options.retries:
            return retried(lease, task, response)
        outcome = self._finished(lease, task, record_of(task, response, self._member.id))
        outcome.result.hold = asked_hold(response)
        return outcome

    def _request(self, url: str) -> Request:
        options = self._options
        return Request(
            url,
            options.transport,
            self._site_headers,
            options.timeout,
            options.max_bytes,
            wants_page_body,
            proxy=options.proxy,
        )

    def _begin_robots(self, lease: str, task: Task) -> Request | Outcome:
        if not self._member.speaks_http:
            return settled(lease, task, RobotsFile(), self._options)
        if task.losses >= LOSSES_UNTIL_GUILTY:
            file = RobotsFile(failure="worker_lost", tries=task.losses)
            return settled(lease, task, file, self._options)
        request = self._request(task.url)
        request.wants_body = wants_robots_body
        request.max_bytes, request.truncate = MAX_ROBOTS_BYTES, True
        if not (self._scope.has_host(task.url) or self._scope.is_twin(task.url)):
            request.headers = {"User-Agent": self._options.user_agent}
        return request

    def _rules_for(self, origin: str) -> OriginRules | None:
        if origin not in self._rules and (stored := self._stored_robots(origin)):
            self._rules[origin] = OriginRules(RobotsFile.unpack(stored), self._options.user_agent)
        return self._rules.get(origin)

    def _dropped(self, lease: str, task: Task, reason: str, robots: RobotsFile) -> Outcome:
        result = Result(lease, "drop", skips={reason: [url_id(task.url, reason)]})
        if task.depth == 0 and robots.server_error:
            result.note = (
                f"{origin_of(task.url)}/robots.txt answered {robots.server_error},"
                " which forbids the whole site"
            )
        elif task.depth == 0:
            result.note = f"robots.txt forbids {task.url}"
        return Outcome(result)

    def _failed(self, lease: str, task: Task, error: str, attempts: int) -> Outcome:
        return self._finished(lease, task, blank_record(task, self._member.id, attempts, error))

    def _finished(self, lease: str, task: Task, page: Page) -> Outcome:
        return conclude(lease, page, task.hops, self._scope, self._options)
