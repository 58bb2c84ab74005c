"""Holds a crawl's pages for reading in any order, each once, whatever URLs it has.

Their content and links wait in a temporary file, so memory has only a small entry for each.
"""

import hashlib
import os
import re
from array import array
from collections.abc import Iterable, Iterator
from typing import IO

from msgspec import Struct, msgpack

from dcrawl._model.outcomes import is_ok
from dcrawl._model.page import Page, links_and_declared

_INDEX_FILE = re.compile(r"(?:/index)?\.\w+\Z|/\Z")


class Entry(Struct, eq=False, gc=False):
    url: str
    site: str
    folder: str  # that it would head: /guide/ for /guide, /guide.html and /guide/index.html
    is_seed: bool
    has_text: bool  # otherwise it only leads to other pages
    next_page: str | None
    fingerprints: list[bytes]  # a page that shares one is a copy
    offset: int
    links_size: int
    text_size: int


class PageText(Struct, array_like=True):
    title: str | None
    description: str | None
    markdown: str | None
    cut: str | None


class Shelf:
    def __init__(self, file: IO[bytes], pages: Iterable[Page]) -> None:
        self._file = file
        self.records = 0
        self._by_id: dict[int, Entry] = {}  # a URL's id is its `hash`
        self._targets: dict[int, int] = {}  # of redirects and copies
        self._seeds: list[str] = []
        for page in pages:
            self.records += 1
            if not (page.checked_as or page.request_hash):
                self._add(page)
        file.flush()
        self._drop_copies()

    def entries(self) -> list[Entry]:
        return sorted(self._by_id.values(), key=lambda entry: entry.url)

    def seeds(self, given: list[str]) -> Iterator[Entry]:
        return filter(None, map(self.find, [*given, *sorted(self._seeds)]))

    def find(self, url: str | None) -> Entry | None:
        """Return the page to which the URL leads."""
        return self._follow(hash(url)) if url else None

    def links_of(self, entry: Entry) -> list[Entry]:
        """Return the pages of its own site to which it links, in the order of its links."""
        ids = array("q", os.pread(self._file.fileno(), entry.links_size, entry.offset))
        linked = dict.fromkeys(map(self._follow, ids))
        return [other for other in linked if other and other.site == entry.site]

    def text_of(self, entry: Entry) -> PageText:
        stored = os.pread(self._file.fileno(), entry.text_size, entry.offset + entry.links_size)
        return msgpack.decode(stored, type=PageText)

    def _add(self, page: Page) -> None:
        is_seed = page.parent is None and page.depth == 0
        if is_seed:
            self._seeds.append(page.url)
        if target := page.redirect_to or page.refresh_to:
            self._targets[hash(page.url)] = hash(target)
        elif is_ok(page) and not page.is_sitemap:
            described = (part.description for part in (page.metadata, page.audit) if part)
            text = PageText(page.title, next(described, None), page.markdown, page.cut)
            self._by_id[hash(page.url)] = Entry(
                page.url,
                page.site or "",
                _INDEX_FILE.sub("", page.url.partition("?")[0]) + "/",
                is_seed,
                has_text=bool(page.encoding if page.markdown is None else page.markdown),
                next_page=page.next_page,
                fingerprints=list(_fingerprints(page)),
                offset=self._file.tell(),
                links_size=self._file.write(array("q", map(hash, links_and_declared(page)))),
                text_size=self._file.write(msgpack.encode(text)),
            )

    def _drop_copies(self) -> None:
        """Keep a seed, or else the shortest URL. `duplicate_of` would differ from run to run."""
        originals: dict[tuple[str, bytes], Entry] = {}
        for entry in sorted(self.entries(), key=lambda e: (not e.is_seed, len(e.url))):
            keys = [(entry.site, fingerprint) for fingerprint in entry.fingerprints]
            original = next(filter(None, map(originals.get, keys)), entry)
            originals |= dict.fromkeys(keys, original)
            if original is not entry:
                del self._by_id[hash(entry.url)]
                self._targets[hash(entry.url)] = hash(original.url)

    def _follow(self, url_id: int) -> Entry | None:
        passed = set()
        while url_id not in self._by_id and url_id in self._targets and url_id not in passed:
            passed.add(url_id)
            url_id = self._targets[url_id]
        return self._by_id.get(url_id)


def _fingerprints(page: Page) -> Iterator[bytes]:
    if page.content_hash and not page.rendered:  # all routes of a single-page app have one body
        yield page.content_hash.encode()
    if page.markdown:
        # A link to one of its own headings has the URL under which the copy was fetched.
        text = f"{page.title}\n{page.markdown.replace(f'{page.url}#', '#')}"
        yield hashlib.sha256(text.encode()).digest()[:16]
