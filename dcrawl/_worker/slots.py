"""A worker's slots for requests. A request takes one from its start until its response is read."""

import math
import time
from collections import deque

from dcrawl._transport import Fetcher, FetchResult, Request
from dcrawl._worker.parser import Parser
from dcrawl._worker.runner import Pending

# Once the unread responses have so many bytes, further ones stay in the fetcher, compressed.
_UNREAD_BYTES = 16 * 1024 * 1024

# To read a body of this size takes long enough to matter to the other requests' timeouts.
_LARGE_BODY = 1024 * 1024


class Slots:
    def __init__(self, fetcher: Fetcher, parser: Parser, count: int) -> None:
        self._fetcher = fetcher
        self._parser = parser
        self._waiting: dict[Request, Pending[FetchResult]] = {}
        self._unread: deque[FetchResult] = deque()
        self._unread_bytes = 0
        self.count = count
        self.kept = 0  # for requests that are about to start
        self.delayed_at = -math.inf  # when requests were last given more than their timeout

    @property
    def taken(self) -> int:
        return len(self._waiting) + self.kept

    @property
    def unread(self) -> int:
        return len(self._unread)

    @property
    def can_read(self) -> bool:
        return bool(self._unread) and not self._parser.is_full

    def start(self, request: Request) -> Pending[FetchResult]:
        pending = self._waiting[request] = Pending()
        self._fetcher.start(request)
        return pending

    def abort(self, request: Request) -> None:
        if self._waiting.pop(request, None):
            self._fetcher.abort(request)

    def receive(self, timeout: float) -> None:
        """Drive the network until a response comes, the loop is woken, or the seconds are up."""
        for response in self._fetcher.wait(timeout, _UNREAD_BYTES - self._unread_bytes):
            self._unread.append(response)
            self._unread_bytes += response.size
        if self._fetcher.is_holding_back:
            self.delayed_at = time.monotonic()
        self.delayed_at = max(self.delayed_at, self._fetcher.resent_at)

    def read_one(self, most_bytes: float = math.inf) -> bool:
        """Give the oldest response to its task. Return False if there is none that small."""
        self._parser.make_room()
        if not self.can_read or len(self._unread[0].body or b"") > most_bytes:
            return False
        response = self._unread.popleft()
        size, started = response.size, time.monotonic()
        self._unread_bytes -= size
        if pending := self._waiting.pop(response.request, None):  # unless it was aborted
            pending.resolve(response)
        if size >= _LARGE_BODY or self._parser.is_full:
            self.delayed_at = time.monotonic()
        if size >= _LARGE_BODY:
            self._fetcher.discount(self.delayed_at - started)
        return True
