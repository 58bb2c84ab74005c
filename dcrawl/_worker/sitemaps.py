"""From a sitemap's response to the pages and further sitemaps that it lists."""

from dcrawl._frontier.messages import MoreSitemaps, Result, Source, Task, pack_links, url_id
from dcrawl._transport import Response
from dcrawl._web.sitemaps import read_sitemap
from dcrawl._web.urls import hostname_of
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.records import redirect_of
from dcrawl._worker.rules import Rules
from dcrawl._zstd import zstd

# Indexes and redirects on the way to a sitemap. The protocol has one index, and no redirects.
_MOST_HOPS = 8
# As many as one site may have in all; errands.lua keeps that count.
_MOST_LISTED = 10_001


def judge_sitemap(lease: str, task: Task, response: Response, rules: Rules) -> Outcome:
    if target := redirect_of(response):
        return _listing(lease, task, [], [target], None)
    if response.body is None:
        return closed(lease, response.failure or f"status_{response.status}")

    sitemap = read_sitemap(task.url, response.body)
    # robots.txt may name a sitemap anywhere. An index may not send the crawler on to third parties.
    host = hostname_of(task.url)
    near = [url for url in sitemap.sitemaps if hostname_of(url) == host or rules.scope.is_near(url)]
    problem = sitemap.problem or ("other_host" if len(near) < len(sitemap.sitemaps) else None)
    outcome = _listing(lease, task, rules.tidy(sitemap.pages), near, problem or "read")
    outcome.payload = zstd.compress("\n".join(outcome.links).encode()) if outcome.links else b""
    return outcome


def closed(lease: str, verdict: str | None) -> Outcome:
    return Outcome(Result(lease, "close", tallies=[f"sitemap:{verdict}"] if verdict else None))


def _listing(
    lease: str, task: Task, pages: list[str], sitemaps: list[str], verdict: str | None
) -> Outcome:
    if sitemaps and task.hops >= _MOST_HOPS:
        sitemaps, verdict = [], "too_deep"
    outcome = closed(lease, verdict)
    outcome.links, outcome.link_kind = pages, "listed"
    outcome.result.source = Source(task.url, url_id(task.url, "sitemap"), 0, clicks=0, hops=0)
    if sitemaps:
        links = pack_links(sitemaps[:_MOST_LISTED], "sitemap")
        outcome.result.sitemaps = MoreSitemaps(links, task.hops + 1, task.url)
    return outcome
