"""Workers for a command: one in this process, or several beside it."""

import contextlib
import logging
import sys
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from dcrawl._cli import child
from dcrawl._cli.logs import Logs, log_as_worker
from dcrawl._cli.process import prepare_for_crawling
from dcrawl._cli.signals import Interruption
from dcrawl._frontier.store import RedisLike
from dcrawl._version import __version__
from dcrawl._worker import ManagedWorker
from dcrawl._worker.children import Child, fork, spawn
from dcrawl._worker.pool import WorkerPool

log = logging.getLogger("dcrawl")


def start_children_early(processes: int) -> list[Child]:
    """Start a pool's processes, to wait until `make_workers` has work for them. See `fork`."""
    if processes == 1:
        return []
    if sys.platform == "linux":
        return fork(processes, child.work)
    return [spawn(child.__name__) for _ in range(processes)]  # macOS's libraries forbid a fork


def make_workers(
    server: RedisLike,
    processes: int,
    logs: Logs | None = None,
    *,
    started: Sequence[Child] = (),
    **settings: Any,
) -> ManagedWorker | WorkerPool:
    """Return one worker or a pool. Without `logs`, a pool's children log only problems."""
    prepare_for_crawling()
    if processes > 1 and isinstance(server, str):
        waiting = iter(started)

        def new_child() -> Child:
            return next(waiting, None) or spawn(child.__name__)

        return WorkerPool(server, processes, new_child, logs=logs, **settings)
    return ManagedWorker(server, **settings)


@contextlib.contextmanager
def logging_start_and_stop(worker: ManagedWorker | WorkerPool) -> Iterator[None]:
    if isinstance(worker, WorkerPool):  # each child speaks for itself
        yield
        return
    log_as_worker(worker.id)
    worker.check_redis()  # one that cannot use its Redis has not started
    log.info("worker %s started, version %s", worker.id, __version__)
    yield
    log.info("worker %s stopped", worker.id)


def stop_on_signals(
    workers: ManagedWorker | WorkerPool,
    grace: float,
    then: Callable[[], None] = lambda: None,
    *,
    writes_files: bool = True,
) -> Interruption:
    def stop() -> None:
        workers.stop(grace)
        then()

    kill = workers.kill if isinstance(workers, WorkerPool) else None
    return Interruption(stop, kill, writes_files=writes_files)
