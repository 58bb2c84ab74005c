"""How hard a worker has been working over the last few seconds."""

import time
from collections import deque
from collections.abc import Mapping
from typing import NamedTuple

_WINDOW = 3.0  # seconds, at least


class _Reading(NamedTuple):
    time: float
    cpu: float
    finished: Mapping[str, int]


class Meter:
    def __init__(self) -> None:
        self._readings = deque([_Reading(time.monotonic(), time.process_time(), {})])

    def read(self, finished: Mapping[str, int]) -> tuple[dict[str, float], float]:
        """From its pages so far by crawl: their rates, and the share of a core that it used."""
        now = _Reading(time.monotonic(), time.process_time(), finished)
        while len(self._readings) > 1 and self._readings[1].time < now.time - _WINDOW:
            self._readings.popleft()
        then = self._readings[0]
        self._readings.append(now)
        seconds = max(now.time - then.time, 0.1)
        pages = {name: count - then.finished.get(name, 0) for name, count in finished.items()}
        rates = {name: round(count / seconds, 2) for name, count in pages.items() if count > 0}
        return rates, round((now.cpu - then.cpu) / seconds, 2)
