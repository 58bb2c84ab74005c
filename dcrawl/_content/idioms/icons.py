"""Puts words in the place of the icons in a table's cells, such as the ticks of a price list."""

import re

from selectolax.lexbor import LexborNode

from dcrawl._content.idioms.nodes import ancestors, first_nodes, name_of, small_text
from dcrawl._content.tree import outermost, remove

_ICONS = "svg, i, span:empty, div:empty, td:empty, [aria-label], [aria-hidden]"
_LABELS = ("aria-label", "title", "data-tooltip", "data-original-title", "data-bs-original-title")
_SIGN = re.compile(r"(?<![a-z])(?:(check(?:mark)?|tick)|times|xmark|cross|close|(?<=-)x)(?![a-z])")
_VERDICT = re.compile(
    r"yes|no|(?:not |un)?(?:available|included|supported)|excluded", re.IGNORECASE
)
_WORD = re.compile(r"[^\W_]")
_MAX_DEPTH_IN_CELL = 5


def name_icons(tables: list[LexborNode]) -> None:
    cells: dict[int, LexborNode] = {}
    for table in outermost(tables):
        for icon in table.css(_ICONS):
            path = (icon, *ancestors(icon, _MAX_DEPTH_IN_CELL))
            if cell := next((node for node in path if node.tag in ("td", "th")), None):
                cells[cell.mem_id] = cell
    for cell in cells.values():
        if (text := small_text(cell)) is not None:
            _name_icons_in(cell, text)


def name_verdicts(icons: list[LexborNode]) -> None:
    """Spell out the icons that say yes or no, as in a list of what a plan includes."""
    for icon in icons:
        if _VERDICT.fullmatch(label := icon.attrs.sget("aria-label")):
            icon.replace_with(f" {label} ")


def _name_icons_in(cell: LexborNode, text: str) -> None:
    elements = [node for node in first_nodes(cell) if node.is_element_node]
    has_words = bool(_WORD.search(text))
    icons = [node for node in elements if _is_icon(node, has_words)]
    named = outermost([icon for icon in icons if _label(icon)])
    for icon in named:
        # The page may have spelt it out for screen readers.
        if icon.tag == "svg" and _label(icon) in text:
            remove([icon])
        elif _label(icon) not in text:
            _write(_label(icon), icon, cell)
    if named:
        return
    if not has_words:  # a sign such as ✓ is all that the cell says
        for node in elements:
            if "aria-hidden" in node.attrs:
                del node.attrs["aria-hidden"]
    if not text and (sign := _SIGN.search(" ".join(map(_icon_name, icons)))):
        cell.insert_child("✓" if sign[1] else "✗")


def _is_icon(node: LexborNode, is_beside_words: bool) -> bool:
    if node.css_first("img, input, button") or any(
        above.tag == "button" for above in ancestors(node, 2)
    ):
        return False
    attribute = node.attrs.sget
    if attribute("role") == "img" or "material-" in attribute("class"):  # its text names a glyph
        return True
    if is_beside_words and (node.tag == "a" or attribute("aria-hidden") == "true"):
        return False
    return not _WORD.search(small_text(node) or "")


def _label(icon: LexborNode) -> str:
    title = icon.css_first("title") if icon.tag == "svg" else None
    labels = (*map(icon.attrs.sget, _LABELS), title.text() if title else "")
    return next(filter(None, map(str.strip, labels)), "")


def _icon_name(icon: LexborNode) -> str:
    attribute = icon.attrs.sget
    return f"{name_of(icon)} {attribute('data-icon')} {icon.tag == 'use' and attribute('href')}"


def _write(label: str, icon: LexborNode, cell: LexborNode) -> None:
    if icon.mem_id == cell.mem_id or icon.tag == "a":
        remove(list(icon.iter(include_text=True)))
        icon.insert_child(label)
    else:
        icon.replace_with(f" {label} ")
