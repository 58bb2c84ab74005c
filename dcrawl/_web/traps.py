"""URLs that a site can make up without end.

Some give themselves away one by one, and `trap_in` names those. Others each look honest, and only
their number is not: `family_of` groups them, so that each group can be given a budget.
"""

import re
from collections import Counter
from collections.abc import Sequence

from dcrawl._web.calendars import calendar_of
from dcrawl._web.facets import MIN_FILTERS, filter_space_of

MAX_URL_LENGTH = 2048  # as in the sitemap protocol

# How many segments of a path, or parameters of a query, may repeat an earlier one.
MAX_REPEATS = 4
MAX_REPEATS_WITH_NUMBERS = 9  # `/2020/01/01/01/01/` and `/0/0/0/0/0/7` are honest
MAX_VALUES_OF_A_PARAMETER = 50

# Escaped four times over, as by a login page whose return address is the login page.
_NESTED_ESCAPES = re.compile(r"%252525|(?:amp(?:;|%3[Bb])){4}")
_BETWEEN_PARAMETERS = re.compile(r"[?&;]")


def trap_in(url: str) -> str | None:
    """The reason why the normalised `url` is a trap, if it is."""
    if len(url) > MAX_URL_LENGTH:
        return "long_url"
    address, _, query = url.partition("?")
    is_deep = address.count("/") > MAX_REPEATS + 3  # the scheme has two, and one segment is new
    if (
        (is_deep and _path_repeats(address.split("/")[3:]))
        or (query and _query_repeats(query))
        or (("%25" in url or "amp" in query) and _NESTED_ESCAPES.search(url))
    ):
        return "repeating_path"
    return None


def family_of(url: str) -> tuple[str, int] | None:
    """The key that the normalised `url` shares with all of an endless space, and its budget."""
    return calendar_of(url) or filter_space_of(url)


def crowd_of(url: str) -> tuple[str, int] | None:
    """A family with no budget, for URLs that may be filters in words that are not known here."""
    return (url.partition("?")[0], 0) if url.count("&") >= MIN_FILTERS - 1 else None


def _path_repeats(segments: list[str]) -> bool:
    words = [segment for segment in segments if not segment.isdigit()]
    return _repeats(words, MAX_REPEATS) or _repeats(segments, MAX_REPEATS_WITH_NUMBERS)


def _query_repeats(query: str) -> bool:
    if query.count("&") + query.count("?") + query.count(";") <= MAX_REPEATS:
        return False
    pairs = _BETWEEN_PARAMETERS.split(query)
    if len(pairs) > MAX_VALUES_OF_A_PARAMETER:
        names = Counter(pair.partition("=")[0] for pair in pairs)
        if max(names.values()) > MAX_VALUES_OF_A_PARAMETER:
            return True
    return _repeats(pairs, MAX_REPEATS)


def _repeats(parts: Sequence[str], most: int) -> bool:
    """To say everything twice, as paths of Java sources do, is not yet a loop."""
    return len(parts) - len(set(parts)) > most and max(Counter(parts).values()) > 2
