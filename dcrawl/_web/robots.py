"""What a robots.txt asks of one user agent (RFC 9309): reads the file, and picks the group."""

import contextlib
import math
import re
import string
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from dcrawl._web.agents import first_token, product_token
from dcrawl._web.robots_rules import Line, RuleSet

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


class Robots:
    """The rules in `body` for the crawler that `user_agent` names."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        lines = list(_lines(body))
        self.sitemaps = [line.value for line in lines if line.field == "sitemap" and line.value]
        grouped = (line for line in lines if line.field != "sitemap")
        group = _within_wildcard_limit(_group_for(product_token(user_agent), grouped))
        self._rules = RuleSet(group)
        self.crawl_delay = _crawl_delay(group)

    def allows(self, url: str) -> bool:
        """Whether the normalised `url` may be fetched."""
        return self._rules.line_against(url) is None

    def line_against(self, url: str) -> Line | None:
        """The line that forbids `url`: of those that match, the longest."""
        return self._rules.line_against(url)


def _crawl_delay(group: list[Line]) -> float:
    """Return the last delay that is a valid number of seconds."""
    for line in reversed(group):
        with contextlib.suppress(ValueError):
            if line.field == "crawl-delay" and 0 <= (seconds := float(line.value)) < math.inf:
                return min(seconds, MAX_CRAWL_DELAY)
    return 0.0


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
        if (named := first_token(line.value)) and named in (token, "*"):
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
