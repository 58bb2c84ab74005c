"""Writes blocks as GitHub's flavour of Markdown."""

import re
from collections.abc import Iterator
from itertools import product

from dcrawl._content.blocks import BARE, HEADINGS, LISTS, Block, BlockBuilder, Inline, plain
from dcrawl._content.inline_markdown import code_span, inline_markdown
from dcrawl._content.lists import box_of, label_of, numeral
from dcrawl._content.tree import names

# Each of these ends where a backslash keeps a line from beginning a block.
_BEGINS_BLOCK = re.compile(
    r"(?=[-+](?: |$)|#{1,6}(?: |$)|>|-[- ]*+$)|\d{1,9}(?=[.)](?: |$))", re.MULTILINE
)
_INTERRUPTS_PARAGRAPH = re.compile(
    r"\n(?:(?=[-+] |#{1,6}(?: |$)|>|:?-[-:| ]*+$|=++$)|0{0,8}1(?=[.)] ))", re.MULTILINE
)
_CHECKBOXES = ("[ ] ", "[x] ", "[X] ")
_DEFINES_LINK = re.compile(r"\[(?:\\.|[^\[\]\\])*+\]:")
_CLOSES_HEADING = re.compile(r"(?<![^ ])(?=#++\Z)")
_HYPHEN_IN_TEXT = re.compile(r"(\]\(\S*+|<[^\s<]*+|`.*`|\$.*\$)|-")  # skips URLs, code and TeX
_FENCE = re.compile(r"```+")
_NEW_LINE = re.compile(r"\n(?=[^\n])")

_LISTS = ["tight list", "loose list"]
_NEED_ROOM = names("blockquote dl p pre table")  # in an item, these call for blank lines
_Spacing = dict[tuple[str | None, str], str]


def _gaps(before: list[str], after: list[str], gap: str = "\n") -> _Spacing:
    return dict.fromkeys(product(before, after), gap)


# For each place, the kinds of neighbouring blocks whose gap is not one blank line. Any change to
# these changes users' files, although their sites are the same.
_IN_BODY = {
    **_gaps(["p", "heading", "loose list", "pre"], ["blockquote"]),
    **_gaps(["blockquote"], ["hr"]),
}
_IN_QUOTE = {
    **_gaps(["heading", *_LISTS, "table"], ["heading"]),
    **_gaps(["heading"], ["p"]),
    **_gaps(["heading"], _LISTS, "\n\n\n"),
}
_IN_ITEM = {
    **_gaps([BARE, "p", "heading", *_LISTS, "pre", "table"], ["blockquote"]),
    **_gaps([BARE, "heading", "blockquote", "table"], ["heading"]),
    **_gaps([BARE, "heading"], ["table"]),
}
_IN_TIGHT_ITEM = _IN_ITEM | _gaps([BARE, "heading", *_LISTS], ["heading", *_LISTS])


def to_markdown(blocks: list[Block]) -> str:
    return _blocks(blocks, _IN_BODY)


def _blocks(blocks: list[Block], spacing: _Spacing, table_indent: int = 0) -> str:
    parts: list[str] = []
    previous: str | None = None
    last_delimiter = None  # of a numbered list; only the other one keeps the next list apart
    for block in _flattened(blocks):
        kind, delimiter = block.tag, None
        if kind in ("p", BARE):
            markdown = _paragraph(block)
        elif kind in HEADINGS:
            kind, markdown = "heading", _heading(block)
        elif kind in LISTS:
            if kind == "ol" and _can_be_numbered(block):
                delimiter = ")" if last_delimiter == "." else "."
            is_tight = _is_tight(block)
            kind = "tight list" if is_tight else "loose list"
            markdown = _list(block, is_tight, delimiter)
            if previous == BARE and not markdown.startswith(("- ", "1. ")):
                previous = None  # no other list can interrupt a paragraph
        elif kind == "pre":
            markdown = _code_block(block)
        elif kind == "blockquote":
            kind, markdown = "alert" if block.alert else kind, _quotation(block)
        elif kind == "table":
            markdown = _table(block, " " * table_indent)
        elif kind == "hr":
            markdown = "---"
        else:  # a term or definition begins
            markdown, previous = "", None
        if markdown:
            parts += spacing.get((previous, kind), "\n\n"), markdown
            previous, last_delimiter = kind, delimiter
    return "".join(parts[1:])


def _flattened(blocks: list[Block]) -> Iterator[Block]:
    """Yield the blocks, and after a definition list what is in it: Markdown has no such lists."""
    for block in blocks:
        yield block
        if block.tag in ("dl", "dt", "dd"):
            for inner in _flattened(block.children):
                yield Block("p", inner.content) if inner.tag == BARE else inner


def _paragraph(block: Block) -> str:
    text = inline_markdown(block.content)
    if found := _BEGINS_BLOCK.match(text):
        text = f"{found[0]}\\{text[found.end() :]}"
    elif "]:" in text and _DEFINES_LINK.match(text):  # in code, where it cannot be escaped
        text = f"&#32;{text}"
    if "\n" in text:
        text = _INTERRUPTS_PARAGRAPH.sub(r"\g<0>\\", text).replace("\n", "  \n")
    return text


def _heading(heading: Block) -> str:
    text = _heading_text(heading)
    if text.endswith("#"):
        text = _CLOSES_HEADING.sub(r"\\", text)
    return text and f"{'#' * int(heading.tag[1])} {text}"


def _heading_text(heading: Block) -> str:
    content = heading.children[0].content
    text = inline_markdown(content)
    return inline_markdown(_with_images_described(content)) if "![" in text else text


def _with_images_described(content: list[Inline]) -> list[Inline]:
    """Return the content with each image's description in its place."""
    builder = BlockBuilder()

    def add(part: Inline) -> None:
        if isinstance(part, str):
            builder.add_text(part)
        elif part.tag != "img":
            builder.open_span(part.tag, part.url)
            for inner in part.content:
                add(inner)
            builder.close_span()
        elif description := plain(part.content):
            builder.add_text(f" {description} ")

    for part in content:
        add(part)
    return [part for paragraph in builder.result() for part in paragraph.content]


def _code_block(block: Block) -> str:
    code = plain(block.content)
    fence = max(_FENCE.findall(code), default="``") + "`"
    return f"{fence}{block.language or ''}\n{code}\n{fence}"


def _quotation(block: Block) -> str:
    markdown = _blocks(block.children, _IN_QUOTE)
    if markdown.startswith("[!") and not markdown.startswith("[!["):  # it would read as an alert
        markdown = markdown.replace("!", "\\!", 1)
    if markdown and block.alert:
        # Only a paragraph may follow directly, and not one that would underline a heading or row.
        is_safe = block.children[0].tag == "p" and not markdown.startswith(("=", ":", "-", "|"))
        gap = "\n" if is_safe else "\n\n"
        markdown = f"[!{block.alert.upper()}]{gap}{markdown}"
    return markdown and "\n".join([f"> {line}" if line else ">" for line in markdown.split("\n")])


def _list(block: Block, is_tight: bool, delimiter: str | None) -> str:
    spacing = _IN_TIGHT_ITEM if is_tight else _IN_ITEM
    parts: list[str] = []
    follows_item = False
    for child in block.children:
        if child.tag == "li":
            marker, label = "-", box_of(child)
            if delimiter:
                marker = f"{child.numbers['value']}{delimiter}"
            elif child.numbers:
                number = numeral(child.numbers["value"], block.style)
                label += f"{number}\\. " if number.isdecimal() else f"{number}. "
            markdown = _item(child, marker, label, spacing)
        else:
            markdown = _blocks([child], spacing)
        parts += "\n" if is_tight and follows_item and child.tag == "li" else "\n\n", markdown
        follows_item = child.tag == "li" or child.tag in LISTS
    return "".join(parts[1:])


def _can_be_numbered(block: Block) -> bool:
    """Whether Markdown has the list's numbers. If not, they follow the bullets as text."""
    return not block.style and all(item.numbers.get("value", 0) >= 0 for item in block.children)


def _item(item: Block, marker: str, label: str, spacing: _Spacing) -> str:
    markdown = _blocks(item.children, spacing, table_indent=3 - len(marker))
    if label:
        markdown = (
            label + markdown
            if item.children[0].tag in (BARE, "p")
            else f"{label.rstrip()}\n\n{markdown}"
        )
    elif markdown.startswith(_CHECKBOXES):
        markdown = f"\\{markdown}"
    # An indented table begins on the next line, so that its rows line up.
    markdown = marker + ("\n" if markdown.startswith(" ") else " ") + markdown
    if "\n" in markdown:
        return _NEW_LINE.sub("\n " + " " * len(marker), markdown)
    return markdown.rstrip()


def _is_tight(block: Block) -> bool:
    """Whether a list needs no blank lines between its items."""
    items = [child for child in block.children if child.tag == "li"]
    has_paragraphs = any(child.tag == "p" for item in items for child in item.children)
    return not has_paragraphs and not any(map(_needs_room, items[:-1]))


def _needs_room(block: Block) -> bool:
    return block.tag in _NEED_ROOM or any(map(_needs_room, block.children))


def _table(table: Block, indent: str) -> str:
    captions = (_caption(child) for child in table.children if child.tag == "caption")
    parts = [f"{indent}*{caption}*" for caption in captions if caption]
    if rows := _grid([child for child in table.children if child.tag == "tr"]):
        width = max(map(len, rows))
        rows.insert(1, [" --- |"] * width)
        lines = [f"{indent}|{''.join(row)}{'  |' * (width - len(row))}" for row in rows]
        parts.append("\n".join(lines))
    return "\n\n".join(parts)


def _caption(caption: Block) -> str:
    text = "<br>".join(filter(None, _lines(caption))).replace("\n", "<br>")
    return _HYPHEN_IN_TEXT.sub(lambda found: found[1] or "\\-", text)


def _grid(rows: list[Block]) -> list[list[str]]:
    """Return the Markdown of each place in each row. A cell's text is in its first place."""
    grid = []
    free_from: dict[int, int] = {}  # for each column, the row below the cell that spans it
    for number, row in enumerate(rows):
        places: list[str] = []
        for cell in row.children:
            while free_from.get(len(places), 0) > number:
                places.append("  |")
            first = len(places)
            places.append(f" {_cell(cell)} |")
            if cell.numbers:
                places += [" |"] * (cell.numbers.get("colspan", 1) - 1)
                below = number + cell.numbers.get("rowspan", 1)
                free_from.update(dict.fromkeys(range(first, len(places)), below))
        grid.append(places)
    return grid


def _cell(cell: Block) -> str:
    return "\n".join(filter(None, _lines(cell))).replace("\n", "<br>").replace("|", "\\|")


def _lines(block: Block) -> Iterator[str]:
    """Yield what is in a cell as lines, since a cell cannot hold blocks."""
    for child in block.children:
        if child.tag == "pre":
            yield from map(code_span, filter(str.strip, plain(child.content).split("\n")))
        elif child.content:
            yield inline_markdown(child.content)
        elif child.tag in HEADINGS:
            yield _heading_text(child)
        elif child.tag == "dl":
            yield " ".join(_lines(child))
        else:
            label = f"**{child.alert}:** " if child.alert else label_of(child, block)
            for line in _lines(child):
                yield label + line
                label = ""
