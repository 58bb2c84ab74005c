"""How page records and the like are packed for Redis.

A record is mostly links, and a site's pages share most of theirs. So once a site has a few dozen
records, a worker makes a Zstandard dictionary of them, which takes later ones to a seventh of their
size. The first dictionary to reach Redis is the site's for good.
"""

from collections.abc import Callable
from typing import Self

import msgspec

from dcrawl._frontier.just_packed import just_packed
from dcrawl._model.page import CONTENT_FIELDS, Audit, Page
from dcrawl._zstd import zstd

_SAMPLES = 48
_SAMPLE_BYTES = 16 * 1024
_DICTIONARY_BYTES = 12 * 1024
_LEVEL = 3

_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode
_without_dictionary = zstd.ZstdCompressor(_LEVEL)


_LEAN_FIELDS = len(Page.__struct_fields__) - len(CONTENT_FIELDS)
_Text = str | None
_Content = tuple[str, Audit | None, dict[str, list[str]] | None, _Text, _Text, _Text]
_decode_content = msgspec.msgpack.Decoder(_Content).decode


class RobotsFile(msgspec.Struct, omit_defaults=True):
    """What came of asking for it. By default it allows everything."""

    body: bytes = b""
    server_error: int | None = None  # nothing may be fetched
    failure: str | None = None  # the origin did not answer, so its pages fail in the same way
    tries: int = 0

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return msgspec.msgpack.decode(stored, type=cls)


def flatten(page: Page) -> bytes:
    """The fields in their order, without their names, and less the content."""
    return _encode(msgspec.structs.astuple(page)[:_LEAN_FIELDS])


def pack_content(page: Page) -> bytes:
    content = msgspec.structs.astuple(page)[_LEAN_FIELDS:]
    if all(value is None for value in content):
        return b""
    return zstd.compress(_encode((page.url, *content)), _LEVEL)


def add_content(page: Page, packed: bytes) -> bool:
    """False if it is another page's."""
    if not packed:
        return True
    url, *content = _decode_content(zstd.decompress(packed))
    for name, value in zip(CONTENT_FIELDS, content, strict=True):
        setattr(page, name, value)
    return url == page.url


def pack_whole(page: Page) -> bytes:
    return zstd.compress(_encode(page), _LEVEL)


def unpack_whole(packed: bytes) -> Page:
    return msgspec.msgpack.decode(zstd.decompress(packed), type=Page)


class Packer:
    def __init__(self) -> None:
        self._compressor = _without_dictionary
        self._samples: list[bytes] = []

    @property
    def has_dictionary(self) -> bool:
        return self._compressor is not _without_dictionary

    def use(self, dictionary: bytes | None) -> None:
        self._samples.clear()
        self._compressor = _without_dictionary
        if dictionary:
            digested = zstd.ZstdDict(dictionary).as_digested_dict
            self._compressor = zstd.ZstdCompressor(_LEVEL, zstd_dict=digested)

    def pack(self, flat: bytes) -> bytes:
        if len(self._samples) < _SAMPLES and not self.has_dictionary:
            self._samples.append(flat[:_SAMPLE_BYTES])
        packed = self._compressor.compress(flat, zstd.ZstdCompressor.FLUSH_FRAME)
        just_packed.add(packed, flat)
        return packed

    def propose_dictionary(self) -> bytes | None:
        if len(self._samples) < _SAMPLES:
            return None
        samples, self._samples = self._samples, []
        text = zstd.ZstdDict(b"".join(samples[::-7])[:_DICTIONARY_BYTES], is_raw=True)
        try:
            return zstd.finalize_dict(text, samples, _DICTIONARY_BYTES, _LEVEL).dict_content
        except zstd.ZstdError:  # it finds some samples too plain to learn from
            return None


class Unpacker:
    def __init__(self, stored_dictionary: Callable[[], bytes | None]) -> None:
        self._stored_dictionary = stored_dictionary
        self._dictionary: zstd.ZstdDict | None = None

    def unpack(self, stored: bytes) -> Page | None:
        """None if Redis no longer has the dictionary that it was packed with."""
        # Only Redis knows which URL served a body first. It puts that URL in front.
        original, _, packed = stored.partition(b" ")
        flat = just_packed.take(packed) or self._decompress(packed)
        if flat is None:
            return None
        page = Page(*_decode(flat))
        page.duplicate_of = original.decode() or None
        return page

    def _decompress(self, packed: bytes) -> bytes | None:
        needed = zstd.get_frame_info(packed).dictionary_id
        if needed and not self._has(needed):
            content = self._stored_dictionary()
            self._dictionary = zstd.ZstdDict(content) if content else None
            if not self._has(needed):
                return None
        return zstd.ZstdDecompressor(self._dictionary if needed else None).decompress(packed)

    def _has(self, dictionary_id: int) -> bool:
        return self._dictionary is not None and self._dictionary.dict_id == dictionary_id
