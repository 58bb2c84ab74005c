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

from dcrawl._content import admonitions
from dcrawl._content.blocks import CELLS, HEADINGS, LISTS, Block, BlockBuilder
from dcrawl._content.code import Languages, code_of
from dcrawl._content.idioms.disclosures import asks_question
from dcrawl._content.images import address_of, formula_in
from dcrawl._content.lists import Numbering, state_of, style_of
from dcrawl._content.source import PageSource
from dcrawl._content.styles import rewrite_styles
from dcrawl._content.tables import holds_data, put_foot_last, spans_of
from dcrawl._content.tex import Formula, FormulaFinder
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
    " header hgroup legend main nav p section"
)
_STYLES = {
    **dict.fromkeys(["b", "strong"], "strong"),
    **dict.fromkeys(["i", "em", "var", "dfn", "cite"], "em"),
    **dict.fromkeys(["code", "kbd", "samp", "tt"], "code"),
    **dict.fromkeys(["del", "s", "strike"], "del"),
}
_PERMALINK = re.compile(r"[\s\u200b¶#§🔗\ue000-\uf8ff]*+")  # the last are icon fonts' signs
_MAX_IN_PERMALINK = 8  # nodes
_CONTACT = re.compile(r"(?:mailto|tel):", re.IGNORECASE)
_SAFE_IN_URLS = "!#$%&'()*+,/:;=?@[]^{}"
_IS_PLAIN = re.compile(r"[\w#%&+,./:;=?@~-]*+", re.ASCII).fullmatch

_Leave = Callable[[], None]


def simplify(roots: list[LexborNode], source: PageSource) -> list[Block]:
    builder = BlockBuilder(FormulaFinder(source.markup))
    for root in roots:
        rewrite_styles(root)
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
        self._is_in_button = False  # each of many nested ones would read all their text
        self._numberings: dict[int, Numbering] = {}  # of the open `ol` at each depth

    def through(self, root: LexborNode) -> None:
        builder, separate, enter_for = self._builder, self._separate, self._ENTER.get
        # Between paragraphs these are empty. Most white space and most `div`s come there, and then
        # need no work.
        texts, contents, blocks = builder.texts, builder.contents, builder.blocks
        is_ordinary = admonitions.CLASSES.isdisjoint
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
                first = node.first_child
                if tag in _PARAGRAPHS:
                    leave = separate
                    if texts or contents:
                        separate()
                    if first is None:
                        leave = None
                    elif (named := node.attrs.sget("class")) and not is_ordinary(named.split()):
                        leave = self._enter_admonition(node)
                    elif blocks[-1].alert and not blocks[-1].children:
                        leave = self._enter_title(node) if admonitions.is_title(node) else leave
                elif enter := enter_for(tag):
                    leave = enter(self, node, tag)
                    first = node.first_child if tag == "table" else first  # its foot has moved
                else:
                    leave = None if first is None else _nothing
                if leave is not None:
                    stack.append((following, leave))
                    following = first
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
        elif tag == "blockquote" and admonitions.kind_of(node):
            return self._enter_admonition(node)
        # Editors put a sublist after its item instead of in it, and browsers still indent it.
        is_stray_sublist = tag in LISTS and builder.reopen_item()
        builder.open_block(self._block_for(node, tag))
        if is_stray_sublist:
            return _both(builder.close_block, builder.close_block)
        if tag == "dt" and _is_signature(node):
            return _both(self._open_span("code"), builder.close_block)
        return builder.close_block

    def _block_for(self, node: LexborNode, tag: str) -> Block:
        block, blocks = Block(tag, [], [], {}), self._builder.blocks
        if tag == "li":
            block.checked = state_of(node)
            if blocks[-1].tag == "ol":
                block.numbers["value"] = self._numberings[len(blocks) - 1].number(node)
        elif tag in CELLS:
            block.numbers = spans_of(node)
        elif tag == "ol":
            block.style, self._numberings[len(blocks)] = style_of(node), Numbering(node)
        return block

    def _enter_admonition(self, node: LexborNode) -> _Leave:
        builder, kind = self._builder, admonitions.kind_of(node)
        around = builder.blocks[-1]
        is_same = around.alert == kind and not around.children  # a wrapper of the same box
        if not kind or is_same or around.tag in HEADINGS or len(builder.blocks) > MAX_DEPTH:
            return self._enter_paragraph()
        box = Block("blockquote", [], [], alert=kind)
        builder.open_block(box)

        def leave() -> None:
            builder.close_block()
            if box.children:
                around.children[-1:] = admonitions.finished(box)

        return leave

    def _enter_title(self, node: LexborNode, tag: str = "") -> _Leave:
        """Enter the label of a panel or an admonition, which is bold unless it is a heading."""
        self._separate()
        is_plain = "strong" in self._builder.spans or self._builder.blocks[-1].tag in HEADINGS
        if is_plain or any(inner.tag in HEADINGS for inner in islice(node.traverse(), 8)):
            return self._separate
        return _both(self._open_span("strong"), self._separate)

    def _enter_checkbox(self, node: LexborNode, tag: str) -> None:
        builder = self._builder
        block, checked = builder.blocks[-1], state_of(node)
        if checked is None:
            return
        if block.tag == "li" and len(block.children) <= 1:
            block.checked = checked
        elif block.tag in CELLS or "disabled" in node.attrs:
            builder.add_text("[x] " if checked else "[ ] ")

    def _keeps(self, node: LexborNode, tag: str) -> bool:
        blocks = self._builder.blocks
        if tag in _PARENTS:
            return blocks[-1].tag in _PARENTS[tag]
        if blocks[-1].tag in HEADINGS or len(blocks) > MAX_DEPTH:
            return False
        if tag != "table":
            return True
        return holds_data(node) and not (blocks[-1].alert and admonitions.is_frame(node))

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
        if self._builder.blocks[-1].tag in _LABELS:
            return _nothing
        if self._is_in_button or not asks_question(node):
            return None
        self._is_in_button = True
        return _both(self._enter_title(node), self._leave_button)

    def _leave_button(self) -> None:
        self._is_in_button = False

    def _enter_style(self, node: LexborNode, tag: str) -> _Leave:
        return self._open_span(_STYLES[tag])

    def _enter_shifted(self, node: LexborNode, tag: str) -> _Leave:
        """Enter a `sub` or `sup`. Where it cannot be a span, a sign sets it apart."""
        builder = self._builder
        if (tag in builder.spans or "code" in builder.spans) and builder.texts:
            builder.add_text("^" if tag == "sup" else "_")
        return self._open_span(tag)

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
        alt = one_line(node.attrs.sget("alt")[:MAX_ATTRIBUTE])
        if alt and (formula := formula_in(node, alt)):
            self._builder.add_formula(formula)
            return
        if not alt and self._builder.blocks[-1].tag in CELLS:
            label = node.attrs.sget("aria-label") or node.attrs.sget("title")
            alt = one_line(label[:MAX_ATTRIBUTE])
        url = self._source.url(address) if (address := address_of(node)) else None
        if url and len(url) <= MAX_ATTRIBUTE and "code" not in self._builder.spans:
            self._builder.add_image(_quoted(url), alt)
        else:
            self._builder.add_text(alt)

    def _enter_formula(self, node: LexborNode, tag: str) -> None:
        attribute = node.attrs.sget
        self._builder.add_formula(Formula(attribute("alttext"), attribute("display") == "block"))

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
        "amp-img": _enter_image,
        "br": _enter_line_break,
        "button": _enter_button,
        "hr": _enter_rule,
        "img": _enter_image,
        "input": _enter_checkbox,
        "math": _enter_formula,
        "pre": _enter_code_block,
        "sub": _enter_shifted,
        "summary": _enter_title,
        "sup": _enter_shifted,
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


def _quoted(url: str) -> str:
    return url if _IS_PLAIN(url) else quote(url, _SAFE_IN_URLS)
