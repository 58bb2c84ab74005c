"""Queues a worker's responses, writes them on a thread, and reports when each is stored."""

import threading
import time
from collections import deque
from collections.abc import Mapping
from concurrent.futures import Future
from dataclasses import dataclass

from dcrawl._archive.locations import Writer, archive_errors, open_writer
from dcrawl._archive.records import FileSeries, new_record_id, records_of
from dcrawl._model.errors import DcrawlError
from dcrawl._transport import FetchResult, Wire

# A batch holds what arrived while the last one was being written, up to about this size.
_BATCH_BYTES = 8 * 2**20

_RETRY_PAUSES = (0.05, 0.25)


@dataclass(frozen=True, slots=True)
class Receipt:
    record_id: str  # the WARC-Record-ID of the response's record
    safe: Future[None]  # resolves on the archive's thread; fails with a DcrawlError


@dataclass(frozen=True, slots=True)
class _QueuedResponse:
    response: FetchResult
    wire: Wire
    receipt: Receipt

    @property
    def size(self) -> int:
        sent = len(self.wire.request) + len(self.response.request.body or b"")
        return sent + len(self.wire.head) + len(self.wire.body)


class Archive:
    """Writes one worker's WARC files for one crawl. Only `close` blocks.

    A failure affects one batch only, and the next batch is tried again from the start.
    """

    def __init__(
        self,
        location: str,
        crawl_name: str,
        worker_id: str,
        description: Mapping[str, object],
        crawl_id: str = "",
    ) -> None:
        self.waiting_bytes = 0  # added, but not yet stored or failed
        self._location = location
        self._series = FileSeries(crawl_name, worker_id, description, crawl_id)
        self._writer: Writer | None = None
        self._waiting: deque[_QueuedResponse] = deque()
        self._is_closed = False
        self._changed = threading.Condition()
        self._thread = threading.Thread(target=self._work, name="dcrawl-archive", daemon=True)
        self._thread.start()

    def add(self, response: FetchResult) -> Receipt:
        if response.wire is None or self._is_closed:
            raise ValueError("only a response with its wire can be added, and only before closing")
        entry = _QueuedResponse(response, response.wire, Receipt(new_record_id(), Future()))
        entry.receipt.safe.set_running_or_notify_cancel()
        with self._changed:
            self._waiting.append(entry)
            self.waiting_bytes += entry.size
            self._changed.notify()
        return entry.receipt

    def close(self) -> None:
        """Write what is waiting, resolve every receipt, and finish the files."""
        with self._changed:
            self._is_closed = True
            self._changed.notify()
        self._thread.join()

    def _work(self) -> None:
        while batch := self._next_batch():
            self._store_batch(batch)
            del batch  # or an idle thread would keep its last bodies alive
        if self._writer:
            self._writer.close()

    def _next_batch(self) -> list[_QueuedResponse]:
        batch: list[_QueuedResponse] = []
        room = _BATCH_BYTES
        with self._changed:
            self._changed.wait_for(lambda: self._waiting or self._is_closed)
            while self._waiting and room > 0:
                batch.append(self._waiting.popleft())
                room -= batch[-1].size
        return batch

    def _store_batch(self, batch: list[_QueuedResponse]) -> None:
        failure = None
        try:
            with archive_errors(self._location):
                records = (records_of(e.response, e.wire, e.receipt.record_id) for e in batch)
                self._write_with_retries(b"".join(records))
        except DcrawlError as error:
            failure = error
        with self._changed:
            self.waiting_bytes -= sum(entry.size for entry in batch)
        for entry in batch:
            if failure:
                entry.receipt.safe.set_exception(failure)
            else:
                entry.receipt.safe.set_result(None)

    def _write_with_retries(self, records: bytes) -> None:
        for pause in _RETRY_PAUSES:
            try:
                return self._write(records)
            except Exception:
                time.sleep(pause)
        return self._write(records)

    def _write(self, records: bytes) -> None:
        self._writer = self._writer or open_writer(self._location, self._series)
        self._writer.append(records)
