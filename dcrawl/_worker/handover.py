"""A worker's part in --on-page: see handover.lua."""

import time

from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.errors import UnknownCrawl
from dcrawl._model.options import Options
from dcrawl._model.status import HANDLERS_LAG

_LOOK_AGAIN = 0.25


class Handlers:
    """Jobs hold whole records, so those that wait are kept to the crawl's limit on content."""

    def __init__(self, store: Store, options: Options) -> None:
        from dcrawl import _handlers  # RQ is slow to import

        self._jobs = _handlers
        self._store = store
        self._options = options
        self._job_size = 0
        self._next_look = 0.0
        self.trouble: str | None = None

    def have_room(self) -> bool:
        if (now := time.monotonic()) >= self._next_look:
            waiting = self._jobs.bytes_waiting(self._store, self._job_size)
            self.trouble = HANDLERS_LAG if waiting >= self._options.content_limit * 2**20 else None
            self._next_look = now + _LOOK_AGAIN
        return self.trouble is None

    def hand_over(self, site: SiteFrontier, start: int, count: int) -> int:
        """Returns the position that it got to."""
        cursor = RecordCursor(site, follows=False, content=self._options.keeps_content)
        cursor.position = start
        try:
            pages = cursor.read(count)
        except UnknownCrawl:  # the next exchange finds that out too, and fails the crawl
            return start
        if pages:
            self._job_size = self._jobs.enqueue_page_jobs(
                self._store, str(self._options.on_page), pages
            )
        return cursor.position
