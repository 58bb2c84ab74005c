"""Entity tags, which servers alter when they compress a response."""

import re

_CODING = re.compile(r'[-;](?:gzip|br|deflate|zstd)(?="?$)')


def if_none_match(etag: str) -> str:
    """Return the header's value. Apache adds `-gzip` to a tag, but knows it only without."""
    plain = _CODING.sub("", etag)
    return etag if plain == etag else f"{plain}, {etag}"


def is_same_version(etag: str, other: str) -> bool:
    """Whether the tags are of one file, compressed or not."""
    return _CODING.sub("", etag.removeprefix("W/")) == _CODING.sub("", other.removeprefix("W/"))
