"""How much memory Redis has left, and how much of it is kept free for RQ.

A dcrawl worker waits when Redis refuses a write, but an RQ worker exits. So where RQ is in use,
dcrawl stops short of the limit.
"""

import math
import time

from dcrawl._frontier.store import Store

_RESERVED_SHARE = 0.25
_LARGEST_RESERVE = 64 * 2**20

# Work that has begun may use the reserve, down to these shares of it.
_LEFT_BY_COMMITS = 0.5
_LEFT_BY_JOBS = 0.25
_USED_BY_REPLY = 0.2

# The most seconds between two measurements.
_INTERVAL = 0.1
_INTERVAL_WITHOUT_LIMIT = 1.0

_RQ_WORKERS = "rq:workers"


class Room:
    """Measures Redis's free memory now and then. If Redis has no limit or hides it, all fits."""

    def __init__(self, store: Store, *, only_for_rq_workers: bool = False) -> None:
        """With `only_for_rq_workers`, everything also fits as long as none is running."""
        self._store = store
        self._only_for_rq_workers = only_for_rq_workers
        self._free = math.inf
        self._reserve = 0.0
        self._taken = 0  # bytes, since the last measurement
        self._has_refused = False
        self._measure_at = 0.0

    @property
    def is_short(self) -> bool:
        """Whether only the reserve is left, or the last commits have not fitted."""
        return self._has_refused or self._spare(leaving=1) < 0

    @property
    def is_nearly_full(self) -> bool:
        return self._spare(_LEFT_BY_JOBS) < 0

    @property
    def for_jobs(self) -> float:
        """The bytes left for jobs. They get more than commits, as they let content be drained."""
        return self._spare(_LEFT_BY_JOBS)

    @property
    def for_reply(self) -> float:
        """The bytes to read at once. Redis counts a reply as memory in use until it is sent."""
        self._measure_if_due()
        return self._reserve * _USED_BY_REPLY or math.inf

    def take_for_jobs(self, size: int) -> None:
        self._taken += size

    def take_for_commits(self, size: int) -> None:
        """Raise RedisFull unless they fit twice: in the request, and in their lists."""
        self._has_refused = 2 * size > self._spare(_LEFT_BY_COMMITS)
        if self._has_refused:
            raise self._store.full_error()
        self._taken += size

    def _spare(self, leaving: float) -> float:
        """Return the bytes that can be written while that share of the reserve stays free."""
        self._measure_if_due()
        return self._free - self._taken - leaving * self._reserve

    def _measure_if_due(self) -> None:
        # Other workers write too, so the figure is not trusted for more than a small part of it.
        if time.monotonic() >= self._measure_at or self._taken > self._free / 16:
            self._measure()

    def _measure(self) -> None:
        memory = {} if self._store.is_cluster else self._store.memory()  # RQ runs on no Cluster
        limit = memory.get("maxmemory", 0)
        if limit and self._only_for_rq_workers and not self._store.call("EXISTS", _RQ_WORKERS):
            limit = 0
        # Redis does not count the buffers of its replicas and its log against the limit.
        used = memory.get("used_memory", 0) - memory.get("mem_not_counted_for_evict", 0)
        self._free = limit - used if limit else math.inf
        self._reserve = min(limit * _RESERVED_SHARE, _LARGEST_RESERVE)
        self._taken = 0
        self._measure_at = time.monotonic() + (_INTERVAL if limit else _INTERVAL_WITHOUT_LIMIT)
