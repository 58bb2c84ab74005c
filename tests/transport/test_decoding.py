import gzip
import random
import tracemalloc
import zlib

import brotli
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._transport.decoding import BrokenOff, Undecodable, decode, zstd

PAGE = b"<!doctype html>" + random.Random(0).randbytes(50_000).hex().encode()
LIMIT = 1_000_000


def raw_deflate(data):
    return zlib.compress(data, wbits=-zlib.MAX_WBITS)


def quick_brotli(data):
    return brotli.compress(data, quality=2)


def zstd_in_blocks(data, window_log=17):
    """A block decodes only when it is whole, so a stream that stops short needs several."""
    stream = zstd.ZstdCompressor(options={zstd.CompressionParameter.window_log: window_log})
    starts = range(0, len(data), 10_000)
    blocks = [stream.compress(data[at : at + 10_000], stream.FLUSH_BLOCK) for at in starts]
    return b"".join(blocks) + stream.flush()


FORMATS = [
    ("gzip", gzip.compress),
    ("deflate", zlib.compress),
    ("deflate", raw_deflate),
    ("br", quick_brotli),
    ("zstd", zstd_in_blocks),
]
each_format = pytest.mark.parametrize(("coding", "compress"), FORMATS)


@given(st.binary(), st.sampled_from(FORMATS))
def test_round_trip(data, chosen):
    coding, compress = chosen
    assert decode(compress(data), coding, len(data)) == (data, False)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("X-GZIP", gzip.compress(PAGE)),
        ("gzip", gzip.compress(PAGE[:70_000]) + gzip.compress(b"") + gzip.compress(PAGE[70_000:])),
        ("gzip", gzip.compress(PAGE) + b"\n<!-- cached -->"),
        ("gzip", gzip.compress(PAGE)[:-8]),
        ("gzip", zlib.compress(PAGE)),
        ("deflate", gzip.compress(PAGE)),
        ("gzip, br", quick_brotli(gzip.compress(PAGE))),
        ("utf-8, gzip", gzip.compress(PAGE)),
    ],
    ids=["alias", "members", "junk", "no-trailer", "is-zlib", "is-gzip", "layers", "unknown"],
)
def test_what_servers_really_send(coding, body):
    assert decode(body, coding, LIMIT) == (PAGE, False)


def test_zstd_frames_follow_one_another():
    to_skip = b"\x50\x2a\x4d\x18\2\0\0\0hi"
    body = to_skip + zstd.compress(PAGE[:70_000]) + to_skip + zstd.compress(PAGE[70_000:]) + b"\n"
    assert decode(body, "zstd", LIMIT) == (PAGE, False)


@pytest.mark.parametrize("coding", ["gzip", "deflate", "br", "identity", "none", "zstd"])
@pytest.mark.parametrize("text", [b"", PAGE, b'{"a": 1}', b"User-agent: *\n"], ids=len)
def test_plain_text_under_a_false_label(coding, text):
    assert decode(text, coding, LIMIT) == (text, False)


@each_format
def test_a_stream_that_stops_short_is_refused_wherever_it_stops(coding, compress):
    whole = compress(PAGE)
    for end in [*range(2, 300), *range(300, len(whole) - 9, 997), len(whole) - 9]:
        with pytest.raises(BrokenOff):
            decode(whole[:end], coding, LIMIT)


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(PAGE) + gzip.compress(PAGE)[:500]),
        ("gzip, br", quick_brotli(gzip.compress(PAGE)[:500])),
    ],
    ids=["member", "layer"],
)
def test_a_later_part_that_stops_short_is_refused(coding, body):
    with pytest.raises(BrokenOff):
        decode(body, coding, LIMIT)


@each_format
def test_trailing_bytes_are_ignored(coding, compress):
    assert decode(compress(PAGE) + b"\n<!-- cached -->", coding, LIMIT) == (PAGE, False)


@pytest.mark.parametrize("missing", [1, 3, 4])
@pytest.mark.parametrize(("coding", "compress"), FORMATS[:2])
def test_data_that_lacks_only_its_checksum_is_whole(coding, compress, missing):
    assert decode(compress(PAGE)[:-missing], coding, LIMIT) == (PAGE, False)


@each_format
def test_a_stream_that_the_caller_has_cut_gives_what_it_has(coding, compress):
    body, overflowed = decode(compress(PAGE)[:-2000], coding, LIMIT, is_cut=True)
    assert len(body) > len(PAGE) / 2
    assert PAGE.startswith(body)
    assert not overflowed


@each_format
def test_a_bomb_stops_at_the_limit(coding, compress):
    bomb = compress(bytes(20 * LIMIT))
    tracemalloc.start()
    try:
        body, overflowed = decode(bomb, coding, LIMIT)
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert (len(body), overflowed) == (LIMIT, True)
    assert peak < 6 * LIMIT


@pytest.mark.parametrize(
    ("coding", "body"),
    [
        ("gzip", gzip.compress(PAGE)[:10] + b"\xff" * 50),
        ("deflate", b"\xff\0" * 50),
        ("br", b"\xff\0" * 50),
        ("zstd", zstd.compress(PAGE)[:4] + b"\xff" * 50),
        ("zstd", zstd_in_blocks(PAGE, window_log=24)),
        ("gzip", gzip.compress(b"") * 10_001),
        ("gzip," * 50, b""),
    ],
    ids=["gzip", "deflate", "br", "zstd", "window", "members", "layers"],
)
def test_undecodable(coding, body):
    with pytest.raises(Undecodable):
        decode(body, coding, LIMIT)
