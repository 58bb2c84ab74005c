"""From the response for a robots.txt to its commit (RFC 9309, section 2.3)."""

from msgspec.structs import replace

from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.commits import FinishRobots, Requeue, SitemapList
from dcrawl._frontier.tasks import Task, pack_links
from dcrawl._web.robots import Robots
from dcrawl._web.urls import normalize
from dcrawl._worker.context import Attempt
from dcrawl._worker.link_filter import OriginRules
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.responses import redirect_of

_MOST_REDIRECTS = 5
_LIFETIME_MS = 24 * 3600 * 1000
_UNANSWERED_LIFETIME_MS = 300 * 1000


def read(attempt: Attempt) -> Outcome:
    if hop := next_hop(attempt):  # it goes through the queue, so that it passes the host limiter
        return Outcome(Requeue(attempt.lease, task=str(hop)))
    return finish(attempt, file_of(attempt))


def next_hop(attempt: Attempt) -> Task | None:
    task, target = attempt.task, redirect_of(attempt.response)
    if target is None or task.hops >= _MOST_REDIRECTS:
        return None
    return replace(task, url=target, hops=task.hops + 1)


def file_of(attempt: Attempt) -> RobotsFile:
    task, response = attempt.task, attempt.response
    status = response.status or 0
    if response.failure == "private_address" and task.hops:
        return RobotsFile()  # a redirect that is not followed counts as no file
    if response.failure:
        return RobotsFile(failure=response.failure, tries=task.tries + 1, detail=response.detail)
    if status == 429 or status >= 500:
        return RobotsFile(server_error=status)
    return RobotsFile(response.body or b"")


def finish(attempt: Attempt, file: RobotsFile) -> Outcome:
    options, origin = attempt.site.options, attempt.task.parent or ""
    rules = OriginRules(file, options.user_agent)
    robots = rules.parsed
    unanswered = bool(file.failure or file.server_error)
    commit = FinishRobots(
        attempt.lease,
        origin=origin,
        crawl_delay=round(robots.crawl_delay * 1000),
        lifetime=_UNANSWERED_LIFETIME_MS if unanswered else _LIFETIME_MS,
        unanswered=unanswered,
    )
    if options.sitemaps and not unanswered:
        commit.sitemaps = sitemaps_in(robots, origin)
    return Outcome(commit, payload=file.pack(), rules=None if unanswered else rules)


def sitemaps_in(robots: Robots, origin: str) -> SitemapList:
    listed = [url for value in robots.sitemaps if (url := normalize(value, f"{origin}/"))]
    if listed:
        return SitemapList(pack_links(listed, "sitemap"), parent=f"{origin}/robots.txt")
    usual = f"{origin}/sitemap.xml"
    return SitemapList(pack_links([usual] if robots.allows(usual) else [], "sitemap"))
