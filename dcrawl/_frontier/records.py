"""Reading a site's records back, also while its crawl runs."""

from array import array

from xxhash import xxh3_64_intdigest

from dcrawl._errors import UnknownCrawl
from dcrawl._frontier.packing import Unpacker
from dcrawl._frontier.site import SiteFrontier
from dcrawl._page import Page

_RECORDS_PER_READ = 500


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
        self._unpacker = Unpacker(site.dictionary)
        self._last: bytes | None = None
        self._given = array("Q") if follows else None
        self._given_before_rollback: frozenset[int] = frozenset()

    def read(self) -> list[Page]:
        """The next records, if there are any that have not been given."""
        # Records can lack their dictionary once, if Redis went back in time between the two reads.
        for _ in range(2):
            stored = self._read_on()
            pages = [page for page in map(self._unpacker.unpack, stored) if page is not None]
            if len(pages) == len(stored):
                break
        else:
            raise UnknownCrawl(f"keys of the site {self.site.hostname} have vanished from Redis")
        self.has_caught_up = len(stored) < _RECORDS_PER_READ - 1
        if stored:
            self.position += len(stored)
            self._last = stored[-1]
        return pages if self._given is None else self._not_yet_given(pages, self._given)

    def _read_on(self) -> list[bytes]:
        if self._last is not None and self._given is not None:
            stored = self.site.records(self.position - 1, _RECORDS_PER_READ)
            if stored and stored.pop(0) == self._last:
                return stored
            self._given_before_rollback = frozenset(self._given)
            self.position, self._last = 0, None
        return self.site.records(self.position, _RECORDS_PER_READ)

    def _not_yet_given(self, pages: list[Page], given: "array[int]") -> list[Page]:
        fresh = []
        for page in pages:
            url_hash = xxh3_64_intdigest(page.url.encode())
            if url_hash not in self._given_before_rollback:
                given.append(url_hash)
                fresh.append(page)
        return fresh
