"""The few tags that a crawler needs from a page, found without building its tree.

The standard's way of building one is quadratic in time and in memory. Each paragraph gets a copy of
every `<b>` left open, so 9 KB of markup can take 200 MB, and telling such a page from an honest one
costs as much as this whole scan. Without a tree, neither nesting nor attributes need a limit.

Two of the tree's rules decide what is a link or the title, and are kept: a `template` is inert, and
SVG and MathML have a syntax of their own. The tests compare the outcome with a full parser's.
"""

import re
from collections.abc import Iterator
from functools import cache

import msgspec

from dcrawl._web import syntax
from dcrawl._web.references import decode_attribute, decode_text, decode_xml

MAX_TAGS = 300_000  # of those that the scan stops at, so `div`, `p` and their like are free

_WANTED = {b"a", b"area", b"frame", b"iframe", b"base", b"meta", b"title"}
_FOREIGN = {b"svg", b"math"}
_CONTAINERS = _FOREIGN | {b"template"}
_HTML_IN_SVG = {b"foreignobject", b"desc", b"title"}
_RAW_TEXT = {*b"iframe noembed noframes plaintext script style textarea title xmp".split()}
# These end an `svg` that was left open.
_NEVER_FOREIGN = {
    *b"b big blockquote body br center code dd div dl dt em embed h1 h2 h3 h4 h5 h6 head".split(),
    *b"hr i img li listing menu meta nobr ol p pre ruby s small span strike strong sub".split(),
    *b"sup table tt u ul var".split(),
}

_QUOTES = (b'"', b"'")
_XML_SPACES = bytes.maketrans(b"\t\n\r", b"   ")
_XML_TEXT = re.compile(r"<!\[CDATA\[(.*?)(?:\]\]>|\Z)|<!--.*?(?:-->|\Z)|<[^>]*>?|([^<]+)", re.S)


class TooManyTags(Exception):
    """The page goes on beyond MAX_TAGS."""


class Tag(msgspec.Struct, gc=False):
    """A start tag. Its parts stay as they were written until they are asked for."""

    name: bytes
    attributes: bytes
    is_xml: bool
    content: bytes  # of a title

    def get(self, name: str) -> str | None:
        match = syntax.attribute(name).match(self.attributes.lower())
        if match is None:
            return None
        written = self.attributes[match.start("value") : match.end("value")]
        if written.startswith(_QUOTES):
            written = written[1:-1]
        if self.is_xml:
            return decode_xml(_characters(written.translate(_XML_SPACES)))
        value = _characters(written)
        return decode_attribute(value) if "&" in value else value

    def text(self, most_bytes: int) -> str:
        content = _characters(self.content[:most_bytes])
        if not self.is_xml:
            return decode_text(content)
        return "".join(cdata or decode_xml(text) for cdata, text in _XML_TEXT.findall(content))


def find_tags(markup: bytes, is_xml: bool) -> Iterator[Tag | str]:
    """The links, and the `base`, `meta` and `title` tags, of a page in UTF-8.

    Most links are an `a` with no `rel` and nothing to unescape. Those come as just their href.
    """
    lowered = markup.lower()
    context = _Context(is_xml)
    position = 0
    for _ in range(MAX_TAGS):
        match = context.next_tag(lowered, position)
        assert match
        position = match.end()
        if match.lastgroup == "href":
            if not context.is_inert:
                start, end = match.span("href")
                yield markup[start:end].decode("utf-8", "replace")
            continue

        slash, name, closing = match.group("slash", "name", "closing")
        if name is None or not closing.endswith(b">"):
            if position == len(markup):
                return
        elif slash:
            context.close(name)
        else:
            is_wanted, holds_text = context.open(name, self_closed=closing.endswith(b"/>"))
            if holds_text:
                position = syntax.end_of_text(name, lowered, position)
            if is_wanted:
                start, end = match.span("attributes")
                content = markup[match.end() : position] if name == b"title" else b""
                yield Tag(name, markup[start:end], is_xml, content)
    raise TooManyTags


class _Context:
    """The open elements that change how their content is read."""

    def __init__(self, is_xml: bool) -> None:
        self._is_xml = is_xml
        self._open: list[bytes] = []
        self._counts: dict[bytes, int] = {}
        self._update()

    def open(self, name: bytes, self_closed: bool) -> tuple[bool, bool]:
        """Whether the element is wanted, and whether its content is mere text."""
        if name in _NEVER_FOREIGN:
            self._leave_foreign()
        is_html = not self._is_foreign
        is_wanted = not self.is_inert and (name in _WANTED if is_html else name == b"a")
        if self_closed and (self._is_xml or not is_html or name in _FOREIGN):
            return is_wanted, False
        if name in _CONTAINERS or (not is_html and name in _HTML_IN_SVG):
            self._push(name)
        return is_wanted, is_html and (name == b"title" if self._is_xml else name in _RAW_TEXT)

    def close(self, name: bytes) -> None:
        if self._counts.get(name):
            while self._pop() != name:
                pass
        elif name in _NEVER_FOREIGN:
            self._leave_foreign()

    def _leave_foreign(self) -> None:
        while self._is_foreign:
            self._pop()

    def _push(self, name: bytes) -> None:
        self._open.append(name)
        self._counts[name] = self._counts.get(name, 0) + 1
        self._update()

    def _pop(self) -> bytes:
        name = self._open.pop()
        self._counts[name] -= 1
        self._update()
        return name

    def _update(self) -> None:
        self._is_foreign = bool(self._open) and self._open[-1] in _FOREIGN
        self.is_inert = bool(self._counts.get(b"template"))
        self.next_tag = _pattern(self._is_xml, bool(self._open), self._is_foreign).match


@cache
def _pattern(is_xml: bool, is_nested: bool, is_foreign: bool) -> re.Pattern[bytes]:
    starts = _WANTED | _CONTAINERS
    ends = _CONTAINERS | _HTML_IN_SVG if is_nested else _CONTAINERS
    if is_xml:
        return syntax.next_tag(syntax.XML, starts | _HTML_IN_SVG, ends)
    if is_foreign:
        starts |= _HTML_IN_SVG | _NEVER_FOREIGN
        return syntax.next_tag(syntax.SVG, starts, ends | _NEVER_FOREIGN)
    return syntax.next_tag(syntax.HTML, starts | _RAW_TEXT, ends)


def _characters(written: bytes) -> str:
    return written.decode(errors="replace").replace("\0", "\ufffd")
