"""The links that Redis has accepted from this worker, and so need not be sent again."""

import itertools
from array import array
from collections.abc import Sequence

from xxhash import xxh3_64_intdigest

_MOST_RECENT, _MOST_RECENT_BYTES = 30_000, 3 * 2**20
_FIRST_SLOTS, _MOST_SLOTS = 2**18, 2**22  # of 8 bytes each
_SLOTS_PER_LINK = 4


class SentLinks:
    """A bounded cache. If it forgets a link, that is only sent again.

    Recent links are in a set, which filters a whole page at C speed. When that is full they move
    to a table of hashes, where a new one takes the slot of whatever was there. The hash is the one
    that Redis claims by, so the table confuses no two URLs that the visited set would tell apart.
    """

    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._recent: set[str] = set()
        self._recent_bytes = 0
        self._older = array("Q")
        self._older_count = 0

    def unsent(self, links: Sequence[str]) -> list[str]:
        unsent = list(itertools.filterfalse(self._recent.__contains__, links))
        if older := self._older:
            mask, hashes = len(older) - 1, map(xxh3_64_intdigest, map(str.encode, unsent))
            return [url for url, h in zip(unsent, hashes, strict=True) if older[h & mask] != h]
        return unsent

    def add(self, links: Sequence[str]) -> None:
        self._recent.update(links)
        self._recent_bytes += sum(map(len, links))
        if len(self._recent) > _MOST_RECENT or self._recent_bytes > _MOST_RECENT_BYTES:
            self._move_to_table()

    def _move_to_table(self) -> None:
        hashes = list(map(xxh3_64_intdigest, map(str.encode, self._recent)))
        self._recent, self._recent_bytes = set(), 0
        self._older_count += len(hashes)
        older, kept = self._older, array("Q")
        if len(older) < min(self._older_count * _SLOTS_PER_LINK, _MOST_SLOTS):
            kept, older = older, array("Q", [0]) * max(4 * len(older), _FIRST_SLOTS)
        mask = len(older) - 1
        for h in itertools.chain(filter(None, kept), hashes):
            older[h & mask] = h
        self._older = older
