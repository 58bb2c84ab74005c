"""What the crawler takes from a page: its encoding, title and links, as a browser sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from dcrawl._web import mime
from dcrawl._web.encodings import declared_encoding, guess_encoding, meta_encoding, to_utf8
from dcrawl._web.links import resolve_base, resolve_links

_IN_HTML = ":not(svg *, math *)"  # an SVG title is a tooltip, not the page's title
_WORD = re.compile(r"[^\t\n\f\r ]+")
_REFRESH = re.compile(
    r"""\s* [\d.]+ (?=[\s;,]) \s*[;,]?\s* (?:url\s*=\s*)? (?: "([^"]*) | '([^']*) | (.*) )""",
    re.ASCII | re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# XHTML may close these as `<script/>`. Read as HTML, each would swallow the rest of the page.
_SELF_CLOSED = re.compile(rb"<(script|style|title|textarea|iframe|noframes|template)(\s[^<>]*)?/>")


@dataclass(slots=True)
class Document:
    encoding: str
    title: str | None
    links: list[str]


def read_document(url: str, content_type: str | None, body: bytes) -> Document | None:
    """Read the response from the normalised `url`. None if it is not a page. Any bytes will do."""
    if not mime.is_page(content_type, body):
        return None
    declared = declared_encoding(body, mime.charset(content_type))
    encoding = declared or guess_encoding(body)
    tree = _parse(body, content_type, encoding)
    # Like a browser, start again on meeting a declaration that lay too far in to be seen at first.
    if not declared and (late := _late_encoding(tree)) and late != encoding:
        encoding = late
        tree = _parse(body, content_type, encoding)
    links = resolve_links(_hrefs(tree), _base(tree, url, encoding), encoding)
    return Document(encoding, _title(tree), links)


def _parse(body: bytes, content_type: str | None, encoding: str) -> LexborHTMLParser:
    markup = to_utf8(body, encoding)
    if mime.media_type(content_type) == mime.XHTML:
        markup = _SELF_CLOSED.sub(rb"<\1\2></\1>", markup)
    # With DOM events on, a `select` takes time quadratic in the number of its options.
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _late_encoding(tree: LexborHTMLParser) -> str | None:
    for meta in tree.tags("meta"):
        if encoding := meta_encoding(meta.attributes):
            return encoding
    return None


def _title(tree: LexborHTMLParser) -> str | None:
    title = tree.css_first(f"title{_IN_HTML}")
    words = _WORD.findall(title.text()) if title else []
    return " ".join(words) or None


def _base(tree: LexborHTMLParser, url: str, encoding: str) -> str | None:
    base = tree.css_first(f"base[href]{_IN_HTML}")
    return resolve_base(base.attrs.sget("href"), url, encoding) if base else url


def _hrefs(tree: LexborHTMLParser) -> Iterator[str]:
    for node in tree.css("a, area, frame, iframe, meta"):
        tag = node.tag
        if tag in ("a", "area"):
            href = node.attrs.sget("href", None)  # an empty href is a link to the base URL
        elif tag == "meta":
            href = _refresh_target(node)
        else:
            href = node.attrs.sget("src") or None  # whereas an empty frame loads nothing
        if href is not None:
            yield href


def _refresh_target(meta: LexborNode) -> str | None:
    attributes = meta.attributes
    if (attributes.get("http-equiv") or "").lower() != "refresh":
        return None
    match = _REFRESH.match(attributes.get("content") or "")
    target = "".join(match.groups("")) if match else ""
    return target or None  # with no URL, the page only reloads itself
