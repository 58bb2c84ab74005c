"""What a worker has to tell of a crawl as a whole. It is gathered, and told once a second."""

from collections import deque

from dcrawl._frontier.messages import Backlog, Result
from dcrawl._frontier.registry import LiveCrawl, Registry

_INTERVAL = 1.0
_MOST_MISHAPS = 10
_LONGEST_URL = 500


class News:
    def __init__(self, now: float) -> None:
        self.finished = 0  # pages, in all
        self.backlogs: dict[str, Backlog] = {}
        self._told = 0
        self._told_at = now
        self._mishaps: deque[str] = deque(maxlen=_MOST_MISHAPS)

    def __bool__(self) -> bool:
        return self.finished > self._told or bool(self.backlogs)

    def add(self, committed: Result) -> None:
        self.finished += 1
        if not committed.fetched and committed.tallies and committed.source:
            problem = committed.tallies[0].partition(":")[2]
            self._mishaps.append(f"{problem} {committed.source.url[:_LONGEST_URL]}")

    def tell(self, registry: Registry, crawl: LiveCrawl, now: float, at_once: bool) -> None:
        if now < self._told_at + _INTERVAL and not at_once:
            return
        if self:
            pages, over_ms = self.finished - self._told, round((now - self._told_at) * 1000)
            registry.report_statistics(crawl, self.backlogs, pages, over_ms, [*self._mishaps])
            self.backlogs.clear()
            self._mishaps.clear()
        self._told, self._told_at = self.finished, now
