"""Header fields on their way out, and response heads on their way in."""

import functools
import re

# Names and values. A value's characters are its bytes on the wire, as Latin-1.
Fields = tuple[tuple[str, str], ...]

# For a response's status line and headers, together with any 1xx heads before them.
MAX_HEAD_BYTES = 64 * 1024

DEFAULT_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br",
}

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ENDS_A_VALUE = re.compile(r"[\r\n\0]")
_STATUS_LINE = re.compile(rb"HTTP/1\.\d[ \t]+([1-9]\d\d)\s")


@functools.lru_cache(maxsize=256)
def sendable(fields: Fields) -> Fields:
    """The fields as they go on the wire. ValueError if one would break out of its line."""
    for name, value in fields:
        if not _NAME.fullmatch(name) or _ENDS_A_VALUE.search(value):
            raise ValueError(f"the header {name!r} cannot be sent")
    return tuple((name, _as_latin1(value.strip(" \t"))) for name, value in fields)


def _as_latin1(value: str) -> str:
    """What Latin-1 cannot hold is sent as UTF-8."""
    if max(value, default="") <= "\xff":
        return value
    return value.encode(errors="surrogateescape").decode("latin-1")


def parse_status(head: bytes | bytearray) -> int | None:
    """None unless `head` opens with an HTTP/1 status line."""
    match = _STATUS_LINE.match(head)
    return int(match[1]) if match else None


def parse_fields(head: bytes | bytearray) -> list[tuple[str, str]]:
    """The fields after the status line, with names in lower case."""
    fields: list[tuple[str, str]] = []
    for line in head.decode("latin-1").split("\n")[1:]:
        name, colon, value = line.partition(":")
        # A bare `strip()` would also take 0x85 and 0xA0, which end many UTF-8 characters.
        if name.startswith((" ", "\t")) and fields:
            name, value = fields.pop()
            fields.append((name, value + " " + line.strip(" \t\r")))
        elif colon:
            fields.append((name.lower(), value.strip(" \t\r")))
    return fields
