"""Describes each passage by a row of numbers: its own traits, and those of what lies around it.

What lies around it is measured by its prose, the text outside links. So a longer menu changes the
row of no other passage. The model must be trained anew after any change here.
"""

import re
from collections import Counter
from functools import lru_cache

from dcrawl._content.main_content.outline import Part

Row = tuple[float, ...]

name_words = re.compile(r"[A-Za-z][a-z]+|h[1-6]").findall

_CORE_SHARE = 0.45


def text_words(text: str) -> list[str]:
    return text.lower().split()


class Vocabulary:
    """Weights of words in elements' names, and in passages' openings. Below 0 is boilerplate."""

    def __init__(self, in_names: dict[str, int], in_text: dict[str, int]) -> None:
        self._in_names = in_names | {word.title(): in_names[word] for word in in_names}
        self._in_text = in_text
        self.weigh_name = lru_cache(4096)(self._weigh_name)

    def weigh_text(self, text: str) -> int:
        return sum(filter(None, map(self._in_text.get, text_words(text))))

    def _weigh_name(self, name: str) -> int:
        return sum(filter(None, map(self._in_names.get, set(name_words(name)))))


def describe(page: Part, vocabulary: Vocabulary) -> list[Row]:
    """Return a row for each of the page's passages."""
    return _Description(page, vocabulary).rows()


class _Description:
    """The *core* is where the page's prose is densest, and the *spine* leads down to it.

    A part's *weight* is that of its names, and its *path* the sum of the weights down to it.
    """

    def __init__(self, page: Part, vocabulary: Vocabulary) -> None:
        self._page, self._vocabulary = page, vocabulary
        self._total = page.prose + 1
        self._spine = _spine(page)
        self._passages: list[tuple[Part, int, int, Row]] = []
        self._before = 0  # the prose of the passages so far
        self._core_start = self._core_path = 0
        self._title_start: int | None = None

    def rows(self) -> list[Row]:
        page, total, core = self._page, self._total, self._spine[-1].prose
        self._visit(page, 0, 0, (1, 0, 0, 0), (1, 0, 0, 0, 0, 0, 0), 0, 0)
        copies = Counter([(passage.opening, passage.size) for passage, *_ in self._passages])
        of_page = total, core / total, page.paragraphs / total
        return [
            (
                passage.size,
                passage.prose / total,
                passage.linked / passage.size,
                passage.paragraphs / passage.size,
                passage.blocks,
                passage.ends_in_stop,
                copies[passage.opening, passage.size],
                self._vocabulary.weigh_text(passage.opening),
                path,
                path - self._core_path,
                before / total,
                -2 if self._title_start is None else (before - self._title_start) / total,
                _distance(before - self._core_start, core),
                *surroundings,
                *of_page,
            )
            for passage, path, before, surroundings in self._passages
        ]

    def _visit(
        self, part: Part, weight: int, alike: int, parent: Row, branch: Row, path: int, worst: int
    ) -> None:
        """Note the passages in a part, of whose kind its parent holds `alike`.

        `branch` describes the largest part around this one that lies beside the spine, and `worst`
        is the lowest weight on the way.
        """
        if part is self._spine[-1]:
            self._core_start, self._core_path = self._before, path
        if not part.parts:
            if part.titles and self._title_start is None:
                self._title_start = self._before
            self._passages.append((part, path, self._before, (worst, *parent, *branch)))
            self._before += part.prose
            return
        own, is_on_spine = self._traits(part, weight, alike), part in self._spine
        kinds = [inner.kind for inner in part.parts]
        counts = dict.fromkeys(kinds, 0)  # a Counter takes too long to make
        for kind in filter(None, kinds):
            counts[kind] += 1
        for inner, kind in zip(part.parts, kinds, strict=True):
            weight, alike = sum(map(self._vocabulary.weigh_name, inner.names)), counts[kind]
            if is_on_spine:
                contents = inner.linked / inner.size, inner.controls, len(inner.parts)
                branch = self._traits(inner, weight, alike) + contents
            self._visit(inner, weight, alike, own, branch, path + weight, min(worst, weight))

    def _traits(self, part: Part, weight: int, alike: int) -> Row:
        return part.prose / self._total, part.paragraphs / (part.prose + 1), weight, alike


def _spine(page: Part) -> list[Part]:
    """Return the parts down to the last that has much of its parent's prose."""
    spine = [page]
    while spine[-1].parts:
        largest = max(spine[-1].parts, key=lambda part: part.prose + part.paragraphs)
        if largest.prose < _CORE_SHARE * spine[-1].prose:
            break
        spine.append(largest)
    return spine


def _distance(offset: int, length: int) -> int:
    """Return how far an offset lies before a stretch (below 0) or after it."""
    return offset if offset < 0 else max(0, offset - length + 1)
