"""The rows of a crawl's input, which tie its results back to what was asked for."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import chain
from typing import Any

from msgspec import Struct, msgpack

from dcrawl._zstd import zstd

# One dict for all seeds, or one for each.
SeedMeta = Mapping[str, Any] | Iterable[Mapping[str, Any] | None] | None

_ROWS_PER_PART = 10_000
_LEVEL = 1


class SeedRow(Struct, array_like=True, gc=False):
    """A row of a list, or a URL that was given directly. The order of the fields is stored."""

    input: str  # the URL as it was written, less any password
    seed: str | None  # the same normalised, or None if the row was refused
    meta: dict[str, Any] | None = None  # its kept columns
    line: int | None = None  # in its file
    problem: str | None = None  # why it was refused


def seeds_of(rows: Iterable[SeedRow]) -> list[str]:
    return list(dict.fromkeys([row.seed for row in rows if row.seed]))


def rows_of(seeds: Iterable[str]) -> list[SeedRow]:
    return [SeedRow(seed, seed) for seed in seeds]


def meta_keys(rows: Iterable[SeedRow], known: Iterable[str]) -> tuple[str, ...]:
    """Return the known keys, and then the others that the rows' `meta` has."""
    keys = (key for row in rows if row.meta for key in row.meta)
    return tuple(dict.fromkeys(chain(known, keys)))


def rows_not_among(known: Iterable[SeedRow], rows: Iterable[SeedRow]) -> list[SeedRow]:
    """Return the rows that are new, so that a list can be given again once it has grown."""

    def identity(row: SeedRow) -> bytes:
        return msgpack.encode([row.seed or row.input, row.meta], order="sorted")

    unmatched, new = Counter(map(identity, known)), []
    for row in rows:
        if unmatched[key := identity(row)]:
            unmatched[key] -= 1
        else:
            new.append(row)
    return new


def pack_rows(rows: Sequence[SeedRow]) -> list[bytes]:
    """Compress the rows into parts, as both Redis and a result's metadata file hold them."""
    parts = (rows[start : start + _ROWS_PER_PART] for start in range(0, len(rows), _ROWS_PER_PART))
    return [zstd.compress(msgpack.encode(part), _LEVEL) for part in parts]


def unpack_rows(parts: Iterable[bytes]) -> Iterator[SeedRow]:
    for part in parts:
        yield from msgpack.decode(zstd.decompress(part), type=list[SeedRow])
