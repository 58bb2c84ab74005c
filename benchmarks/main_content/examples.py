"""Turns a labelled page into examples to learn from, one for each passage."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

from benchmarks.main_content.pages import LabelledPage, words_of
from dcrawl._content.main_content import outline_of
from dcrawl._content.main_content.features import name_words, text_words
from dcrawl._content.main_content.outline import Part
from dcrawl._content.tree import remove

_SHINGLE = 3  # words
_SMOOTHING = 30  # words, so that a tiny label does not weigh without bound

Word = tuple[str, str]  # "name" or "text", and the word


class Examples(NamedTuple):
    """The lists have an item for each passage of the outline."""

    page: LabelledPage
    outline: Part
    words: list[set[Word]]
    targets: list[float]  # the share of the passage that is in the label
    weights: list[float]  # its effect on the page's F1


def examples_of(page: LabelledPage) -> Examples | None:
    source, label = page.source(), words_of(page.main_content)
    outline = outline_of(source)
    if not label or outline is None or outline.page is None:
        return None
    remove(outline.root.css("button"))  # they are never written
    texts = [
        words_of(" ".join(node.text(separator=" ") for node in part.nodes if node.parent))
        for part in outline.page.passages()
    ]
    # On a page that is mostly boilerplate, each word of that matters less.
    scale = max(len(label) + _SMOOTHING, sum(map(len, texts)) / 2)
    return Examples(
        page,
        outline.page,
        list(_words(outline.page, set())),
        _shares_in(label, texts),
        [len(text) / scale for text in texts],
    )


def _words(part: Part, above: set[Word]) -> Iterator[set[Word]]:
    """Yields the words of each passage's opening, with those of all names above it."""
    if not part.parts:
        yield above | {("text", word) for word in text_words(part.opening)}
    for inner in part.parts:
        own = {("name", word.lower()) for name in inner.names for word in name_words(name)}
        yield from _words(inner, above | own)


def _shares_in(label: list[str], texts: list[list[str]]) -> list[float]:
    """What the label has once and the page twice counts as a half in each place."""
    wanted, present = Counter(), Counter()
    for length in range(1, _SHINGLE + 1):
        wanted.update(_shingles(label, length))
        for text in texts:
            present.update(_shingles(text, length))
    shares = []
    for text in texts:
        shingles = _shingles(text, min(_SHINGLE, len(text)))
        found = sum(min(1, wanted[shingle] / present[shingle]) for shingle in shingles)
        shares.append(found / (len(shingles) or 1))
    return shares


def _shingles(words: list[str], length: int) -> list[tuple[str, ...]]:
    return list(zip(*(words[start:] for start in range(length)), strict=False))
