"""Groups of 64-bit simhashes that differ in few bits, found without comparing all pairs.

Two hashes that differ in at most 7 bits differ in at most one bit in one of their four quarters. So
each hash is filed under its quarters, and is looked for under those and their one-bit neighbours.

Only the first of a group is filed. That keeps the index small, and no group can drift by a chain of
small steps: all of its members are near the first.
"""

from collections.abc import Iterable
from typing import TypeVar

Item = TypeVar("Item")

NEAR_BITS = 6  # among 100,000 unrelated pages, two are this near in one crawl out of 40

_SHIFTS = 0, 16, 32, 48
_NEIGHBOURS = 0, *(1 << bit for bit in range(16))
# A slot holds this many of a million random hashes. Without a cap, the search could be quadratic.
_MOST_PER_SLOT = 16

_Index = dict[int, list[tuple[int, ...]]]  # by shift and quarter


def near_groups(hashed: Iterable[tuple[int, Item]]) -> list[list[Item]]:
    index: _Index = {shift: [()] * (1 << 16) for shift in _SHIFTS}
    groups: dict[int, list[Item]] = {}
    for simhash, item in hashed:
        first = simhash if simhash in groups else _find_near(simhash, index)
        if first is not None:
            groups[first].append(item)
            continue
        groups[simhash] = [item]
        for shift, slots in index.items():
            quarter = simhash >> shift & 0xFFFF
            if len(slots[quarter]) < _MOST_PER_SLOT:
                slots[quarter] += (simhash,)
    return [group for group in groups.values() if len(group) > 1]


def _find_near(simhash: int, index: _Index) -> int | None:
    for shift, slots in index.items():
        quarter = simhash >> shift & 0xFFFF
        for flipped in _NEIGHBOURS:
            for other in slots[quarter ^ flipped]:
                if (other ^ simhash).bit_count() <= NEAR_BITS:
                    return other
    return None
