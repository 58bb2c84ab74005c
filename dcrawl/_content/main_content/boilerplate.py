"""Removes the headers, footers, menus and cookie banners that a tag or a class marks as such.

Rules remove these, so that what they hold has no say in the model's choice. A name only makes a
part a candidate. It goes if its contents look like boilerplate too, and not if it is most of the
page.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from itertools import takewhile

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.names import CONSENT, FRAME, MENU, name_of, suggests_boilerplate
from dcrawl._content.main_content.outline import Outline, Part
from dcrawl._content.tree import holders, remove

_ASKS_CONSENT = re.compile(r"a[ck][ckz]?ept|agree|consent|privacy|uses? cookies", re.IGNORECASE)
_STAMP = re.compile(
    r"(?:built|generated|rendered|served) (?:at|in|on) |server time|(?<!\d)\d\d?:\d\d:\d\d", re.I
)
_CONTROLS = "button, input, [role=button], [onclick], a[href='#']"
_HEADINGS = "h1, h2, h3, h4, h5, h6"
_MENU_LINK_SHARE = 0.4
_BRIEF = 300
_ONLY_A_TITLE = 12


def remove_boilerplate(outline: Outline) -> None:
    """Remove it from both the outline and the page's tree."""
    remove(node for node in outline.textless if _is_menu_of_icons(node))
    page = outline.page
    if page is None:
        return
    with_content = holders(outline.root.css("pre, article, main"))
    # Parts of one name are judged together, since a list's items are each a small part of it.
    alike: dict[str, dict[Part, bool]] = defaultdict(dict)
    for name, part, may_frame in _candidates(page, may_frame=not page.is_main):
        if part.nodes[0].mem_id not in with_content and "footnote" not in name:
            alike[name][part] = may_frame
    dropped = {*_links_above_title(page), *_closing_line(page)}
    for name, parts in alike.items():
        is_rare = len(parts) <= 2  # unlike the header and footer of each card or post
        found = [part for part in parts if _is_boilerplate(part, name, is_rare, parts[part])]
        if found and not _are_the_page(found, page):
            dropped.update(found)
    if dropped:
        remove(node for part in dropped for node in part.nodes)
        outline.page = page if _prune(page, dropped) else None
        page.add_up()


def _is_menu_of_icons(node: LexborNode) -> bool:
    name = name_of(node, node.tag or "").lower()
    is_named = suggests_boilerplate(name) and (MENU.search(name) or FRAME.search(name))
    return bool(is_named and node.css_first("a[href]"))


def _links_above_title(page: Part) -> list[Part]:
    """Return the menus that nothing marks as such, but for their place before the `h1`."""
    above = list(takewhile(lambda part: not part.titles, page.passages())) if page.titles else []
    if 2 * sum(part.prose for part in above) > page.prose:
        return []
    return [part for part in above if part.linked > 3 * part.prose and not part.has_listing]


def _closing_line(page: Part) -> list[Part]:
    """Return the footer that nothing marks as such, but for its place and a © or a time stamp."""
    parent = last = page
    while last.parts and (last is page or last.prose > _BRIEF):
        parent, last = last, last.parts[-1]
    if page.is_main or last.titles or last.prose > _BRIEF or 2 * last.prose >= page.prose:
        return []
    text = "".join([node.text_lexbor() for node in last.nodes])
    # Unless the article has an element of its own, a time may well be part of it.
    is_after_article = any(part.titles and part.names and part.paragraphs for part in parent.parts)
    is_stamp = is_after_article and not last.has_listing and _STAMP.search(text)
    return [last] if is_stamp or ("©" in text and (last.names or is_after_article)) else []


def _candidates(parent: Part, may_frame: bool) -> Iterator[tuple[str, Part, bool]]:
    """Yield each suspect name with its part, and whether that lies outside `main` and articles."""
    for part in parent.parts:
        is_outside = may_frame
        for name in reversed(part.names):
            if name.startswith("article "):
                is_outside = False
            elif suggests_boilerplate(name):
                yield name.lower(), part, is_outside
        if part.parts:
            yield from _candidates(part, is_outside)


def _is_boilerplate(part: Part, name: str, is_rare: bool, is_outside: bool) -> bool:
    node, tag, is_brief = part.nodes[0], name.partition(" ")[0], part.prose <= _BRIEF
    if CONSENT.search(name) and _ASKS_CONSENT.search(node.text_lexbor()):
        return bool(node.css_first(_CONTROLS)) or (is_brief and not node.css_first(_HEADINGS))
    if is_rare and is_outside and tag in ("aside", "footer"):
        return tag == "footer" or part.links > 0
    if is_rare and is_brief and FRAME.search(name) and (is_outside or "footer" in name):
        return part.links > 0 or "foot" in name
    is_menu = tag == "aside" or MENU.search(name)
    return bool(is_menu) and part.linked > _MENU_LINK_SHARE * part.size


def _are_the_page(parts: list[Part], page: Part) -> bool:
    left = page.size - sum(part.size for part in parts)
    if left < _ONLY_A_TITLE:
        return True
    is_most_prose = 2 * sum(part.prose for part in parts) > page.prose > _BRIEF
    return is_most_prose or (page.is_main and 2 * left < page.size)


def _prune(part: Part, dropped: set[Part]) -> bool:
    """Take the dropped parts out of this one. Return whether any of it is left."""
    if part in dropped:
        return False
    if not part.parts:
        return True
    part.parts = [inner for inner in part.parts if _prune(inner, dropped)]
    return bool(part.parts)
