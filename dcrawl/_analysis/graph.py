"""The link graph: a result's records and links, to be looked up in any order.

The records are read once, so they may come from a pipe or from a crawl that still runs. They go to
a temporary file, with an id in place of each link, and memory holds only each record's offset.

A record's `url` here is its key, so a POST is `URL#request_hash`, and a node of its own.
"""

import os
import re
import tempfile
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

import msgspec
from msgspec.structs import replace

from dcrawl._model.page import CONTENT_FIELDS, Page, as_it_ended, followed_keys

# A URL's id has 64 bits, like those of the crawl itself. It holds only within this process.
id_of = hash

UNREACHED = 2**31 - 1

_ORIGIN = re.compile(r"https?://[^/]+(?=/)")
_LEFT_OUT: dict[str, object] = {"links": [], "nofollow": [], "assets": None, "declared": None}
_LEFT_OUT |= dict.fromkeys((*CONTENT_FIELDS, "meta", "follows"))


def origin_if_url(text: str) -> str:
    """Return the URL's origin, or "" for text that is no web URL, as an edited file may hold."""
    match = _ORIGIN.match(text)
    return match[0] if match else ""


class Node(msgspec.Struct, array_like=True, gc=False):
    """A record, with its lists of URLs as ids."""

    page: Page  # `as_it_ended`, without its content, and without the lists below
    packed_links: bytes
    packed_nofollow: bytes
    packed_assets: bytes
    packed_declared: bytes
    packed_follows: bytes

    @property
    def links(self) -> Sequence[int]:
        return memoryview(self.packed_links).cast("q")

    @property
    def nofollow(self) -> Sequence[int]:
        return memoryview(self.packed_nofollow).cast("q")

    @property
    def assets(self) -> Sequence[int]:
        return memoryview(self.packed_assets).cast("q")

    @property
    def declared(self) -> Sequence[int]:
        return memoryview(self.packed_declared).cast("q")

    @property
    def follows(self) -> Sequence[int]:
        return memoryview(self.packed_follows).cast("q")

    @property
    def links_and_declared(self) -> Sequence[int]:
        return memoryview(self.packed_links + self.packed_declared).cast("q")

    @property
    def next_pages(self) -> Sequence[int]:
        """Where a crawl may go on from it: links, declared pages and a spider's Follows."""
        return memoryview(self._packed_next_pages).cast("q")

    @property
    def targets(self) -> Sequence[int]:
        """All that it names: the next pages, and assets."""
        return memoryview(self._packed_next_pages + self.packed_assets).cast("q")

    @property
    def _packed_next_pages(self) -> bytes:
        return self.packed_links + self.packed_declared + self.packed_follows


class ShortestPaths(NamedTuple):
    """Both sequences are indexed by node number."""

    clicks: Sequence[int]  # UNREACHED if there is no path
    previous: Sequence[int]  # the node before it on the path; UNREACHED also for a start


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Node).decode


class LinkGraph:
    """Nodes are numbered in the order of the records. Of two for one URL, the later counts."""

    def __init__(self, pages: Iterable[Page]) -> None:
        self.numbers: dict[int, int] = {}  # by the id of the URL
        self._offsets = array("q", [0])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            self.extend(pages)
        except BaseException:
            self.close()
            raise

    def extend(self, pages: Iterable[Page]) -> None:
        for page in pages:
            self._add(page)
        self._file.flush()

    def close(self) -> None:
        self._file.close()

    def __len__(self) -> int:
        """Return one more than the highest node number."""
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> Node:
        start, end = self._offsets[number], self._offsets[number + 1]
        return _decode(os.pread(self._file.fileno(), end - start, start))

    def __iter__(self) -> Iterator[Node]:
        return map(self.__getitem__, self.numbers.values())

    def number_of(self, url: str) -> int:
        """Raises KeyError for a URL without a record."""
        return self.numbers[id_of(url)]

    def get(self, url: str | None) -> Node | None:
        number = self.numbers.get(id_of(url)) if url else None
        return None if number is None else self[number]

    def follow_redirects(self, page: Page) -> Iterator[Page]:
        """Yield the page and each record that its redirects lead to, stopping before a loop."""
        yield page
        passed = {page.url}
        while (node := self.get(page.redirect_to)) and node.page.url not in passed:
            page = node.page
            passed.add(page.url)
            yield page

    def end_of_redirects(self, page: Page) -> Page:
        """Return the last record, which still redirects in a loop, or if its target has none."""
        *_, last = self.follow_redirects(page)
        return last

    def is_start(self, page: Page) -> bool:
        """Whether the crawl had the page from its seeds, or from the sitemap that is its parent."""
        if page.depth or page.checked_as:
            return False
        parent = self.get(page.parent)
        return parent is None or parent.page.redirect_to != page.url

    def shortest_paths(
        self,
        starts: Iterable[int],
        links_of: Callable[[Node], Iterable[int]] = lambda node: node.links,
        may_pass: Callable[[int, int], bool] = lambda source, target: True,
    ) -> ShortestPaths:
        """Search breadth first from the nodes numbered `starts`. A redirect costs no click.

        `links_of` gives the ids of the links to follow, and `may_pass` takes two node numbers.
        """
        clicks, previous = (array("i", [UNREACHED]) * len(self) for _ in range(2))

        def reach(ids: Iterable[int], source: int, depth: int, add: Callable[[int], None]) -> None:
            for target in map(self.numbers.get, ids):
                if target is not None and depth < clicks[target] and may_pass(source, target):
                    clicks[target], previous[target] = depth, source
                    add(target)

        queue = deque(starts)
        for number in queue:
            clicks[number] = 0
        while queue:
            number = queue.popleft()
            node = self[number]
            if redirect := node.page.redirect_to:
                # Its Follows cost no click either, and its other links are not followed.
                ids = [id_of(redirect), *set(node.follows).intersection(links_of(node))]
                reach(ids, number, clicks[number], queue.appendleft)
            else:
                reach(links_of(node), number, clicks[number] + 1, queue.append)
        return ShortestPaths(clicks, previous)

    def _add(self, page: Page) -> None:
        follows = followed_keys(page)
        lists = map(_pack, (page.links, page.nofollow, page.assets, page.declared, follows))
        size = self._file.write(_encode(Node(replace(as_it_ended(page), **_LEFT_OUT), *lists)))
        self.numbers[id_of(page.url)] = len(self)
        self._offsets.append(self._offsets[-1] + size)


def _pack(urls: list[str] | None) -> bytes:
    return array("q", list(map(id_of, urls))).tobytes() if urls else b""
