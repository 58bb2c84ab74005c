"""Counts a text's words, and computes a hash that is similar for similar texts."""

import re
from bisect import bisect_left
from itertools import pairwise

from xxhash import xxh3_128_hexdigest

MAX_HASHED = 500_000  # characters

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|\w[^\s{_UNSPACED}]*+")
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}\.?"
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_DATE_OR_TIME = re.compile(
    rf"""\b(?: \d{{4}}[-/]\d\d[-/]\d\d (?:t[\d:.]+)? | \d\d?[./]\d\d?[./]\d{{4}} | \d\d?:\d\d[\d:]*
             | (?: {_DAY}\ {_MONTH} | {_MONTH}\ {_DAY} ) ,?\ \d{{4}} )""",
    re.VERBOSE,
)
_YEAR_OR_MINUTES = re.compile(r"\d(?:\d{3}|:\d\d)")  # a quick test that every date or time passes
_POINTS = [f"{point << 122:032x}" for point in range(64)]


def count_words(text: str) -> int:
    return _WORD.subn("", text)[1]


def simhash(text: str) -> str | None:
    """A MinHash, of one bit a sample, over the distinct pairs of neighbouring words.

    The hashes of the pairs lie on a ring. Each of 64 fixed points takes one bit from the hash that
    follows it. If two texts do not share a part `d` of all their pairs, about `32 * d` bits differ.
    With Charikar's hash, that number would grow as the root of `d`, too fast for small edits.
    """
    lines = text[:MAX_HASHED].lower().split("\n")
    words = _WORD.findall("\n".join(map(_undated, lines)))
    if not words:
        return None
    pairs = map(b" ".join, pairwise(" ".join(["", *words]).encode().split(b" ")))
    ring = sorted(map(xxh3_128_hexdigest, pairs))  # strings are quicker to make than such numbers
    samples = (int(ring[bisect_left(ring, point) % len(ring)], 16) for point in _POINTS)
    return f"{sum(sample & (1 << bit) for bit, sample in enumerate(samples)):016x}"


def _undated(line: str) -> str:
    return _DATE_OR_TIME.sub("0", line) if _YEAR_OR_MINUTES.search(line) else line
