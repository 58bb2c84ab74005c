"""A pool of daemon threads for blocking transfers, which can be cancelled."""

import contextlib
import os
import queue
import socket
import threading
from collections.abc import Callable

from dcrawl._transport.messages import Failure
from dcrawl._transport.transfer import OnDone, Transfer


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


class ThreadPool:
    """Starts a thread whenever none is idle, so that no job waits behind one that hangs.

    `ThreadPoolExecutor` would not do: the interpreter joins its threads before it exits.
    """

    def __init__(self, on_done: OnDone) -> None:
        self._on_done = on_done
        self._jobs: queue.SimpleQueue[tuple[Transfer, Job, Canceller] | None] = queue.SimpleQueue()
        self._cancellers: dict[Transfer, Canceller] = {}
        self._idle = threading.Semaphore(0)

    def start(self, transfer: Transfer, job: Job) -> None:
        canceller = self._cancellers[transfer] = Canceller()
        self._jobs.put((transfer, job, canceller))
        if not self._idle.acquire(blocking=False):
            # If the system allows no more threads, the job waits for one or for its deadline.
            with contextlib.suppress(RuntimeError):
                threading.Thread(target=self._work, name="dcrawl-fetch", daemon=True).start()

    def cancel(self, transfer: Transfer) -> None:
        if canceller := self._cancellers.pop(transfer, None):
            canceller.cancel()

    def close(self) -> None:
        self._jobs.put(None)

    def _work(self) -> None:
        while task := self._jobs.get():
            self._run(*task)
            del task  # or an idle thread would keep its last body alive
        self._jobs.put(None)  # pass the stop signal on to the next thread

    def _run(self, transfer: Transfer, job: Job, canceller: Canceller) -> None:
        failure = None if canceller.is_cancelled else job(canceller)
        self._cancellers.pop(transfer, None)
        # Count as idle before reporting, so that the next request needs no new thread.
        self._idle.release()
        self._on_done(transfer, failure)
