"""The blocks in which a crawl that forgets keeps each body's first URL: see bodies.lua."""

import re
from collections.abc import Callable, Iterator, Mapping

from dcrawl._frontier.tasks import url_id
from dcrawl._zstd import zstd

_URLS_PER_BLOCK = 256
_BODY_ID = re.compile("[0-9a-f]{20}")


def in_blocks(urls: Mapping[str, str]) -> Iterator[tuple[dict[str, list[str]], bytes]]:
    """Yield requests for pack_bodies.lua, each with its block. `urls` are by the body's id."""
    ids = sorted(
        filter(_BODY_ID.fullmatch, urls), key=urls.__getitem__
    )  # so that like URLs share a block
    for start in range(0, len(ids), _URLS_PER_BLOCK):
        some = ids[start : start + _URLS_PER_BLOCK]
        their_urls = [urls[id] for id in some]
        request = {"ids": some, "urls": their_urls, "url_ids": list(map(url_id, their_urls))}
        yield request, zstd.compress("\n".join(their_urls).encode())


def url_at(place: str, load_block: Callable[[int], bytes | None]) -> str | None:
    """Return the URL for a "#PLACE", or None if Redis has lost it."""
    number, index = divmod(int(place[1:], 16), _URLS_PER_BLOCK)
    block = load_block(number)
    urls = zstd.decompress(block).decode().split("\n") if block else []
    return urls[index] if index < len(urls) else None
