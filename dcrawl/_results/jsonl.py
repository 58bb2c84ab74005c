"""Page records as JSON Lines."""

import codecs
import gzip
import io
import logging
import re
import zlib
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any, BinaryIO

import msgspec

from dcrawl._model.errors import InvalidInput
from dcrawl._model.page import OPTIONAL_FIELDS, Page, follows_without_secrets

log = logging.getLogger("dcrawl")

# JSON allows these unescaped, but terminals obey some of them and line readers split at others.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8\xa9]")
_UTF16_MARKS = codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE
_BYTES_PER_BATCH = 4 * 1024 * 1024
_GZIP_MARK = b"\x1f\x8b"
_OTHER_EXPORTS = (
    b"PK\x03\x04",
    b"SQLite format",
    b"PAR1",
    b"<?xml",
    b"url,status,",
    b"http://",
    b"https://",
)

# A record as it is written. Only its optional fields have defaults, so only they are omitted.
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
    """Return a struct that encodes to the page's line in a result file."""
    return _Line(*msgspec.structs.astuple(page))


def as_shown(page: Page) -> msgspec.Struct:
    """Return the same, less what is only there to send the page's Follows again."""
    return msgspec.structs.replace(as_written(page), follows=follows_without_secrets(page))


def to_lines(pages: Sequence[Page]) -> bytes:
    return json_lines(list(map(as_written, pages)))


def json_lines(values: Sequence[object]) -> bytes:
    lines = _encode_lines(values)
    if lines.isascii() and b"\x7f" not in lines:
        return lines
    return _UNSAFE.sub(lambda unsafe: b"\\u%04x" % ord(unsafe[0].decode()), lines)


def read_pages(path: Path) -> Iterator[Page]:
    """Read a plain or gzipped file. A last line that was cut short is left out with a warning."""
    return (page for page, _ in read_lines(path))


def read_batches(path: Path, size: int) -> Iterator[list[Page]]:
    """Read the records in batches of `size`, or of fewer if they are large."""
    batch: list[Page] = []
    held = 0
    for page, line in read_lines(path):
        batch.append(page)
        held += len(line)
        if len(batch) == size or held >= _BYTES_PER_BATCH:
            yield batch
            batch, held = [], 0
    if batch:
        yield batch


def read_lines(path: Path) -> Iterator[tuple[Page, bytes]]:
    """Yield each record with the line that it was read from."""
    with path.open("rb") as file:
        for number, line in enumerate(_lines(file, path), 1):
            if line.isspace():
                continue
            try:
                page = _decode(line)
            except (msgspec.DecodeError, UnicodeDecodeError) as error:
                if problem := _problem_with(line, number, error):
                    raise InvalidInput(f"{path}{problem}") from None
                log.warning("%s ends in half a record, which is left out", path)
                continue
            if number == 1 and _is_item(line):
                raise InvalidInput(f"{path} holds items or other data, not a crawl's records")
            yield page, line


def mend_last_line(file: BinaryIO, path: Path) -> None:
    """Prepare a file for appending: end its last line, or cut it off if it is half a record."""
    file.seek(0)
    mark = file.read(2)
    if mark in _UTF16_MARKS:
        raise InvalidInput(f"{path} has been saved as UTF-16: save it as UTF-8 to resume")
    if mark == _GZIP_MARK:
        raise InvalidInput(f"{path} has been gzipped: unpack it to resume")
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


def _problem_with(line: bytes, number: int, error: Exception) -> str | None:
    if number == 1 and line.startswith(_OTHER_EXPORTS):
        return " is not JSON Lines: only .jsonl and .jsonl.gz are read back"
    if b"}\r{" in line:
        return " ends its lines with CR alone: save it with LF or CRLF"
    if line.endswith(b"\n") or not _could_be_torn(line):
        return f", line {number}, is not a page record: {error}"
    return None


def _is_item(line: bytes) -> bool:
    """Whether an object with a `url` is neither a whole record nor some of a record's fields."""
    names = msgspec.json.decode(line, type=dict[str, msgspec.Raw]).keys()
    if names >= {"fetched_at", "worker"}:
        return False
    return names.isdisjoint(("status", "error", "links")) or not names <= {*Page.__struct_fields__}


def _could_be_torn(line: bytes) -> bool:
    """Whether the line begins like a record. After a power cut, it may also end in zeros."""
    return b'{"url":'.startswith(line.rstrip(b"\0")[:7])


def _lines(file: io.BufferedReader, path: Path) -> Iterator[bytes]:
    if not file.peek(2).startswith(_GZIP_MARK):
        yield from _lines_in_utf8(file, path)
        return
    try:
        with gzip.GzipFile(fileobj=file) as unpacked:
            yield from _lines_in_utf8(unpacked, path)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise InvalidInput(f"{path} is damaged: {str(error).lower()}") from None


def _lines_in_utf8(file: io.BufferedReader | gzip.GzipFile, path: Path) -> Iterator[bytes]:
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
