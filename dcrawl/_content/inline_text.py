"""Writes a paragraph's content as plain text, with signs for the styles that change its meaning."""

import re

from dcrawl._content.blocks import Inline, Span, plain

# Raised or lowered text that reads rightly on the line: endings as in 1st, marks, and [1].
_NEEDS_NO_SIGN = re.compile(r"st|nd|rd|th|er|re|ème|TM|SM|\[.*\]|\W*")
_IS_ONE_TERM = re.compile(r"[-+\N{MINUS SIGN}]?\w+").fullmatch
_SLASHES = ("/", "\N{FRACTION SLASH}")
_LOWERED_DIGITS = str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉")


def inline_text(content: list[Inline], describes_images: bool = False) -> str:
    parts: list[str] = []
    for index, part in enumerate(content):
        if isinstance(part, str):
            parts.append(part)
        elif part.tag == "img":
            parts.append(f" {plain(part.content)} " if describes_images else "")
        else:
            text = inline_text(part.content, describes_images)
            if part.tag == "del":
                text = text and f"~~{text}~~"
            elif part.tag in ("sub", "sup"):
                text = _shifted(text, part.tag, content, index)
            parts.append(text)
    return "".join(parts)


def _shifted(text: str, tag: str, content: list[Inline], index: int) -> str:
    """Return the text of the `sub` or `sup` at `index`, so that 10^6 does not read as 106."""
    if _is_fraction(content[index : index + 3]):
        return f" {text}" if plain(content[max(index - 1, 0) : index])[-1:].isdigit() else text
    if _is_fraction(content[max(index - 2, 0) : index + 1]) or _NEEDS_NO_SIGN.fullmatch(text):
        return text
    if tag == "sub" and text.isdecimal():
        return text.translate(_LOWERED_DIGITS)
    stands_apart = _IS_ONE_TERM(text) and not plain(content[index + 1 : index + 2])[:1].isalnum()
    return ("^" if tag == "sup" else "_") + (text if stands_apart else f"({text})")


def _is_fraction(parts: list[Inline]) -> bool:
    match parts:
        case [Span(tag="sup"), str(slash), Span(tag="sub")]:
            return slash in _SLASHES
    return False
