"""Reads a page's JSON-LD, and finds in it what is said of the page itself."""

import json
import math
import re
from collections.abc import Iterator
from html import unescape
from typing import Any

from dcrawl._content.audit import MAX_LABEL
from dcrawl._content.source import PageSource

MAX_CHARACTERS = 1_000_000  # of all blocks of a page
MAX_DEPTH = 32
_MOST_VALUES = 100

_WRAPPING = re.compile(r"\A(?:[\s\ufeff/*]|<!--|<!\[CDATA\[)++")
_ARTICLE = re.compile(r"(?:Article|Posting|Recipe|HowTo|Report|Question)\Z")
_PAGE = re.compile(r"(?:Page|CreativeWork|Book|Course|Dataset|Episode)\Z")

Thing = dict[str, Any]


def read_json_ld(source: PageSource) -> list[Thing]:
    """Return the objects of all blocks that can be read. Those past the limit cut the page."""
    things: list[Thing] = []
    room = MAX_CHARACTERS
    for script in source.tree.css("script[type*='application/ld+json' i]"):
        if len(text := script.text()) > room:
            source.note_cut()
        else:
            room -= len(text)
            things += _things_in(_parse(text))
    return things


def _parse(text: str) -> object:
    try:
        # Sites put raw line breaks in strings, and comments or a semicolon around the value.
        value, _ = json.JSONDecoder(strict=False).raw_decode(_WRAPPING.sub("", text))
        return _storable(value, MAX_DEPTH)
    except (ValueError, RecursionError):
        return None


def _storable(value: object, depth: int) -> object:
    """Return the value as every output format can hold it. Raise ValueError if it is too deep."""
    if depth < 0:
        raise ValueError("nested too deeply")
    match value:
        case dict():
            return {_storable(k, 0): _storable(v, depth - 1) for k, v in value.items()}
        case list():
            return [_storable(item, depth - 1) for item in value]
        case str():
            return value.encode(errors="replace").decode()  # half a surrogate pair
        case int() if abs(value) >= 2**63:
            return str(value)
        case float() if not math.isfinite(value):
            return None
    return value


def _listed(value: object) -> list[object]:
    return value if isinstance(value, list) else [value]


def _things_in(value: object) -> list[Thing]:
    return [item for item in _listed(value) if isinstance(item, dict)]


class Subjects:
    """The things that stand for the page: its articles, and then the page as such.

    The site, a product's reviews and the items of a list have authors and dates of their own.
    """

    def __init__(self, json_ld: list[Thing]) -> None:
        things = json_ld + [inner for t in json_ld for inner in _things_in(t.get("@graph"))]
        things += [inner for thing in things for inner in _things_in(thing.get("mainEntity"))]
        self._names = {str(t["@id"]): t["name"] for t in things if "@id" in t and "name" in t}
        self._subjects = [
            thing
            for kind in (_ARTICLE, _PAGE)
            for thing in things
            if any(kind.search(str(name)) for name in _listed(thing.get("@type")))
        ]

    def values(self, key: str) -> Iterator[list[str]]:
        """Yield each subject's texts under this key. A person or a language gives its name."""
        for subject in self._subjects[:_MOST_VALUES]:
            names = map(self._name_of, _listed(subject.get(key))[:_MOST_VALUES])
            yield [unescape(name[:MAX_LABEL]) for name in names if isinstance(name, str)]

    def _name_of(self, value: object) -> object:
        if isinstance(value, dict):
            return value.get("name") or value.get("@value") or self._name_of(value.get("@id"))
        return self._names.get(value, value) if isinstance(value, str) else None
