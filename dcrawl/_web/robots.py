"""What a robots.txt asks of one user agent (RFC 9309).

Protego matches URLs against rules. Reading the file and picking the group happen here, because
protego trips over byte order marks, ends lines at characters such as U+2028, lets any unknown line
end a group, and gives `dcrawl` the group meant for `dc`.
"""

import re
import string
from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple
from urllib.parse import quote

from protego import Protego

MAX_ROBOTS_BYTES = 512 * 1024
MAX_CRAWL_DELAY = 300.0  # seconds; a crawl that waited for much longer would never end
# Wildcards are limited because each may cost a search through every URL.
MAX_WILDCARDS = 5_000

_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # also what is left of one after a careless edit
# Accepts common typos: `User agent`, `Dissalow`, a missing colon.
_RECORD = re.compile(
    rb"""\s*
    (?: (?P<agent>user[-\ ]?agent) | (?P<allow>allow) | (?P<disallow>dis+al+ow)
      | (?P<delay>crawl[-\ ]?delay) | (?P<sitemap>site[-\ ]?map) )
    (?: \s*: | \s )""",
    re.IGNORECASE | re.VERBOSE,
)
_FIELDS = {"agent": "user-agent", "delay": "crawl-delay"}
_PRODUCT_TOKEN = re.compile(r"[\w.-]+|\*(?![\w.-])", re.ASCII)
_ESCAPED_HIGH_BYTE = re.compile(r"%([89a-f][0-9a-f])", re.IGNORECASE)


class Line(NamedTuple):
    """A line with a known field."""

    field: str
    value: str  # with all but printable ASCII percent-encoded
    number: int
    written: bytes


class Robots:
    """The rules in `body` for the agent that the first token of `user_agent` names."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        lines = list(_lines(body))
        self.sitemaps = [line.value for line in lines if line.field == "sitemap" and line.value]
        grouped = (line for line in lines if line.field != "sitemap")
        group = _within_wildcard_limit(_group_for(product_token(user_agent), grouped))
        self._rules = _matcher(group)
        self._disallows = [line for line in group if line.field == "disallow" and line.value]
        self.crawl_delay = min(self._rules.crawl_delay("*") or 0.0, MAX_CRAWL_DELAY)

    def allows(self, url: str) -> bool:
        """Whether the normalised `url` may be fetched."""
        return not self._disallows or self._rules.can_fetch(_distinguish_high_bytes(url), "*")

    def line_against(self, url: str) -> Line | None:
        """The line that forbids `url`: of those that match, the longest."""
        return None if self.allows(url) else self._search.first_match(_distinguish_high_bytes(url))

    @cached_property
    def _search(self) -> "_RuleSearch":
        return _RuleSearch(sorted(self._disallows, key=lambda line: -len(line.value)))


class _RuleSearch:
    """Finds the first rule that matches by bisection, since protego does not say which one did."""

    def __init__(self, lines: list[Line]) -> None:
        self._lines = lines

    @cached_property
    def _halves(self) -> tuple[Protego, "_RuleSearch", "_RuleSearch"]:
        middle = len(self._lines) // 2
        front, back = self._lines[:middle], self._lines[middle:]
        return _matcher(front), _RuleSearch(front), _RuleSearch(back)

    def first_match(self, url: str) -> Line:
        if len(self._lines) == 1:
            return self._lines[0]
        front_rules, front, back = self._halves
        return (back if front_rules.can_fetch(url, "*") else front).first_match(url)


def _matcher(lines: Iterable[Line]) -> Protego:
    rules = (f"{line.field}: {_distinguish_high_bytes(line.value)}" for line in lines)
    return Protego.parse("\n".join(["user-agent: *", *rules]))


def _group_for(token: str | None, lines: Iterable[Line]) -> list[Line]:
    """The lines of all groups that name `token`, or if there are none, of those for `*`."""
    groups: dict[str, list[Line]] = {}
    agents: set[str] = set()
    has_rules = False
    for line in lines:
        if line.field != "user-agent":
            # Crawl-delay is no part of the standard, which forbids such a line to end a group.
            has_rules = has_rules or line.field != "crawl-delay"
            for agent in agents:
                groups[agent].append(line)
            continue
        if has_rules:
            agents, has_rules = set(), False
        if (named := product_token(line.value)) and named in (token, "*"):
            agents.add(named)
            groups.setdefault(named, [])
    return groups[token] if token in groups else groups.get("*", [])


def _within_wildcard_limit(group: list[Line]) -> list[Line]:
    """Drop the longest patterns beyond MAX_WILDCARDS, as they cover the fewest URLs."""
    patterns = {(line.field, line.value): line for line in group if "*" in line.value}
    kept = [line for line in group if "*" not in line.value]
    room = MAX_WILDCARDS
    for line in sorted(patterns.values(), key=lambda line: len(line.value)):
        room -= line.value.count("*")
        if room < 0:
            break
        kept.append(line)
    return kept


def _lines(body: bytes) -> Iterator[Line]:
    lines = _BOM.sub(b"", body[:MAX_ROBOTS_BYTES]).splitlines(keepends=True)
    if len(body) >= MAX_ROBOTS_BYTES and not lines[-1].endswith((b"\n", b"\r")):
        lines.pop()  # a truncated rule would match more than the whole one
    for number, line in enumerate(lines, 1):
        if (record := _RECORD.match(line)) and record.lastgroup:
            written = line.partition(b"#")[0]
            field = _FIELDS.get(record.lastgroup, record.lastgroup)
            value = quote(written[record.end() :].strip(), safe=string.punctuation)
            yield Line(field, value, number, written.strip())


def product_token(user_agent: str) -> str | None:
    """Return a user agent's name: `dcrawl` for `DCrawl/1.0 (+https://example.com/)`."""
    match = _PRODUCT_TOKEN.match(user_agent.lstrip())
    return match[0].lower() if match else None


def _distinguish_high_bytes(text: str) -> str:
    """Map each escaped high byte to its own letter. Protego treats all invalid UTF-8 as equal."""
    return _ESCAPED_HIGH_BYTE.sub(lambda escape: chr(0x100 + int(escape[1], 16)), text)
