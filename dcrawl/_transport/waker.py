"""Wakes a thread that is waiting in `poll`."""

import contextlib
import socket
import threading


class Waker:
    """A file descriptor that is readable from the first `wake` until `clear`."""

    def __init__(self) -> None:
        self._reader, self._writer = socket.socketpair()
        self._reader.setblocking(False)
        self._writer.setblocking(False)
        # Keeps `wake` from writing to a descriptor that has just been closed and reused. It is
        # re-entrant because a signal handler may call `wake` while its thread holds the lock.
        self._lock = threading.RLock()

    def fileno(self) -> int:
        return self._reader.fileno()

    def wake(self) -> None:
        # Errors are harmless: a full socket is readable already, and nobody waits on a closed one.
        with self._lock, contextlib.suppress(OSError):
            self._writer.send(b"!")

    def clear(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._reader.recv(65536)

    def close(self) -> None:
        with self._lock:
            self._writer.close()
            self._reader.close()
