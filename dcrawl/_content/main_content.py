"""Finds a page's main content, and removes boilerplate such as menus and cookie banners.

Losing content is worse than keeping a menu. So a tag or class name only makes an element a
candidate. It is removed if its contents look like boilerplate too, and never if it holds most of
the page.
"""

import re
from collections import defaultdict
from functools import lru_cache
from typing import NamedTuple

from selectolax.lexbor import LexborNode

from dcrawl._content.source import PageSource
from dcrawl._content.tree import holders, levels, one_line, outermost, remove

_MAIN = "main, [role=main]"
_USUAL_WRAPPERS = "article, #content, #main, #main-content"
_NEVER_TEXT = (
    "script, style, template, svg, iframe, canvas, audio, video, select, textarea, datalist, title"
)
_HIDDEN = (
    "noscript, [hidden]:not([hidden=until-found], [role=tabpanel]),"
    ":is([aria-hidden=true], [style*='display:none'], [style*='display: none'])"
    ":not([role=tabpanel], img)"
)
_LANDMARKS = (
    "nav, search, dialog, [role=navigation], [role=banner], [role=contentinfo], [role=search],"
    "[role=dialog], [role=alertdialog], a[class*=skip][href^='#']"
)
_MARGINS = ("header", "footer", "aside")
_CANDIDATES = "header, footer, aside, div, section, ul, ol, table, td, p"
_HEADINGS = "h1, h2, h3, h4, h5, h6"

_MENU = re.compile(
    r"(?:nav(?:bar|igation|links)?|menu(?:bar)?|sidebar|breadcrumbs?|pagination|pager|toolbar"
    r"|footer|share|sharing|social|skip-?links?|related-posts)"
    r"(?:[-_]+(?:left|right|top|bottom|wrap|wrapper|container|links|buttons))?(?!\S)"
)
_FRAME = re.compile(r"\s(?:(?:nav|site[-_]?)?(?:header|footer)|masthead|breadcrumbs?)(?!\S)")
_CONSENT = re.compile(r"cookie|consent|gdpr|onetrust")
_ASKS_CONSENT = re.compile(r"a[ck][ckz]?ept|agree|consent|privacy|uses? cookies", re.IGNORECASE)
_CONTROLS = "button, input, [role=button], [onclick], a[href='#']"

_MENU_LINK_SHARE = 0.4
_FEW_CHARACTERS = 300
_ICON_CHARACTERS = 8  # a linked image counts as this many characters
_ONLY_A_TITLE = 12
_LONGEST_NAME = 300
_MAX_CANDIDATE_DEPTH = 6  # within other candidates; each level costs one more reading of the page


class _Size(NamedTuple):
    """The characters of text outside and inside links, not counting white space."""

    prose: int
    linked: int

    @property
    def total(self) -> int:
        return self.prose + self.linked


def main_content(source: PageSource) -> list[LexborNode]:
    """Return the elements that hold the main content. Removes boilerplate from the tree."""
    body = source.tree.body
    if body is None:  # a frameset
        return []
    remove(body.css(_NEVER_TEXT))
    headline = _headline(body, source.title)
    whole = _length(body.text_lexbor())  # before anything more is removed
    _drop_hidden_and_navigation(body, whole)
    root = _main_element(body, whole)
    if root is None:
        _drop_boilerplate(body, is_whole_page=True)
        root = _wrapper(body) or body
    else:
        _drop_boilerplate(root, is_whole_page=False)
    return [headline, root] if headline and not _is_titled(root, source.title) else [root]


def _size(node: LexborNode) -> _Size:
    total, links = _length(node.text_lexbor()), node.css("a[href]")
    if not links:
        return _Size(total, 0)
    linked = _length("".join([link.text_lexbor() for link in outermost(links)]))
    return _Size(total - linked, linked + _ICON_CHARACTERS * len(node.css("a[href] > img")))


def _length(text: str) -> int:
    return len(text.encode("latin-1", "replace").translate(None, b" \n\t\xa0"))


def _headline(body: LexborNode, title: str) -> LexborNode | None:
    """Return the page's `h1`, which often lies outside the main content. Skip a linked logo."""
    for heading in reversed(outermost(body.css("h1"))):
        text = one_line(heading.text())
        if text and (_size(heading).prose or text == title):
            return heading
    return None


def _is_titled(root: LexborNode, title: str) -> bool:
    first = root.css_first(_HEADINGS)
    words = one_line(first.text()).strip("#¶ ") if first else ""
    return root.css_first("h1") is not None or (words != "" and title.startswith(words))


def _drop_hidden_and_navigation(body: LexborNode, whole: int) -> None:
    """Remove what the page hides or marks as navigation.

    An element that holds most of the page stays, since it probably just lacks its end tag.
    """
    unfolded = {button.attrs.sget("aria-controls") for button in body.css("[aria-controls]")}
    with_code, with_main = holders(body.css("pre")), holders(body.css(_MAIN))
    dropped = []
    for node, level in levels(body.css(f"{_HIDDEN}, {_LANDMARKS}")):
        if level > _MAX_CANDIDATE_DEPTH or node.tag == "body":
            continue
        is_panel = node.mem_id in with_code or (node.id in unfolded and node.css_first("p"))
        if is_panel and not _is_landmark(node):  # a tab or FAQ answer that a click reveals
            continue
        is_most = 2 * len(node.text_lexbor()) > whole and 2 * _size(node).prose > whole
        if not is_most and not (node.mem_id in with_main and node.css_first("h1, p")):
            dropped.append(node)
    remove(dropped)


def _is_landmark(node: LexborNode) -> bool:
    first = node.css_first(_LANDMARKS)  # a search begins with the node itself
    return first is not None and first.mem_id == node.mem_id


def _main_element(body: LexborNode, whole: int) -> LexborNode | None:
    """Return the element marked as main, unless nearly all the text lies outside it."""
    marked = outermost(body.css(_MAIN))
    if len(marked) != 1:
        return None
    inside = _length(marked[0].text_lexbor())
    # What is left of the body is no longer than the whole was, so it seldom needs measuring.
    is_credible = 5 * inside > whole or 5 * inside > _size(body).prose
    return marked[0] if is_credible else None


def _wrapper(body: LexborNode) -> LexborNode | None:
    """Return the element, such as an `article`, that holds nearly all the text outside links."""
    candidates = outermost(body.css(_USUAL_WRAPPERS))
    if len(candidates) != 1:
        return None
    inside, page = _size(candidates[0]), _size(body)
    holds_all = inside.prose >= 0.9 * page.prose and 3 * inside.total > page.total
    return candidates[0] if holds_all else None


def _drop_boilerplate(root: LexborNode, is_whole_page: bool) -> None:
    candidates = [
        node
        for node in root.css(_CANDIDATES)
        if _suggests_boilerplate(node.id, node.attributes.get("class")) or node.tag in _MARGINS
    ]
    if not candidates:
        return
    page = _size(root)
    articles = outermost(root.css("article")) if is_whole_page else []
    in_articles = {node.mem_id for article in articles for node in article.css(_CANDIDATES)}
    with_content = holders(root.css("pre, article, main"))
    # Elements of one name are judged together, since a list's items are each a small part of it.
    alike: dict[tuple[str | None, str], list[LexborNode]] = defaultdict(list)
    for node, level in levels(candidates):
        if level <= _MAX_CANDIDATE_DEPTH and node.mem_id != root.mem_id:
            alike[node.tag, _name(node.id, node.attributes.get("class"))].append(node)
    for (_, name), nodes in alike.items():
        may_frame = is_whole_page and len(nodes) <= 2
        boilerplate, prose, left = [], 0, page.total
        for node in nodes:
            if node.mem_id in with_content or "footnote" in name:
                continue
            size = _size(node)
            if _is_boilerplate(node, name, size, may_frame and node.mem_id not in in_articles):
                boilerplate.append(node)
                prose, left = prose + size.prose, left - size.total
        is_most_prose = 2 * prose > page.prose > _FEW_CHARACTERS
        is_most_of_main = not is_whole_page and 2 * left < page.total
        if not (is_most_prose or is_most_of_main or left < _ONLY_A_TITLE):
            remove(boilerplate)


def _name(identifier: str | None, classes: str | None) -> str:
    """Return an element's id and classes, each after a space."""
    return f" {identifier or ''} {classes or ''}"[: _LONGEST_NAME + 1].lower()


@lru_cache(4096)
def _suggests_boilerplate(identifier: str | None, classes: str | None) -> bool:
    name = _name(identifier, classes)
    return bool(_MENU.search(name) or _FRAME.search(name) or _CONSENT.search(name))


def _is_boilerplate(node: LexborNode, name: str, size: _Size, may_frame_page: bool) -> bool:
    is_brief = size.prose <= _FEW_CHARACTERS
    if _CONSENT.search(name) and _ASKS_CONSENT.search(node.text()):
        return bool(node.css_first(_CONTROLS)) or (is_brief and not node.css_first(_HEADINGS))
    if may_frame_page and node.tag in ("aside", "footer"):
        return node.tag == "footer" or size.linked > 0
    if may_frame_page and (node.tag == "header" or _FRAME.search(name)) and is_brief:
        return bool(size.linked) or "footer" in name
    is_menu = node.tag in ("aside", "footer") or _MENU.search(name)
    return bool(is_menu) and size.linked > _MENU_LINK_SHARE * size.total
