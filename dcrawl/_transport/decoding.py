"""Decodes a body's Content-Encoding, within a size limit.

A body is decoded only once it has arrived. So an open request holds just the compressed bytes, and
a body with the wrong label can be tried another way.
"""

import contextlib
import re
import struct
from collections.abc import Callable
from typing import Any, NamedTuple, cast

import brotli
from zlib_ng import zlib_ng as zlib  # twice as fast as the standard library's

from dcrawl._zstd import zstd

_ZlibError = cast("type[Exception]", zlib.error)  # its stub declares an instance

_CODINGS = ("gzip", "x-gzip", "deflate", "br", "zstd")

# Limits on stacked codings and gzip members, so that a server cannot waste our time.
_MAX_LAYERS = 4
_MAX_MEMBERS = 10_000

# Input is fed in small slices, because whatever is left after each member gets copied.
_SLICE_BYTES = 16 * 1024

# brotli may return twice as much as it is asked for, so ask for little at a time.
_PIECE_BYTES = 256 * 1024

# Limit the memory that a frame may ask for to the 8 MB that RFC 9659 allows on the web.
_ZSTD_OPTIONS: dict[int, int] = {zstd.DecompressionParameter.window_log_max: 23}

# A signature, or as much of one as came. zstd has a second, for frames that are to be skipped.
_GZIP_MAGIC = re.compile(rb"\x1f(\x8b|\Z)")
_ZSTD_MAGIC = re.compile(rb"\x28(\xb5\x2f\xfd|(\xb5\x2f?)?\Z)|[\x50-\x5f]\x2a\x4d\x18")
_NEVER_IN_TEXT = re.compile(rb"[\x00-\x08\x0b\x0e-\x1a\x1c-\x1f]")


class Undecodable(Exception):
    """The body is damaged: it is neither valid compressed data nor mislabelled plain text."""


class BrokenOff(Exception):
    """The body ends in the middle of its compressed data."""


class _Layer(NamedTuple):
    """The result of undoing one coding."""

    data: bytes
    is_whole: bool = True
    has_trailing_bytes: bool = False


def is_coded(content_encoding: str) -> bool:
    return any(coding.strip() in _CODINGS for coding in content_encoding.lower().split(","))


def decode(
    body: bytes, content_encoding: str, limit: int, *, is_cut: bool = False
) -> tuple[bytes, bool]:
    """Return at most `limit` decoded bytes, and whether there were more.

    As in a browser, an unknown coding, trailing bytes and a missing checksum are ignored. Data that
    stops short raises BrokenOff, unless `is_cut` says that the caller has cut it.
    """
    codings = content_encoding.lower().split(",")
    if len(codings) > _MAX_LAYERS:
        raise Undecodable(f"it has over {_MAX_LAYERS} codings")
    overflowed = False
    for coding in reversed(codings):
        try:
            body, is_whole, _ = _decode_layer(body, coding.strip(), limit + 1)
        except (_ZlibError, zstd.ZstdError, brotli.error) as error:
            raise Undecodable(str(error).rpartition(": ")[2]) from error
        overflowed |= len(body) > limit
        if not (is_whole or overflowed or is_cut):
            raise BrokenOff
    return body[:limit], overflowed


def _decode_layer(body: bytes, coding: str, limit: int) -> _Layer:
    if coding not in _CODINGS:
        return _Layer(body)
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
    return _Layer(body)


def _has_zlib_header(body: bytes) -> bool:
    return len(body) >= 2 and body[0] & 0x8F == 0x08 and int.from_bytes(body[:2]) % 31 == 0


def _unless_plain_text(
    decompress: Callable[[bytes, int], _Layer], body: bytes, limit: int
) -> _Layer:
    """Decompress `body`, or return it unchanged if it is mislabelled text.

    For formats with no signature, in which plain text may decode part of the way by chance.
    """
    is_text = not _NEVER_IN_TEXT.search(body, 0, 1024)
    try:
        layer = decompress(body, limit)
    except (_ZlibError, brotli.error):
        if is_text:
            return _Layer(body)
        raise
    is_exact = (layer.is_whole and not layer.has_trailing_bytes) or len(layer.data) >= limit
    # A few compressed bytes may well lack control characters, but are hardly ever ASCII too.
    return _Layer(body) if is_text and not is_exact and body[:16].isascii() else layer


def _unbrotli(body: bytes, limit: int, careful_from: int | None = None) -> _Layer:
    """brotli takes trailing bytes for damage. So a slice that fails is tried again bytewise."""
    stream = brotli.Decompressor()
    decoded = bytearray()
    position = 0
    while position < len(body) and len(decoded) < limit and not stream.is_finished():
        is_careful = careful_from is not None and position >= careful_from
        end = position + (1 if is_careful else _SLICE_BYTES)
        try:
            piece = stream.process(body[position:end], output_buffer_limit=_PIECE_BYTES)
            decoded += piece
            while piece and len(decoded) < limit and not stream.is_finished():
                decoded += (piece := stream.process(b"", output_buffer_limit=_PIECE_BYTES))
        except brotli.error:
            if is_careful:
                raise
            return _unbrotli(body, limit, careful_from=position)
        position = end
    return _Layer(bytes(decoded), stream.is_finished(), position < len(body))


def _inflate(body: bytes, limit: int) -> _Layer:
    is_wrapped = _has_zlib_header(body)
    stream = zlib.decompressobj(zlib.MAX_WBITS if is_wrapped else -zlib.MAX_WBITS)
    data = stream.decompress(body, limit)
    is_whole = stream.eof or (is_wrapped and _lacks_only(zlib.adler32(data).to_bytes(4), stream))
    return _Layer(data, is_whole, bool(stream.unused_data))


def _members(
    magic: re.Pattern[bytes], new_stream: Callable[[], Any], body: bytes, limit: int
) -> _Layer:
    """Decompress each gzip member or zstd frame in turn, and ignore any trailing bytes."""
    decoded: list[bytes] = []
    position = size = 0
    for number in range(_MAX_MEMBERS):
        member, start = new_stream(), size
        step = _SLICE_BYTES if number else len(body)  # nearly every body has just one member
        while not member.eof and position < len(body) and size < limit:
            piece = body[position : position + step]
            decoded.append(member.decompress(piece, limit - size))
            size += len(decoded[-1])
            position += len(piece) - len(member.unused_data)
        if size >= limit or not magic.match(body, position):
            data, is_whole = b"".join(decoded), member.eof
            if not is_whole and magic is _GZIP_MAGIC:
                trailer = struct.pack("<II", zlib.crc32(data[start:]), (len(data) - start) % 2**32)
                is_whole = _lacks_only(trailer, member)
            return _Layer(data, is_whole)
    raise Undecodable(f"it has over {_MAX_MEMBERS:,} parts")


def _lacks_only(trailer: bytes, stream: Any) -> bool:
    """Whether a zlib stream has had all its data, so that some end of `trailer` completes it."""
    for received in range(len(trailer)):
        trial = stream.copy()
        with contextlib.suppress(_ZlibError):
            trial.decompress(trailer[received:])
        if trial.eof:
            return True
    return False
