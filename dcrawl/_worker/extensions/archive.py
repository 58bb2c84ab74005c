"""--warc: writes every response to the archive, and commits a task only once it is safe there.

While the archive cannot be written, the worker takes no more pages of the crawl.
"""

import logging
import threading
from typing import TYPE_CHECKING
from weakref import WeakKeyDictionary

from dcrawl._model.errors import DcrawlError
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.retries import hand_back
from dcrawl._worker.runner import Pending

if TYPE_CHECKING:
    from concurrent.futures import Future

    from dcrawl._archive import Archive, Receipt

log = logging.getLogger("dcrawl")

_MOST_WAITING_BYTES = 64 * 1024 * 1024
_PROBE_INTERVAL = 3.0


class Archiving(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._location = str(crawl.options.warc)
        self._archive: Archive | None = None
        self._receipts: WeakKeyDictionary[Attempt, Receipt] = WeakKeyDictionary()
        self._is_writable = False
        self._is_closed = threading.Event()
        self._start_probing(pause=0)

    def on_request(self, attempt: Attempt) -> None:
        attempt.request.keeps_wire = attempt.task.kind != "page:external"

    def on_response(self, attempt: Attempt) -> None:
        if attempt.response.wire:
            self._receipts[attempt] = receipt = self._open().add(attempt.response)
            attempt.archive_writes += (receipt.safe,)

    async def on_page(self, attempt: Attempt) -> None:
        if receipt := self._receipts.get(attempt):
            attempt.page.warc_id = receipt.record_id

    async def before_commit(self, attempt: Attempt) -> None:
        for write in attempt.archive_writes:
            if not write.done():
                await attempt.wait_for(self._end_of(write))
            if error := write.exception():
                self._pause_after(error)
                raise EndAttempt(hand_back)

    def holds_back(self) -> bool:
        is_behind = self._archive is not None and self._archive.waiting_bytes >= _MOST_WAITING_BYTES
        return is_behind or not self._is_writable

    def close(self) -> None:
        self._is_closed.set()
        if self._archive:
            try:
                self._archive.close()
            except DcrawlError as error:
                log.warning("%s", error)

    def _end_of(self, write: "Future[None]") -> Pending[None]:
        end, post = Pending[None](), self.crawl.worker.mailbox.post
        write.add_done_callback(lambda _: post(lambda: end.resolve(None)))
        return end

    def _open(self) -> "Archive":
        from dcrawl._archive import Archive

        if self._archive is None:
            entry, options = self.crawl.entry, self.crawl.options.without_secrets()
            worker = self.crawl.worker.config.id
            self._archive = Archive(self._location, entry.name, worker, options, entry.id)
        return self._archive

    def _pause_after(self, error: BaseException) -> None:
        if self._is_writable:
            self._is_writable = False
            self._report(error)
            self._start_probing(_PROBE_INTERVAL)

    def _report(self, error: BaseException) -> None:
        if self.trouble is None:
            log.warning("%s; holding back crawl %s", error, self.crawl.entry.name)
        self.trouble = str(error)

    def _start_probing(self, pause: float) -> None:
        threading.Thread(target=self._probe_until_writable, args=(pause,), daemon=True).start()

    def _probe_until_writable(self, pause: float) -> None:
        from dcrawl._archive import check_writable

        while not self._is_closed.wait(pause):
            try:
                check_writable(self._location)
            except DcrawlError as error:
                self._report(error)
                pause = _PROBE_INTERVAL
            else:
                self._is_writable, self.trouble = True, None
                return
