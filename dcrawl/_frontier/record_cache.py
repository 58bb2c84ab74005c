"""Spares a process that both crawls and reads from decompressing what it has just compressed.

Each decompression lets go of the GIL, so the worker's thread and the reader's would change places
for every page. On small pages that makes a crawl about 7% slower. Records still come from Redis
alone: this only maps some compressed bytes to what they hold.
"""

import contextlib
from collections import OrderedDict
from collections.abc import Iterator

_MAX_RECORDS = 2048
_MAX_RECORD_BYTES = 16 * 1024


class RecordCache:
    def __init__(self) -> None:
        self._readers = 0
        self._records: OrderedDict[bytes, bytes] = OrderedDict()

    @contextlib.contextmanager
    def enabled(self) -> Iterator[None]:
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            self._records.clear()

    def add(self, packed: bytes, plain: bytes) -> None:
        if self._readers and len(plain) <= _MAX_RECORD_BYTES:
            self._records[packed] = plain
            if len(self._records) > _MAX_RECORDS:
                with contextlib.suppress(KeyError):  # another thread has just cleared it
                    self._records.popitem(last=False)

    def take(self, packed: bytes) -> bytes | None:
        return self._records.pop(packed, None)


record_cache = RecordCache()
