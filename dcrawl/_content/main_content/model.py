"""Boosted decision trees, which say how likely a passage is to be main content.

`model.json` is written by `python -m benchmarks.main_content train`. It was learned from WCXB, the
Web Content Extraction Benchmark by Murrough Foley (CC BY 4.0), whose labels were drafted by a
language model and reviewed by people.
"""

import math
from bisect import bisect_left
from collections import defaultdict
from functools import cache, reduce
from operator import and_, getitem
from pathlib import Path

import msgspec

from dcrawl._content.main_content.features import Row, Vocabulary

UNIT = 1 / 256  # of a leaf's value, in log-odds


class Split(msgspec.Struct, array_like=True):
    """A node of a tree. A number in place of a node is a leaf's value."""

    feature: int
    threshold: float
    up_to: "Split | int"
    above: "Split | int"


class Learned(msgspec.Struct):
    """What `model.json` holds."""

    credit: str
    name_words: dict[str, int]
    text_words: dict[str, int]
    trees: list[Split]


class Model:
    """Evaluates all trees at once, which in Python is several times faster than to walk each.

    Every leaf is a bit of one long integer. The value of each feature picks a mask of the leaves
    that it allows, and the bits that are in all masks are the leaves reached, one in each tree.
    """

    def __init__(self, learned: Learned) -> None:
        self.vocabulary = Vocabulary(learned.name_words, learned.text_words)
        self._values: list[int] = []
        # For a feature and a threshold, the leaves that need a value up to it, and above it.
        self._sides: dict[int, dict[float, tuple[int, int]]] = defaultdict(dict)
        every = sum(map(self._number_leaves, learned.trees))
        self._thresholds = [sorted(self._sides[n]) for n in range(max(self._sides) + 1)]
        self._masks = [self._masks_of(n, every) for n in range(len(self._thresholds))]
        # To add up the leaves reached is to count, for each binary digit, those that have it set.
        lowest = min(self._values)
        self._base = lowest * len(learned.trees)
        self._digits = [
            sum((value - lowest >> digit & 1) << leaf for leaf, value in enumerate(self._values))
            for digit in range((max(self._values) - lowest).bit_length())
        ]

    def chance(self, row: Row) -> float:
        places = map(bisect_left, self._thresholds, map(float, row))  # floats compare faster
        reached = reduce(and_, map(getitem, self._masks, places))
        score = self._base
        for digit, leaves in enumerate(self._digits):
            score += (reached & leaves).bit_count() << digit
        return 1 / (1 + math.exp(-score * UNIT))

    def _number_leaves(self, node: Split | int) -> int:
        """Give each leaf under the node a bit, and return these bits."""
        if isinstance(node, int):
            self._values.append(node)
            return 1 << len(self._values) - 1
        up_to, above = self._number_leaves(node.up_to), self._number_leaves(node.above)
        others = self._sides[node.feature].get(node.threshold, (0, 0))
        self._sides[node.feature][node.threshold] = others[0] | up_to, others[1] | above
        return up_to | above

    def _masks_of(self, feature: int, every: int) -> list[int]:
        """Return the leaves allowed below the first threshold, and then above each."""
        sides = [self._sides[feature][threshold] for threshold in self._thresholds[feature]]
        return [
            reduce(and_, (~side[n >= passed] for n, side in enumerate(sides)), every)
            for passed in range(len(sides) + 1)
        ]


@cache
def shipped_model() -> Model:
    stored = Path(__file__).with_name("model.json").read_bytes()
    return Model(msgspec.json.decode(stored, type=Learned))
