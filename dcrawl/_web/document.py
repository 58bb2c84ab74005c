"""What the crawler takes from a page: its encoding, title and links, as a browser sees them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, LexborNode

from dcrawl._web import mime
from dcrawl._web.encodings import declared_encoding, guess_encoding, meta_encoding, to_utf8
from dcrawl._web.links import resolve_base, resolve_links

_WORD = re.compile(r"[^\t\n\f\r ]+")
_REFRESH = re.compile(
    r"""\s* [\d.]+ (?=[\s;,]) \s*[;,]?\s* (?:url\s*=\s*)? (?: "([^"]*) | '([^']*) | (.*) )""",
    re.ASCII | re.IGNORECASE | re.DOTALL | re.VERBOSE,
)
# XHTML may close these as `<script/>`. Read as HTML, each would swallow the rest of the page.
_SELF_CLOSED = re.compile(
    rb"<(script|style|title|textarea|iframe|noframes|template)(\s[^<>]*)?/>",
)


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
    return LexborHTMLParser(markup, options=LexborDocumentOptions.WO_EVENTS)


def _late_encoding(tree: LexborHTMLParser) -> str | None:
    for meta in tree.tags("meta"):
        if encoding := meta_encoding(meta.attributes):
            return encoding
    return None


def _title(tree: LexborHTMLParser) -> str | None:
    for title in tree.tags("title"):
        if not _is_foreign(title):
            return " ".join(_WORD.findall(title.text())) or None
    return None


def _base(tree: LexborHTMLParser, url: str, encoding: str) -> str | None:
    for base in tree.tags("base"):
        if "href" in base.attrs and not _is_foreign(base):
            return resolve_base(base.attrs.sget("href"), url, encoding)
    return url


def _is_foreign(node: LexborNode) -> bool:
    """Whether an element lies in SVG or MathML, where its name means something else."""
    ancestor = node.parent
    while ancestor is not None and ancestor.tag not in ("svg", "math"):
        ancestor = ancestor.parent
    return ancestor is not None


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
    return "".join(match.groups("")) or None if match else None
