"""The URLs in a sitemap (sitemaps.org): a list or an index in XML, plain text, RSS or Atom.

The file passes through in pieces, from gzip to text to entries, and only the URLs are kept.
"""

import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain

import webencodings

from dcrawl._web.encodings import xml_encoding
from dcrawl._web.sitemap_xml import MAX_LOCATION_LENGTH, SitemapEntry, Unreadable, xml_entries
from dcrawl._web.urls import normalize

MAX_SITEMAP_BYTES = 50 * 1024 * 1024  # once inflated
MAX_SITEMAP_URLS = 50_000

_PIECE_BYTES = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_GZIP_MEMBERS = 10_000
_BEFORE_CONTENT = "\ufeff\t\n\r "
_URL_ON_A_LINE = re.compile(r"\n[ \t]*+(https?://[^\n]*)", re.IGNORECASE)


@dataclass(slots=True)
class Sitemap:
    """A sitemap's entries, up to the point where any `problem` arose.

    The problem is "not_a_sitemap", "malformed", "too_large", "too_many_urls", "too_complex", or, if
    the file was read to its end but some entry was not a usable URL, "bad_url".
    """

    pages: list[str]
    sitemaps: list[str]
    problem: str | None


def read_sitemap(url: str, body: bytes) -> Sitemap:
    """Parse the response from the normalised `url`. Malformed input raises no error."""
    pages: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    problem = None
    try:
        for count, entry in enumerate(_entries(_decoded(_capped(body))), 1):
            if count > MAX_SITEMAP_URLS:
                raise Unreadable("too_many_urls")
            if location := _resolve(entry.location, url):
                (sitemaps if entry.is_sitemap else pages)[location] = None
            else:
                problem = "bad_url"
    except Unreadable as error:
        problem = str(error)
    return Sitemap(list(pages), list(sitemaps), problem)


def _resolve(location: str | None, url: str) -> str | None:
    resolved = normalize(location, url) if location else None
    return resolved if resolved and len(resolved) <= MAX_LOCATION_LENGTH else None


def _capped(body: bytes) -> Iterator[bytes]:
    room = MAX_SITEMAP_BYTES
    for piece in _inflated(body) if body.startswith(_GZIP_MAGIC) else _sliced(body):
        yield piece[:room]
        room -= len(piece)
        if room <= 0:  # a file that just fills the limit may have been cut there on its way
            raise Unreadable("too_large")


def _sliced(body: bytes) -> Iterator[bytes]:
    return (body[start : start + _PIECE_BYTES] for start in range(0, len(body), _PIECE_BYTES))


def _inflated(body: bytes) -> Iterator[bytes]:
    """Decompress each gzip member in turn, and ignore any trailing bytes."""
    position = 0
    for _ in range(_MAX_GZIP_MEMBERS):
        member = zlib.decompressobj(16 + zlib.MAX_WBITS)
        while not member.eof:
            packed = body[position : position + _PIECE_BYTES]
            try:
                piece = member.decompress(packed, _PIECE_BYTES)
            except zlib.error:
                raise Unreadable("malformed") from None
            if not (packed or piece):
                raise Unreadable("malformed")
            position += len(packed) - len(member.unused_data or member.unconsumed_tail)
            yield piece
        if not body.startswith(_GZIP_MAGIC, position):
            return
    raise Unreadable("too_complex")


def _decoded(pieces: Iterator[bytes]) -> Iterator[str]:
    head = next(filter(None, pieces), b"")
    decoder = webencodings.IncrementalDecoder(xml_encoding(head, None), "replace")
    yield from map(decoder.decode, chain([head], pieces))
    yield decoder.decode(b"", final=True)


def _entries(pieces: Iterator[str]) -> Iterator[SitemapEntry]:
    head = next(filter(None, (piece.lstrip(_BEFORE_CONTENT) for piece in pieces)), "")
    read = xml_entries if head.startswith("<") else _text_entries
    return read(chain([head], pieces))


def _text_entries(pieces: Iterable[str]) -> Iterator[SitemapEntry]:
    is_sitemap = False
    unfinished = ""
    for piece in chain(pieces, "\n"):
        lines, _, unfinished = (unfinished + piece.replace("\r", "\n")).rpartition("\n")
        unfinished = unfinished[: MAX_LOCATION_LENGTH + 1]
        for location in _URL_ON_A_LINE.findall("\n" + lines):
            is_sitemap = True
            yield SitemapEntry(location if len(location) <= MAX_LOCATION_LENGTH else None)
    if not is_sitemap:
        raise Unreadable("not_a_sitemap")
