"""Undoing Content-Encoding, within a size limit.

A body is decoded once it has arrived, so an open request holds only what came over the wire, and a
label that turns out to be false costs nothing but a second look at the same bytes.
"""

import re
import zlib
from collections.abc import Callable
from typing import Any

import brotli

from dcrawl._zstd import zstd

# More of either has no honest use, and would let a server spend our time.
_MAX_LAYERS = 4
_MAX_MEMBERS = 10_000

# The input left over at the end of each member is copied, so little is given at a time.
_SLICE_BYTES = 16 * 1024

# brotli may give twice what it is asked for, so it is asked for little at a time.
_PIECE_BYTES = 256 * 1024

# A frame says how much memory it needs. RFC 9659 allows it 8 MB on the web.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}

_GZIP_MAGIC = re.compile(rb"\x1f\x8b")
_ZSTD_MAGIC = re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18")  # a frame, or one to skip
_NEVER_IN_TEXT = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class Undecodable(Exception):
    """The body is damaged, and is not plain text under a false label either."""


def decode(body: bytes, content_encoding: str, limit: int) -> tuple[bytes, bool]:
    """At most `limit` decoded bytes, and whether there were more.

    As in a browser, an unknown coding is ignored, and a stream that stops short gives what it has.
    """
    codings = content_encoding.lower().split(",")
    if len(codings) > _MAX_LAYERS:
        raise Undecodable
    overflowed = False
    for coding in reversed(codings):
        body = _decode_layer(body, coding.strip(), limit + 1)
        overflowed |= len(body) > limit
    return body[:limit], overflowed


def _decode_layer(body: bytes, coding: str, enough: int) -> bytes:
    if coding not in ("gzip", "x-gzip", "deflate", "br", "zstd"):
        return body
    if _GZIP_MAGIC.match(body):
        return _members(_GZIP_MAGIC, lambda: zlib.decompressobj(16 + zlib.MAX_WBITS), body, enough)
    if _ZSTD_MAGIC.match(body):
        return _members(
            _ZSTD_MAGIC, lambda: zstd.ZstdDecompressor(None, _ZSTD_OPTIONS), body, enough
        )
    if coding == "br":
        return _unless_plain_text(_unbrotli, body, enough)
    if coding == "deflate" or _has_zlib_header(body):
        return _unless_plain_text(_inflate, body, enough)
    return body


def _has_zlib_header(body: bytes) -> bool:
    return len(body) >= 2 and body[0] & 0x8F == 0x08 and int.from_bytes(body[:2]) % 31 == 0


def _unless_plain_text(
    decompress: Callable[[bytes, int], tuple[bytes, bool]], body: bytes, enough: int
) -> bytes:
    """For formats with no sure signature, in which text may happen to decode part of the way."""
    is_text = not _NEVER_IN_TEXT.search(body, 0, 1024)
    try:
        decoded, ended_cleanly = decompress(body, enough)
    except (zlib.error, brotli.error) as error:
        if is_text:
            return body
        raise Undecodable from error
    return body if is_text and not ended_cleanly and len(decoded) < enough else decoded


def _unbrotli(body: bytes, enough: int) -> tuple[bytes, bool]:
    stream = brotli.Decompressor()
    decoded = bytearray()
    while len(decoded) < enough and not stream.is_finished():
        piece = stream.process(body, output_buffer_limit=_PIECE_BYTES)
        if not piece:
            break
        decoded += piece
        body = b""
    return bytes(decoded), stream.is_finished()


def _inflate(body: bytes, enough: int) -> tuple[bytes, bool]:
    stream = zlib.decompressobj(zlib.MAX_WBITS if _has_zlib_header(body) else -zlib.MAX_WBITS)
    return stream.decompress(body, enough), stream.eof and not stream.unused_data


def _members(
    magic: re.Pattern[bytes], new_stream: Callable[[], Any], body: bytes, enough: int
) -> bytes:
    """Every gzip member or zstd frame in turn. What follows the last one is ignored."""
    decoded = bytearray()
    position = 0
    for _ in range(_MAX_MEMBERS):
        member = new_stream()
        while not member.eof and position < len(body) and len(decoded) < enough:
            piece = body[position : position + _SLICE_BYTES]
            try:
                decoded += member.decompress(piece, enough - len(decoded))
            except (zlib.error, zstd.ZstdError) as error:
                raise Undecodable from error
            position += len(piece) - len(member.unused_data)
        if len(decoded) >= enough or not magic.match(body, position):
            return bytes(decoded)
    raise Undecodable
