"""How one site's tasks become requests, and its responses become outcomes."""

from collections.abc import Iterable

from msgspec.structs import replace

from dcrawl._frontier.codec import RobotsFile, unpack_whole
from dcrawl._frontier.messages import Reply, Result, Task, url_id
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.page import Page
from dcrawl._render import Rendered
from dcrawl._transport import Request, Response
from dcrawl._web.urls import normalize, origin_of
from dcrawl._worker import sitemaps
from dcrawl._worker.conclusion import conclude
from dcrawl._worker.courier import Courier
from dcrawl._worker.member import Member
from dcrawl._worker.outcome import (
    LOSSES_UNTIL_GUILTY,
    Draft,
    Outcome,
    deferred,
    handed_back,
    may_pass,
    next_try,
    retried,
)
from dcrawl._worker.records import (
    add_rendering,
    blank_record,
    needs_browser,
    record_of,
    redirect_of,
    unchanged_record,
)
from dcrawl._worker.robots import judge_robots, settled
from dcrawl._worker.rules import Rules


class Visitor:
    def __init__(self, member: Member, rules: Rules, courier: Courier, site: SiteFrontier) -> None:
        self._member = member
        self._rules = rules
        self._options = rules.options
        self._courier = courier
        self._site = site
        self._earlier: dict[str, Page] = {}  # by URL, of the pages at hand in a recrawl

    def prepare(self, leases: Iterable[str]) -> None:
        if self._options.since:
            urls = [task.url for task in map(Task.of_lease, leases) if task.kind == "page"]
            stored = self._site.earlier(urls) if urls else {}
            self._earlier |= {url: unpack_whole(record) for url, record in stored.items()}

    def begin(self, lease: str, task: Task, site: Reply) -> Request | Outcome:
        """The request to make, or the outcome if none is needed."""
        outcome = self._without_request(lease, task, site)
        if outcome is None:
            return self._courier.request_for(task, self._earlier.get(task.url))
        self._earlier.pop(task.url, None)
        outcome.result.unrequested = True
        return outcome

    def judge(
        self, lease: str, task: Task, response: Response, warc_id: str | None
    ) -> Outcome | Draft:
        cookies = self._courier.take_cookies(task, response)
        step = self._judge(lease, task, response, warc_id)
        result = step.result if isinstance(step, Outcome) else step.news
        result.cookies = cookies
        self._courier.report_on_host(task, response, result)
        return step

    def judge_rendering(self, draft: Draft, rendered: Rendered) -> Outcome:
        lease, task, page = draft.lease, draft.task, draft.page
        if rendered.failure == "no_browser":
            return deferred(lease)
        if rendered.failure == "browser_crashed" and task.tries < self._options.retries:
            return retried(lease, task)
        if rendered.html is None:
            page.error = rendered.failure
        else:
            add_rendering(page, rendered.html, draft.response.headers, self._options)
            page.cut = (
                page.cut or rendered.cut or ("failed_request" if draft.lacks_answers else None)
            )
        if (target := normalize(rendered.navigated_to or "")) and target not in page.links:
            page.links = [*page.links, target]
        return conclude(lease, page, task, self._rules)

    def _judge(
        self, lease: str, task: Task, response: Response, warc_id: str | None
    ) -> Outcome | Draft:
        earlier = self._earlier.pop(task.url, None)
        if may_pass(response) and task.tries < self._options.retries:
            return retried(lease, task)
        target = None if task.checked_as else redirect_of(response)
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
        page.warc_id = warc_id
        if earlier and page.status == 304:
            page = unchanged_record(earlier, page)
        elif needs_browser(page, self._options):
            return Draft(lease, task, response, page, Result(lease, "part"))
        outcome = conclude(lease, page, task, self._rules)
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
        # The exclusions may have changed since it was queued.
        if not (task.is_errand or task.seeded) and self._rules.scope.excludes(task.url):
            return _dropped(lease, task, "exclude")
        if not self._member.speaks_http or self._options.ignore_robots:
            return settled(lease, task, RobotsFile(), self._options) if task.is_errand else None
        return None if task.is_errand else self._kept_out_by_robots(lease, task)

    def _kept_out_by_robots(self, lease: str, task: Task) -> Outcome | None:
        robots = self._rules.robots_for(task.url)
        if robots is None:  # Redis has gone back in time since it granted the lease
            return handed_back(lease)
        file = robots.file
        if file.failure:
            return self._failed(lease, task, file.failure, file.tries)
        reason = robots.refusal(task.url)
        if reason is None:
            return None
        outcome = _dropped(lease, task, "check_robots" if task.checked_as else reason)
        if file.server_error:
            outcome.result.again = str(replace(task, tries=0, losses=0))
        if task.seeded and file.server_error:
            answer = f"{origin_of(task.url)}/robots.txt answered {file.server_error}"
            outcome.result.note = f"{answer}, which forbids it all"
        elif task.seeded:
            outcome.result.note = f"robots.txt forbids {task.url}"
        return outcome

    def _failed(self, lease: str, task: Task, error: str, attempts: int) -> Outcome:
        if task.kind == "robots":
            return settled(lease, task, RobotsFile(failure=error, tries=attempts), self._options)
        if task.kind == "sitemap":
            return sitemaps.closed(lease, error)
        page = blank_record(task, self._member.id, attempts, error)
        return conclude(lease, page, task, self._rules)


def _dropped(lease: str, task: Task, reason: str) -> Outcome:
    return Outcome(Result(lease, "drop", skips={reason: [url_id(task.url, reason)]}))
