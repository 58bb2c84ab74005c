"""What a robots.txt asks of one user agent (RFC 9309).

Protego matches URLs against rules. Reading the file and picking the group happen here, because
protego trips over byte order marks, ends lines at characters such as U+2028, lets any unknown line
end a group, and gives `dcrawl` the group meant for `dc`.
"""

import re
import string
from collections.abc import Iterable, Iterator
from urllib.parse import quote

from protego import Protego

MAX_ROBOTS_BYTES = 512 * 1024
MAX_CRAWL_DELAY = 300.0  # seconds; a crawl that waited for much longer would never end
# Each may cost a search through every URL.
MAX_WILDCARDS = 5_000

_BOM = re.compile(rb"\A\xef(?:\xbb\xbf?)?")  # also what is left of one after a careless edit
# The usual slips pass: `User agent`, `Dissalow`, a missing colon.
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

_Record = tuple[str, str]  # a field and its value


class Robots:
    """The rules in `body` for the agent that the first token of `user_agent` names."""

    def __init__(self, body: bytes, user_agent: str) -> None:
        records = list(_records(body))
        self.sitemaps = [value for field, value in records if field == "sitemap" and value]
        grouped = (record for record in records if record[0] != "sitemap")
        group = _affordable(_group_for(product_token(user_agent), grouped))
        lines = (f"{field}: {_keep_bytes_apart(value)}" for field, value in group)
        self._rules = Protego.parse("\n".join(["user-agent: *", *lines]))
        self._allows_all = not any(field == "disallow" and value for field, value in group)
        self.crawl_delay = min(self._rules.crawl_delay("*") or 0.0, MAX_CRAWL_DELAY)

    def allows(self, url: str) -> bool:
        """Whether the normalised `url` may be fetched."""
        return self._allows_all or self._rules.can_fetch(_keep_bytes_apart(url), "*")


def _group_for(token: str | None, records: Iterable[_Record]) -> list[_Record]:
    """The records of all groups that name `token`, or if there are none, of those for `*`."""
    groups: dict[str, list[_Record]] = {}
    agents: set[str] = set()
    has_rules = False
    for field, value in records:
        if field != "user-agent":
            # Crawl-delay is no part of the standard, which forbids such a line to end a group.
            has_rules = has_rules or field != "crawl-delay"
            for agent in agents:
                groups[agent].append((field, value))
            continue
        if has_rules:
            agents, has_rules = set(), False
        if (named := product_token(value)) and named in (token, "*"):
            agents.add(named)
            groups.setdefault(named, [])
    return groups[token] if token in groups else groups.get("*", [])


def _affordable(group: list[_Record]) -> list[_Record]:
    """Past MAX_WILDCARDS the longest patterns are left out, as they cover the fewest URLs."""
    patterns = dict.fromkeys(record for record in group if "*" in record[1])
    kept = [record for record in group if record not in patterns]
    room = MAX_WILDCARDS
    for field, pattern in sorted(patterns, key=lambda record: len(record[1])):
        room -= pattern.count("*")
        if room < 0:
            break
        kept.append((field, pattern))
    return kept


def _records(body: bytes) -> Iterator[_Record]:
    """Each known field and its value, with all but printable ASCII percent-encoded."""
    lines = _BOM.sub(b"", body[:MAX_ROBOTS_BYTES]).splitlines(keepends=True)
    if len(body) >= MAX_ROBOTS_BYTES and not lines[-1].endswith((b"\n", b"\r")):
        lines.pop()  # half a rule would cover more than the whole one
    for line in lines:
        if (record := _RECORD.match(line)) and record.lastgroup:
            value = line[record.end() :].partition(b"#")[0].strip()
            yield (
                _FIELDS.get(record.lastgroup, record.lastgroup),
                quote(value, safe=string.punctuation),
            )


def product_token(user_agent: str) -> str | None:
    """`dcrawl`, of `DCrawl/1.0 (+https://example.com/)`."""
    match = _PRODUCT_TOKEN.match(user_agent.lstrip())
    return match[0].lower() if match else None


def _keep_bytes_apart(text: str) -> str:
    """Give each escaped byte its own letter: to protego, all that are not UTF-8 look the same."""
    return _ESCAPED_HIGH_BYTE.sub(lambda escape: chr(0x100 + int(escape[1], 16)), text)
