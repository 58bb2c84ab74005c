"""Blocking work on daemon threads, and the means to cut it short."""

import contextlib
import os
import queue
import socket
import threading
from collections.abc import Callable

from dcrawl._transport.exchange import Exchange, Report
from dcrawl._transport.messages import Failure


class Line:
    """A thread cannot be interrupted, but the socket that it is blocked on can be shut down."""

    def __init__(self) -> None:
        self.is_cut = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def attach(self, fd: int) -> None:
        """Make `fd` the socket to shut down. Raises if the line has been cut already."""
        self.detach()
        with self._lock:
            if self.is_cut:
                raise ConnectionAbortedError("the request was abandoned")
            # Our own descriptor stays valid however the thread wraps or closes the one it has.
            self._socket = socket.socket(fileno=os.dup(fd))

    def detach(self) -> None:
        with self._lock:
            if self._socket is not None:
                self._socket.close()
                self._socket = None

    def cut(self) -> None:
        with self._lock:
            self.is_cut = True
            if self._socket is not None:
                with contextlib.suppress(OSError):  # the server hung up first
                    self._socket.shutdown(socket.SHUT_RDWR)
        self.detach()


# Carries out one exchange, and does not raise.
Job = Callable[[Line], Failure | None]


class Threads:
    """Grows so that no job waits, not even behind one that was given up and never returns.

    `ThreadPoolExecutor` would not do: the interpreter joins its threads before it exits.
    """

    def __init__(self, report: Report) -> None:
        self._report = report
        self._jobs: queue.SimpleQueue[tuple[Exchange, Job, Line] | None] = queue.SimpleQueue()
        self._lines: dict[Exchange, Line] = {}
        self._idle = threading.Semaphore(0)

    def start(self, exchange: Exchange, job: Job) -> None:
        line = self._lines[exchange] = Line()
        self._jobs.put((exchange, job, line))
        if not self._idle.acquire(blocking=False):
            # If the system allows no more threads, the job waits for one or for its deadline.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._work, name="dcrawl-fetch", daemon=True).start()

    def cancel(self, exchange: Exchange) -> None:
        if line := self._lines.pop(exchange, None):
            line.cut()

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while task := self._jobs.get():
            self._run(*task)
            del task  # or an idle thread would keep its last body alive
        self._jobs.put(None)  # for the next thread

    def _run(self, exchange: Exchange, job: Job, line: Line) -> None:
        failure = None if line.is_cut else job(line)
        self._lines.pop(exchange, None)
        # Idle before the report, so that the request which follows it needs no new thread.
        self._idle.release()
        self._report(exchange, failure)
