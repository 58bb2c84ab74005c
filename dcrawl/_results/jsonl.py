"""Page records as JSON Lines."""

import codecs
import io
import itertools
import logging
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from dcrawl._errors import InvalidInput
from dcrawl._page import OPTIONAL_FIELDS, Page

log = logging.getLogger("dcrawl")

# JSON lets these stand raw, but terminals obey some of them and line readers split at others.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
_UTF16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE

# A record as it is written: a field that has a default here is left out while it is at it.
_Line = msgspec.defstruct(
    "_Line",
    [
        (field.name, Any, field.default) if field.name in OPTIONAL_FIELDS else field.name
        for field in msgspec.structs.fields(Page)
    ],
    omit_defaults=True,
    gc=False,
)

_encode_lines = msgspec.json.Encoder().encode_lines
_decode = msgspec.json.Decoder(Page).decode


def as_written(page: Page) -> msgspec.Struct:
    """Encodes as the page's line in a file does."""
    return _Line(*msgspec.structs.astuple(page))


def to_lines(pages: Sequence[Page]) -> bytes:
    lines = _encode_lines(list(map(as_written, pages)))
    if lines.isascii() and b"\x7f" not in lines:
        return lines
    return _UNSAFE.sub(lambda unsafe: b"\\u%04x" % ord(unsafe[0].decode()), lines)


def read_pages(path: Path) -> Iterator[Page]:
    """A last line that was cut short, as by a kill, is left out with a warning."""
    with path.open("rb") as file:
        for number, line in enumerate(_lines_in_utf8(file, path), 1):
            if line.isspace():
                continue
            try:
                yield _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if line.endswith(b"\n") or not _could_be_torn(line):
                    problem = f"{path}, line {number}, is not a page record: {error}"
                    raise InvalidInput(problem) from None
                log.warning("%s ends in half a record, which is left out", path)


def read_batches(path: Path, size: int) -> Iterator[list[Page]]:
    pages = read_pages(path)
    while batch := list(itertools.islice(pages, size)):
        yield batch


def mend_last_line(file: BinaryIO, path: Path) -> None:
    """Make a file that `read_pages` accepts fit to be appended to."""
    file.seek(0)
    if file.read(2) in _UTF16_MARKS:
        raise InvalidInput(f"{path} has been saved as UTF-16: save it as UTF-8 to resume")
    file.seek(0)
    start, last = 0, b""
    for line in file:
        start, last = start + len(last), line
    if last and not last.endswith(b"\n"):
        try:
            _decode(last.removeprefix(codecs.BOM_UTF8))
        except (msgspec.DecodeError, UnicodeDecodeError):
            file.truncate(start)
        else:
            file.write(b"\n")
    file.seek(0, io.SEEK_END)


def _could_be_torn(line: bytes) -> bool:
    """After a power cut, a file may also end in zeros."""
    return b'{"url":'.startswith(line.rstrip(b"\0")[:7])


def _lines_in_utf8(file: io.BufferedReader, path: Path) -> Iterator[bytes]:
    head = file.peek(3)
    if head.startswith(_UTF16_MARKS):  # as PowerShell's `>` writes it
        try:
            yield from (line.encode() for line in io.TextIOWrapper(file, "utf-16"))
        except UnicodeError:
            raise InvalidInput(f"{path} is not text in UTF-8 or UTF-16") from None
        return
    if head.startswith(codecs.BOM_UTF8):
        file.read(3)
    yield from file
