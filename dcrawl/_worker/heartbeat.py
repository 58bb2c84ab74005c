"""Keeps a worker's leases alive from a thread of its own, so that a long parse loses none."""

import contextlib
import threading
import time
from collections.abc import Callable

from dcrawl._frontier.outage import LONGEST_PAUSE
from dcrawl._model.errors import DcrawlError

_LONGEST_INTERVAL = 2.0


class Heartbeat:
    def __init__(self, beat: Callable[[], None], lease_seconds: float) -> None:
        self._beat = beat
        self._interval = min(lease_seconds / 4, _LONGEST_INTERVAL)
        self._long_gap = lease_seconds * 0.75
        # This is the wall clock, which unlike the monotonic one runs on while a laptop is closed.
        self._last_beat = time.time()
        self._steady_at = 0.0

    @property
    def is_steady(self) -> bool:
        """False just after a gap in the heartbeats, as when Redis was away or a laptop slept.

        Other workers' leases have then run out too, and must not be reclaimed before they have had
        a chance to renew them.
        """
        now = time.time()
        return now - self._last_beat < self._long_gap and now >= self._steady_at

    def run(self, stop: threading.Event) -> None:
        while True:
            with contextlib.suppress(DcrawlError):  # the main loop meets it too, and reports it
                self._beat()
                now = time.time()
                if now - self._last_beat >= self._long_gap:
                    self._steady_at = now + self._interval + LONGEST_PAUSE
                self._last_beat = now
            if stop.wait(self._interval):
                return
