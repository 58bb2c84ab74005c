"""The words of a text, and a hash of them that changes little when they change little."""

import re
from itertools import pairwise

from xxhash import xxh3_64_digest

# Chinese and Japanese have no spaces, so each of their characters counts as a word.
_UNSPACED = "\u3040-\u30ff\u3400-\u9fff"
_WORD = re.compile(rf"[{_UNSPACED}]|\w[^\s{_UNSPACED}]*+")
_DIGITS = re.compile(r"\d+")
_WITH_BIT = [bytes(byte >> bit & 1 for byte in range(256)) for bit in range(8)]


def words_in(text: str) -> list[str]:
    return _WORD.findall(text)


def simhash(words: list[str]) -> str | None:
    """Each distinct pair of neighbouring words votes, with its own hash, on each of 64 bits."""
    if not words:
        return None
    pairs = set(map(b" ".join, pairwise([b"", *" ".join(words).lower().encode().split()])))
    hashes = b"".join(map(xxh3_64_digest, pairs))
    # Votes are counted a column of bytes at a time, which leaves no loop over words to Python.
    columns = (hashes[start::8] for start in range(8))
    votes = (column.translate(table).count(1) for column in columns for table in _WITH_BIT)
    return f"{sum((2 * ayes > len(pairs)) << bit for bit, ayes in enumerate(votes)):016x}"
