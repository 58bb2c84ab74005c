"""Makes headings, paragraphs and code of a PDF's lines, by their fonts and places."""

import re
from collections import Counter
from collections.abc import Iterator
from html import escape
from itertools import pairwise
from typing import NamedTuple

# In multiples of a font's size.
_HEADING_SIZE = 1.15
_PARAGRAPH_GAP = 1.45  # from one baseline to the next
_CODE_GAP = 2.6  # this allows for one blank line
_CODE_WIDTH = 0.6  # of a character
_LETTER_WIDTH = 0.5

_LONGEST_HEADING = 200
_DEEPEST_INDENT = 80
_ITEM = re.compile(r"[•◦▪●*-] |\(?\d+[.)] ")


class TextLine(NamedTuple):
    text: str
    left: float  # where its first character stands, in points from the page's lower left corner
    right: float  # and its last
    top: float  # the baselines of the same two, which differ if a broken word has joined two lines
    bottom: float
    size: float
    is_code: bool


def heading_sizes(pages: list[list[TextLine]]) -> list[float]:
    """Return the sizes that stand out from that of most text, the largest first."""
    sizes = Counter[float]()
    for lines in pages:
        for line in lines:
            sizes[line.size] += len(line.text)
    usual = sizes.most_common(1)[0][0]
    return sorted((size for size in sizes if size >= usual * _HEADING_SIZE), reverse=True)


def to_html(pages: list[list[TextLine]]) -> tuple[str, str]:
    """Return the first page's largest heading, and the HTML of all pages."""
    levels = {size: min(rank, 6) for rank, size in enumerate(heading_sizes(pages), 1)}
    parts, titles = [], []
    for lines in pages:
        for block in _blocks(lines):
            first, text = block[0], " ".join(line.text for line in block)
            if first.is_code:
                parts.append(f"<pre>{escape(_as_code(block))}</pre>")
            elif (level := levels.get(first.size)) and len(text) <= _LONGEST_HEADING:
                parts.append(f"<h{level}>{escape(text)}</h{level}>")
                titles += [(level, text)] if lines is pages[0] else []
            else:
                parts.append(f"<p>{_as_paragraph(block)}</p>")
    return min(titles, key=lambda title: title[0], default=(0, ""))[1], "".join(parts)


def _blocks(lines: list[TextLine]) -> Iterator[list[TextLine]]:
    block: list[TextLine] = []
    for line in lines:
        if block and not _continues(block[-1], line):
            yield block
            block = []
        block.append(line)
    if block:
        yield block


def _continues(above: TextLine, line: TextLine) -> bool:
    if above.is_code != line.is_code or abs(above.size - line.size) > 1:
        return False
    gap = (above.bottom - line.top) / line.size
    return -0.5 < gap < (_CODE_GAP if line.is_code else _PARAGRAPH_GAP)


def _as_paragraph(block: list[TextLine]) -> str:
    """Join the lines that were wrapped. Others, as in a table or a list, stay apart."""
    margin = max(line.right for line in block)
    parts = [escape(block[0].text)]
    for above, line in pairwise(block):
        word = len(line.text.split(maxsplit=1)[0]) if line.text.strip() else 0
        was_full = margin - above.right < (word + 2) * line.size * _LETTER_WIDTH
        is_prose = len(above.text) > 30 and not (_ITEM.match(line.text) or ". . ." in above.text)
        parts += " " if was_full and is_prose else "<br>", escape(line.text)
    return "".join(parts)


def _as_code(block: list[TextLine]) -> str:
    margin = min(line.left for line in block)
    rows = []
    for above, line in pairwise([block[0], *block]):
        if above.bottom - line.top > _PARAGRAPH_GAP * line.size:
            rows.append("")
        indent = min((line.left - margin) / (line.size * _CODE_WIDTH), _DEEPEST_INDENT)
        rows.append(" " * round(indent) + line.text)
    return "\n".join(rows)
