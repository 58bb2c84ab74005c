"""What the crawler takes from a page: its encoding, title and links, as a browser sees them."""

import re
from dataclasses import dataclass, field
from typing import Any

from selectolax.lexbor import LexborDocumentOptions, LexborHTMLParser, SelectolaxError
from xxhash import xxh3_64_hexdigest

from dcrawl._web import mime, nesting, xhtml
from dcrawl._web.declared import names_a_page, refresh_target
from dcrawl._web.directives import meta_forbids_following, rel_forbids_following
from dcrawl._web.encodings import (
    declared_encoding,
    guess_encoding,
    meta_encoding,
    to_utf8,
    xml_encoding,
)
from dcrawl._web.links import resolve_base, resolve_links
from dcrawl._web.shells import MAX_SHELL_TEXT, is_script_shell

MAX_LINKS = 100_000  # distinct hrefs, before they are resolved
MAX_LINK_BYTES = 16 * 1024 * 1024  # in total, counting the base URL once for each link
MAX_TITLE_BYTES = 16 * 1024

_TITLE = "title:not(svg *, math *)"  # an SVG title is a tooltip, not the page's title
_BASE = "base[href]:not(svg *, math *)"
_RARE_LINK_TAGS = {"area", "frame", "iframe"}
_INVISIBLE_TAGS = {"script", "style", "iframe"}
# One walk through the tree finds all of these.
_SPECIAL_ELEMENTS = "meta, script, style, base, area, frame, iframe, [hidden]"
_WORD = re.compile(r"[^\t\n\f\r ]+")

_Attributes = dict[str, str | None]


@dataclass(slots=True)
class Document:
    encoding: str
    title: str | None
    links: list[str]
    cut: str | None = None  # "too_many_links", "long_title", or a reason from `nesting.split`
    nofollow: frozenset[str] = frozenset()
    text_hash: str = field(default="", compare=False)  # of the visible text, without white space
    text_size: int = field(default=0, compare=False)  # of the same, in bytes
    is_script_shell: bool = False
    base: str | None = field(default=None, compare=False)  # what its links are relative to
    # Its markup in UTF-8, in pieces that are each safe to parse.
    pieces: list[bytes] = field(default_factory=list, compare=False)
    declared: list[str] = field(default_factory=list)  # the pages that `link` elements name
    is_nofollow: bool = field(default=False, compare=False)  # as a whole, by a robots `meta` tag


@dataclass(slots=True)
class _Outline:
    """The parts of a page's markup that a Document is built from."""

    hrefs: dict[str, bool] = field(default_factory=dict)  # whether each may be followed
    declared: dict[str, bool] = field(default_factory=dict)  # the same, of `link` elements
    metas: list[_Attributes] = field(default_factory=list)
    base: str | None = None
    title: bytes | None = None
    cut: str | None = None
    text: bytes = b""
    is_script_shell: bool = False
    pieces: list[bytes] = field(default_factory=list)


def read_document(
    url: str,
    content_type: str | None,
    body: bytes,
    nofollow_agent: str | None = None,
    served_in: str | None = None,
) -> Document | None:
    """Parse the response from the normalised `url`. Return None if it is not a page.

    Malformed input raises no error. Given `nofollow_agent`, it also finds the links that the page
    asks that agent not to follow. `served_in` is the original encoding of a body that has been
    re-encoded, which the queries of its links still use.
    """
    if not mime.is_page(content_type, body):
        return None
    encoding, outline = _decode(body, content_type, checks_rel=nofollow_agent is not None)
    encoding = served_in or encoding
    base = url if outline.base is None else resolve_base(outline.base, url, encoding)
    hrefs = _within_limits(outline.hrefs, base)
    links = resolve_links(hrefs, base, encoding)

    document = Document(encoding, _title(outline.title), links, outline.cut)
    document.text_hash = xxh3_64_hexdigest(outline.text)
    document.text_size = len(outline.text)
    document.is_script_shell = outline.is_script_shell
    document.base, document.pieces = base, outline.pieces
    declared = _within_limits(outline.declared, base) if outline.declared else []
    document.declared = resolve_links(declared, base, encoding) if declared else []
    if len(hrefs) < len(outline.hrefs) or len(declared) < len(outline.declared):
        document.cut = "too_many_links"
    elif outline.title and len(outline.title) > MAX_TITLE_BYTES:
        document.cut = outline.cut or "long_title"

    if nofollow_agent is None:
        return document
    if any(meta_forbids_following(meta, nofollow_agent) for meta in outline.metas):
        document.nofollow, document.is_nofollow = frozenset(links), True
    elif not (all(outline.hrefs.values()) and all(outline.declared.values())):
        unmarked = [*filter(outline.hrefs.get, hrefs), *filter(outline.declared.get, declared)]
        followed = resolve_links(unmarked, base, encoding)
        document.nofollow = frozenset(links + document.declared).difference(followed)
    return document


def _decode(body: bytes, content_type: str | None, checks_rel: bool) -> tuple[str, _Outline]:
    is_xml = mime.media_type(content_type) == mime.XHTML
    label = mime.charset(content_type)
    declared = xml_encoding(body, label) if is_xml else declared_encoding(body, label)
    encoding = declared or guess_encoding(body)
    outline = _outline(to_utf8(body, encoding), is_xml, checks_rel)
    # Like a browser, parse again if a charset is declared beyond the first kilobyte.
    if not declared and (late := _late_encoding(outline.metas)) and late != encoding:
        return late, _outline(to_utf8(body, late), is_xml, checks_rel)
    return encoding, outline


def _late_encoding(metas: list[_Attributes]) -> str | None:
    return next(filter(None, (meta_encoding(meta.get) for meta in metas)), None)


def _outline(markup: bytes, is_xml: bool, checks_rel: bool) -> _Outline:
    markup, is_partial = xhtml.to_html(markup) if is_xml else (markup, False)
    pieces, cut = nesting.split(markup)
    outline = _Outline(cut="too_many_tags" if is_partial else cut, pieces=pieces)
    try:
        for piece in pieces:
            _add_piece(outline, piece, checks_rel)
    except SelectolaxError:  # Lexbor fails only when it runs out of memory
        outline.cut = "deep_nesting"
    return outline


def _add_piece(outline: _Outline, piece: bytes, checks_rel: bool) -> None:
    # With DOM events on, a `select` takes time quadratic in the number of its options.
    tree = LexborHTMLParser(piece, options=LexborDocumentOptions.WO_EVENTS)
    # Finding tags by name is faster than a selector, and than visiting each node from Python.
    if outline.title is None and (titles := tree.tags("title")):
        is_in_head = (parent := titles[0].parent) is not None and parent.tag == "head"
        title = titles[0] if is_in_head else tree.css_first(_TITLE)
        outline.title = title.text().encode() if title else None
    found = [(node.tag, node) for node in tree.css(_SPECIAL_ELEMENTS)]
    tags = {tag for tag, _ in found}
    if outline.base is None and "base" in tags and (base := tree.css_first(_BASE)):
        outline.base = base.attrs.sget("href")
    metas = [node.attributes for tag, node in found if tag == "meta"]
    outline.metas += metas

    if checks_rel or tags & _RARE_LINK_TAGS or any(map(_refresh_target, metas)):
        _add_every_link(outline.hrefs, tree, checks_rel)
    else:
        hrefs: dict[Any, bool] = outline.hrefs
        for anchor in tree.tags("a"):
            hrefs[anchor.attrs.sget("href", None)] = True
        hrefs.pop(None, None)
    for node in tree.tags("link"):
        if names_a_page(link := node.attributes) and (href := link.get("href")):
            may_follow = not (checks_rel and rel_forbids_following(link["rel"] or ""))
            outline.declared[href] = may_follow or outline.declared.get(href, False)

    for tag, node in reversed(found):  # the inner ones first
        if tag in _INVISIBLE_TAGS or (tag not in ("meta", "html") and "hidden" in node.attrs):
            node.decompose()
    outline.text += _text_of(tree)
    if "script" in tags and len(outline.text) <= MAX_SHELL_TEXT and len(outline.pieces) == 1:
        outline.is_script_shell = is_script_shell(piece)


def _text_of(tree: LexborHTMLParser) -> bytes:
    return tree.root.text_lexbor().encode().translate(None, b" \t\n\f\r") if tree.root else b""


def _add_every_link(hrefs: dict[str, bool], tree: LexborHTMLParser, checks_rel: bool) -> None:
    for node in tree.css("a, area, frame, iframe, meta"):
        tag, may_follow = node.tag, True
        if tag in ("a", "area"):
            href = node.attrs.sget("href", None)  # an empty href is a link to the base URL
            may_follow = not (checks_rel and rel_forbids_following(node.attrs.sget("rel")))
        elif tag == "meta":
            href = _refresh_target(node.attributes)
        else:
            href = node.attrs.sget("src") or None  # whereas an empty frame loads nothing
        if href is not None:
            hrefs[href] = may_follow or hrefs.get(href, False)


def _within_limits(hrefs: dict[str, bool], base: str | None) -> list[str]:
    """Return the hrefs that fit the limits. One that is too long does not stop the rest."""
    base_length = len(base or "")
    if len(hrefs) * base_length + len("".join(hrefs).encode()) <= MAX_LINK_BYTES:
        return list(hrefs)[:MAX_LINKS]
    room = MAX_LINK_BYTES
    kept: list[str] = []
    for href in hrefs:
        cost = base_length + len(href.encode())
        if cost <= room:
            room -= cost
            kept.append(href)
    return kept[:MAX_LINKS]


def _title(title: bytes | None) -> str | None:
    words = _WORD.findall(title[:MAX_TITLE_BYTES].decode(errors="ignore")) if title else []
    return " ".join(words) or None


def _refresh_target(meta: _Attributes) -> str | None:
    if (meta.get("http-equiv") or "").lower() != "refresh":
        return None
    return refresh_target(meta.get("content") or "")
