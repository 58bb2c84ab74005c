"""The entries of a sitemap or feed in XML, read as a stream.

Every `&` is escaped before Expat sees it, and the references in a URL are decoded afterwards. So a
bare ampersand is no error, and no entity can be expanded or fetched, whatever the file declares.
"""

import html
import re
from collections.abc import Iterator
from html.entities import html5 as _NAMED_CHARACTERS
from itertools import chain
from typing import Literal, NamedTuple
from xml.parsers import expat

from dcrawl._web.declared import names_a_page

MAX_LOCATION_LENGTH = 4096  # twice what the protocol allows

# Limits on Expat's time and memory, far above what the largest valid sitemap needs.
MAX_ELEMENTS = 2_000_000
MAX_DEPTH = 100
MAX_NAMES = 10_000  # different ones, of elements, attributes and entities
MAX_TOKEN_BYTES = 1024 * 1024  # of one tag or comment

# For each root, the path below it to the elements that hold a URL.
_PATHS = {
    "urlset": ["url", "loc"],
    "sitemapindex": ["sitemap", "loc"],
    "rss": ["channel", "item", "link"],
    "rdf": ["item", "link"],
    "feed": ["entry", "link"],
}
_DECLARATION = re.compile(r"<\?xml\s[^<>]*>")  # removed, as Expat rejects a comment before it
_NOT_IN_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_ENTITY = re.compile(r"&([^&;]+);")
# Only references that end in a semicolon: `html.unescape` would read `?a=1&copy=2` as `?a=1©=2`.
_REFERENCE = re.compile(r"&(?>#0*([0-9]+)|#[xX]0*([0-9a-fA-F]+)|([a-zA-Z0-9]{1,32}));")
_ENOUGH_DIGITS = 8  # to be past the last code point
_ABSOLUTE = re.compile(r"https?://|/", re.IGNORECASE)  # `example.com/a` is no relative path


EntryKind = Literal["page", "sitemap", "translation"]


class SitemapEntry(NamedTuple):
    location: str | None  # None if it is of no use
    kind: EntryKind = "page"


class Unreadable(Exception):
    """The file cannot be read any further. The message is a code for `Sitemap.problem`."""


class _Finished(Exception):
    """The root element has ended. What follows it, such as a cache's comment, is ignored."""


def xml_entries(pieces: Iterator[str]) -> Iterator[SitemapEntry]:
    reader = _XmlReader()
    head = _DECLARATION.sub("", next(pieces), count=1)
    try:
        for piece in chain([head], pieces):
            reader.feed(piece)
            yield from reader.take()
        reader.feed("", is_last=True)
    except _Finished:
        yield from reader.take()
    except expat.ExpatError:
        yield from reader.take()
        raise Unreadable("malformed" if reader.root else "not_a_sitemap") from None
    except Unreadable:
        yield from reader.take()
        raise


class _XmlReader:
    def __init__(self) -> None:
        self.root: str | None = None
        self._path: list[str] = []
        self._open: list[str] = []
        self._text: str | None = None  # None outside the elements that hold a URL
        self._entries: list[SitemapEntry] = []
        self._entities: set[str] = set()
        self._names: dict[str, str] = {}
        self._elements = self._fed_bytes = 0

        parser = self._parser = expat.ParserCreate("utf-8", intern=self._names)
        parser.buffer_text = True
        parser.StartElementHandler = self._start
        parser.EndElementHandler = self._end
        parser.EntityDeclHandler = lambda name, *_: self._entities.add(name)
        parser.AttlistDeclHandler = _refuse  # its defaults would be copied to every element

    def feed(self, piece: str, is_last: bool = False) -> None:
        data = _NOT_IN_XML.sub("", piece).replace("&", "&amp;").encode()
        self._parser.Parse(data, is_last)
        self._fed_bytes += len(data)
        pending = self._fed_bytes - self._parser.CurrentByteIndex
        if pending > MAX_TOKEN_BYTES or len(self._names) > MAX_NAMES:
            _refuse()

    def take(self) -> list[SitemapEntry]:
        entries, self._entries = self._entries, []
        return entries

    def _start(self, name: str, attributes: dict[str, str]) -> None:
        self._open.append(name)
        self._elements += 1
        if self._elements > MAX_ELEMENTS or len(self._open) > MAX_DEPTH:
            _refuse()
        if self.root is None:
            self.root = _local(name)
            if self.root not in _PATHS:
                raise Unreadable("not_a_sitemap")
            self._path = _PATHS[self.root]
        elif self._is_at_a_url():
            if self.root != "feed":
                self._text = ""
                self._parser.CharacterDataHandler = self._add_text
            elif attributes.get("rel", "alternate") == "alternate":
                self._add_entry(attributes.get("href", ""), "page")
        elif self.root == "urlset" and _local(name) == "link" and names_a_page(attributes):
            self._add_entry(attributes.get("href", ""), "translation")

    def _is_at_a_url(self) -> bool:
        """Whether the open element holds a URL. `image:loc` and `atom:link` differ in prefix."""
        names = self._open
        return (
            len(names) == len(self._path) + 1
            and _local(names[-1]) == self._path[-1]
            and names[-1].rpartition(":")[0] == names[-2].rpartition(":")[0]
            and list(map(_local, names[1:-1])) == self._path[:-1]
        )

    def _add_text(self, text: str) -> None:
        if self._text is not None and len(self._text) <= 2 * MAX_LOCATION_LENGTH:
            self._text = (self._text + text).lstrip()

    def _end(self, name: str) -> None:
        self._open.pop()
        if self._text is not None:
            self._add_entry(self._text, "sitemap" if self.root == "sitemapindex" else "page")
            self._text = self._parser.CharacterDataHandler = None
        if not self._open:
            raise _Finished

    def _add_entry(self, written: str, kind: EntryKind) -> None:
        is_usable = (
            len(written) <= 2 * MAX_LOCATION_LENGTH
            and (self.root == "feed" or _ABSOLUTE.match(written))
            and self._entities.isdisjoint(_ENTITY.findall(written))
        )
        location = _REFERENCE.sub(_character, written.strip()) if is_usable else None
        self._entries.append(SitemapEntry(location, kind))


def _character(reference: re.Match[str]) -> str:
    """Decode a reference such as `&#233;` or `&amp;`, HTML's names included."""
    decimal, hexadecimal, name = reference.groups()
    if name:
        return _NAMED_CHARACTERS.get(f"{name};", reference[0])
    digits, base = (decimal, 10) if decimal else (hexadecimal, 16)
    number = int(digits[:_ENOUGH_DIGITS], base)
    # `unescape` drops control characters, which browsers keep.
    return html.unescape(f"&#{number};") or chr(number)


def _local(name: str) -> str:
    return name.rpartition(":")[2].lower()


def _refuse(*_: object) -> None:
    raise Unreadable("too_complex")
