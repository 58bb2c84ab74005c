"""How records, their content and robots.txt files are stored in Redis.

A record is one or two Zstandard frames of MessagePack:

1. The fields of the first release, by position. This list can never grow.
2. Later fields, by name, if any is set. A reader skips names that it does not know, and the first
   release stops after the first frame.

Whatever holds a spider's values is JSON instead, since MessagePack has no integers beyond 64 bits.
The first byte tells the two apart.

A record is mostly links, and a site's pages share most of theirs. So once a site has a few dozen
records, a worker makes a Zstandard dictionary of them, which shrinks later ones to a seventh of
their size. The first dictionary to reach Redis stays the site's dictionary.
"""

from collections.abc import Callable
from operator import attrgetter
from typing import Any, NamedTuple, Self, TypeVar

import msgspec
from msgspec.structs import astuple

from dcrawl._frontier.record_cache import record_cache
from dcrawl._model.page import CONTENT_FIELDS, Audit, Page, PageMetadata, key_of
from dcrawl._zstd import zstd

_SAMPLES = 48
_SAMPLE_BYTES = 16 * 1024
_DICTIONARY_BYTES = 12 * 1024
_LEVEL = 3

_POSITIONAL_COUNT = Page.__struct_fields__.index(CONTENT_FIELDS[0])
_NAMED_FIELDS = [
    name
    for name in Page.__struct_fields__[_POSITIONAL_COUNT:]
    if name not in (*CONTENT_FIELDS, "site")
]
_named_values = attrgetter(*_NAMED_FIELDS)
_content_values = attrgetter(*CONTENT_FIELDS)
_NAMED_DEFAULTS = _named_values(Page(""))
_NO_CONTENT = _content_values(Page(""))

_T = TypeVar("_T")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder().decode
_without_dictionary = zstd.ZstdCompressor(_LEVEL)


class RobotsFile(msgspec.Struct, omit_defaults=True):
    """The outcome of requesting a robots.txt. The default allows everything."""

    body: bytes = b""
    server_error: int | None = None  # this status forbids the whole origin
    failure: str | None = None  # the origin did not answer, so its pages get this error too
    tries: int = 0
    detail: str | None = None  # the failure's cause in words

    def pack(self) -> bytes:
        return _encode(self)

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return msgspec.msgpack.decode(stored, type=cls)


class _StoredContent(msgspec.Struct, array_like=True, gc=False):
    """A record's key, and then its content."""

    key: str
    audit: Audit | None
    extracted: dict[str, list[str]] | None
    markdown: str | None
    text: str | None
    html: str | None
    items: list[dict[str, Any]] | None = None
    item_types: list[str | None] | None = None
    metadata: PageMetadata | None = None


class EncodedRecord(NamedTuple):
    """A record's two frames, before they are compressed."""

    by_position: bytes
    by_name: bytes  # empty if no such field is set


def encode_record(page: Page) -> EncodedRecord:
    """Encode all fields but the content."""
    by_position = _encode(astuple(page)[:_POSITIONAL_COUNT])
    values = _named_values(page)
    if values == _NAMED_DEFAULTS:
        return EncodedRecord(by_position, b"")
    fields = zip(_NAMED_FIELDS, values, _NAMED_DEFAULTS, strict=True)
    named = {name: value for name, value, default in fields if value != default}
    return EncodedRecord(by_position, _encode_part_of(page, named))


def pack_content(page: Page) -> bytes:
    """Compress the content fields. The result is empty if none is set."""
    values = _content_values(page)
    if values == _NO_CONTENT:
        return b""
    # The first release refuses content that goes on after `html`.
    if page.items is None and page.metadata is None:
        values = values[: CONTENT_FIELDS.index("items")]
    return zstd.compress(_encode_part_of(page, (key_of(page), *values)), _LEVEL)


def add_content(page: Page, packed: bytes) -> bool:
    """Fill in the content fields. Return False if the content is another page's."""
    if not packed:
        return True
    content = _decode_as(_StoredContent, zstd.decompress(packed))
    for name in CONTENT_FIELDS:
        setattr(page, name, getattr(content, name))
    return content.key == key_of(page)


def pack_whole(page: Page) -> bytes:
    """Compress a record with its content, as a recrawl stores those of the earlier result."""
    return zstd.compress(_encode_part_of(page, page), _LEVEL)


def unpack_whole(packed: bytes) -> Page:
    return _decode_as(Page, zstd.decompress(packed))


def _encode_part_of(page: Page, part: object) -> bytes:
    has_spiders_values = page.items or page.meta or page.follows
    return msgspec.json.encode(part) if has_spiders_values else _encode(part)


def _decode_as(kind: type[_T], encoded: bytes) -> _T:
    if encoded.startswith((b"{", b"[")):
        return msgspec.json.decode(encoded, type=kind)
    return msgspec.msgpack.decode(encoded, type=kind)


class Packer:
    """Compresses one site's records, and learns a dictionary from the first of them."""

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

    def pack(self, record: EncodedRecord) -> bytes:
        if len(self._samples) < _SAMPLES and not self.has_dictionary:
            self._samples.append(record.by_position[:_SAMPLE_BYTES])
        packed = self._compressor.compress(record.by_position, zstd.ZstdCompressor.FLUSH_FRAME)
        if record.by_name:
            return packed + zstd.compress(record.by_name, _LEVEL)
        record_cache.add(packed, record.by_position)
        return packed

    def propose_dictionary(self) -> bytes | None:
        """Return a dictionary for the site, once there are enough samples."""
        if len(self._samples) < _SAMPLES:
            return None
        samples, self._samples = self._samples, []
        text = zstd.ZstdDict(b"".join(samples[::-7])[:_DICTIONARY_BYTES], is_raw=True)
        try:
            return zstd.finalize_dict(text, samples, _DICTIONARY_BYTES, _LEVEL).dict_content
        except zstd.ZstdError:  # it refuses samples that are too small or too much alike
            return None


class Unpacker:
    """Reads one site's records, and loads its dictionary when one needs that."""

    def __init__(self, load_dictionary: Callable[[], bytes | None]) -> None:
        self._load_dictionary = load_dictionary
        self._dictionary: zstd.ZstdDict | None = None
        self.size = 0  # of all that it has unpacked, in bytes

    def unpack(self, stored: bytes) -> Page | None:
        """Return the record, or None if Redis no longer has the dictionary that it needs."""
        # Only Redis knows which URL served a body first. It puts that URL in front.
        original, _, packed = stored.partition(b" ")
        cached = record_cache.take(packed)
        page = self._decode(cached) if cached else self._decompress(packed)
        if page:
            page.duplicate_of = original.decode() or None
        return page

    def _decompress(self, packed: bytes) -> Page | None:
        needed = zstd.get_frame_info(packed).dictionary_id
        if needed and not self._has(needed):
            content = self._load_dictionary()
            self._dictionary = zstd.ZstdDict(content) if content else None
            if not self._has(needed):
                return None
        frame = zstd.ZstdDecompressor(self._dictionary if needed else None)
        page = self._decode(frame.decompress(packed))
        if frame.unused_data:
            _add_named_fields(page, frame.unused_data)
        return page

    def _decode(self, plain: bytes) -> Page:
        self.size += len(plain)
        return Page(*_decode(plain))

    def _has(self, dictionary_id: int) -> bool:
        return self._dictionary is not None and self._dictionary.dict_id == dictionary_id


def _add_named_fields(page: Page, frame: bytes) -> None:
    named = _decode_as(dict[str, Any], zstd.ZstdDecompressor().decompress(frame))
    typed = msgspec.convert({"url": page.url, **named}, Page)
    for name in _NAMED_FIELDS:
        setattr(page, name, getattr(typed, name))
