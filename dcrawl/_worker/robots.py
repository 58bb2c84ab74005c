"""Fetching an origin's robots.txt, once for the whole fleet (RFC 9309, section 2.3)."""

import msgspec
from msgspec.structs import replace

from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.messages import MoreSitemaps, Result, RobotsNews, Task, pack_links
from dcrawl._model.options import Options
from dcrawl._transport import Response
from dcrawl._web.robots import Robots
from dcrawl._web.urls import normalize
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.records import redirect_of

_MOST_REDIRECTS = 5
_LIFETIME_MS = 24 * 3600 * 1000
_UNANSWERED_LIFETIME_MS = 300 * 1000


class OriginRules:
    def __init__(self, file: RobotsFile, user_agent: str) -> None:
        self.file = file
        self._robots = Robots(file.body, user_agent)

    def refusal(self, url: str) -> str | None:
        if self.file.server_error:
            return "robots_unavailable"
        return None if self._robots.allows(url) else "robots"


def judge_robots(lease: str, task: Task, response: Response, options: Options) -> Outcome:
    if (target := redirect_of(response)) and task.hops < _MOST_REDIRECTS:
        # Through the queue, so that each hop passes the host gate.
        next_hop = replace(task, url=target, hops=task.hops + 1)
        return Outcome(Result(lease, "retry", task=str(next_hop)))

    status = response.status or 0
    if response.failure == "private_address" and task.hops:
        file = RobotsFile()  # a redirect that is not followed, like one too many
    elif response.failure:
        file = RobotsFile(failure=response.failure, tries=task.tries + 1)
    elif status == 429 or status >= 500:
        file = RobotsFile(server_error=status)
    else:
        file = RobotsFile(response.body or b"")
    return settled(lease, task, file, options)


def settled(lease: str, task: Task, file: RobotsFile, options: Options) -> Outcome:
    origin = task.parent or ""
    robots = Robots(file.body, options.user_agent)
    unanswered = bool(file.failure or file.server_error)
    lifetime = _UNANSWERED_LIFETIME_MS if unanswered else _LIFETIME_MS
    news = RobotsNews(origin, round(robots.crawl_delay * 1000), lifetime, unanswered)
    result = Result(lease, "close", robots=news)
    if options.sitemaps and not unanswered:
        result.sitemaps = MoreSitemaps(pack_links(_sitemaps(robots, origin), "sitemap"), 0, "-")
    return Outcome(result, msgspec.msgpack.encode(file))


def _sitemaps(robots: Robots, origin: str) -> list[str]:
    listed = [url for value in robots.sitemaps if (url := normalize(value, f"{origin}/"))]
    usual = f"{origin}/sitemap.xml"
    return listed or ([usual] if robots.allows(usual) else [])
