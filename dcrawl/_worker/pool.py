"""Several workers as child processes, since one Python process fills one core."""

import contextlib
import logging
import queue
import time
from collections.abc import Callable
from typing import Any

from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable
from dcrawl._worker.children import Child

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.05
_SHORTEST_LIFE = 1.0  # seconds before a child is replaced, so that a crash loop stays slow


class WorkerPool:
    """Runs and stops like one Worker, and replaces a child that dies."""

    def __init__(
        self, redis_url: str, processes: int, new_child: Callable[[], Child], **settings: Any
    ) -> None:
        self._store = Store(redis_url)
        self._processes = processes
        self._new_child = new_child
        self._settings = {"redis_client": redis_url, **settings}
        self._children: dict[Child, float] = {}  # -> when it was started
        self._grace: float | None = None
        # Unlike an Event, this may be used by a signal handler.
        self._wakeups: queue.SimpleQueue[None] = queue.SimpleQueue()

    def run(self, *, burst: bool = False) -> None:
        self._store.warn_of_eviction()
        Registry(self._store).live()
        try:
            for _ in range(self._processes):
                self._start(burst)
            while self._children and self._grace is None:
                with contextlib.suppress(queue.Empty):
                    self._wakeups.get(timeout=_POLL_INTERVAL)
                self._replace_dead_children(burst)
        finally:
            for child in self._children:
                child.send(self._grace or 0)
                child.close()
            for child in self._children:
                child.poll(wait=True)

    def stop(self, grace: float = 5.0) -> None:
        if self._grace is None:
            self._grace = grace
            self._wakeups.put(None)

    def kill(self) -> None:
        self.stop(0)
        for child in list(self._children):
            child.kill()

    def _start(self, burst: bool) -> None:
        child = self._new_child()
        self._children[child] = time.monotonic()
        child.send({"settings": self._settings, "burst": burst})

    def _replace_dead_children(self, burst: bool) -> None:
        for child, started in list(self._children.items()):
            status = child.poll()
            is_done = burst and status == 0
            if status is None or (not is_done and time.monotonic() < started + _SHORTEST_LIFE):
                continue
            child.close()
            del self._children[child]
            if not is_done and self._grace is None:
                with contextlib.suppress(RedisUnavailable):
                    Registry(self._store).live()  # raises errors that would end a new child too
                log.warning("worker process %d ended with %d; starting another", child.pid, status)
                self._start(burst)
