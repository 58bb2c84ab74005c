"""Bodies that are wanted, unwanted, too large or cut short."""

import gzip
import itertools

import brotli
import pytest

from dcrawl._transport.decoding import zstd
from dcrawl._transport.transfer import DRAIN_BYTES
from tests.support.website import Answer, Raw, plain
from tests.transport.support import PATIENCE, Staller, raw, unwanted

OK = b"HTTP/1.1 200 OK\r\n"


def encoded(body, coding):
    return Answer(body, headers={"Content-Encoding": coding})


def endless():
    return Raw(itertools.chain([OK + b"\r\n"], itertools.repeat(b"x" * 8192)))


@pytest.mark.parametrize(
    ("coding", "compress"),
    [("gzip", gzip.compress), ("br", brotli.compress), ("zstd", zstd.compress)],
)
def test_a_body_is_decoded(fetch, serve, coding, compress):
    response = fetch(serve({"/": encoded(compress(b"hello"), coding)}).url())
    assert (response.body, response.headers["content-encoding"]) == (b"hello", coding)


def test_a_damaged_body_fails_only_if_it_is_wanted(fetch, serve):
    site = serve({"/": encoded(b"\x1f\x8b" + bytes(30), "gzip")})
    response = fetch(site.url())
    assert (response.failure, response.status, response.body) == ("decoding", 200, None)
    assert fetch(site.url(), wants_body=unwanted).failure is None


@pytest.mark.parametrize("framing", ["length", "chunks", "close", "close at once"])
def test_a_compressed_body_that_breaks_off_fails(fetch, serve, framing):
    half = gzip.compress(bytes(range(256)))[:128]
    rest = {
        "length": b"Content-Length: 128\r\n\r\n" + half,
        "chunks": b"Transfer-Encoding: chunked\r\n\r\n80\r\n" + half + b"\r\n0\r\n\r\n",
        "close": b"\r\n" + half,
        "close at once": b"\r\n",
    }[framing]
    response = fetch(serve({"/": raw(OK + b"Content-Encoding: gzip\r\n" + rest)}).url())
    assert (response.failure, response.body) == ("protocol", None)
    assert response.detail == "the compressed body breaks off"


@pytest.mark.parametrize(
    "head", [b"204 No", b"304 Same", b"302 Go", b"200 OK\r\nContent-Length: 0"]
)
def test_an_empty_body_needs_no_compressed_data(fetch, serve, head):
    answer = raw(b"HTTP/1.1 " + head + b"\r\nContent-Encoding: br\r\n\r\n")
    response = fetch(serve({"/": answer}).url())
    assert (response.failure, response.body) == (None, b"")


def test_a_compressed_body_may_be_cut_at_the_limit(fetch, serve):
    site = serve({"/": encoded(gzip.compress(b"x" * 500, compresslevel=0), "gzip")})
    response = fetch(site.url(), max_bytes=115, truncate=True)
    assert (response.failure, response.body) == (None, b"x" * 100)


@pytest.mark.parametrize(
    "answer",
    [
        plain(b"x" * 200_000),
        raw(OK + b"\r\n", b"x" * 200_000),
        encoded(gzip.compress(b"x" * 200_000), "gzip"),
    ],
    ids=["declared", "undeclared", "gzip"],
)
def test_the_size_limit_is_exact(fetch, serve, answer):
    url = serve({"/": answer}).url()
    assert fetch(url, max_bytes=200_000).body == b"x" * 200_000
    over = fetch(url, max_bytes=199_999)
    assert (over.failure, over.status, over.body) == ("too_large", 200, None)
    kept = fetch(url, max_bytes=199_999, truncate=True)
    assert (kept.failure, kept.body) == (None, b"x" * 199_999)


def test_an_endless_body_stops_at_the_limit(fetch, serve):
    url = serve({"/": lambda hit: endless()}).url()
    assert fetch(url).failure == "too_large"
    assert fetch(url, max_bytes=10, truncate=True).body == b"x" * 10


def test_a_declared_excess_fails_before_the_body(fetch):
    with Staller(OK + b"Content-Length: 11\r\n\r\n") as server:
        assert fetch(server.url, max_bytes=10).failure == "too_large"
        assert server.saw_hang_up()


def test_the_length_on_a_304_is_not_that_of_a_body(fetch):
    with Staller(b"HTTP/1.1 304 Same\r\nContent-Length: 999\r\n\r\n") as server:
        response = fetch(server.url, max_bytes=10)
    assert (response.status, response.body, response.failure) == (304, b"", None)


@pytest.mark.parametrize(
    "rest",
    [b"Content-Length: 9\r\n\r\nshort", b"Transfer-Encoding: chunked\r\n\r\n5\r\nshort\r\n"],
)
def test_a_body_cut_short_fails_only_if_it_is_wanted(fetch, serve, rest):
    url = serve({"/": raw(OK + rest)}).url()
    response = fetch(url)
    assert (response.failure, response.status, response.body) == ("protocol", 200, None)
    assert response.headers
    assert fetch(url, wants_body=unwanted).failure is None


@pytest.mark.parametrize("field", [b"", b"Content-Length: 5\r\n", b"Content-Length: 99999999\r\n"])
def test_an_unwanted_body_is_not_waited_for(fetch, field):
    with Staller(OK + field + b"\r\n") as server:
        response = fetch(server.url, wants_body=unwanted, timeout=10 * PATIENCE)
        assert server.saw_hang_up()
    assert (response.status, response.body, response.failure) == (200, None, None)


@pytest.mark.parametrize(("size", "connections"), [(0, 1), (DRAIN_BYTES, 1), (DRAIN_BYTES + 1, 2)])
def test_a_small_unwanted_body_is_drained(fetch, serve, monkeypatch, size, connections):
    monkeypatch.setattr("dcrawl._transport.transfer.DRAIN_SECONDS", PATIENCE)
    site = serve({"/": plain(b"x" * size)})
    for _ in range(2):
        response = fetch(site.url(), wants_body=unwanted, max_bytes=1)
        assert (response.body, response.failure) == (None, None)
    assert len({hit.connection for hit in site.log}) == connections
