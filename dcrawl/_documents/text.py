"""Plain text as HTML."""

import re
from html import escape

from dcrawl._documents import Converted
from dcrawl._web.encodings import text_encoding, to_utf8
from dcrawl._web.mime import charset

MAX_CHARACTERS = 2_000_000

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")


def convert_text(content_type: str | None, body: bytes) -> Converted:
    """Keep the text's lines and spaces, since they are all the structure that it has."""
    text, cut = decoded(content_type, body)
    return Converted(f"<pre>{escape(text)}</pre>", cut)


def decoded(content_type: str | None, body: bytes) -> tuple[str, str | None]:
    """Return the text, and the `cut` if that is not all of it."""
    text = to_utf8(body, text_encoding(body, charset(content_type))).decode(errors="replace")
    start = text[:MAX_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("", start), "too_much_content" if len(text) > MAX_CHARACTERS else None
