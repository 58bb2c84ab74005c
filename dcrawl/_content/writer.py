"""Writes HTML of one plain shape, whatever order it is told things in.

Blocks hold blocks or runs of text, and inline tags hold only text. No element is empty but a table
cell, white space is collapsed, and every block ends its line. A tag is written only when its first
text comes, so a link around a whole card becomes one in each of the card's paragraphs.
"""

from html import escape

from dcrawl._content.source import MAX_CHARACTERS
from dcrawl._content.tree import names

_HOLD_BARE_TEXT = names("h1 h2 h3 h4 h5 h6 li dt td th caption")
_INDENT = 4  # what Markdown adds to each line for each block around it, or near enough


class Writer:
    def __init__(self) -> None:
        self.blocks: list[tuple[str, str]] = []  # the tag and attributes of each open one
        self.inline: dict[str, str] = {}  # likewise; none lies within another of its kind
        self.room = MAX_CHARACTERS
        self._parts: list[str] = []
        self._blocks_written = self._inline_written = 0
        self._run_end: str | None = None  # None between runs
        self._gap = ""  # a space or line break, written only if more text follows in the run

    def result(self) -> str:
        self.end_run()
        return "".join(self._parts).rstrip()

    def open_block(self, tag: str, attributes: str = "") -> None:
        self.end_run()
        self.blocks.append((tag, attributes))

    def close_block(self) -> None:
        self.end_run()
        if self.blocks[-1][0] in ("td", "th"):
            self._write_blocks()
        tag, _ = self.blocks.pop()
        if self._blocks_written > len(self.blocks):
            self._blocks_written -= 1
            self._write(f"</{tag}>\n")

    def open_inline(self, tag: str, attributes: str = "") -> None:
        self.inline[tag] = attributes

    def close_inline(self) -> None:
        tag, _ = self.inline.popitem()
        if self._inline_written > len(self.inline):
            self._inline_written -= 1
            self._write(f"</{tag}>")

    def text(self, text: str) -> None:
        if text[:1].isspace():
            self.space()
        if words := text[: max(self.room, 0) + 1].split():
            self.phrase(escape(" ".join(words), quote=False))
            if text[-1].isspace():
                self._gap = " "

    def space(self) -> None:
        self._gap = self._gap or " "

    def line_break(self) -> None:
        if self._gap == "<br>":  # two in a row stand for a new paragraph
            self.end_run()
        else:
            self._gap = "<br>"

    def phrase(self, markup: str) -> None:
        """Text that is escaped already, or an image."""
        if self._run_end is None:
            self._begin_run()
        elif self._gap:
            self._write(self._gap)
        self._gap = ""
        if self._inline_written < len(self.inline):
            for tag, attributes in list(self.inline.items())[self._inline_written :]:
                self._write(f"<{tag}{attributes}>")
            self._inline_written = len(self.inline)
        self._write(markup)

    def whole_block(self, markup: str) -> None:
        self.end_run()
        self._write_blocks()
        self._write(f"{markup}\n")

    def code_block(self, code: str, language: str | None) -> None:
        line_cost = _INDENT * len(self.blocks)
        if len(code) + code.count("\n") * line_cost > self.room:
            code, self.room = code[: max(self.room, 0) // (line_cost + 1)], 0
        self.room -= code.count("\n") * line_cost
        attributes = f' class="language-{language}"' if language else ""
        self.whole_block(f"<pre><code{attributes}>{escape(code, quote=False)}</code></pre>")

    def end_run(self) -> None:
        if self._run_end is not None:
            written = list(self.inline)[: self._inline_written]
            self._write("".join(f"</{tag}>" for tag in reversed(written)) + self._run_end)
            self._run_end, self._inline_written = None, 0

    def _begin_run(self) -> None:
        is_first = self._blocks_written < len(self.blocks)
        self._write_blocks()
        if is_first and self.blocks[-1][0] in _HOLD_BARE_TEXT:
            self._run_end = ""
        else:
            self._write("<p>")
            self._run_end = "</p>\n"

    def _write_blocks(self) -> None:
        for tag, attributes in self.blocks[self._blocks_written :]:
            self._write(f"<{tag}{attributes}>")
        self._blocks_written = len(self.blocks)

    def _write(self, markup: str) -> None:
        self._parts.append(markup)
        self.room -= len(markup)
