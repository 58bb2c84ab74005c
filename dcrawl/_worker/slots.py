"""A worker's slots for requests. A request takes one from its start until its response is read."""

import math
from collections import deque

from dcrawl._transport import Fetcher, Request, Response
from dcrawl._worker.runner import Pending


class Slots:
    def __init__(self, fetcher: Fetcher, count: int) -> None:
        self._fetcher = fetcher
        self._waiting: dict[Request, Pending[Response]] = {}
        self._unread: deque[Response] = deque()
        self.count = count

    @property
    def taken(self) -> int:
        return len(self._waiting)

    @property
    def unread(self) -> int:
        return len(self._unread)

    def start(self, request: Request) -> Pending[Response]:
        pending = self._waiting[request] = Pending()
        self._fetcher.start(request)
        return pending

    def abort(self, request: Request) -> None:
        if self._waiting.pop(request, None):
            self._fetcher.abort(request)

    def receive(self, timeout: float) -> None:
        """Drive the network until a response comes, the loop is woken, or the seconds are up."""
        self._unread += self._fetcher.wait(timeout)

    def read_one(self, most_bytes: float = math.inf) -> bool:
        """Give the oldest response to its task. Return False if there is none that small."""
        if not self._unread or len(self._unread[0].body or b"") > most_bytes:
            return False
        response = self._unread.popleft()
        if pending := self._waiting.pop(response.request, None):  # unless it was aborted
            pending.resolve(response)
        return True
