"""Rewrites XHTML so that an HTML parser reads it as an XML parser would, but tolerates errors."""

import re

MAX_TAGS = 1_000_000

_MARKUP = re.compile(
    rb"""
      <!\[CDATA\[ (?P<text>.*?) (?:\]\]>|\Z)
    | <!-- .*? (?:-->|\Z)
    | <\? .*? (?:\?>|\Z)
    | <! (?> [^>\["']++ | "[^"]*+"? | '[^']*+'? )*+ .?
    | <(?P<slash>/?) (?:[\w.-]++:)? (?P<name>[\w.-]++)
        (?P<attributes> (?> [^<>"']++ | "[^<"]*+" | '[^<']*+' )*+ ) >
    """,
    re.VERBOSE | re.DOTALL,
)
_NO_REFERENCE = re.compile(rb"&(?=[#\w])(?![#\w]++;)")  # HTML would read `&copy` as a sign
_SPACES = bytes.maketrans(b"\t\n\r", b"   ")
# HTML takes the content of these for text, whereas in XML it is markup like any other.
_RAW_TEXT = {*b"noembed noframes plaintext script style textarea xmp".split()}


def to_html(markup: bytes, keeps_cdata: bool = True) -> tuple[bytes, bool]:
    """Return the HTML, and whether there were too many tags to rewrite them all.

    The text of a CDATA section is escaped, which can make it five times as long.
    """
    markup, tags = _MARKUP.subn(_rewrite if keeps_cdata else _rewrite_tag, markup, MAX_TAGS)
    markup, ampersands = _NO_REFERENCE.subn(b"&amp;", markup, MAX_TAGS)
    return markup, MAX_TAGS in (tags, ampersands)


def _rewrite(match: re.Match[bytes]) -> bytes:
    if text := match["text"]:
        return text.replace(b"&", b"&amp;").replace(b"<", b"&lt;")
    return _rewrite_tag(match)


def _rewrite_tag(match: re.Match[bytes]) -> bytes:
    slash, name, attributes = match.group("slash", "name", "attributes")
    if not name or name in _RAW_TEXT:
        return b""
    if slash:
        return b"</%b>" % name
    tag = b"<%b%b>" % (name, attributes.removesuffix(b"/").translate(_SPACES))
    return tag + b"</%b>" % name if attributes.endswith(b"/") or name == b"iframe" else tag
