"""Spares a process that both crawls and reads from decompressing what it has just compressed.

Each decompression lets go of the GIL, so the two threads would change places once for every page.
Records still come from Redis alone: this only knows what some compressed bytes stand for.
"""

import contextlib
from collections import OrderedDict
from collections.abc import Iterator

_MOST_RECORDS = 2048
_LARGEST_RECORD = 16 * 1024


class JustPacked:
    def __init__(self) -> None:
        self._readers = 0
        self._records: OrderedDict[bytes, bytes] = OrderedDict()

    @contextlib.contextmanager
    def kept(self) -> Iterator[None]:
        self._readers += 1
        try:
            yield
        finally:
            self._readers -= 1
            self._records.clear()

    def add(self, packed: bytes, flat: bytes) -> None:
        if self._readers and len(flat) <= _LARGEST_RECORD:
            self._records[packed] = flat
            if len(self._records) > _MOST_RECORDS:
                with contextlib.suppress(KeyError):  # another thread has just cleared it
                    self._records.popitem(last=False)

    def take(self, packed: bytes) -> bytes | None:
        return self._records.pop(packed, None)


just_packed = JustPacked()
