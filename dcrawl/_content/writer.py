"""Writes well-formed HTML of one simple shape, whatever the order of the calls.

Blocks hold blocks or runs of text, and inline tags hold only text. No element is empty but a table
cell, white space is collapsed, and every block ends its line. A tag is written only when its first
text comes, so a link around a whole card becomes one in each of the card's paragraphs.
"""

import re
from html import escape

from dcrawl._content.source import MAX_CHARACTERS
from dcrawl._content.tree import names

_HOLD_BARE_TEXT = names("h1 h2 h3 h4 h5 h6 li dt td th caption")
_CONTROL_RANGES = r"\0-\x08\x0b-\x1f\x7f-\x9f\ufdd0-\ufdef"
_CONTROLS = re.compile(f"[{_CONTROL_RANGES}]")
_NOT_PLAIN = re.compile(f"[&<>{_CONTROL_RANGES}]")
_RULE = "<hr>\n"
_PARTIAL_ENTITY = re.compile(r"&\w*+\Z")
_LINE_COST_PER_BLOCK = 4  # Markdown indents each line for each block around it


class HtmlWriter:
    def __init__(self) -> None:
        self.blocks: list[tuple[str, str]] = []  # the tag and attributes of each open one
        # The same for inline tags, which never nest in their own kind.
        self.inline: dict[str, str] = {}
        self._room = MAX_CHARACTERS
        self._parts: list[str] = []
        self._blocks_written = self._inline_written = 0
        self._run_end: str | None = None  # None between runs
        self._gap = ""  # a space or line break, written only if more text follows in the run

    @property
    def is_full(self) -> bool:
        return self._room <= 0

    def result(self) -> str:
        self.end_run()
        return "".join(self._parts).removesuffix(_RULE).rstrip()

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

    def reopen_item(self) -> bool:
        """Reopen the list item that was just closed. Return False if there is none."""
        self.end_run()
        if self._blocks_written < len(self.blocks) or self._parts[-1:] != ["</li>\n"]:
            return False
        self._parts.pop()
        self.blocks.append(("li", ""))
        self._blocks_written += 1
        return True

    def open_inline(self, tag: str, attributes: str = "") -> None:
        self.inline[tag] = attributes

    def close_inline(self) -> None:
        tag, _ = self.inline.popitem()
        if self._inline_written > len(self.inline):
            self._inline_written -= 1
            self._write(f"</{tag}>")

    def text(self, text: str) -> None:
        if text[:1].isspace():
            self._gap = self._gap or " "
        words = " ".join(text[:MAX_CHARACTERS].split())
        if len(words) > self._room or _NOT_PLAIN.search(words):
            words = self._escape_within_limit(words)
        if words:
            self._write_inline(words)
            if text[-1].isspace():
                self._gap = " "

    def image(self, quoted_url: str, alt: str) -> None:
        self._write_inline(f'<img src="{quoted_url}" alt="{escape(_CONTROLS.sub("", alt))}">')

    def rule(self) -> None:
        self.end_run()
        if self._parts and self._parts[-1] != _RULE:
            self._write(_RULE)

    def space(self) -> None:
        self._gap = self._gap or " "

    def line_break(self) -> None:
        if self._gap == "<br>":  # two in a row stand for a new paragraph
            self.end_run()
        else:
            self._gap = "<br>"

    def code_block(self, code: str, language: str | None) -> None:
        line_cost = _LINE_COST_PER_BLOCK * len(self.blocks)
        lines = code.count("\n")
        if lines * line_cost > self._room > 0:
            code = code[: self._room // line_cost]
        attributes = f' class="language-{language}"' if language else ""
        self.end_run()
        self._write_blocks()
        self._write(f"<pre><code{attributes}>{self._escape_within_limit(code)}</code></pre>\n")
        self._room -= lines * line_cost

    def end_run(self) -> None:
        if self._run_end is None:
            return
        if self._inline_written:
            written = list(self.inline)[: self._inline_written]
            self._run_end = "".join(f"</{tag}>" for tag in reversed(written)) + self._run_end
        self._write(self._run_end)
        self._run_end, self._inline_written = None, 0

    def _write_inline(self, markup: str) -> None:
        if self._run_end is None:
            self._begin_run()
        elif self._gap:
            self._write(self._gap)
            if self._gap == "<br>":
                self._count_line()
        self._gap = ""
        if self._inline_written < len(self.inline):
            for tag, attributes in list(self.inline.items())[self._inline_written :]:
                self._write(f"<{tag}{attributes}>")
            self._inline_written = len(self.inline)
        self._write(markup)

    def _begin_run(self) -> None:
        is_first = self._blocks_written < len(self.blocks)
        self._write_blocks()
        if is_first and self.blocks[-1][0] in _HOLD_BARE_TEXT:
            self._run_end = ""
        else:
            self._write("<p>")
            self._run_end = "</p>\n"

    def _escape_within_limit(self, text: str) -> str:
        markup = escape(_CONTROLS.sub("", text[:MAX_CHARACTERS]), quote=False)
        if len(markup) > self._room:
            markup = _PARTIAL_ENTITY.sub("", markup[: max(self._room, 0)])
            self._room = 0
        return markup

    def _count_line(self) -> None:
        self._room -= _LINE_COST_PER_BLOCK * len(self.blocks)

    def _write_blocks(self) -> None:
        self._count_line()
        for tag, attributes in self.blocks[self._blocks_written :]:
            self._write(f"<{tag}{attributes}>")
        self._blocks_written = len(self.blocks)

    def _write(self, markup: str) -> None:
        self._parts.append(markup)
        self._room -= len(markup)
