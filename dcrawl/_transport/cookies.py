"""Merges Cookie headers into one. The transports store no cookies themselves."""

import functools

from dcrawl._transport.heads import Fields, encode_fields


@functools.lru_cache(maxsize=256)
def with_cookie(fields: Fields, cookie: str) -> Fields:
    """Merge `cookie` into the fields' Cookie header. Raises ValueError if it is invalid."""
    [(_, cookie)] = encode_fields((("Cookie", cookie),))
    given = [value for name, value in fields if name.lower() == "cookie"]
    others = [(name, value) for name, value in fields if name.lower() != "cookie"]
    return (*others, ("Cookie", merge_cookies(*given, cookie)))


def merge_cookies(*headers: str) -> str:
    """Join Cookie headers. A later header's cookie replaces an earlier one's of the same name.

    Within one header a name may repeat, as it does for cookies with different paths.
    """
    merged: list[str] = []
    for header in headers:
        pairs = [pair for part in header.split(";") if (pair := part.strip(" \t"))]
        names = set(map(_name, pairs))
        merged = [pair for pair in merged if _name(pair) not in names] + pairs
    return "; ".join(merged)


def _name(pair: str) -> str:
    name, equals, _ = pair.partition("=")
    return name.rstrip(" \t") if equals else ""
