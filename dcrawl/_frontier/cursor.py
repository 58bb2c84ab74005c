"""Reading a site's records back, also while its crawl runs."""

import math
from array import array

from xxhash import xxh3_64_intdigest

from dcrawl._frontier.codec import Unpacker, add_content
from dcrawl._frontier.messages import Backlog, Limits, SiteSpec
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import UnknownCrawl
from dcrawl._model.outcomes import may_be_superseded
from dcrawl._model.page import Page, key_of, meta_over
from dcrawl._web.scope import names_of_site
from dcrawl._web.urls import hostname_of

# A read takes few records at first, and then as many as are likely to fit.
_RECORDS_IN_FIRST_READ = 32
_RECORDS_PER_READ = 500
_BYTES_PER_READ = 4 * 1024 * 1024  # unpacked


class RecordCursor:
    """Reads a site's records in order, each once.

    If Redis comes back from an older state, the list is cut and refilled in another order. A cursor
    that `follows` sees this by the last record it read, starts over, and leaves out the URLs it has
    returned already. That costs it eight bytes a page.

    It adds the site and its seed's `meta` to each record. With `content`, which is only for a
    crawl that keeps some, it adds the record's content too.
    """

    def __init__(self, site: SiteFrontier, follows: bool, content: bool = False) -> None:
        self.site = site
        self.position = 0
        self.has_caught_up = False
        self.undrained = 0  # bytes of content that it has read
        self.unforgotten = 0  # bytes of records that it has read
        self.retried_before = 0  # a retry may supersede records before this position
        self._held_back: dict[str, Page] = {}  # such records, by key
        self._content = content
        self._count = _RECORDS_IN_FIRST_READ
        self._unpacker = Unpacker(site.dictionary)
        self._last: bytes | None = None
        self._returned = array("Q") if follows else None
        self._returned_before_rollback: frozenset[int] = frozenset()
        self._linking_sites: dict[str, tuple[str, SiteSpec] | None] = {}  # by a parent's host

    def read(self, count: int | None = None, content_bytes: float = math.inf) -> list[Page]:
        """Return up to so many of the next records, with no more than so much content."""
        count = count or self._count
        # A record can miss its dictionary or content once, if Redis went back in time meanwhile.
        for _ in range(2):
            stored = self._read_on(count)
            self.has_caught_up = len(stored) < count
            contents = [b""] * len(stored)
            if stored and self._content:
                contents = self.site.contents(self.position, len(stored), content_bytes)
            if (pages := self._unpack(stored, contents)) is not None:
                break
        else:
            raise UnknownCrawl(f"keys of the site {self.site.hostname} have vanished from Redis")
        if contents:
            self.has_caught_up &= len(contents) == len(stored)
            self.position += len(contents)
            self.undrained += sum(map(len, contents))
            self.unforgotten += sum(map(len, stored[: len(contents)]))
            self._last = stored[len(contents) - 1]
            fit = len(contents) * _BYTES_PER_READ // (self._unpacker.size or 1)
            self._count = max(1, min(fit, _RECORDS_PER_READ))
        if pages and self.site.has_paths:
            self._shorten_paths(pages)
        return self._not_yet_returned(pages)

    def not_superseded(self) -> list[Page]:
        """Return the records that were held back for a retry, which has ended without new ones."""
        return self._not_yet_returned(list(self._held_back.values()))

    def drain(self, limits: Limits) -> Backlog:
        """Delete the content of all that has been read from Redis."""
        added, drained = self.site.drain(limits, (self.position, self._last or b""))
        has_other_readers = limits.dispatches_jobs or limits.consumers  # which may lag behind
        self.undrained = added - drained if has_other_readers else 0
        return added, drained

    def forget(self, limits: Limits) -> None:
        """Delete all records that have been read from Redis, unless they still need a job."""
        if self.site.ack(limits, self.position, self._last or b"", True).forgotten == self.position:
            self._last = None
        self.unforgotten = 0

    def _unpack(self, stored: list[bytes], contents: list[bytes]) -> list[Page] | None:
        """If it stops early because the records are large, it cuts `contents` to those it took."""
        pages = []
        self._unpacker.size = 0
        for position, (record, content) in enumerate(
            zip(stored, contents, strict=False), self.position
        ):
            if self._unpacker.size > _BYTES_PER_READ:
                del contents[position - self.position :]
                break
            if record:  # or else a retry has withdrawn it
                page = self._unpacker.unpack(record)
                if page is None or not add_content(page, content):
                    return None
                if page.duplicate_of and page.duplicate_of.startswith("#"):
                    page.duplicate_of = self.site.original_at(page.duplicate_of)
                    if page.duplicate_of is None:
                        return None
                self._add_site(page)
                if position < self.retried_before and may_be_superseded(page):
                    self._held_back[key_of(page)] = page
                else:
                    self._held_back.pop(key_of(page), None)
                    pages.append(page)
        return None if stored and not contents else pages

    def _add_site(self, page: Page) -> None:
        """A check of a host that has no seeds belongs to the site that links to it."""
        page.site, spec = self.site.hostname, self.site.spec_of_records
        assert spec
        if spec.is_foreign and page.parent:
            page.site, spec = self._linking_site(hostname_of(page.parent)) or (page.site, spec)
        if spec.meta:
            page.meta = meta_over(spec.meta, page.meta)

    def _shorten_paths(self, pages: list[Page]) -> None:
        """Give them the paths that seeds have opened since they were fetched: see rescan.lua."""
        for page, path in zip(pages, self.site.paths(list(map(key_of, pages))), strict=True):
            if path:
                depth, _, parent = path.decode().partition(" ")
                page.depth, page.parent = int(depth), parent or None

    def _linking_site(self, host: str) -> tuple[str, SiteSpec] | None:
        if host not in self._linking_sites:
            candidates = map(self.site.neighbour, names_of_site(host, "subdomains"))
            site = next(filter(SiteFrontier.has_seeds, candidates), None)
            self._linking_sites[host] = (site.hostname, site.spec()) if site else None
        return self._linking_sites[host]

    def _read_on(self, count: int) -> list[bytes]:
        if self._last is not None and self._returned is not None:
            stored = self.site.records(self.position - 1, count + 1)
            if stored and stored.pop(0) == self._last:
                return stored
            self._returned_before_rollback = frozenset(self._returned)
            self.position, self._last = 0, None
        return self.site.records(self.position, count)

    def _not_yet_returned(self, pages: list[Page]) -> list[Page]:
        if self._returned is None:
            return pages
        fresh = []
        for page in pages:
            key_hash = xxh3_64_intdigest(key_of(page).encode())
            if key_hash not in self._returned_before_rollback:
                self._returned.append(key_hash)
                fresh.append(page)
        return fresh
