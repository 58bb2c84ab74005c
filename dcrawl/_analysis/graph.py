"""A result's records and links, to be looked up in any order.

The source is read once, so it may be a pipe or a crawl that still runs. The records go to a
temporary file, with a hash in place of each link, and memory holds only where each one lies.
"""

import os
import tempfile
from array import array
from collections.abc import Iterator, Sequence
from typing import Self

import msgspec
from msgspec.structs import replace

from dcrawl._analysis.answers import origin
from dcrawl._model.errors import InvalidInput
from dcrawl._model.page import CONTENT_FIELDS, Page
from dcrawl._results.source import Source

# 64 bits, as the crawl itself tells URLs apart by. They need to hold for this process only.
id_of = hash

_LEFT_OUT: dict[str, object] = {"links": [], "nofollow": [], "assets": None}
_LEFT_OUT |= dict.fromkeys(CONTENT_FIELDS)


class Node(msgspec.Struct, array_like=True, gc=False):
    page: Page  # without its content, and without the three lists below
    packed_links: bytes
    packed_nofollow: bytes
    packed_assets: bytes

    @property
    def links(self) -> Sequence[int]:
        return memoryview(self.packed_links).cast("q")

    @property
    def nofollow(self) -> Sequence[int]:
        return memoryview(self.packed_nofollow).cast("q")

    @property
    def assets(self) -> Sequence[int]:
        return memoryview(self.packed_assets).cast("q")


_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(Node).decode


class Graph:
    """Nodes are numbered in the order of the records. Of two for one URL, the later counts."""

    def __init__(self, source: Source) -> None:
        self.numbers: dict[int, int] = {}  # by the id of the URL
        self._offsets = array("q", [0])
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        try:
            for batch in source.batches(content=False):
                for page in batch:
                    if not origin(page.url):  # the file has been edited
                        raise InvalidInput(f"{source.name} has a record of {page.url!r}: no URL")
                    self._add(page)
            self._file.flush()
        except BaseException:
            self._file.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def __len__(self) -> int:
        """One more than the highest number."""
        return len(self._offsets) - 1

    def __getitem__(self, number: int) -> Node:
        start, end = self._offsets[number], self._offsets[number + 1]
        return _decode(os.pread(self._file.fileno(), end - start, start))

    def __iter__(self) -> Iterator[Node]:
        return map(self.__getitem__, self.numbers.values())

    def number_of(self, url: str) -> int | None:
        return self.numbers.get(id_of(url))

    def get(self, url: str | None) -> Node | None:
        number = self.number_of(url) if url else None
        return None if number is None else self[number]

    def end_of_redirects(self, page: Page) -> Page:
        """It is a redirect itself if its target has no record, or if the redirects go round."""
        passed = {page.url}
        while (node := self.get(page.redirect_to)) and node.page.url not in passed:
            page = node.page
            passed.add(page.url)
        return page

    def _add(self, page: Page) -> None:
        lists = map(_pack, (page.links, page.nofollow, page.assets))
        size = self._file.write(_encode(Node(replace(page, **_LEFT_OUT), *lists)))
        self.numbers[id_of(page.url)] = len(self)
        self._offsets.append(self._offsets[-1] + size)


def _pack(urls: list[str] | None) -> bytes:
    return array("q", list(map(id_of, urls))).tobytes() if urls else b""
