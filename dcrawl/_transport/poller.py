"""Waits for sockets to become ready."""

import math
import select

READ, WRITE = select.POLLIN, select.POLLOUT


class Poller:
    """Wraps `poll`. libcurl changes what it watches twice for each request, which costs nothing
    with `poll` but a system call with `epoll`.
    """

    def __init__(self) -> None:
        self._poll = select.poll()
        self._watched: set[int] = set()

    def watch(self, fd: int, events: int) -> None:
        """Watch `fd` for `events`, or stop watching it if they are 0."""
        if events:
            self._poll.register(fd, events)
            self._watched.add(fd)
        elif fd in self._watched:
            self._watched.remove(fd)
            self._poll.unregister(fd)

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        return self._poll.poll(max(0, math.ceil(seconds * 1000)))
