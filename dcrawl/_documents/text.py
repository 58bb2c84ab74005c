"""Markdown and plain text as HTML."""

import re
from html import escape

from dcrawl._documents import Converted
from dcrawl._web.encodings import text_encoding, to_utf8
from dcrawl._web.mime import charset

MAX_CHARACTERS = 2_000_000

_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f]")
_FRONT_MATTER = re.compile(r"\A---\n((?:[\w-]++:.*+\n)(?:.*+\n)*?)---(?:\n|\Z)")
_FIELD = re.compile(r"^(title|description|author|date):[ \t]*+(.+)", re.MULTILINE)


def convert_text(content_type: str | None, body: bytes) -> Converted:
    """Keep the text's lines and spaces, since they are all the structure that it has."""
    text, cut = _decoded(content_type, body)
    return Converted(f"<pre>{escape(text)}</pre>", cut=cut)


def convert_markdown(content_type: str | None, body: bytes) -> Converted:
    from markdown_it import MarkdownIt

    text, cut = _decoded(content_type, body)
    fields = {}
    if front_matter := _FRONT_MATTER.match(text):
        fields = {name: value.strip("\"' ") for name, value in _FIELD.findall(front_matter[1])}
        text = text[front_matter.end() :]
    text = text.strip("\n")

    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tokens = parser.parse(text)
    last = tokens[-1] if tokens else None
    if last and last.type == "fence" and not (last.level or text.rstrip().endswith(last.markup)):
        text += f"\n{last.markup}"  # or the code would run on into whatever is put after it
    heading = next((tokens[at + 1] for at, token in enumerate(tokens) if token.tag == "h1"), None)
    words = (part.content for part in heading.children or ()) if heading else ()
    head = head_of(fields.pop("title", "") or "".join(words), fields)
    return Converted(head + parser.renderer.render(tokens, parser.options, {}), text, cut)


def head_of(title: str, metas: dict[str, str]) -> str:
    elements = (f'<meta name="{name}" content="{escape(text)}">' for name, text in metas.items())
    return f"<title>{escape(title)}</title>{''.join(elements)}<body>"


def _decoded(content_type: str | None, body: bytes) -> tuple[str, str | None]:
    """Return the text, and the `cut` if that is not all of it."""
    text = to_utf8(body, text_encoding(body, charset(content_type))).decode(errors="replace")
    start = text[:MAX_CHARACTERS].replace("\r\n", "\n").replace("\r", "\n")
    return _CONTROLS.sub("", start), "too_much_content" if len(text) > MAX_CHARACTERS else None
