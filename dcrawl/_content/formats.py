"""Writes blocks as HTML and as plain text."""

from collections.abc import Iterator, Mapping
from html import escape

from dcrawl._content.blocks import BARE, LISTS, Block, Inline, plain
from dcrawl._content.inline_text import inline_text
from dcrawl._content.lists import label_of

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
    if tag == "ol":
        return _numbered_list_as_html(block)
    return _element(block, block.numbers)


def _element(block: Block, attributes: Mapping[str, object], inside: str = "") -> str:
    inside = (
        inside or _content_as_html(block.content) or "".join(map(_block_as_html, block.children))
    )
    if block.alert:
        inside = f"<p><strong>{block.alert}</strong></p>\n{inside}"
    elif block.checked is not None:
        inside = f'<input type="checkbox" disabled{" checked" if block.checked else ""}> {inside}'
    written = "".join([f' {name}="{value}"' for name, value in attributes.items()])
    return f"<{block.tag}{written}>{inside}</{block.tag}>\n"


def _numbered_list_as_html(block: Block) -> str:
    """Return an `ol`, in which an item has a `value` only if counting would give it another."""
    start = expected = next((item.numbers["value"] for item in block.children if item.numbers), 1)
    parts = []
    for child in block.children:
        if child.tag == "li":
            parts.append(
                _element(child, {} if child.numbers["value"] == expected else child.numbers)
            )
            expected = child.numbers["value"] + 1
        else:
            parts.append(_block_as_html(child))
    attributes: dict[str, object] = {} if start == 1 else {"start": start}
    if block.style:
        attributes["type"] = block.style
    return _element(block, attributes, "".join(parts))


def _content_as_html(content: list[Inline]) -> str:
    return "".join(map(_inline_as_html, content))


def _inline_as_html(part: Inline) -> str:
    if isinstance(part, str):
        return escape(part, quote=False).replace("\n", "<br>")
    if part.tag == "img":
        return f'<img src="{escape(part.url)}" alt="{escape(plain(part.content))}">'
    if part.tag == "math":
        return _content_as_html(part.content)
    attributes = f' href="{escape(part.url)}"' if part.url else ""
    return f"<{part.tag}{attributes}>{_content_as_html(part.content)}</{part.tag}>"


def to_text(blocks: list[Block]) -> str:
    """Return plain text, with a blank line between paragraphs and a line for each item or row."""
    writer = _TextWriter()
    writer.add_children(Block("body", [], blocks))
    return "".join(writer.parts[1:])


class _TextWriter:
    def __init__(self) -> None:
        self.parts: list[str] = []  # each line, after the gap that comes before it
        self._gap = "\n\n"
        self._follows_code = False
        self._label = ""  # what the next line begins with, such as an item's number

    def add_children(self, parent: Block) -> None:
        previous = None
        for block in parent.children:
            if previous and _is_on_next_line(block, previous):
                self._gap = "\n"
            if block.tag == "pre":
                if self._label:
                    label, self._label = self._label.rstrip(), ""
                    self._add_lines([label])
                self.parts += "\n\n", plain(block.content)
                self._follows_code = True
            elif block.tag == "table":
                self._add_lines(list(map(_row_as_text, block.children)))
            elif block.content:
                self._add_lines(inline_text(block.content).split("\n"))
            else:
                self._label += _label(block, parent)
                self.add_children(block)
                self._label = ""
            previous = block

    def _add_lines(self, lines: list[str]) -> None:
        for number, line in enumerate(lines):
            if number:
                self._gap = "\n"
            line = line.removeprefix(" ")  # the space came after an image
            if line:
                self.parts += "\n\n" if self._follows_code else self._gap, self._label + line
                self._gap, self._follows_code, self._label = "\n\n", False, ""


def _label(block: Block, parent: Block) -> str:
    return f"{block.alert}: " if block.alert else label_of(block, parent)


def _is_on_next_line(block: Block, previous: Block) -> bool:
    if previous.tag == BARE and block.tag in LISTS:
        return block.children[0].tag == "li" and plain(previous.content).strip() != ""
    return (previous.tag, block.tag) in _ON_NEXT_LINE


def _row_as_text(row: Block) -> str:
    """Return a row's cells between tabs. An image that is all of a cell gives its description."""
    cells = row.children if row.tag == "tr" else [row]
    return "\t".join([_cell_as_text(cell, False) or _cell_as_text(cell, True) for cell in cells])


def _cell_as_text(cell: Block, describes_images: bool) -> str:
    return " ".join(" ".join(_texts(cell, describes_images)).split())


def _texts(block: Block, describes_images: bool) -> Iterator[str]:
    yield inline_text(block.content, describes_images)
    for child in block.children:
        yield _label(child, block)
        yield from _texts(child, describes_images)
