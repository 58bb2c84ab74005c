"""Removes a PDF's page numbers, and the headers and footers that its pages repeat."""

import re
from collections import defaultdict
from collections.abc import Iterator
from typing import NamedTuple

from dcrawl._documents.layout import TextLine, heading_sizes

_FEWEST_PAGES = 3
_GAP = 1.8  # from the baseline of the nearest line, in multiples of the font's size
_NUMBER = re.compile(r"(?<![\w.,])\d{1,5}(?![\w,]|\.\d)")
_ROMAN = re.compile(r"x{0,3}(?:ix|iv|v?i{0,3})")
_WORD = re.compile(r"[^\W\d]")


class _Candidate(NamedTuple):
    page: int
    line: TextLine


def without_running_heads(pages: list[list[TextLine]]) -> list[list[TextLine]]:
    """Keep the first of each wording, which may say what no other line does."""
    by_height: defaultdict[int, list[_Candidate]] = defaultdict(list)
    of_headings = set(heading_sizes(pages))  # each slide has its title in the same place
    for number, lines in enumerate(pages, 1):
        for line in _in_margins(lines):
            if line.size not in of_headings:
                by_height[round(line.top)].append(_Candidate(number, line))
    running = set[_Candidate]()
    for candidates in by_height.values():
        if len({page for page, _ in candidates}) >= max(_FEWEST_PAGES, len(pages) / 2):
            running.update(_repeats(candidates))
    return [
        [line for line in lines if (number, line) not in running]
        for number, lines in enumerate(pages, 1)
    ]


def _in_margins(lines: list[TextLine]) -> Iterator[TextLine]:
    """Yield the lines of the top and bottom rows, if those stand apart from the rest."""
    heights = sorted({round(line.top) for line in lines})
    if len(heights) > 1:
        gaps = {heights[0]: heights[1] - heights[0], heights[-1]: heights[-1] - heights[-2]}
        yield from (line for line in lines if gaps.get(round(line.top), 0) > _GAP * line.size)


def _repeats(candidates: list[_Candidate]) -> Iterator[_Candidate]:
    """Yield the lines that, but for the page's number, say nothing or what an earlier one says."""
    numbers = {(page, int(n)) for page, line in candidates for n in _NUMBER.findall(line.text)}
    seen = set()
    for candidate in candidates:
        wording = _without_page_number(candidate, numbers)
        if not wording or wording in seen:
            yield candidate
        seen.add(wording)


def _without_page_number(candidate: _Candidate, numbers: set[tuple[int, int]]) -> str:
    """Take out a number that counts on from that of a neighbouring page."""
    page, text = candidate.page, candidate.line.text
    if _ROMAN.fullmatch(text):
        return ""
    for found in _NUMBER.finditer(text):
        number = int(found[0])
        # Beside words, a number beyond the page's own is rather that of an invoice or the like.
        is_likely = number <= page or not _WORD.search(text)
        if is_likely and any((page + step, number + step) in numbers for step in (-1, 1)):
            return (text[: found.start()] + text[found.end() :]).strip(" -")
    return text
