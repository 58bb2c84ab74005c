"""Daemon threads for calls that block, and the cancelling of transfers that run on them."""

import contextlib
import os
import queue
import socket
import threading
from collections.abc import Callable
from functools import partial
from typing import TypeVar

from dcrawl._transport.messages import Failure
from dcrawl._transport.transfer import OnDone, Transfer

T = TypeVar("T")


class Canceller:
    """Cancels a transfer by shutting down its socket, since a thread cannot be interrupted."""

    def __init__(self) -> None:
        self.is_cancelled = False
        self._socket: socket.socket | None = None
        self._lock = threading.Lock()

    def attach(self, fd: int) -> None:
        """Make `fd` the socket to shut down. Raises if the transfer is already cancelled."""
        self.detach()
        with self._lock:
            if self.is_cancelled:
                raise ConnectionAbortedError("the request was abandoned")
            # Use a duplicate, which stays valid however the thread wraps or closes its own.
            self._socket = socket.socket(fileno=os.dup(fd))

    def detach(self) -> None:
        with self._lock:
            if self._socket is not None:
                self._socket.close()
                self._socket = None

    def cancel(self) -> None:
        with self._lock:
            self.is_cancelled = True
            if self._socket is not None:
                with contextlib.suppress(OSError):  # the server hung up first
                    self._socket.shutdown(socket.SHUT_RDWR)
        self.detach()


# Carries out one transfer, and does not raise.
Job = Callable[[Canceller], Failure | None]


class Threads:
    """Starts a thread whenever none is idle, so that no call waits behind one that hangs.

    `ThreadPoolExecutor` would not do: the interpreter joins its threads before it exits.
    """

    def __init__(self, name: str) -> None:
        self._name = name
        self._tasks: queue.SimpleQueue[Callable[[], None] | None] = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)

    def run(self, call: Callable[[], T], report: Callable[[T], None]) -> None:
        """Make a call that blocks but does not raise, and report its result on the same thread."""

        def task() -> None:
            result = call()
            # Count as idle before reporting, so that the next call needs no new thread.
            self._idle.release()
            report(result)

        self._tasks.put(task)
        if not self._idle.acquire(blocking=False):
            # If the system allows no more threads, the call waits for one.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._work, name=self._name, daemon=True).start()

    def close(self) -> None:
        self._tasks.put(None)

    def _work(self) -> None:
        while task := self._tasks.get():
            task()
            del task  # or an idle thread would keep its last body alive
        self._tasks.put(None)  # pass the stop signal on to the next thread


class ThreadedTransfers:
    def __init__(self, on_done: OnDone) -> None:
        self._on_done = on_done
        self._threads = Threads("dcrawl-fetch")
        self._cancellers: dict[Transfer, Canceller] = {}

    def start(self, transfer: Transfer, job: Job) -> None:
        canceller = self._cancellers[transfer] = Canceller()
        self._threads.run(
            partial(self._run, transfer, job, canceller), partial(self._on_done, transfer)
        )

    def cancel(self, transfer: Transfer) -> None:
        if canceller := self._cancellers.pop(transfer, None):
            canceller.cancel()

    def close(self) -> None:
        self._threads.close()

    def _run(self, transfer: Transfer, job: Job, canceller: Canceller) -> Failure | None:
        failure = None if canceller.is_cancelled else job(canceller)
        self._cancellers.pop(transfer, None)
        return failure
