"""Permits, for requests that are no tasks of their own, such as those of a page in the browser.

Such a request obeys robots.txt and the host limiter as a task does, but has no lease or record.
"""

import time
from dataclasses import dataclass, field
from typing import Literal

from dcrawl._web.urls import origin_of
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.runner import Pending

# "forbidden": by robots.txt. "expired": robots.txt did not come in time, or the site has ended.
PermitAnswer = Literal["granted", "forbidden", "expired"]


@dataclass(eq=False)
class _PermitRequest:
    url: str
    gives_up_at: float  # if it is still waiting for robots.txt
    has_passed_robots: bool
    answer: Pending[PermitAnswer] = field(default_factory=Pending)


class Permits:
    """One site's requests that are waiting for a permit, oldest first."""

    def __init__(self, link_filter: LinkFilter) -> None:
        self._link_filter = link_filter
        self._waiting: list[_PermitRequest] = []

    def __bool__(self) -> bool:
        return bool(self._waiting)

    @property
    def wanted(self) -> int:
        return sum(request.has_passed_robots for request in self._waiting)

    @property
    def awaited_origins(self) -> list[str]:
        """The origins whose robots.txt some of the requests are waiting for."""
        return list({origin_of(r.url) for r in self._waiting if not r.has_passed_robots})

    async def acquire(self, url: str, obeys_robots: bool = True) -> PermitAnswer:
        """Wait for the answer. If it is "granted", the request must start at once."""
        options = self._link_filter.options
        is_exempt = options.ignore_robots or not obeys_robots
        request = _PermitRequest(url, time.monotonic() + options.timeout, is_exempt)
        self._waiting.append(request)
        try:
            return await request.answer
        finally:
            self._waiting.remove(request)

    def apply_robots(self) -> None:
        """Apply robots.txt to the requests that are new. This may call Redis."""
        for request in [r for r in self._waiting if not r.has_passed_robots]:
            rules = self._link_filter.robots_for(request.url)
            if rules and rules.allows(request.url):
                request.has_passed_robots = True
            elif rules:
                request.answer.resolve("forbidden")
            elif time.monotonic() > request.gives_up_at:
                request.answer.resolve("expired")

    def grant(self, count: int) -> None:
        for request in [r for r in self._waiting if r.has_passed_robots][:count]:
            request.answer.resolve("granted")

    def expire_all(self) -> None:
        for request in list(self._waiting):
            request.answer.resolve("expired")
