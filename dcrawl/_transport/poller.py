"""The sockets that the fetcher sleeps on."""

import math
import select

READ, WRITE = select.POLLIN, select.POLLOUT


class Poller:
    """libcurl changes what it watches twice for each request. With `poll` that is free, whereas
    with `epoll` each change is a system call.
    """

    def __init__(self) -> None:
        self._poll = select.poll()
        self._watched: set[int] = set()

    def watch(self, fd: int, events: int) -> None:
        """With no events, stop watching."""
        if events:
            self._poll.register(fd, events)
            self._watched.add(fd)
        elif fd in self._watched:
            self._watched.remove(fd)
            self._poll.unregister(fd)

    def wait(self, seconds: float) -> list[tuple[int, int]]:
        return self._poll.poll(max(0, math.ceil(seconds * 1000)))
