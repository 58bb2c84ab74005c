"""The numbers of a list's items, and the boxes of a task list."""

import re
from collections.abc import Iterator
from itertools import count

from selectolax.lexbor import LexborNode

from dcrawl._content.blocks import Block

_INTEGER = re.compile(r"\s*+([-+]?\d{1,8})(?!\d)", re.ASCII)
_NAMED_STYLE = re.compile(r"(lower|upper)-?(alpha|latin|roman)")
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40}
_ROMAN |= {"x": 10, "ix": 9, "v": 5, "iv": 4, "i": 1}
_TICKED = {"checked", "done", "is-checked"}
_STATES = {"true": True, "checked": True, "false": False, "unchecked": False}


class Numbering:
    """Counts the items of an `ol` as a browser does."""

    def __init__(self, node: LexborNode) -> None:
        attributes = node.attributes
        self._step = -1 if "reversed" in attributes else 1
        first = sum(child.tag == "li" for child in node.iter()) if self._step < 0 else 1
        self._numbers = count(_integer(attributes.get("start"), first), self._step)

    def number(self, item: LexborNode) -> int:
        number = _integer(item.attrs.sget("value"), next(self._numbers))
        self._numbers = count(number + self._step, self._step)
        return number


def _integer(written: str | None, default: int) -> int:
    return int(found[1]) if written and (found := _INTEGER.match(written)) else default


def style_of(node: LexborNode) -> str | None:
    """Return "a", "A", "i" or "I" for an `ol` that counts in letters or Roman numerals."""
    attribute = node.attrs.sget
    if named := _NAMED_STYLE.search(f"{attribute('style')} {attribute('class')}"):
        style = "i" if named[2] == "roman" else "a"
        return style.upper() if named[1] == "upper" else style
    return attribute("type") if attribute("type") in ("a", "A", "i", "I") else None


def numeral(number: int, style: str | None) -> str:
    if style is None or not 0 < number < 4000:
        return str(number)
    letters = "".join(_roman(number)) if style in "iI" else _alphabetic(number)
    return letters.upper() if style.isupper() else letters


def _roman(number: int) -> Iterator[str]:
    for letters, value in _ROMAN.items():
        times, number = divmod(number, value)
        yield letters * times


def _alphabetic(number: int) -> str:
    before, last = divmod(number - 1, 26)
    return (_alphabetic(before) if before else "") + chr(ord("a") + last)


def state_of(node: LexborNode) -> bool | None:
    """Whether a checkbox, or an item that stands for one, is ticked. None if it is neither."""
    attributes = node.attributes
    get = attributes.get
    if node.tag == "input":
        is_box = (get("type") or "").lower() == "checkbox" and not _opens_panel(node)
        return "checked" in attributes if is_box else None
    if declared := get("data-checked") or get("aria-checked") or get("data-list"):
        return _STATES.get(declared)
    if "task-list-item" in (classes := get("class") or "") or "data-inline-task-id" in attributes:
        return not _TICKED.isdisjoint(classes.split())
    return None


def _opens_panel(box: LexborNode) -> bool:
    name = f"{box.attrs.sget('class')} {box.id}"
    return any(word in name for word in ("accordion", "collaps", "fold", "toggle"))


def box_of(item: Block) -> str:
    return "" if item.checked is None else "[x] " if item.checked else "[ ] "


def label_of(item: Block, parent: Block) -> str:
    """Return the number and the box that begin an item in plain text, if it has them."""
    number = item.numbers.get("value")
    return ("" if number is None else f"{numeral(number, parent.style)}. ") + box_of(item)
