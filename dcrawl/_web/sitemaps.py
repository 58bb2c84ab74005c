"""The URLs in a sitemap (sitemaps.org): a list or an index in XML, plain text, RSS or Atom.

The file passes through in pieces, from gzip to text to entries, and only the URLs are kept.
"""

import re
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain

import webencodings

from dcrawl._web.encodings import xml_encoding
from dcrawl._web.hash_routes import with_route
from dcrawl._web.mime import media_type
from dcrawl._web.sitemap_xml import MAX_LOCATION_LENGTH, SitemapEntry, Unreadable, xml_entries
from dcrawl._web.urls import normalize
from dcrawl._zstd import zstd

MAX_SITEMAP_BYTES = 50 * 1024 * 1024  # once inflated
MAX_SITEMAP_URLS = 50_000
SNIFFED_BYTES = 16 * 1024

_PIECE_BYTES = 64 * 1024
_GZIP_MAGIC = b"\x1f\x8b"
_MAX_GZIP_MEMBERS = 10_000
_BEFORE_CONTENT = "\ufeff\t\n\r "
_URL_ON_A_LINE = re.compile(r"\n[ \t]*+(https?://[^\n]*)", re.IGNORECASE)
_SITEMAP_TYPE = re.compile(r"[/+]xml$(?<!svg\+xml)|/plain$|gzip$|/octet-stream$")
_ROOT = re.compile(r"(?:\s++|<!--.*?-->|<[?!][^>]*+>)*+<(?:[\w.-]++:)?([\w.-]++)", re.DOTALL)
# The last line may be cut short.
_LINES_OF_URLS = re.compile(r"(?:https?://\S++\s*+)++[htps:/]*", re.IGNORECASE)


@dataclass(slots=True)
class Sitemap:
    """A sitemap's entries, up to the point where any `problem` arose.

    The problem is "not_a_sitemap", "malformed", "too_large", "too_many_urls", "too_complex", or, if
    the file was read to its end but some entry was not a usable URL, "bad_url".
    """

    pages: list[str]
    sitemaps: list[str]
    problem: str | None
    translations: list[str] = field(default_factory=list)  # those without an entry of their own


def read_sitemap(url: str, body: bytes, hash_routes: bool = False) -> Sitemap:
    """Parse the response from the normalised `url`. Malformed input raises no error."""
    pages: dict[str, None] = {}
    sitemaps: dict[str, None] = {}
    translations: dict[str | None, None] = {}  # as written: each is repeated for every language
    problem, count = None, 0
    try:
        for entry in _entries(_decoded(_capped(body))):
            if entry.kind == "translation":
                translations[entry.location] = None
            elif (count := count + 1) > MAX_SITEMAP_URLS:
                raise Unreadable("too_many_urls")
            elif location := _resolve(entry.location, url):
                if hash_routes and entry.kind != "sitemap":
                    location = with_route(location, entry.location or "")
                (sitemaps if entry.kind == "sitemap" else pages)[location] = None
            else:
                problem = "bad_url"
    except Unreadable as error:
        problem = str(error)
    resolved = dict.fromkeys(_resolve(location, url) for location in translations)
    unlisted = [location for location in resolved if location and location not in pages]
    return Sitemap(list(pages), list(sitemaps), problem, unlisted)


def may_be_sitemap(content_type: str | None) -> bool:
    """Whether servers give this type to XML, plain text or gzip, or to what they do not know."""
    return _SITEMAP_TYPE.search(media_type(content_type) or "") is not None


def begins_as_sitemap(body: bytes, or_feed: bool) -> bool:
    """Whether the body, which may be cut short, is a URL set, an index or only lines of URLs."""
    try:
        head = next(_decoded(_capped(body[:SNIFFED_BYTES]))).lstrip(_BEFORE_CONTENT)
    except Unreadable:
        return False
    if root := _ROOT.match(head):
        name = root[1].lower()
        return name in ("urlset", "sitemapindex") or (or_feed and name in ("rss", "rdf", "feed"))
    return _LINES_OF_URLS.fullmatch(head) is not None


def pack_listing(pages: Sequence[str], translations: Sequence[str]) -> bytes:
    """Return a sitemap's URLs as a crawl keeps them. An empty line comes before translations."""
    lines = [*pages, "", *translations] if translations else pages
    return zstd.compress("\n".join(lines).encode()) if pages else b""


def unpack_listing(packed: bytes) -> tuple[list[str], list[str]]:
    pages, _, translations = zstd.decompress(packed).decode().partition("\n\n")
    return pages.split(), translations.split()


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
