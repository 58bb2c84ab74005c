"""Backs off while Redis is away, and logs each outage once."""

import logging
import random
import time

from dcrawl._model.errors import RedisFull, RedisUnavailable

log = logging.getLogger("dcrawl")

LONGEST_PAUSE = 1.0


class Outage:
    def __init__(self) -> None:
        self._began: float | None = None
        self._pause = 0.0
        self.is_redis_full = False

    @property
    def duration(self) -> float:
        return 0.0 if self._began is None else time.monotonic() - self._began

    def failed(self, error: RedisUnavailable) -> float:
        """Return the seconds to wait before the next try."""
        self.is_redis_full = isinstance(error, RedisFull)
        if self._began is None:
            self._began, self._pause = time.monotonic(), 0.025
            log.warning("%s; waiting for it", error)
        self._pause = min(self._pause * 2, LONGEST_PAUSE)
        return self._pause * random.uniform(0.5, 1)

    def succeeded(self) -> None:
        if self._began is not None:
            log.info("Redis is back after %.1f s", self.duration)
            self._began, self.is_redis_full = None, False
