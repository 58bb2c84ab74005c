"""Several workers as child processes, since one Python process fills one core."""

import contextlib
import json
import logging
import os
import subprocess
import sys
import time
from typing import Any

from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.02
_SHORTEST_LIFE = 1.0  # seconds before a child is replaced, so that a crash loop stays slow


class WorkerPool:
    """Runs and stops like one Worker, and replaces a child that dies.

    A child reads its settings from standard input and stops when that closes. So it shows no
    password in `ps`, and does not outlive a parent that was killed.
    """

    def __init__(self, redis_url: str, processes: int, module: str, **settings: Any) -> None:
        self._store = Store(redis_url)
        self._processes = processes
        self._module = module
        self._settings = {"redis_client": redis_url, **settings}
        self._children: dict[subprocess.Popen[str], float] = {}  # -> when it was started
        self._grace: float | None = None

    def run(self, *, burst: bool = False) -> None:
        self._store.warn_of_eviction()
        Registry(self._store).live()
        try:
            for _ in range(self._processes):
                self._start(burst)
            while self._children and self._grace is None:
                time.sleep(_POLL_INTERVAL)
                self._replace_dead_children(burst)
        finally:
            for child in self._children:
                _send(child, self._grace or 0, close=True)
            for child in self._children:
                child.wait()

    def stop(self, grace: float = 5.0) -> None:
        if self._grace is None:
            self._grace = grace

    def kill(self) -> None:
        self.stop(0)
        for child in list(self._children):
            child.kill()

    def _start(self, burst: bool) -> None:
        # -P keeps the current directory from shadowing modules that the parent would not import.
        command = [sys.executable, "-P", "-m", self._module]
        environment = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
        child = subprocess.Popen(
            command, stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, env=environment, text=True
        )
        self._children[child] = time.monotonic()
        _send(child, {"settings": self._settings, "burst": burst})

    def _replace_dead_children(self, burst: bool) -> None:
        for child, started in list(self._children.items()):
            status = child.poll()
            is_done = burst and status == 0
            if status is None or (not is_done and time.monotonic() < started + _SHORTEST_LIFE):
                continue
            _send(child, 0, close=True)
            del self._children[child]
            if not is_done and self._grace is None:
                with contextlib.suppress(RedisUnavailable):
                    Registry(self._store).live()  # raises errors that would end a new child too
                log.warning("worker process %d ended with %d; starting another", child.pid, status)
                self._start(burst)


def _send(child: "subprocess.Popen[str]", message: object, close: bool = False) -> None:
    assert child.stdin is not None
    with contextlib.suppress(BrokenPipeError):
        child.stdin.write(json.dumps(message) + "\n")
        child.stdin.flush()
    if close:
        with contextlib.suppress(BrokenPipeError):
            child.stdin.close()
