"""The name by which robots.txt and robots directives address a crawler."""

import re
from functools import lru_cache

_PRODUCT_TOKEN = re.compile(r"[\w.-]+|\*(?![\w.-])", re.ASCII)
# Where a crawler gives its name in an agent that begins as a browser's does.
_ADDRESS_OR_PLATFORM = (
    r"(?:\+|https?:|www\.|mailto:|[\w.+-]+@"
    r"|(?:android|freebsd|ipad|iphone|linux|macintosh|u|win64|windows|x11|x64)[\s;,)])"
)
_AFTER_COMPATIBLE = re.compile(
    rf"\bcompatible[;,]\s*(?:(?={_ADDRESS_OR_PLATFORM})[^;,)]*[;,]\s*)*"
    rf"(?!msie\b|{_ADDRESS_OR_PLATFORM})(\w[\w.-]*)",
    re.ASCII,
)
_NAMED_LIKE_A_BOT = re.compile(r"[ (;](?!www\.)([\w.-]*(?:bot|crawl|spider)[\w-]*)/", re.ASCII)


@lru_cache(16)
def product_token(user_agent: str) -> str | None:
    """Return a crawler's name: `fern` for `Fern/1.0` or `Mozilla/5.0 (compatible; Fern/1.0)`."""
    agent = user_agent.lower()
    first = first_token(agent)
    if first == "mozilla" and (
        bot := _AFTER_COMPATIBLE.search(agent) or _NAMED_LIKE_A_BOT.search(agent)
    ):
        return bot[1]
    return first


def first_token(text: str) -> str | None:
    match = _PRODUCT_TOKEN.match(text.lstrip())
    return match[0].lower() if match else None
