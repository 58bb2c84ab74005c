"""A worker's archive for one crawl. While that cannot be written, the worker takes no pages."""

import logging
import threading
from collections.abc import Callable
from typing import TYPE_CHECKING

from dcrawl._frontier.registry import CrawlEntry
from dcrawl._model.errors import DcrawlError
from dcrawl._transport import Response
from dcrawl._worker.member import Member

if TYPE_CHECKING:
    from dcrawl._archive import Archive, Receipt

log = logging.getLogger("dcrawl")

_MOST_WAITING_BYTES = 64 * 1024 * 1024
_TRY_AGAIN = 3.0


class Archiver:
    def __init__(self, member: Member, wake: Callable[[], None], crawl: CrawlEntry) -> None:
        self._member = member
        self._wake = wake
        self._crawl = crawl
        self._is_writable = False
        self._is_closed = threading.Event()
        self._archive: Archive | None = None
        self.trouble: str | None = None
        self._probe_in_background(after=0)

    @property
    def has_room(self) -> bool:
        archive = self._archive
        return self._is_writable and (not archive or archive.waiting_bytes < _MOST_WAITING_BYTES)

    def add(self, response: Response) -> "Receipt":
        from dcrawl._archive import Archive

        if self._archive is None:
            options = self._crawl.options()
            names = str(options.warc), self._crawl.name, self._member.id
            self._archive = Archive(*names, options.without_secrets())
        receipt = self._archive.add(response)
        receipt.safe.add_done_callback(lambda _: self._wake())
        return receipt

    def failed(self, error: BaseException) -> None:
        if self._is_writable:
            self._is_writable = False
            self._report(error)
            self._probe_in_background(after=_TRY_AGAIN)

    def close(self) -> None:
        self._is_closed.set()
        if self._archive:
            try:
                self._archive.close()
            except DcrawlError as error:
                log.warning("%s", error)

    def _report(self, error: BaseException) -> None:
        if self.trouble is None:
            log.warning("%s; holding back crawl %s", error, self._crawl.name)
        self.trouble = str(error)

    def _probe_in_background(self, after: float) -> None:
        threading.Thread(target=self._probe, args=(after,), daemon=True).start()

    def _probe(self, pause: float) -> None:
        from dcrawl._archive import check_writable

        while not self._is_closed.wait(pause):
            try:
                check_writable(str(self._crawl.options().warc))
            except DcrawlError as error:
                self._report(error)
                pause = _TRY_AGAIN
            else:
                self._is_writable, self.trouble = True, None
                self._wake()
                return
