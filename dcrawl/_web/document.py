"""What the crawler takes from a page's tree: its title, links and text, as a browser sees them."""

import re
from itertools import chain
from typing import Any

from msgspec import Struct
from selectolax.lexbor import LexborHTMLParser, LexborNode
from xxhash import xxh3_64_hexdigest

from dcrawl._web.declared import names_a_page, refresh_target
from dcrawl._web.directives import meta_forbids_following, rel_forbids_following
from dcrawl._web.hash_routes import routes_among, with_route, without_route
from dcrawl._web.html import TEX_TYPE, Html
from dcrawl._web.links import resolve_base, resolve_links
from dcrawl._web.shells import MAX_SHELL_TEXT, is_script_shell
from dcrawl._web.urls import hostname_of

MAX_LINKS = 100_000  # distinct hrefs, before they are resolved
MAX_LINK_BYTES = 16 * 1024 * 1024  # in total, counting the base URL once for each link
MAX_TITLE_BYTES = 16 * 1024

_TITLE = "title:not(svg *, math *)"  # an SVG title is a tooltip, not the page's title
# Cloudflare puts this in place of a `mailto:` link, and a script puts the address back.
_MASKED_ADDRESS = "/cdn-cgi/l/email-protection"
_BASE = "base[href]:not(svg *, math *)"
_RARE_LINK_TAGS = {"area", "frame", "iframe"}
_INVISIBLE_TAGS = {"script", "style", "iframe"}
_FRAME_TAGS = {"html", "head", "body"}
# One walk through the tree finds all of these.
_SPECIAL_ELEMENTS = "meta, script, style, base, area, frame, iframe, [hidden]"
_ROUTE = re.compile("#[/!]")
_WORD = re.compile(r"[^\t\n\f\r ]+")

_Attributes = dict[str, str | None]
_Hrefs = dict[str, bool]  # in document order, each with whether it may be followed


class Document(Struct, gc=False):
    encoding: str
    title: str | None = None
    links: list[str] = []
    cut: str | None = None
    declared: list[str] = []  # the pages that `link` elements name
    base: str | None = None  # what its links are relative to
    nofollow: frozenset[str] = frozenset()
    is_nofollow: bool = False  # as a whole, by a robots `meta` tag
    text_hash: str | None = None  # of the visible text, without white space
    text_size: int = 0  # of the same, in bytes
    is_script_shell: bool = False
    has_unfollowed_routes: bool = False
    # Under --hash-routes: its own URL, and the page that an href leads to, where routes decide it.
    routed_url: str | None = None
    routes: dict[str, str] = {}


def read_document(
    url: str,
    html: Html,
    nofollow_agent: str | None = None,
    served_in: str | None = None,
    keeps_tree: bool = False,
    hash_routes: bool = False,
    keeps_code: bool = True,
) -> Document:
    """Read the page from the normalised `url`. This takes the tree apart, unless `keeps_tree`.

    Even then its scripts and style sheets go, unless `keeps_code`: to put them back takes time.
    Given `nofollow_agent`, it also finds the links that the page asks that agent not to follow.
    `served_in` is the original encoding of a body that has been re-encoded, which the queries of
    its links still use.
    """
    tree, encoding, checks_rel = html.tree, served_in or html.encoding, nofollow_agent is not None
    special = [(node.tag, node) for node in tree.css(_SPECIAL_ELEMENTS)]
    tags = {tag for tag, _ in special}
    metas = [node.attributes for tag, node in special if tag == "meta"]

    base: str | None = without_route(url)
    if "base" in tags and (node := tree.css_first(_BASE)):
        base = resolve_base(node.attrs.sget("href"), without_route(url), encoding)
    has_only_anchors = not (tags & _RARE_LINK_TAGS or any(map(_refresh_target, metas)))
    hrefs = _anchors(tree) if has_only_anchors and not checks_rel else _all_links(tree, checks_rel)
    declared = _declared(tree, checks_rel)
    kept_hrefs, kept_declared = _within_limits(hrefs, base), _within_limits(declared, base)
    title = _title(tree)

    document = Document(encoding, _one_line(title), cut=html.cut, base=base)
    if hash_routes:
        document.routed_url = url
        document.routes = {href: url for href in kept_hrefs if href[:1] == "#"}
        document.routes |= _routes(kept_hrefs, html, base, encoding)
    elif "script" in tags and _ROUTE.search("".join(kept_hrefs)):
        targets = _routes(kept_hrefs, html, base, encoding).values()
        hosts = (hostname_of(target) for target in targets if "#" in target)
        document.has_unfollowed_routes = hostname_of(url) in hosts
    document.links = _links(kept_hrefs, document, encoding)
    if _MASKED_ADDRESS.encode() in html.markup:
        document.links = [link for link in document.links if not link.endswith(_MASKED_ADDRESS)]
    document.declared = resolve_links(kept_declared, base, encoding) if declared else []
    if len(kept_hrefs) < len(hrefs) or len(kept_declared) < len(declared):
        document.cut = "too_many_links"
    elif len(title) > MAX_TITLE_BYTES:
        document.cut = html.cut or "long_title"

    invisible = []
    for tag, node in special:
        if keeps_tree and not keeps_code and is_code(node, tag):
            node.decompose(recursive=False)
        elif tag in _INVISIBLE_TAGS or (tag not in _FRAME_TAGS and "hidden" in node.attrs):
            invisible.append(node)
    text = _text_without(invisible, tree, keeps_tree)
    document.text_hash, document.text_size = xxh3_64_hexdigest(text), len(text)
    if len(text) <= MAX_SHELL_TEXT and ("script" in tags or b"onload" in html.markup):
        document.is_script_shell = is_script_shell(html.markup)

    if nofollow_agent is None:
        return document
    if any(meta_forbids_following(meta, nofollow_agent) for meta in metas):
        document.nofollow, document.is_nofollow = frozenset(document.links), True
    elif not (all(hrefs.values()) and all(declared.values())):
        unmarked = [*filter(hrefs.get, kept_hrefs), *filter(declared.get, kept_declared)]
        followed = _links(unmarked, document, encoding)
        document.nofollow = frozenset(document.links + document.declared).difference(followed)
    return document


def is_code(node: LexborNode, tag: str | None) -> bool:
    """Whether the element is a script or a style sheet."""
    return tag == "style" or (tag == "script" and not node.attrs.sget("type").startswith(TEX_TYPE))


def _routes(hrefs: list[str], html: Html, base: str | None, encoding: str) -> dict[str, str]:
    return {
        href: with_route(url, route)
        for href, route in routes_among(hrefs, html).items()
        for url in resolve_links([href], base, encoding)
    }


def _links(hrefs: list[str], document: Document, encoding: str) -> list[str]:
    base, routes = document.base, document.routes
    if not routes:
        return resolve_links(hrefs, base, encoding)
    each = ([routes[h]] if h in routes else resolve_links([h], base, encoding) for h in hrefs)
    return list(dict.fromkeys(chain.from_iterable(each)))


def _title(tree: LexborHTMLParser) -> bytes:
    title = tree.css_first(_TITLE)
    return title.text().encode() if title else b""


def _text_without(invisible: list[LexborNode], tree: LexborHTMLParser, restores: bool) -> bytes:
    """Return the page's text with no white space, by taking the invisible nodes out of the tree."""
    places = []
    for node in invisible:
        if restores:
            places.append((node, node.parent, node.next))
        node.decompose(recursive=False)
    parts = [node for node in tree.root.iter() if node.is_element_node] if tree.root else []
    text = "".join(part.text_lexbor() for part in parts if "hidden" not in part.attrs)
    for node, parent, following in reversed(places):
        if following:
            following.insert_before(node, move=True)
        elif parent:
            parent.insert_child(node, move=True)
    return text.encode().translate(None, b" \t\n\f\r")


def _anchors(tree: LexborHTMLParser) -> _Hrefs:
    """Return what `_all_links` would for a page with only `a` elements, in less time."""
    hrefs: dict[Any, bool] = {anchor.attrs.sget("href", None): True for anchor in tree.tags("a")}
    hrefs.pop(None, None)
    return hrefs


def _declared(tree: LexborHTMLParser, checks_rel: bool) -> _Hrefs:
    hrefs: _Hrefs = {}
    for node in tree.tags("link"):
        if names_a_page(link := node.attributes) and (href := link.get("href")):
            may_follow = not (checks_rel and rel_forbids_following(link["rel"] or ""))
            hrefs[href] = may_follow or hrefs.get(href, False)
    return hrefs


def _all_links(tree: LexborHTMLParser, checks_rel: bool) -> _Hrefs:
    hrefs: _Hrefs = {}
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
    return hrefs


def _within_limits(hrefs: _Hrefs, base: str | None) -> list[str]:
    """Return the hrefs that fit the limits. One that is too long does not stop the rest."""
    if not hrefs:
        return []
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


def _one_line(title: bytes) -> str | None:
    words = _WORD.findall(title[:MAX_TITLE_BYTES].decode(errors="ignore"))
    return " ".join(words) or None


def _refresh_target(meta: _Attributes) -> str | None:
    if (meta.get("http-equiv") or "").lower() != "refresh":
        return None
    return refresh_target(meta.get("content") or "")
