"""One Cookie header out of several. The transports keep no cookies of their own."""

import functools

from dcrawl._transport.heads import Fields, encode_fields


@functools.lru_cache(maxsize=256)
def with_cookie(fields: Fields, cookie: str) -> Fields:
    """`fields`, with `cookie` laid over their Cookie header. ValueError if it cannot be sent."""
    [(_, cookie)] = encode_fields((("Cookie", cookie),))
    given = [value for name, value in fields if name.lower() == "cookie"]
    others = [(name, value) for name, value in fields if name.lower() != "cookie"]
    return (*others, ("Cookie", merge_cookies(*given, cookie)))


def merge_cookies(*headers: str) -> str:
    """A later header wins a clash of names. Within one, a name may repeat, as it does by path."""
    merged: list[str] = []
    for header in headers:
        pairs = [pair for part in header.split(";") if (pair := part.strip(" \t"))]
        names = set(map(_name, pairs))
        merged = [pair for pair in merged if _name(pair) not in names] + pairs
    return "; ".join(merged)


def _name(pair: str) -> str:
    name, equals, _ = pair.partition("=")
    return name.rstrip(" \t") if equals else ""
