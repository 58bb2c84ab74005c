"""The main content as a small tree of one simple shape, from which every format is written.

Blocks hold blocks or text, and spans hold only text. Nothing is empty but a table cell, and white
space is collapsed, so a newline in text is a line break. However deep the page, this tree is
shallow: `simplify` limits how far blocks nest, and a span never lies within one of its own kind.
"""

import re

from msgspec import Struct

from dcrawl._content.source import MAX_CHARACTERS
from dcrawl._content.tex import Formula, FormulaFinder
from dcrawl._content.tree import names, one_line

HEADINGS = names("h1 h2 h3 h4 h5 h6")
LISTS = names("ol ul")
CELLS = names("td th")
BARE = ""  # the tag of the text that begins a heading, item or cell, which needs no `p`

_HOLD_BARE_TEXT = HEADINGS | CELLS | names("li dt caption")
_CONTROLS = re.compile(r"[\0-\x08\x0b-\x1f\x7f-\x9f\ufdd0-\ufdef]")
_TAG_COST = len("<></>")
_MARK_COST = 40  # at most, of a formula's tags, an item's number or box, or an alert's kind
_LINE_COST_PER_BLOCK = 4  # Markdown indents each line for each block around it


class Span(Struct, gc=False):
    """A link, an image, a formula or styled text.

    The content of an image is its description, and that of a formula is TeX between dollar signs.
    """

    tag: str
    url: str
    content: list["Inline"]


Inline = str | Span


class Block(Struct, gc=False):
    """A paragraph or code block, which has content, or another block, which has children."""

    tag: str
    content: list[Inline] = []
    children: list["Block"] = []
    numbers: dict[str, int] = {}  # an item's `value`, or a cell's `colspan` and `rowspan`
    language: str | None = None  # of code
    style: str | None = None  # of a list that counts in letters or Roman numerals
    checked: bool | None = None  # of an item in a task list
    alert: str | None = None  # the kind of a quotation that is an admonition, such as "Warning"


def plain(content: list[Inline]) -> str:
    """Return the text, without images."""
    return "".join(
        [
            part if isinstance(part, str) else "" if part.tag == "img" else plain(part.content)
            for part in content
        ]
    )


def _without_controls(text: str) -> str:
    return _CONTROLS.sub(lambda found: " " if found[0].isspace() else "", text)


class BlockBuilder:
    """Builds a tree of that shape, whatever the order of the calls.

    A span is made only when its first text comes, so a link around a whole card becomes one in each
    of the card's paragraphs.
    """

    def __init__(self, formulas: FormulaFinder | None = None) -> None:
        self._formulas = formulas
        self.blocks = [Block("body")]  # the open ones, from the outermost in
        self.spans: dict[str, str] = {}  # the tag and URL of each open one
        self.room = MAX_CHARACTERS  # counted as HTML
        self.texts: list[str] = []  # as the page has them, since the last span or block
        self.add_text = self.texts.append
        # The content of the open paragraph, and of each open span that has some.
        self.contents: list[list[Inline]] = []
        self._gap = ""  # a space or line break, added only if more follows in the paragraph

    def result(self) -> list[Block]:
        self.end_paragraph()
        blocks = self.blocks[0].children
        return blocks[:-1] if blocks and blocks[-1].tag == "hr" else blocks

    def open_block(self, block: Block) -> None:
        self.end_paragraph()
        self.blocks.append(block)

    def close_block(self) -> None:
        self.end_paragraph()
        block = self.blocks.pop()
        if block.children or block.tag in CELLS:
            self.blocks[-1].children.append(block)
            self.room -= _TAG_COST + 2 * len(block.tag) + 1
            if block.alert or block.numbers or block.checked is not None:
                self.room -= _MARK_COST

    def reopen_item(self) -> bool:
        """Reopen the list item that was just closed. Return False if there is none."""
        self.end_paragraph()
        siblings = self.blocks[-1].children
        if not siblings or siblings[-1].tag != "li":
            return False
        self.blocks.append(siblings.pop())
        return True

    def open_span(self, tag: str, url: str = "") -> None:
        if self.texts:
            self._flush()
        self.spans[tag] = url

    def close_span(self) -> None:
        if self.texts:
            self._flush()
        self.spans.popitem()
        del self.contents[len(self.spans) + 1 :]

    def add_line_break(self) -> None:
        if self.texts:
            if self._formulas and self._formulas.is_unfinished(self.texts[0], self.texts[-1]):
                self.add_text(" ")
                return
            self._flush()
        if self._gap == "\n":  # two in a row stand for a new paragraph
            self.end_paragraph()
        else:
            self._gap = "\n"

    def add_image(self, url: str, description: str) -> None:
        if self.texts:
            self._flush()
        self._add(Span("img", url, [self._fitted(_without_controls(description))]))
        self.room -= len('<img src="" alt="">') + len(url)

    def add_formula(self, formula: Formula) -> None:
        if self.texts:
            self._flush()
        tex = _without_controls(formula.tex[:MAX_CHARACTERS].replace("\r", "\n"))
        stands_alone = formula.is_display and self.blocks[-1].tag not in HEADINGS
        written = Formula(tex, stands_alone).delimited()
        self.room -= _MARK_COST
        if not written or self._fitted(written) != written:  # half a formula would stay open
            return
        if stands_alone:
            self.contents.clear()
        self._add(written if "code" in self.spans else Span("math", "", [written]))
        if stands_alone:
            self.contents.clear()

    def add_rule(self) -> None:
        self.end_paragraph()
        siblings = self.blocks[-1].children
        if siblings and siblings[-1].tag != "hr":
            siblings.append(Block("hr"))

    def add_code(self, code: str, language: str | None) -> None:
        self.end_paragraph()
        line_cost = self._line_cost()
        lines = code.count("\n")
        if lines * line_cost > self.room > 0:
            code = code[: self.room // line_cost]
        if code := self._fitted(_CONTROLS.sub("", code[:MAX_CHARACTERS])):
            self.blocks[-1].children.append(Block("pre", [code], language=language))
        self.room -= len("<pre><code></code></pre>") + (lines + 1) * line_cost

    def end_paragraph(self) -> None:
        if self.texts:
            self._flush()
        self.contents.clear()

    def _flush(self) -> None:
        """Add the texts that have gathered, with their white space collapsed."""
        text = "".join(self.texts)
        self.texts.clear()
        words = text.strip()
        if "  " in words or not words.isprintable():  # " " is the only printable white space
            words = one_line(words[:MAX_CHARACTERS])
            if not words.isprintable():
                text = _without_controls(text)
                words = one_line(text[:MAX_CHARACTERS])
        if not self._gap and text[:1].isspace():
            self._gap = " "
        may_hold_tex = "\\" in words or ("$" in words and words.count("$") > 1)
        if may_hold_tex and self._add_with_formulas(text):
            return
        if len(words) > self.room or "&" in words or "<" in words or ">" in words:
            words = self._fitted(words)
        else:
            self.room -= len(words)
        if words:
            self._add(words)
            if text[-1].isspace():
                self._gap = " "

    def _add_with_formulas(self, text: str) -> bool:
        """Add text that has TeX in it. Return False, and add nothing, if it has none."""
        finder = self._formulas
        if finder is None or "code" in self.spans:
            return False
        parts = list(finder.split(text[:MAX_CHARACTERS]))
        if len(parts) == 1:
            return False
        self._formulas = None  # the text between them has been searched
        for part in parts:
            if isinstance(part, str):
                self.add_text(part)
                self._flush()
            else:
                self.add_formula(part)
        self._formulas = finder
        return True

    def _add(self, part: Inline) -> None:
        contents = self.contents
        if not contents:
            parent = self.blocks[-1]
            is_bare = not parent.children and parent.tag in _HOLD_BARE_TEXT
            contents.append([])
            parent.children.append(Block(BARE if is_bare else "p", contents[0]))
            self.room -= self._line_cost() + (0 if is_bare else len("<p></p>\n"))
        elif self._gap:
            contents[-1].append(self._gap)
            self.room -= 1 if self._gap == " " else len("<br>") + self._line_cost()
        self._gap = ""
        if len(contents) <= len(self.spans):
            for tag, url in list(self.spans.items())[len(contents) - 1 :]:
                span = Span(tag, url, [])
                contents[-1].append(span)
                contents.append(span.content)
                self.room -= _TAG_COST + 2 * len(tag) + len(url)
        contents[-1].append(part)

    def _fitted(self, text: str) -> str:
        """Return as much of the text as there is room for."""
        size = len(text) + 4 * text.count("&") + 3 * (text.count("<") + text.count(">"))
        if size > self.room:
            text = text[: max(self.room, 0) * len(text) // (size or 1)]
        self.room -= size
        return text

    def _line_cost(self) -> int:
        return _LINE_COST_PER_BLOCK * (len(self.blocks) - 1)
