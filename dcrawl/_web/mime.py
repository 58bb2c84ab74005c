"""What a response holds, by its `Content-Type` or else its first bytes (WHATWG MIME Sniffing)."""

import re
from functools import lru_cache
from typing import NamedTuple

XHTML = "application/xhtml+xml"
PAGE_TYPES = {"text/html", XHTML}
_UNKNOWN_TYPES = {None, "unknown/unknown", "application/unknown"}

_TOKEN = r"[\w!#$%&'*+.^`|~-]+"
_IN_QUOTES = r'(?:\\.|[^"])*'
_LIST_ITEM = re.compile(rf'(?:"{_IN_QUOTES}"?|[^,"])+')
_MEDIA_TYPE = re.compile(rf"\s*({_TOKEN}/{_TOKEN})\s*(?:;|\Z)", re.ASCII)
_PARAMETER = re.compile(rf';\s*([^\s;=]*)=(?:"({_IN_QUOTES})|([^;]+))', re.ASCII)
_ESCAPED = re.compile(r"\\(.)")

_SNIFFED_BYTES = 1445
_HTML_OPENING = re.compile(
    rb"\s*<(?:!doctype html|html|head|script|iframe|h1|div|font|table|a|style|title|b|body|br|p"
    rb"|!--)[\s>]",
    re.IGNORECASE,
)


class _ContentType(NamedTuple):
    media_type: str | None = None
    charset: str | None = None


def media_type(content_type: str | None) -> str | None:
    """Return the type in a Content-Type, such as `text/html`. None if it is absent or invalid."""
    return _parse(content_type).media_type


def charset(content_type: str | None) -> str | None:
    """The encoding label in a raw header value, whether or not it names an encoding."""
    return _parse(content_type).charset


def may_be_page(content_type: str | None) -> bool:
    """Whether the body is worth downloading: it is a page, or only its bytes can tell."""
    declared = media_type(content_type)
    return declared in PAGE_TYPES or declared in _UNKNOWN_TYPES


def is_page(content_type: str | None, body: bytes) -> bool:
    """Whether a browser would show the response as HTML or XHTML."""
    declared = media_type(content_type)
    if declared in _UNKNOWN_TYPES:
        return _HTML_OPENING.match(body, 0, _SNIFFED_BYTES) is not None
    return declared in PAGE_TYPES


@lru_cache(maxsize=128)  # a site sends the same few values over and over
def _parse(content_type: str | None) -> _ContentType:
    """Parse a Content-Type. If it lists several, the last valid one wins, as in WHATWG Fetch."""
    result = _ContentType()
    for item in _LIST_ITEM.findall(content_type or ""):
        match = _MEDIA_TYPE.match(item)
        if match and match[1] != "*/*":
            name = match[1].lower()
            inherited = result.charset if name == result.media_type else None
            result = _ContentType(name, _charset_parameter(item) or inherited)
    return result


def _charset_parameter(item: str) -> str | None:
    for parameter in _PARAMETER.finditer(item):
        name, quoted, bare = parameter.groups()
        if name.lower() == "charset":
            return _ESCAPED.sub(r"\1", quoted) if bare is None else bare.rstrip(" \t")
    return None
