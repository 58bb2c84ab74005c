"""Removes the headers, footers, menus and cookie banners that a tag or a class marks as such.

Rules remove these, so that what they hold has no say in the model's choice. A name only makes a
part a candidate. It goes if its contents look like boilerplate too, and not if it is most of the
page.
"""

import re
from collections import defaultdict
from collections.abc import Iterator

from selectolax.lexbor import LexborNode

from dcrawl._content.main_content.names import CONSENT, FRAME, MENU, name_of, suggests_boilerplate
from dcrawl._content.main_content.outline import Outline, Part
from dcrawl._content.tree import holders, remove

_ASKS_CONSENT = re.compile(r"a[ck][ckz]?ept|agree|consent|privacy|uses? cookies", re.IGNORECASE)
_CONTROLS = "button, input, [role=button], [onclick], a[href='#']"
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
    dropped: set[Part] = set()
    for name, parts in alike.items():
        found = [p for p in parts if _is_boilerplate(p, name, parts[p] and len(parts) <= 2)]
        if found and not _are_the_page(found, name, page):
            dropped.update(found)
    if dropped:
        remove(node for part in dropped for node in part.nodes)
        outline.page = page if _prune(page, dropped) else None
        page.add_up()


def _is_menu_of_icons(node: LexborNode) -> bool:
    name = name_of(node, node.tag or "").lower()
    is_named = suggests_boilerplate(name) and (MENU.search(name) or FRAME.search(name))
    return bool(is_named and node.css_first("a[href]"))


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


def _is_boilerplate(part: Part, name: str, may_frame_page: bool) -> bool:
    node, tag, is_brief = part.nodes[0], name.partition(" ")[0], part.prose <= _BRIEF
    if CONSENT.search(name) and _ASKS_CONSENT.search(node.text_lexbor()):
        return bool(node.css_first(_CONTROLS)) or (is_brief and not part.headings)
    if may_frame_page and tag in ("aside", "footer"):
        return tag == "footer" or part.links > 0
    if may_frame_page and is_brief and FRAME.search(name):
        return part.links > 0 or "footer" in name
    is_menu = tag == "aside" or MENU.search(name)
    return bool(is_menu) and part.linked > _MENU_LINK_SHARE * part.size


def _are_the_page(parts: list[Part], name: str, page: Part) -> bool:
    left = page.size - sum(part.size for part in parts)
    if left < _ONLY_A_TITLE:
        return True
    has_other_title = page.titles > sum(part.titles for part in parts)
    if CONSENT.search(name) and (has_other_title if page.titles else left > _BRIEF):
        return False  # a request for consent can be longer than the article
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
