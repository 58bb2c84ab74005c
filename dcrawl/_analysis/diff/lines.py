"""A unified diff of two lists of lines, in O(n log n) time.

difflib's own matching takes quadratic time or more. This is patience diff: lines that occur once on
each side are matched where their order agrees, and the stretches between them are treated alike.
"""

from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Hashable, Iterator, Mapping, Sequence
from difflib import Match, SequenceMatcher
from itertools import count
from typing import Any

_MOST_ROUNDS = 8  # what is unmatched after these is shown as replaced

_Pair = tuple[int, int]


def hunks(
    old: list[str], new: list[str], old_keys: list[str], new_keys: list[str]
) -> Iterator[str]:
    """Yield the lines of the hunks. Two lines count as the same if their keys are."""
    for group in _Matcher(old_keys, new_keys).get_grouped_opcodes():
        first, last = group[0], group[-1]
        yield f"@@ -{_span(first[1], last[2])} +{_span(first[3], last[4])} @@"
        for tag, old_start, old_end, new_start, new_end in group:
            if tag == "equal":
                yield from (f" {line}" for line in old[old_start:old_end])
            else:
                yield from (f"-{line}" for line in old[old_start:old_end])
                yield from (f"+{line}" for line in new[new_start:new_end])


def _span(start: int, end: int) -> str:
    return f"{start + 1 if end > start else start},{end - start}"


class _Matcher(SequenceMatcher[str]):
    """Leaves the grouping into hunks to difflib."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__()
        self._old, self._new = old, new

    def get_matching_blocks(self) -> list[Match]:
        old, new = self._old, self._new
        blocks: list[Match] = []
        for i, j in self._matches(range(len(old)), range(len(new)), _MOST_ROUNDS):
            if blocks and (last := blocks[-1]).a + last.size == i and last.b + last.size == j:
                blocks[-1] = Match(last.a, last.b, last.size + 1)
            else:
                blocks.append(Match(i, j, 1))
        return [*blocks, Match(len(old), len(new), 0)]

    def _matches(self, left: range, right: range, rounds: int) -> Iterator[_Pair]:
        """Yield the numbers of the matching lines in these two stretches, in order."""
        head = self._common_length(left, right)
        yield from zip(left[:head], right[:head], strict=True)
        left, right = left[head:], right[head:]
        tail = self._common_length(left[::-1], right[::-1])
        left_end, right_end = left.stop - tail, right.stop - tail
        i, j = left.start, right.start
        if rounds and (anchors := _anchors(self._old[i:left_end], self._new[j:right_end])):
            for a, b in anchors:
                a, b = a + left.start, b + right.start
                if i < a and j < b:
                    yield from self._matches(range(i, a), range(j, b), rounds - 1)
                yield a, b
                i, j = a + 1, b + 1
            yield from self._matches(range(i, left_end), range(j, right_end), rounds - 1)
        yield from zip(range(left_end, left.stop), range(right_end, right.stop), strict=True)

    def _common_length(self, left: range, right: range) -> int:
        pairs = enumerate(zip(left, right, strict=False))
        differing = (length for length, (i, j) in pairs if self._old[i] != self._new[j])
        return next(differing, min(len(left), len(right)))


def _anchors(old: list[str], new: list[str]) -> list[_Pair]:
    """Pair the unique lines. If there are none, pair each line's first occurrences, and so on."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: j for j, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    pairs = _paired(old, places) if places else _paired(_numbered(old), _places(_numbered(new)))
    return _longest_rising(pairs)


def _places(lines: Sequence[Hashable]) -> dict[Hashable, int]:
    return {line: place for place, line in enumerate(lines)}


def _paired(old: Sequence[Hashable], places: Mapping[Any, int]) -> list[_Pair]:
    return [(i, places[line]) for i, line in enumerate(old) if line in places]


def _numbered(lines: list[str]) -> list[tuple[str, int]]:
    counters: defaultdict[str, Iterator[int]] = defaultdict(count)
    return [(line, next(counters[line])) for line in lines]


def _longest_rising(pairs: list[_Pair]) -> list[_Pair]:
    """Return the longest subsequence whose second numbers rise, by patience sorting."""
    tops: list[int] = []  # for each length, the index of the pair that ends the best such run
    before: list[int] = []  # for each pair, the index of the one before it in its run
    for index, (_, j) in enumerate(pairs):
        length = bisect_left(tops, j, key=lambda top: pairs[top][1])
        before.append(tops[length - 1] if length else -1)
        tops[length : length + 1] = [index]
    run, index = [], tops[-1] if tops else -1
    while index >= 0:
        run.append(pairs[index])
        index = before[index]
    return run[::-1]
