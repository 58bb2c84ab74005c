"""A way to end a `select` from outside."""

import contextlib
import socket
import threading


class Waker:
    """Readable from the first `ring` until `clear`."""

    def __init__(self) -> None:
        self._inside, self._outside = socket.socketpair()
        self._inside.setblocking(False)
        self._outside.setblocking(False)
        # Keeps a ring from reaching a descriptor that was closed and reused under it.
        # Re-entrant, because a signal handler may ring while its own thread holds the lock.
        self._lock = threading.RLock()

    def fileno(self) -> int:
        return self._inside.fileno()

    def wake(self) -> None:
        # The socket may be full, and then it is ringing already, or closed, and then nobody waits.
        with self._lock, contextlib.suppress(OSError):
            self._outside.send(b"!")

    def clear(self) -> None:
        with contextlib.suppress(BlockingIOError):
            self._inside.recv(65536)

    def close(self) -> None:
        with self._lock:
            self._outside.close()
            self._inside.close()
