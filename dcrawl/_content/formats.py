"""Writes blocks as HTML and as plain text."""

from collections.abc import Iterator
from html import escape

from dcrawl._content.blocks import BARE, LISTS, Block, Inline, plain

_ON_NEXT_LINE = {("li", "li"), ("dt", "dt"), ("dt", "dd")}


def to_html(blocks: list[Block]) -> str:
    return "".join(map(_block_as_html, blocks)).rstrip()


def _block_as_html(block: Block) -> str:
    tag = block.tag
    if tag == BARE:
        return _content_as_html(block.content)
    if tag == "hr":
        return "<hr>\n"
    if tag == "pre":
        attributes = f' class="language-{block.language}"' if block.language else ""
        return f"<pre><code{attributes}>{escape(plain(block.content), quote=False)}</code></pre>\n"
    attributes = "".join([f' {name}="{value}"' for name, value in block.numbers.items()])
    inside = _content_as_html(block.content) or "".join(map(_block_as_html, block.children))
    return f"<{tag}{attributes}>{inside}</{tag}>\n"


def _content_as_html(content: list[Inline]) -> str:
    return "".join(map(_inline_as_html, content))


def _inline_as_html(part: Inline) -> str:
    if isinstance(part, str):
        return escape(part, quote=False).replace("\n", "<br>")
    if part.tag == "img":
        return f'<img src="{escape(part.url)}" alt="{escape(plain(part.content))}">'
    attributes = f' href="{escape(part.url)}"' if part.url else ""
    return f"<{part.tag}{attributes}>{_content_as_html(part.content)}</{part.tag}>"


def to_text(blocks: list[Block]) -> str:
    """Return plain text, with a blank line between paragraphs and a line for each item or row."""
    writer = _TextWriter()
    writer.add_blocks(blocks)
    return "".join(writer.parts[1:])


class _TextWriter:
    def __init__(self) -> None:
        self.parts: list[str] = []  # each line, after the gap that comes before it
        self._gap = "\n\n"
        self._follows_code = False

    def add_blocks(self, blocks: list[Block]) -> None:
        previous = None
        for block in blocks:
            if previous and _is_on_next_line(block, previous):
                self._gap = "\n"
            if block.tag == "pre":
                self.parts += "\n\n", plain(block.content)
                self._follows_code = True
            elif block.tag == "table":
                self._add_lines(list(map(_row_as_text, block.children)))
            elif block.content:
                self._add_lines(plain(block.content).split("\n"))
            else:
                self.add_blocks(block.children)
            previous = block

    def _add_lines(self, lines: list[str]) -> None:
        for number, line in enumerate(lines):
            if number:
                self._gap = "\n"
            if line := line.removeprefix(" "):  # the space came after an image
                self.parts += "\n\n" if self._follows_code else self._gap, line
                self._gap, self._follows_code = "\n\n", False


def _is_on_next_line(block: Block, previous: Block) -> bool:
    if previous.tag == BARE and block.tag in LISTS:
        return block.children[0].tag == "li" and plain(previous.content).strip() != ""
    return (previous.tag, block.tag) in _ON_NEXT_LINE


def _row_as_text(row: Block) -> str:
    cells = row.children if row.tag == "tr" else [row]
    return "\t".join([" ".join(" ".join(_texts(cell)).split()) for cell in cells])


def _texts(block: Block) -> Iterator[str]:
    yield plain(block.content)
    for child in block.children:
        yield from _texts(child)
