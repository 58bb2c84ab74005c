"""Workers for a command: one in this process, or several beside it."""

from collections.abc import Callable
from typing import Any

from dcrawl._cli.process import prepare_for_crawling
from dcrawl._cli.signals import Interruption
from dcrawl._frontier.store import RedisLike
from dcrawl._worker import Worker
from dcrawl._worker.pool import WorkerPool


def make_workers(server: RedisLike, processes: int, **settings: Any) -> Worker | WorkerPool:
    prepare_for_crawling()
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
