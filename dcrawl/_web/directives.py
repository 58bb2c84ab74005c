"""What a page asks of crawlers: in `rel`, in a robots `meta` tag, or in `X-Robots-Tag`."""

import re
from collections.abc import Iterator, Mapping

from dcrawl._web.agents import product_token

_NOFOLLOW = re.compile(r"(?<![^\s,;])nofollow(?![^\s,;])", re.IGNORECASE)
# `none` stands for `noindex, nofollow`, but not as the value in `max-image-preview: none`.
_NONE = re.compile(r"(?:^|[,;])[ \t]*+none\s*+(?:[,;]|$)", re.IGNORECASE)
_TAKE_A_VALUE = {"max-snippet", "max-image-preview", "max-video-preview", "unavailable_after"}
_AGENT = re.compile(r"\s*([\w.-]+)\s*:", re.ASCII)


def rel_forbids_following(rel: str) -> bool:
    return _NOFOLLOW.search(rel) is not None


def meta_forbids_following(meta: Mapping[str, str | None], user_agent: str) -> bool:
    return meta_is_for(meta.get("name") or "", user_agent) and _forbid(meta.get("content") or "")


def header_forbids_following(x_robots_tag: str, user_agent: str) -> bool:
    return any(map(_forbid, header_directives(x_robots_tag, user_agent)))


def meta_is_for(name: str, user_agent: str) -> bool:
    return name.strip().lower() in ("robots", product_token(user_agent))


def header_directives(x_robots_tag: str, user_agent: str) -> Iterator[str]:
    """Yield the directives for all crawlers and for this one, in lower case.

    Each repeat of the header is on its own line, and `somebot:` applies to the rest of its line.
    """
    token = product_token(user_agent)
    for line in x_robots_tag.lower().split("\n"):
        is_for_us = True
        for directive in line.split(","):
            if (agent := _AGENT.match(directive)) and agent[1] not in _TAKE_A_VALUE:
                is_for_us = agent[1] == token
                directive = directive[agent.end() :]
            if is_for_us:
                yield directive


def _forbid(directives: str) -> bool:
    return bool(_NOFOLLOW.search(directives) or _NONE.search(directives))
