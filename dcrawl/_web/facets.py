"""Recognises faceted search: the pages of a list that can be filtered in any combination.

They share a key: their URL without its filters. Whatever may name one item stays in the key, so
that no two items of a catalogue ever share a budget.
"""

import re
from collections import Counter

from dcrawl._web.roles import FILTER_WORDS, Role, role_of
from dcrawl._web.urls import origin_of

FILTERS_BUDGET = 8_000
MIN_FILTERS = 3  # fewer have few combinations, and may just be an item's id and two constants

_BETWEEN_VALUES = re.compile(r"[,|~]|%2[Cc]|%7[Cc]")
_LIKE_AN_ID = re.compile(r"\d{3}|.{16}")
_NUMBER = re.compile(r"\d{3,}")
_FILTER_IN_PATH = re.compile(rf"/(?:{FILTER_WORDS.replace(' ', '|')})[-_=:/]")


def filter_space_of(url: str) -> tuple[str, int] | None:
    """Return the key and page budget of the filtered list that `url` belongs to, if any."""
    address, _, query = url.partition("?")
    address, in_path = _without_path_filters(address)
    if not in_path and query.count("&") + 1 < MIN_FILTERS and not _BETWEEN_VALUES.search(query):
        return None
    subjects, in_query = _without_query_filters(query)
    if in_path + in_query < MIN_FILTERS:
        return None
    return f"filters {address}?{'&'.join(['*', *sorted(subjects)])}", FILTERS_BUDGET


def _without_path_filters(address: str) -> tuple[str, int]:
    """Strip and count filters: `/shop/color/red/size-m/brand=acme` gives `/shop/*` and 3."""
    if address.count("/") < MIN_FILTERS + 2:
        return address, 0
    filters = list(_FILTER_IN_PATH.finditer(address, len(origin_of(address))))
    # A further segment after the last filter may name an item.
    if len(filters) < MIN_FILTERS or "/" in address[filters[-1].end() :].rstrip("/"):
        return address, 0
    return address[: filters[0].start()] + "/*", len(filters)


def _without_query_filters(query: str) -> tuple[list[str], int]:
    """The parameters that may name an item, and the number of filters."""
    pairs = [pair.partition("=") for pair in query.split("&")]
    occurrences = Counter(name for name, _, _ in pairs)
    subjects, numbered, count = [], [], 0
    for name, _, value in pairs:
        role = role_of(name)
        if not value or role is Role.INCIDENTAL:
            continue
        values = _BETWEEN_VALUES.split(value)
        is_filter = role is Role.FILTER or occurrences[name] > 1
        if is_filter or (role is Role.UNKNOWN and not any(map(_LIKE_AN_ID.search, values))):
            count += len(values)
            numbered += [f"{name}={value}"] if _NUMBER.fullmatch(value) else []
        else:
            subjects.append(f"{name}={value}")
    # One long number among filters may be an id after all, as in `stock_id=1234&make=a&model=b`.
    return subjects + (numbered if len(numbered) == 1 else []), count
