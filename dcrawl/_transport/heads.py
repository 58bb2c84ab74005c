"""Encodes request headers, and parses a response's head: its status line and headers."""

import functools
import re

from dcrawl._transport.messages import Failure, Headers

# Names and values. A value's characters are its bytes on the wire, as Latin-1.
Fields = tuple[tuple[str, str], ...]

# For a response's status line and headers, together with any 1xx heads before them.
MAX_HEAD_BYTES = 64 * 1024

HEAD_TOO_LARGE = Failure("headers_too_large", f"the headers take over {MAX_HEAD_BYTES:,} bytes")
NOT_HTTP = "the answer is not HTTP"
HEAD_UNFINISHED = "the connection ended before the headers did"

DEFAULT_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,*/*;q=0.8",
    "Accept-Encoding": "gzip, deflate, br, zstd",
}

# How repeated headers are joined. Cookies may hold commas, and an agent named in a robots tag
# applies only to its own line, so those two are joined by newlines.
_SEPARATORS = {"set-cookie": "\n", "x-robots-tag": "\n"} | dict.fromkeys(
    (
        "access-control-allow-headers",
        "access-control-allow-methods",
        "access-control-expose-headers",
        "cache-control",
        "connection",
        "content-encoding",
        "content-length",
        "content-type",
        "link",
        "transfer-encoding",
        "vary",
    ),
    ", ",
)

_FRAMING = ("content-length", "transfer-encoding", "expect")

_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)
_ENDS_A_VALUE = re.compile(r"[\r\n\0]")
_FOLD = re.compile(r"\n[ \t]")
_STATUS_LINE = re.compile(rb"HTTP/1\.\d[ \t]+([1-9]\d\d)\s")


@functools.lru_cache(maxsize=256)
def encode_fields(fields: Fields) -> Fields:
    """Return the fields as they are sent. Raises ValueError for an invalid name or a line break."""
    for name, value in fields:
        if not _NAME.fullmatch(name) or _ENDS_A_VALUE.search(value):
            raise ValueError("a header has an invalid name, or a line break in its value")
    return tuple((name, _as_latin1(value.strip(" \t"))) for name, value in fields)


def without_framing(fields: Fields) -> Fields:
    """Leave out the fields that say how a request's body is sent, which the transport decides."""
    return tuple(field for field in fields if field[0].lower() not in _FRAMING)


def _as_latin1(value: str) -> str:
    """Return `value` if it fits Latin-1, or else its UTF-8 bytes read as Latin-1."""
    if max(value, default="") <= "\xff":
        return value
    return value.encode(errors="surrogateescape").decode("latin-1")


def parse_status(head: bytes | bytearray) -> int | None:
    """Return the status code, or None unless `head` starts with an HTTP/1 status line."""
    if head.startswith(b"HTTP/1.1 200 "):
        return 200
    match = _STATUS_LINE.match(head)
    return int(match[1]) if match else None


def parse_fields(head: bytes | bytearray) -> list[tuple[str, str]]:
    """The fields after the status line, with names in lower case."""
    text = head.decode("latin-1").rstrip("\r\n")
    lines = text.split("\n")[1:]
    fields = []
    for line in _unfold(lines) if _FOLD.search(text) else lines:
        name, colon, value = line.partition(":")
        if colon:
            # A bare `strip()` would also take 0x85 and 0xA0, which end many UTF-8 characters.
            fields.append((name.lower(), value.strip(" \t\r")))
    return fields


def _unfold(lines: list[str]) -> list[str]:
    """Join each line that starts with white space to the field before it."""
    fields: list[str] = []
    for line in lines:
        if line.startswith((" ", "\t")) and fields:
            fields[-1] = fields[-1].rstrip(" \t\r") + " " + line.lstrip(" \t\r")
        elif ":" in line:
            fields.append(line)
    return fields


def combine(fields: list[tuple[str, str]]) -> Headers:
    """Merge repeated fields. As in a browser, conflicting lengths or locations are a ValueError."""
    headers = dict(fields)
    if len(headers) < len(fields):
        headers.clear()
        for name, value in fields:
            if name in headers and name in _SEPARATORS:
                value = headers[name] + _SEPARATORS[name] + value
            elif name == "location" and headers.get(name, value) != value:
                raise ValueError("the head gives two locations")
            headers[name] = value
    if "," in headers.get("content-length", ""):
        lengths = {length.strip(" \t") for length in headers["content-length"].split(",")}
        if len(lengths) > 1:
            raise ValueError("the head gives two lengths")
        headers["content-length"] = lengths.pop()
    return headers
