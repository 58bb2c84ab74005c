"""Rewrites the main content as HTML with a few plain tags.

Every tag and attribute of the result is written here, not copied. So no script, event handler or
style gets through, and the Markdown converter sees nothing that it cannot handle.
"""

import re
from collections.abc import Callable
from html import escape
from itertools import islice
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from dcrawl._content.assets import in_srcset
from dcrawl._content.code import Languages, code_of
from dcrawl._content.source import PageSource
from dcrawl._content.tables import holds_data, put_foot_last, spans_of
from dcrawl._content.tree import names, one_line
from dcrawl._content.writer import HtmlWriter

MAX_DEPTH = 24  # of lists, quotations and tables; deeper ones become paragraphs
MAX_ATTRIBUTE = 8192  # characters of a URL or an image's description

_HEADINGS = names("h1 h2 h3 h4 h5 h6")
_CONTAINERS = names("blockquote dl ol ul")
_PARENTS = {
    "li": ("ul", "ol"),
    "dt": ("dl",),
    "dd": ("dl",),
    "caption": ("table",),
    "tr": ("table",),
    "td": ("tr",),
    "th": ("tr",),
}
_PARAGRAPHS = names(
    "address article aside center details div fieldset figcaption figure footer form"
    " header hgroup legend main nav p section summary"
)
_BLOCKS = {*_HEADINGS, *_CONTAINERS, *_PARENTS, *_PARAGRAPHS, "table", "pre", "hr"}
_INLINE = {
    **dict.fromkeys(["b", "strong"], "strong"),
    **dict.fromkeys(["i", "em", "var", "dfn", "cite"], "em"),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], "code"),
    **dict.fromkeys(["del", "s", "strike"], "del"),
    "sub": "sub",
    "sup": "sup",
}
_PERMALINK = re.compile(r"[\s\u200b¶#§🔗\ue000-\uf8ff]*+")  # the last are icon fonts' signs
_MAX_IN_PERMALINK = 8  # nodes
_CONTACT = re.compile(r"(?:mailto|tel):", re.IGNORECASE)
_SAFE_IN_URLS = "!#$%&'()*+,/:;=?@[]^{}"
_IS_PLAIN = re.compile(r"[\w#%./:=?-]*+", re.ASCII).fullmatch

_Leave = Callable[[], None]


def simplify(roots: list[LexborNode], source: PageSource) -> str:
    writer = HtmlWriter()
    for root in roots:
        _Walk(source, writer).through(root)
        writer.end_run()
    if writer.is_full:
        source.note_cut()
    return writer.result()


def _nothing() -> None:
    pass


def _both(first: _Leave, second: _Leave) -> _Leave:
    def leave() -> None:
        first()
        second()

    return leave


class _Walk:
    """Walks a tree. Each `_enter` method returns what to do on leaving, or None to skip a node."""

    def __init__(self, source: PageSource, writer: HtmlWriter) -> None:
        self._source, self._writer = source, writer
        self._languages = Languages()

    def through(self, root: LexborNode) -> None:
        writer = self._writer
        stack: list[tuple[LexborNode | None, _Leave]] = []  # markup nests too deep for recursion
        node: LexborNode | None = root
        while node is not None or stack:
            if node is None or writer.is_full:
                if not stack:
                    return
                node, leave = stack.pop()
                leave()
                continue
            following = node.next if stack else None
            tag = node.tag or ""
            if tag == "-text":
                writer.text(node.text_content or "")
            elif on_leaving := _nothing if tag == "span" else self._enter(node, tag):
                stack.append((following, on_leaving))
                following = node.first_child
            node = following

    def _enter(self, node: LexborNode, tag: str) -> _Leave | None:
        if tag in _BLOCKS:
            return self._enter_block(node, tag)
        if tag in _INLINE:
            return self._enter_inline(_INLINE[tag])
        if tag == "a":
            return self._enter_link(node)
        if tag == "br" and self._parent() in _HEADINGS:
            self._writer.space()
        elif tag == "br":
            self._writer.line_break()
        elif tag == "img":
            self._add_image(node)
        elif tag == "math":
            self._add_formula(node)
        elif tag != "button" or self._parent() in (*_HEADINGS, "dt", "th"):
            return _nothing
        return None

    def _parent(self) -> str:
        return self._writer.blocks[-1][0] if self._writer.blocks else ""

    def _enter_block(self, node: LexborNode, tag: str) -> _Leave | None:
        writer, parent = self._writer, self._parent()
        if parent in _HEADINGS:
            writer.space()
            return writer.space
        if tag == "pre":
            if code := code_of(node):
                writer.code_block(code, self._languages.of(node))
            return None
        if tag == "hr" and not parent:
            writer.rule()
        if not self._keeps(node, tag, parent):
            writer.end_run()
            return writer.end_run
        if tag == "table":
            put_foot_last(node)
        # Editors put a sublist after its item instead of in it, and browsers still indent it.
        is_stray_sublist = tag in _PARENTS["li"] and writer.reopen_item()
        writer.open_block(tag, _attributes(node, tag))
        if is_stray_sublist:
            return _both(writer.close_block, writer.close_block)
        if tag == "dt" and _is_signature(node):
            return _both(self._enter_inline("code"), writer.close_block)
        return writer.close_block

    def _keeps(self, node: LexborNode, tag: str, parent: str) -> bool:
        if tag in _PARENTS:
            return parent in _PARENTS[tag]
        if tag in _PARAGRAPHS or tag == "hr" or len(self._writer.blocks) >= MAX_DEPTH:
            return False
        return tag != "table" or holds_data(node)

    def _enter_inline(self, tag: str, attributes: str = "") -> _Leave:
        inline = self._writer.inline
        if tag in inline or ("code" in inline and tag != "a"):
            return _nothing
        self._writer.open_inline(tag, attributes)
        return self._writer.close_inline

    def _enter_link(self, node: LexborNode) -> _Leave | None:
        href = node.attrs.sget("href", None)
        if href is None or "a" in self._writer.inline:
            return _nothing
        if self._source.is_here(href):
            if _is_permalink(node):
                return None
            if self._parent() in _HEADINGS:
                return _nothing
        url = href if _CONTACT.match(href) else self._source.link(href)
        if url is None or len(url) > MAX_ATTRIBUTE:
            return _nothing
        return self._enter_inline("a", f' href="{_quoted(url)}"')

    def _add_image(self, node: LexborNode) -> None:
        attribute = node.attrs.sget
        hrefs = (attribute("data-src"), attribute("src"), next(in_srcset(attribute("srcset")), ""))
        urls = (self._source.url(href) for href in hrefs if href.strip())
        url, alt = next(filter(None, urls), None), one_line(attribute("alt")[:MAX_ATTRIBUTE])
        if url and len(url) <= MAX_ATTRIBUTE and "code" not in self._writer.inline:
            self._writer.image(_quoted(url), alt)
        else:
            self._writer.text(alt)

    def _add_formula(self, node: LexborNode) -> None:
        tex = node.css_first("annotation[encoding='application/x-tex']")
        leave = self._enter_inline("code")
        self._writer.text(node.attrs.sget("alttext") or (tex or node).text())
        leave()


def _is_permalink(link: LexborNode) -> bool:
    inside = list(islice(link.traverse(include_text=True), _MAX_IN_PERMALINK + 1))
    if len(inside) > _MAX_IN_PERMALINK or not _PERMALINK.fullmatch(link.text()):
        return False
    return all(node.tag != "img" for node in inside)


def _is_signature(term: LexborNode) -> bool:
    """Whether `term` is a Sphinx signature with no links, which would split it into many spans."""
    is_marked = "sig" in term.attrs.sget("class").split()
    return is_marked and term.css_first("a:not(.headerlink), dl") is None


def _attributes(node: LexborNode, tag: str) -> str:
    if tag in ("td", "th"):
        return spans_of(node)
    start = node.attrs.sget("start") if tag == "ol" else ""
    return f' start="{int(start)}"' if start.isdecimal() and len(start) < 9 else ""


def _quoted(url: str) -> str:
    return url if _IS_PLAIN(url) else escape(quote(url, _SAFE_IN_URLS))
