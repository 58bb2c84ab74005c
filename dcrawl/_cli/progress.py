"""Progress: a live line on a terminal, and elsewhere a plain line now and then."""

import time
from collections import deque
from collections.abc import Callable
from typing import Self

from dcrawl._cli.console import is_terminal, print_stderr, show_live
from dcrawl._cli.summary import slowdowns
from dcrawl._coordinator.counts import next_poll_time
from dcrawl._model.outcomes import is_broken
from dcrawl._model.status import Status, count_matching
from dcrawl._words import counted

_LIVE_INTERVAL = 0.2
_PLAIN_INTERVAL = 5.0
_RATE_WINDOW = 5.0
# A depth that suggests an endless chain of "next" links.
_SUSPICIOUS_DEPTH = 200
_EVERYDAY_LIMITS = "concurrency", "workers"  # one of them holds back nearly every crawl


class Progress:
    def __init__(self) -> None:
        self._is_live = is_terminal()
        self._samples: deque[tuple[float, int]] = deque()
        self._next_line = time.monotonic() + _PLAIN_INTERVAL
        self._next_poll = 0.0
        self._has_warned = False

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._is_live:
            show_live("")

    def poll(self, get_status: Callable[[], Status]) -> None:
        """Show the status if it is time to. This is cheap to call often."""
        began = time.monotonic()
        if began >= self._next_poll:
            self.show(status := get_status())
            interval = _LIVE_INTERVAL if self._is_live else 1.0
            self._next_poll = next_poll_time(began, interval, status.sites)

    def show(self, status: Status) -> None:
        now = time.monotonic()
        self._samples.append((now, status.finished))
        while len(self._samples) > 2 and self._samples[1][0] < now - _RATE_WINDOW:
            self._samples.popleft()
        if not self._has_warned and (sign := _sign_of_a_trap(status)):
            self._has_warned = True
            print_stderr(f"dcrawl: {sign}")
        if self._is_live:
            show_live(self._line(status))
        elif now >= self._next_line:
            self._next_line = now + _PLAIN_INTERVAL
            print_stderr(self._line(status))

    def _line(self, status: Status) -> str:
        (first, finished_first), (last, finished_last) = self._samples[0], self._samples[-1]
        rate = max(0, finished_last - finished_first) / (last - first) if last > first else 0
        return progress_line(status, rate)


def progress_line(status: Status, rate: float) -> str:
    parts = [
        counted(status.finished, "page"),
        f"{per_second(rate)}/s",
        f"{status.queued:,} queued",
        f"{status.in_flight:,} in flight",
        counted(count_matching(status.unhandled | status.errors, is_broken), "error"),
    ]
    if status.items:
        parts.append(counted(status.items, "item"))
    if status.sites > 1:
        parts.append(f"{status.sites - status.unfinished_sites:,} of {status.sites:,} sites")
    if status.state != "running":
        parts.append(status.state)
    if status.limited_because and status.limited_by not in _EVERYDAY_LIMITS:
        return f"{', '.join(parts)}. {status.limited_because}"
    return ", ".join([*parts, *slowdowns(status)])


def per_second(rate: float) -> str:
    return f"{rate:,.{0 if rate >= 10 else 1}f}"


def _sign_of_a_trap(status: Status) -> str | None:
    if status.crowded:
        return (
            f"thousands of URLs differ from {status.crowded} only in their query. If they are"
            " endless, --ignore-param, --exclude or --max-pages would stop them"
        )
    if status.deepest >= _SUSPICIOUS_DEPTH:
        return (
            f"links now lead {status.deepest:,} clicks deep. If the site is endless,"
            " --max-depth, --max-pages or --exclude would stop it"
        )
    return None
