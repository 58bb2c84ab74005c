"""How page records are stored, and how they are read back while a crawl runs."""

import zlib
from array import array

import msgspec
from xxhash import xxh3_64_intdigest

from dcrawl._frontier.site import SiteFrontier
from dcrawl._page import Page

_RECORDS_PER_READ = 500

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode


def pack_page(page: Page) -> bytes:
    """The fields in their order, deflated: links share most of their text."""
    return zlib.compress(_encode(msgspec.structs.astuple(page)), level=1, wbits=-15)


def unpack_page(stored: bytes) -> Page:
    # Only Redis knows which URL served a body first. It puts that URL in front.
    original, _, packed = stored.partition(b" ")
    page = Page(*_decode(zlib.decompress(packed, wbits=-15)))
    page.duplicate_of = original.decode() or None
    return page


class RecordCursor:
    """Reads a site's records in order, each once.

    If Redis comes back from an older state, the list is cut and refilled in another order. A cursor
    that `follows` sees this by the last record it read, starts over, and leaves out the URLs it has
    given already. That costs it eight bytes a page.
    """

    def __init__(self, site: SiteFrontier, follows: bool) -> None:
        self.site = site
        self.position = 0
        self.has_caught_up = False
        self._last: bytes | None = None
        self._given = array("Q") if follows else None
        self._given_before_rollback: frozenset[int] = frozenset()

    def read(self) -> list[Page]:
        """The next records, if there are any that have not been given."""
        pages = [unpack_page(record) for record in self._read_on()]
        return pages if self._given is None else self._not_yet_given(pages, self._given)

    def _read_on(self) -> list[bytes]:
        if self._last is None or self._given is None:
            stored = self.site.records(self.position, _RECORDS_PER_READ)
        else:
            stored = self.site.records(self.position - 1, _RECORDS_PER_READ)
            if not stored or stored.pop(0) != self._last:
                self._given_before_rollback = frozenset(self._given)
                self.position, self._last = 0, None
                return self._read_on()
        self.has_caught_up = len(stored) < _RECORDS_PER_READ - 1
        if stored:
            self.position += len(stored)
            self._last = stored[-1]
        return stored

    def _not_yet_given(self, pages: list[Page], given: "array[int]") -> list[Page]:
        fresh = []
        for page in pages:
            url_hash = xxh3_64_intdigest(page.url.encode())
            if url_hash not in self._given_before_rollback:
                given.append(url_hash)
                fresh.append(page)
        return fresh
