"""Describes each passage by a row of numbers: its own traits, and those of what lies around it.

The page as a whole is measured only by its prose, the text outside links. So a longer menu changes
the rows of no other passages. The model must be trained anew after any change here.
"""

import re
from collections import Counter
from functools import lru_cache

from dcrawl._content.main_content.outline import Part

Row = tuple[float, ...]

_NAME_WORDS = re.compile(r"[A-Za-z][a-z]+|h[1-6]").findall
_TEXT_WORDS = re.compile(r"[^\W\d]{2,}|[$€£©%?]").findall
_CORE_SHARE = 0.45
_NO_NEIGHBOUR = (0, 0, 0)


def name_words(name: str) -> set[str]:
    return set(map(str.lower, _NAME_WORDS(name)))


def text_words(text: str) -> set[str]:
    return set(_TEXT_WORDS(text.lower()))


class Vocabulary:
    """Weights of words in elements' names, and in passages' openings. Below 0 is boilerplate."""

    def __init__(self, in_names: dict[str, int], in_text: dict[str, int]) -> None:
        self._in_names, self._in_text = in_names, in_text
        self.weigh_name = lru_cache(4096)(self._weigh_name)

    def weigh_text(self, words: set[str]) -> int:
        return sum(filter(None, map(self._in_text.get, words)))

    def _weigh_name(self, name: str) -> int:
        return sum(filter(None, map(self._in_names.get, name_words(name))))


def describe(page: Part, title: str, vocabulary: Vocabulary) -> list[Row]:
    """Return a row for each of the page's passages."""
    return _Description(page, title, vocabulary).rows()


class _Description:
    def __init__(self, page: Part, title: str, vocabulary: Vocabulary) -> None:
        self._page, self._vocabulary = page, vocabulary
        self._total = page.prose + 1
        self._title = text_words(title)
        self._spine = _spine(page)
        self._passages: list[tuple[Part, set[str], int, int, Row]] = []
        self._before = 0  # the prose of the passages so far
        self._core_start = self._core_path = 0
        self._title_start: int | None = None

    def rows(self) -> list[Row]:
        page, total, core = self._page, self._total, self._spine[-1]
        whole = self._traits(page, 0, 0)
        self._visit(page, whole, whole, whole, 0, 0, 0)
        weigh = self._vocabulary.weigh_text
        copies = Counter((passage.opening, passage.size) for passage, *_ in self._passages)
        glimpses = [(p.prose, weigh(words), path) for p, words, path, _, _ in self._passages]
        glimpses.append(_NO_NEIGHBOUR)  # it also comes before the first
        of_page = (total, core.prose / total, page.paragraphs / total)
        rows = []
        for n, (passage, words, path, before, row) in enumerate(self._passages):
            past_start = before - self._core_start
            rows.append(
                (
                    *row,
                    passage.size,
                    passage.blocks,
                    passage.ends_in_stop,
                    sum(map(passage.opening.count, "0123456789")) / len(passage.opening),
                    copies[passage.opening, passage.size],
                    len(words & self._title) / (len(self._title) or 1),
                    glimpses[n][1],
                    path,
                    path - self._core_path,
                    before / total,
                    -2 if self._title_start is None else (before - self._title_start) / total,
                    # How far it lies before or after the core.
                    past_start if past_start < 0 else max(0, past_start - core.prose + 1),
                    *glimpses[n - 1],
                    *glimpses[n + 1],
                    *of_page,
                )
            )
        return rows

    def _visit(
        self, part: Part, own: Row, parent: Row, branch: Row, path: int, worst: int, depth: int
    ) -> None:
        """`branch` describes the largest part around this one that lies beside the spine.

        `path` is the sum of the weights of the names down to here, and `worst` the lowest.
        """
        if part is self._spine[-1]:
            self._core_start, self._core_path = self._before, path
        if not part.parts:
            if part.titles and self._title_start is None:
                self._title_start = self._before
            row = (*own, *parent, *branch, worst, depth)
            self._passages.append((part, text_words(part.opening), path, self._before, row))
            self._before += part.prose
            return
        is_on_spine = part in self._spine
        kinds = [inner.kind for inner in part.parts]
        alike = Counter(filter(None, kinds))
        for inner, kind in zip(part.parts, kinds, strict=True):
            weight = sum(map(self._vocabulary.weigh_name, inner.names))
            traits = self._traits(inner, weight, alike.get(kind, 0))
            outer = traits if is_on_spine else branch
            self._visit(inner, traits, own, outer, path + weight, min(worst, weight), depth + 1)

    def _traits(self, part: Part, weight: int, alike: int) -> Row:
        prose, size, first = part.prose, part.size, part
        if part.parts and part in self._spine:  # it may hold menus, which must not count
            return (
                prose / self._total,
                part.paragraphs / (prose + 1),
                weight,
                -1,
                -1,
                -1,
                -1,
                -1,
                -1,
                0,
            )
        while first.parts:
            first = first.parts[0]
        return (
            prose / self._total,
            part.paragraphs / size,
            weight,
            alike,
            part.linked / size,
            part.headings / size,
            part.controls,
            part.images / size,
            len(part.parts),
            self._vocabulary.weigh_text(text_words(first.opening)) if part.parts else 0,
        )


def _spine(page: Part) -> list[Part]:
    """Return the parts down to the core: the smallest that keeps much of its parent's prose."""
    spine = [page]
    while spine[-1].parts:
        largest = max(spine[-1].parts, key=lambda part: part.prose + part.paragraphs)
        if largest.prose < _CORE_SHARE * spine[-1].prose:
            break
        spine.append(largest)
    return spine
