"""The figures that a worker reports: of each crawl, and of its own load."""

import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

from dcrawl._frontier.commits import FinishPage
from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.messages import Backlog
from dcrawl._frontier.registry import Registry

_REPORT_INTERVAL = 1.0
_MOST_ERRORS = 10
_LONGEST_URL = 500
_LOAD_WINDOW = 3.0  # seconds, at least


class Statistics:
    """A worker's figures for one crawl. They are gathered, and reported once a second."""

    def __init__(self) -> None:
        self.finished = 0  # pages, in all
        self.backlogs: dict[str, Backlog] = {}  # by site, those that have changed
        self._reported = 0
        self._reported_at = time.monotonic()
        self._errors: deque[str] = deque(maxlen=_MOST_ERRORS)

    @property
    def is_unreported(self) -> bool:
        return self.finished > self._reported or bool(self.backlogs)

    def count(self, commit: FinishPage) -> None:
        self.finished += 1
        if (commit.retry_task or not commit.fetched) and commit.tallies:
            problem = commit.tallies[0].partition(":")[2]
            self._errors.append(f"{problem} {commit.source.url[:_LONGEST_URL]}")

    def report(self, registry: Registry, crawl: LiveCrawl, now: float, at_once: bool) -> None:
        if now < self._reported_at + _REPORT_INTERVAL and not at_once:
            return
        if self.is_unreported:
            pages, over_ms = self.finished - self._reported, round((now - self._reported_at) * 1000)
            registry.report_statistics(crawl, self.backlogs, pages, over_ms, [*self._errors])
            self.backlogs.clear()
            self._errors.clear()
        self._reported, self._reported_at = self.finished, now


class _Reading(NamedTuple):
    time: float
    cpu: float
    finished: Mapping[str, int]


class LoadMeter:
    """How hard a worker has been working over the last few seconds."""

    def __init__(self) -> None:
        self._readings = deque([_Reading(time.monotonic(), time.process_time(), {})])

    def read(self, finished: Mapping[str, int]) -> tuple[dict[str, float], float]:
        """Given its pages so far by crawl, return their rates and the share of a core it used."""
        now = _Reading(time.monotonic(), time.process_time(), finished)
        while len(self._readings) > 1 and self._readings[1].time < now.time - _LOAD_WINDOW:
            self._readings.popleft()
        then = self._readings[0]
        self._readings.append(now)
        seconds = max(now.time - then.time, 0.1)
        pages = {name: count - then.finished.get(name, 0) for name, count in finished.items()}
        rates = {name: round(count / seconds, 2) for name, count in pages.items() if count > 0}
        return rates, round((now.cpu - then.cpu) / seconds, 2)
