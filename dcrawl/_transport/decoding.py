"""Decodes a body's Content-Encoding, within a size limit.

A body is decoded only once it has arrived. So an open request holds just the compressed bytes, and
a body with the wrong label can be tried another way.
"""

import re
import zlib
from collections.abc import Callable
from typing import Any

import brotli

from dcrawl._zstd import zstd

# Limits on stacked codings and gzip members, so that a server cannot waste our time.
_MAX_LAYERS = 4
_MAX_MEMBERS = 10_000

# Input is fed in small slices, because whatever is left after each member gets copied.
_SLICE_BYTES = 16 * 1024

# brotli may return twice as much as it is asked for, so ask for little at a time.
_PIECE_BYTES = 256 * 1024

# Limit the memory that a frame may ask for to the 8 MB that RFC 9659 allows on the web.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}

_GZIP_MAGIC = re.compile(rb"\x1f\x8b")
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip
_NEVER_IN_TEXT = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class Undecodable(Exception):
    """The body is damaged: it is neither valid compressed data nor mislabelled plain text."""


def decode(body: bytes, content_encoding: str, limit: int) -> tuple[bytes, bool]:
    """Return at most `limit` decoded bytes, and whether there were more.

    As in a browser, an unknown coding is ignored, and a truncated stream gives what it has.
    """
    codings = content_encoding.lower().split(",")
    if len(codings) > _MAX_LAYERS:
        raise Undecodable
    overflowed = False
    for coding in reversed(codings):
        body = _decode_layer(body, coding.strip(), limit + 1)
        overflowed |= len(body) > limit
    return body[:limit], overflowed


def _decode_layer(body: bytes, coding: str, limit: int) -> bytes:
    if coding not in ("gzip", "x-gzip", "deflate", "br", "zstd"):
        return body
    if _GZIP_MAGIC.match(body):
        return _members(_GZIP_MAGIC, lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), body, limit)
    if _ZSTD_MAGIC.match(body):
        return _members(
            _ZSTD_MAGIC, lambda: zstd.ZstdDecompressor(None, _ZSTD_OPTIONS), body, limit
        )
    if coding == "br":
        return _unless_plain_text(_unbrotli, body, limit)
    if coding == "deflate" or _has_zlib_header(body):
        return _unless_plain_text(_inflate, body, limit)
    return body


def _has_zlib_header(body: bytes) -> bool:
    return len(body) >= 2 and body[0] & 0x8F == 0x08 and int.from_bytes(body[:2]) % 31 == 0


def _unless_plain_text(
    decompress: Callable[[bytes, int], tuple[bytes, bool]], body: bytes, limit: int
) -> bytes:
    """Decompress `body`, or return it unchanged if it is mislabelled text.

    For formats with no signature, in which plain text may decode part of the way by chance.
    """
    is_text = not _NEVER_IN_TEXT.search(body, 0, 1024)
    try:
        decoded, ended_cleanly = decompress(body, limit)
    except (zlib.error, brotli.error) as error:
        if is_text:
            return body
        raise Undecodable from error
    return body if is_text and not ended_cleanly and len(decoded) < limit else decoded


def _unbrotli(body: bytes, limit: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    decoded = bytearray()
    while len(decoded) < limit and not stream.is_finished():
        piece = stream.process(body, output_buffer_limit=_PIECE_BYTES)
        if not piece:
            break
        decoded += piece
        body = b""
    return bytes(decoded), stream.is_finished()


def _inflate(body: bytes, limit: int) -> tuple[bytes, bool]:
    stream = zlib.decompressobj(zlib.MAX_WBITS if _has_zlib_header(body) else -zlib.MAX_WBITS)
    return stream.decompress(body, limit), stream.eof and not stream.unused_data


def _members(
    magic: re.Pattern[bytes], new_stream: Callable[[], Any], body: bytes, limit: int
) -> bytes:
    """Decompress each gzip member or zstd frame in turn, and ignore any trailing bytes."""
    decoded = bytearray()
    position = 0
    for _ in range(_MAX_MEMBERS):
        member = new_stream()
        while not member.eof and position < len(body) and len(decoded) < limit:
            piece = body[position : position + _SLICE_BYTES]
            try:
                decoded += member.decompress(piece, limit - len(decoded))
            except (zlib.error, zstd.ZstdError) as error:
                raise Undecodable from error
            position += len(piece) - len(member.unused_data)
        if len(decoded) >= limit or not magic.match(body, position):
            return bytes(decoded)
    raise Undecodable
