"""Workers for a command: one in this process, or several beside it."""

import contextlib
import resource
from collections.abc import Callable
from typing import Any

from dcrawl._cli.signals import Interruption
from dcrawl._frontier.store import RedisLike
from dcrawl._worker import Worker
from dcrawl._worker.pool import WorkerPool

_FILES_WANTED = 65_536


def make_workers(server: RedisLike, processes: int, **settings: Any) -> Worker | WorkerPool:
    _allow_more_sockets()
    if processes > 1 and isinstance(server, str):
        return WorkerPool(server, processes, "dcrawl._cli.child", **settings)
    return Worker(server, **settings)


def stop_on_signals(
    workers: Worker | WorkerPool, grace: float, then: Callable[[], None] = lambda: None
) -> Interruption:
    def stop() -> None:
        workers.stop(grace)
        then()

    return Interruption(stop, workers.kill if isinstance(workers, WorkerPool) else None)


def _allow_more_sockets() -> None:
    """The usual soft limit, 256 or 1,024 files, is less than a worker's connections may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))
