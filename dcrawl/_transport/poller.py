"""Waits for sockets to become ready."""

import contextlib
import math
import select

READ, WRITE = select.POLLIN, select.POLLOUT


class Poller:
    """Wraps `poll`. libcurl changes what it watches twice for each request, which costs nothing
    with `poll` but a system call with `epoll`.
    """

    def __init__(self) -> None:
        self._poll = select.poll()

    def watch(self, fd: int, events: int) -> None:
        """Watch `fd` for `events`, or stop watching it if they are 0."""
        if events:
            self._poll.register(fd, events)
        else:
            with contextlib.suppress(KeyError):  # it was not being watched
                self._poll.unregister(fd)

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        return self._poll.poll(max(0, math.ceil(seconds * 1000)))
