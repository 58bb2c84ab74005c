"""The report's broken links of a crawl that has ended, found once and in the background."""

import asyncio
import threading
import time
from concurrent.futures import Future

import msgspec
from anyio import from_thread

from dcrawl._model.broken import counters_suffice
from dcrawl._model.status import Status
from dcrawl._server.exports import Exporter
from dcrawl._server.summaries import BrokenLinks

MAX_RECORDS = 100_000  # opening a crawl's page must not set off minutes of work
_SECONDS_BETWEEN_TRIES = 10


class BrokenLinkSearch:
    """The search for one crawl. Call it from the threads on which routes run."""

    def __init__(self, exporter: Exporter) -> None:
        self._exporter = exporter
        self._lock = threading.Lock()
        self._latest: tuple[object, Future[BrokenLinks]] | None = None
        self._next_try = 0.0

    def start(self, status: Status) -> Future[BrokenLinks] | None:
        """Return the search that is under way or done, or None if the counters have to do."""
        is_within_reach = not status.forgotten and status.finished <= MAX_RECORDS
        if not status.has_ended or not is_within_reach or counters_suffice(status):
            return None
        with self._lock:
            search = self._search_for(status)
            if not search or (_has_failed(search) and time.monotonic() >= self._next_try):
                loop = from_thread.run_sync(asyncio.get_running_loop)
                search = asyncio.run_coroutine_threadsafe(self._find(status.name), loop)
                self._latest = _version(status), search
                self._next_try = time.monotonic() + _SECONDS_BETWEEN_TRIES
            return search

    @property
    def is_under_way(self) -> bool:
        return self._latest is not None and not self._latest[1].done()

    def has_begun(self, status: Status) -> bool:
        return self._search_for(status) is not None

    def found(self, status: Status) -> BrokenLinks | None:
        search = self._search_for(status)
        return search.result() if search and search.done() and not _has_failed(search) else None

    def _search_for(self, status: Status) -> Future[BrokenLinks] | None:
        version, search = self._latest or (None, None)
        return search if version == _version(status) else None

    async def _find(self, name: str) -> BrokenLinks:
        with await self._exporter.run(name, "count", "broken.json", "") as file:
            return msgspec.json.decode(file.read(), type=BrokenLinks)


def _version(status: Status) -> object:
    return status.ended_at, status.finished


def _has_failed(search: Future[BrokenLinks]) -> bool:
    return search.done() and (search.cancelled() or search.exception() is not None)
