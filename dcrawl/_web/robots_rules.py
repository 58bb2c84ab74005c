"""Matches URLs against the `Allow` and `Disallow` rules of a robots.txt (RFC 9309, 2.2.2)."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from dcrawl._web.hash_routes import without_route
from dcrawl._web.urls import origin_of

# `%2F` is not a slash, and `%25` must not begin another escape.
_ESCAPE = re.compile(r"%([0-9a-f]{2})", re.IGNORECASE)
_STAY_ESCAPED = {"2F", "25"}
_INDEX = "index.html"


class Line(NamedTuple):
    """A line with a known field."""

    field: str
    value: str  # with all but printable ASCII percent-encoded
    number: int
    written: bytes


class _Rule:
    def __init__(self, line: Line, pattern: str) -> None:
        self.line = line
        self._is_anchored = pattern.endswith("$")
        parts = [_octets(part) for part in pattern.removesuffix("$").split("*")]
        self.prefix, *self._after_wildcards = parts
        self.is_plain = len(parts) == 1 and not self._is_anchored
        # The longest rule wins, and of two that are equally long, the one that allows.
        self.rank = len("*".join(parts)) + self._is_anchored, line.field == "allow"

    def matches(self, target: str) -> bool:
        if not target.startswith(self.prefix):
            return False
        position = len(self.prefix)
        for part in self._after_wildcards:
            if (found := target.find(part, position)) < 0:
                return False
            position = found + len(part)
        if self._is_anchored and self._after_wildcards:
            return target.endswith(self._after_wildcards[-1])
        return not self._is_anchored or position == len(target)


class RuleSet:
    def __init__(self, lines: Iterable[Line]) -> None:
        rules = []
        for line in lines:
            if line.field in ("allow", "disallow") and line.value:
                rules.append(_Rule(line, line.value))
            if line.field == "allow" and line.value.endswith(
                f"/{_INDEX}"
            ):  # its folder is meant too
                rules.append(_Rule(line, line.value.removesuffix(_INDEX) + "$"))
        self._rules = sorted(rules, key=lambda rule: rule.rank, reverse=True)
        self._plain_prefixes = tuple(rule.prefix for rule in rules if rule.is_plain)
        self._others = [rule for rule in self._rules if not rule.is_plain]

    def line_against(self, url: str) -> Line | None:
        """Return the line that forbids the normalised `url`, if one does."""
        if not self._rules:
            return None
        target = _octets(without_route(url)[len(origin_of(url)) :])
        # For most URLs, one call rules out all the plain rules.
        for rule in self._rules if target.startswith(self._plain_prefixes) else self._others:
            if rule.matches(target):
                is_allowed = rule.line.field == "allow" or target == "/robots.txt"
                return None if is_allowed else rule.line
        return None


def _octets(text: str) -> str:
    """Decode escapes to one character for each octet, so that all spellings are alike."""
    return _ESCAPE.sub(_octet, text) if "%" in text else text


def _octet(escape: re.Match[str]) -> str:
    digits = escape[1].upper()
    return f"%{digits}" if digits in _STAY_ESCAPED else chr(int(digits, 16))
