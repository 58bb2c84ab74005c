"""Recognises crawler traps: URLs that a site can generate without end.

`trap_in` spots those that show in a single URL. In other traps each URL looks normal and only their
number is suspect, so `family_of` groups them and gives each group a budget.
"""

import re
from collections import Counter
from collections.abc import Sequence

from dcrawl._web.calendars import calendar_of
from dcrawl._web.facets import MIN_FILTERS, filter_space_of

MAX_URL_LENGTH = 2048  # as in the sitemap protocol

# How many segments of a path, or parameters of a query, may repeat an earlier one.
MAX_REPEATS = 4
MAX_REPEATS_WITH_NUMBERS = 9  # `/2020/01/01/01/01/` and `/0/0/0/0/0/7` are normal
MAX_VALUES_OF_A_PARAMETER = 50

# Escaped four times over, as by a login page whose return address is the login page.
_NESTED_ESCAPES = re.compile(r"%252525|(?:amp(?:;|%3[Bb])){4}")
_BETWEEN_PARAMETERS = re.compile(r"[?&;]")


def trap_in(url: str) -> str | None:
    """The reason why the normalised `url` is a trap, if it is."""
    if len(url) > MAX_URL_LENGTH:
        return "long_url"
    query = url.partition("?")[2]
    if (
        has_repeating_path(url)
        or (query and _query_repeats(query))
        or (("%25" in url or "amp" in query) and _NESTED_ESCAPES.search(url))
    ):
        return "repeating_path"
    return None


def has_repeating_path(url: str) -> bool:
    address = url.partition("?")[0]
    is_deep = address.count("/") > MAX_REPEATS + 3  # the scheme has two, and one segment is new
    return is_deep and _path_repeats(address.split("/")[3:])


def family_of(url: str) -> tuple[str, int] | None:
    """Return the key and page budget of the calendar or filtered list that `url` belongs to."""
    return calendar_of(url) or filter_space_of(url)


def suspected_family_of(url: str) -> tuple[str, int] | None:
    """Return a key with no budget for a URL with many parameters, which may be unknown filters."""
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


def _repeats(parts: Sequence[str], limit: int) -> bool:
    """Whether over `limit` parts are repeats, and one occurs three times.

    Twice each is normal, as in the paths of Java sources.
    """
    return len(parts) - len(set(parts)) > limit and max(Counter(parts).values()) > 2
