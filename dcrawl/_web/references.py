"""Character references, such as `&amp;` and `&#233;`.

`html.unescape` will not do for URLs: it reads `?a=1&copy=2` as `?a=1©=2`.
"""

import html
import re
from html.entities import html5 as _NAMED

_REFERENCE = re.compile(r"&(?:#0*([0-9]+)|#[xX]0*([0-9a-fA-F]+)|([a-zA-Z0-9]{1,32}))(;?)")
_ENOUGH_DIGITS = 8  # to be past the last code point


def decode_xml(text: str) -> str:
    """Decode the references that end in a semicolon, HTML's names included. A bare `&` stays."""
    return _REFERENCE.sub(lambda ref: _character(ref) if ref[4] else ref[0], text)


def _character(reference: re.Match[str]) -> str:
    return _NAMED.get(reference[0][1:], reference[0]) if reference[3] else _numeric(reference)


def _numeric(reference: re.Match[str]) -> str:
    digits, base = (reference[1], 10) if reference[1] else (reference[2], 16)
    number = int(digits[:_ENOUGH_DIGITS], base)
    # `unescape` drops control characters, which browsers keep.
    return html.unescape(f"&#{number};") or chr(number)
