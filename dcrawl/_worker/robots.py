"""Fetching an origin's robots.txt, once for the whole fleet (RFC 9309, section 2.3)."""

from typing import Self

import msgspec
from msgspec.structs import replace

from dcrawl._frontier.messages import Result, Task
from dcrawl._options import Options
from dcrawl._transport import Headers, Response
from dcrawl._web.robots import Robots
from dcrawl._web.urls import redirect_target
from dcrawl._worker.outcome import Outcome, may_pass, retried
from dcrawl._worker.records import REDIRECTS

_MOST_REDIRECTS = 5


class RobotsFile(msgspec.Struct, omit_defaults=True):
    """What came of asking for it, as Redis keeps it. By default it allows everything."""

    body: bytes = b""
    server_error: int | None = None  # nothing may be fetched
    failure: str | None = None  # the origin did not answer, so its pages fail in the same way
    tries: int = 0

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return msgspec.msgpack.decode(stored, type=cls)


class OriginRules:
    def __init__(self, file: RobotsFile, user_agent: str) -> None:
        self.file = file
        self._robots = Robots(file.body, user_agent)

    def refusal(self, url: str) -> str | None:
        if self.file.server_error:
            return "robots_unavailable"
        return None if self._robots.allows(url) else "robots"


def wants_robots_body(status: int, headers: Headers) -> bool:
    return 200 <= status < 300


def judge_robots(lease: str, task: Task, response: Response, options: Options) -> Outcome:
    if response.status in REDIRECTS and task.hops < _MOST_REDIRECTS:
        location = response.headers.get("location")
        if target := location and redirect_target(location, task.url):
            # Through the queue, so that each hop passes the host gate.
            next_hop = replace(task, url=target, hops=task.hops + 1)
            return Outcome(Result(lease, "retry", task=str(next_hop)))
    if may_pass(response) and task.tries < options.retries:
        return retried(lease, task, response)

    status = response.status or 0
    if response.failure:
        file = RobotsFile(failure=response.failure, tries=task.tries + 1)
    elif status == 429 or status >= 500:
        file = RobotsFile(server_error=status)
    else:
        file = RobotsFile(response.body or b"")
    return settled(lease, task, file, options)


def settled(lease: str, task: Task, file: RobotsFile, options: Options) -> Outcome:
    delay = round(Robots(file.body, options.user_agent).crawl_delay * 1000)
    result = Result(lease, "robots", origin=task.parent, crawl_delay=delay)
    return Outcome(result, msgspec.msgpack.encode(file))
