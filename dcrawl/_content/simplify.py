"""Rewrites the main content as blocks, which have only a few plain tags.

Every tag and attribute of the result is chosen here, not copied. So no script, event handler or
style gets through.
"""

import re
from collections.abc import Callable
from itertools import islice
from typing import ClassVar
from urllib.parse import quote

from selectolax.lexbor import LexborNode

from dcrawl._content.assets import in_srcset
from dcrawl._content.blocks import CELLS, HEADINGS, LISTS, Block, BlockBuilder
from dcrawl._content.code import Languages, code_of
from dcrawl._content.source import PageSource
from dcrawl._content.tables import holds_data, put_foot_last, spans_of
from dcrawl._content.tree import names, one_line

MAX_DEPTH = 24  # of lists, quotations and tables; deeper ones become paragraphs
MAX_ATTRIBUTE = 8192  # characters of a URL or an image's description

_CONTAINERS = names("blockquote dl ol table ul")
_LABELS = HEADINGS | names("dt th")  # in these, a button's text is content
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
_STYLES = {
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
_IS_PLAIN = re.compile(r"[\w#%&+,./:;=?@~-]*+", re.ASCII).fullmatch

_Leave = Callable[[], None]


def simplify(roots: list[LexborNode], source: PageSource) -> list[Block]:
    builder = BlockBuilder()
    for root in roots:
        _Walk(source, builder).through(root)
        builder.end_paragraph()
    if builder.room <= 0:
        source.note_cut()
    return builder.result()


def _nothing() -> None:
    pass


def _both(first: _Leave, second: _Leave) -> _Leave:
    def leave() -> None:
        first()
        second()

    return leave


class _Walk:
    """Walks a tree. Each `_enter` method returns what to do on leaving, or None to skip a node."""

    def __init__(self, source: PageSource, builder: BlockBuilder) -> None:
        self._source, self._builder = source, builder
        self._languages = Languages()

    def through(self, root: LexborNode) -> None:
        builder, separate, enter_for = self._builder, self._separate, self._ENTER.get
        # Between paragraphs these are empty. Most white space and most `div`s come there, and then
        # need no work.
        texts, contents = builder.texts, builder.contents
        stack: list[tuple[LexborNode | None, _Leave]] = []  # markup nests too deep for recursion
        node: LexborNode | None = root
        leave: _Leave | None
        while True:
            while node is not None:
                if (text := node.text_content) is not None:
                    if texts or contents or not text.isspace():
                        texts.append(text)
                    node = node.next
                    continue
                if builder.room <= 0:
                    break
                following, tag = node.next if stack else None, node.tag or ""
                if tag in _PARAGRAPHS:
                    leave = separate
                    if texts or contents:
                        separate()
                else:
                    leave = enter(self, node, tag) if (enter := enter_for(tag)) else _nothing
                if leave is not None:
                    stack.append((following, leave))
                    following = node.first_child
                node = following
            if not stack:
                return
            node, leave = stack.pop()
            if leave is not _nothing and (leave is not separate or texts or contents):
                leave()

    def _separate(self) -> None:
        """Set the text that follows apart from the text so far."""
        if self._builder.blocks[-1].tag in HEADINGS:
            self._builder.add_text(" ")
        else:
            self._builder.end_paragraph()

    def _enter_paragraph(self) -> _Leave:
        self._separate()
        return self._separate

    def _enter_block(self, node: LexborNode, tag: str) -> _Leave:
        builder = self._builder
        if not self._keeps(node, tag):
            return self._enter_paragraph()
        if tag == "table":
            put_foot_last(node)
        # Editors put a sublist after its item instead of in it, and browsers still indent it.
        is_stray_sublist = tag in LISTS and builder.reopen_item()
        builder.open_block(Block(tag, [], [], _numbers(node, tag)))
        if is_stray_sublist:
            return _both(builder.close_block, builder.close_block)
        if tag == "dt" and _is_signature(node):
            return _both(self._open_span("code"), builder.close_block)
        return builder.close_block

    def _keeps(self, node: LexborNode, tag: str) -> bool:
        blocks = self._builder.blocks
        if tag in _PARENTS:
            return blocks[-1].tag in _PARENTS[tag]
        if blocks[-1].tag in HEADINGS or len(blocks) > MAX_DEPTH:
            return False
        return tag != "table" or holds_data(node)

    def _enter_code_block(self, node: LexborNode, tag: str) -> _Leave | None:
        if self._builder.blocks[-1].tag in HEADINGS:
            return self._enter_paragraph()
        if code := code_of(node):
            self._builder.add_code(code, self._languages.of(node))
        return None

    def _enter_rule(self, node: LexborNode, tag: str) -> _Leave:
        if len(self._builder.blocks) == 1:
            self._builder.add_rule()
        return self._enter_paragraph()

    def _enter_line_break(self, node: LexborNode, tag: str) -> None:
        if self._builder.blocks[-1].tag in HEADINGS:
            self._builder.add_text(" ")
        else:
            self._builder.add_line_break()

    def _enter_button(self, node: LexborNode, tag: str) -> _Leave | None:
        return _nothing if self._builder.blocks[-1].tag in _LABELS else None

    def _enter_style(self, node: LexborNode, tag: str) -> _Leave:
        return self._open_span(_STYLES[tag])

    def _enter_link(self, node: LexborNode, tag: str) -> _Leave | None:
        href = node.attrs.sget("href", None)
        if href is None or "a" in self._builder.spans:
            return _nothing
        if "#" in href and self._source.is_here(href):
            if _is_permalink(node):
                return None
            if self._builder.blocks[-1].tag in HEADINGS:
                return _nothing
        url = href if _CONTACT.match(href) else self._source.link(href)
        if url is None or len(url) > MAX_ATTRIBUTE:
            return _nothing
        return self._open_span("a", _quoted(url))

    def _enter_image(self, node: LexborNode, tag: str) -> None:
        attribute = node.attributes.get
        url = (
            self._image_url(attribute("data-src"))
            or self._image_url(attribute("src"))
            or self._image_url(next(in_srcset(attribute("srcset") or ""), None))
        )
        alt = one_line((attribute("alt") or "")[:MAX_ATTRIBUTE])
        if url and len(url) <= MAX_ATTRIBUTE and "code" not in self._builder.spans:
            self._builder.add_image(_quoted(url), alt)
        else:
            self._builder.add_text(alt)

    def _image_url(self, href: str | None) -> str | None:
        return self._source.url(href) if href and href.strip() else None

    def _enter_formula(self, node: LexborNode, tag: str) -> None:
        tex = node.css_first("annotation[encoding='application/x-tex']")
        leave = self._open_span("code")
        self._builder.add_text(node.attrs.sget("alttext") or (tex or node).text())
        leave()

    def _open_span(self, tag: str, url: str = "") -> _Leave:
        spans = self._builder.spans
        if tag in spans or ("code" in spans and tag != "a"):
            return _nothing
        self._builder.open_span(tag, url)
        return self._builder.close_span

    _ENTER: ClassVar[dict[str, Callable[["_Walk", LexborNode, str], _Leave | None]]] = {
        **dict.fromkeys([*HEADINGS, *_CONTAINERS, *_PARENTS], _enter_block),
        **dict.fromkeys(_STYLES, _enter_style),
        "a": _enter_link,
        "br": _enter_line_break,
        "button": _enter_button,
        "hr": _enter_rule,
        "img": _enter_image,
        "math": _enter_formula,
        "pre": _enter_code_block,
    }


def _is_permalink(link: LexborNode) -> bool:
    inside = list(islice(link.traverse(include_text=True), _MAX_IN_PERMALINK + 1))
    if len(inside) > _MAX_IN_PERMALINK or not _PERMALINK.fullmatch(link.text()):
        return False
    return all(node.tag != "img" for node in inside)


def _is_signature(term: LexborNode) -> bool:
    """Whether `term` is a Sphinx signature with no links, which would split it into many spans."""
    is_marked = "sig" in term.attrs.sget("class").split()
    return is_marked and term.css_first("a:not(.headerlink), dl") is None


def _numbers(node: LexborNode, tag: str) -> dict[str, int]:
    if tag != "ol":
        return spans_of(node) if tag in CELLS else {}
    start = node.attrs.sget("start")
    return {"start": int(start)} if start.isdecimal() and len(start) < 9 else {}


def _quoted(url: str) -> str:
    return url if _IS_PLAIN(url) else quote(url, _SAFE_IN_URLS)
