"""Child processes that take their orders on standard input, and end when that closes.

So a child shows no password in `ps`, and does not outlive a parent that was killed.
"""

import contextlib
import gc
import json
import os
import signal
import sys
import traceback
from collections.abc import Callable
from typing import NoReturn

from dcrawl._interpreter import command_for, environment


class Child:
    def __init__(self, pid: int, orders: int) -> None:
        self.pid = pid
        self._orders = open(orders, "wb")  # noqa: SIM115
        self._status: int | None = None

    def send(self, order: object) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._orders.write(json.dumps(order).encode() + b"\n")
            self._orders.flush()

    def close(self) -> None:
        with contextlib.suppress(BrokenPipeError):
            self._orders.close()

    def poll(self, *, wait: bool = False) -> int | None:
        """Return the exit status, or None if it is still running."""
        if self._status is None:
            try:
                pid, status = os.waitpid(self.pid, 0 if wait else os.WNOHANG)
            except ChildProcessError:  # SIGCHLD is ignored, so no status has been kept
                pid, status = self.pid, 0
            self._status = os.waitstatus_to_exitcode(status) if pid else None
        return self._status

    def kill(self) -> None:
        if self._status is None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self.pid, signal.SIGKILL)


def spawn(module: str) -> Child:
    """Start a new interpreter that runs the module."""
    theirs, ours = os.pipe()
    streams = [
        (os.POSIX_SPAWN_DUP2, theirs, 0),
        (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0),
    ]
    pid = os.posix_spawn(sys.executable, command_for(module), environment(), file_actions=streams)
    os.close(theirs)
    return Child(pid, ours)


def fork(count: int, main: Callable[[], int]) -> list[Child]:
    """Start copies of this process, which need not import anything again.

    Call this before the process has threads, locks on files or connections: a copy shares those.
    """
    gc.freeze()  # a collection would write to every object, and so copy the memory that is shared
    children: list[Child] = []
    for _ in range(count):
        theirs, ours = os.pipe()
        if (pid := os.fork()) == 0:
            _run_copy(main, theirs, ours, children)
        os.close(theirs)
        children.append(Child(pid, ours))
    return children


def _run_copy(main: Callable[[], int], orders: int, other_end: int, older: list[Child]) -> NoReturn:
    status = 1
    try:
        os.close(other_end)
        for sibling in older:
            sibling.close()
        os.dup2(orders, 0)
        os.dup2(os.open(os.devnull, os.O_WRONLY), 1)
        status = main()
    except Exception:
        traceback.print_exc()
    finally:
        os._exit(status)  # never return into the parent's code
