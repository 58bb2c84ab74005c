"""Status lines and headers, well and badly made."""

import gzip

import brotli
import pytest

from dcrawl._transport.heads import MAX_HEAD_BYTES
from tests.support.website import Answer
from tests.transport.support import raw

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKS = b"\r\n4\r\nbody\r\n0\r\n\r\n"


def test_a_plain_response(fetch, serve):
    site = serve({"/": Answer("hello", 404, {"Content-Type": "text/plain"})})
    response = fetch(site.url())
    assert (response.status, response.body, response.failure) == (404, b"hello", None)
    assert response.headers == {"content-length": "5", "content-type": "text/plain"}
    assert response.elapsed > 0
    assert response.links is None


@pytest.mark.parametrize(
    ("lines", "headers"),
    [
        (b"A: 1\r\na: 2\r\n", {"a": "2"}),
        (b"A: \xff\xc3\x85\xc3\xa0\r\n", {"a": "\xff\xc3\x85\xc3\xa0"}),
        (b"A:\t 1:2 \r\nB:\r\n", {"a": "1:2", "b": ""}),
        (b"A: 1\r\n  2:3\r\nB: 4\r\n", {"a": "1 2:3", "b": "4"}),
        (b"A: 1\nB: 2\n", {"a": "1", "b": "2"}),
        (b"Odd Name: 1\r\nB: 2\r\n", {"odd name": "1", "b": "2"}),
        (b"A: " + b"x" * 34_000 + b"\r\n", {"a": "x" * 34_000}),
        (b"".join(b"%d: x\r\n" % n for n in range(300)), {str(n): "x" for n in range(300)}),
    ],
    ids=["repeat", "bytes", "space", "folded", "bare-lf", "odd-name", "long", "many"],
)
def test_header_fields(fetch, serve, lines, headers):
    response = fetch(serve({"/": raw(OK + lines + b"\r\nbody")}).url())
    assert (response.headers, response.body) == (headers, b"body")


@pytest.mark.parametrize(
    ("name", "values", "combined"),
    [
        ("set-cookie", ["a=1; Expires=Fri, 1 Jan", "b=2"], "a=1; Expires=Fri, 1 Jan\nb=2"),
        ("x-robots-tag", ["bot: none", "noindex, nofollow"], "bot: none\nnoindex, nofollow"),
        ("content-type", ["text/html;charset=gbk", "*/*"], "text/html;charset=gbk, */*"),
        ("location", ["/a,b", "/a,b"], "/a,b"),
        ("content-length", ["4", "4"], "4"),
        ("content-length", ["4, 4"], "4"),
    ],
)
def test_repeated_fields(fetch, serve, name, values, combined):
    lines = "".join(f"{name}: {value}\r\nA: 1\r\n" for value in values).encode()
    response = fetch(serve({"/": raw(OK + lines + b"\r\nbody")}).url())
    assert (response.headers, response.body) == ({name: combined, "a": "1"}, b"body")


def test_repeated_encodings_are_layers(fetch, serve):
    head = OK + b"Content-Encoding: gzip\r\nContent-Encoding: br\r\n\r\n"
    site = serve({"/": raw(head + brotli.compress(gzip.compress(b"body")))})
    assert fetch(site.url()).body == b"body"


@pytest.mark.parametrize(
    "lines",
    [
        b"Location: /a\r\nLocation: /b",
        b"Location:\r\nLocation: /b",
        b"Content-Length: 4\r\nContent-Length: 3",
        b"Content-Length: 4\r\nContent-Length: x",
        b"Content-Length: 4, 3",
    ],
)
def test_repeats_that_disagree(fetch, serve, lines, caplog):
    response = fetch(serve({"/": raw(b"HTTP/1.1 302 Found\r\n" + lines + b"\r\n\r\nbody")}).url())
    assert (response.failure, response.status) == ("protocol", None)
    assert not caplog.text


@pytest.mark.parametrize(
    "sent",
    [
        b"HTTP/1.1 200\nContent-Length: 4\n\nbody and more",
        b"HTTP/1.1 200\nTransfer-Encoding: chunked\n\n2\nbo\n2\ndy\n0\n\n",
        OK + b"Content-Length:\r\n 4\r\n\r\nbody and more",
        OK + b"Content-Length: " + b"9" * 30 + b"\r\nTransfer-Encoding: chunked\r\n" + CHUNKS,
        OK + b"Transfer-Encoding: identity, Chunked\r\n" + CHUNKS,
        OK + b"Transfer-Encoding: chunked\r\n" * 2 + CHUNKS,
    ],
    ids=["lf", "lf-chunks", "folded", "both", "list", "twice"],
)
def test_untidy_framing(fetch, serve, sent):
    assert fetch(serve({"/": raw(sent)}).url()).body == b"body"


@pytest.mark.parametrize(
    "line",
    [b"no colon", b"A: 1\r2", *(b"Content-Length: " + junk for junk in (b"", b"x", b"-1", b"+2"))],
)
def test_what_only_libcurl_refuses(fetch, serve, transport, line):
    response = fetch(serve({"/": raw(OK + line + b"\r\n\r\nbody")}).url())
    expected = ("protocol", None) if transport == "curl" else (None, b"body")
    assert (response.failure, response.body) == expected


@pytest.mark.parametrize("line", [b"HTTP/1.0 200 OK", b"HTTP/1.1 200", b"HTTP/1.1 200 \xe9"])
def test_status_lines(fetch, serve, line):
    assert fetch(serve({"/": raw(line + b"\r\n\r\n")}).url()).status == 200


def test_only_the_final_head_is_the_response(fetch, serve):
    answer = raw(
        b"HTTP/1.1 100 Continue\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\nLink: </a.css>\r\n\r\n",
        OK + b"Transfer-Encoding: chunked\r\n\r\n2\r\nhi\r\n0\r\nX-Trailer: 1\r\n\r\n",
    )
    asked = []
    response = fetch(
        serve({"/": answer}).url(), wants_body=lambda *head: asked.append(head) or True
    )
    assert asked == [(200, {"transfer-encoding": "chunked"})]
    assert (response.status, response.headers, response.body) == (*asked[0], b"hi")


@pytest.mark.parametrize(
    ("excess", "failure"), [(0, None), (1, "headers_too_large"), (500_000, "headers_too_large")]
)
def test_the_limit_on_a_head(fetch, serve, excess, failure):
    padding = b"x" * (MAX_HEAD_BYTES + excess - len(OK + b"A: \r\n\r\n"))
    assert fetch(serve({"/": raw(OK + b"A: " + padding + b"\r\n\r\n")}).url()).failure == failure


def test_early_heads_count_towards_the_limit(fetch, serve):
    site = serve({"/": raw(b"HTTP/1.1 103 Early Hints\r\n\r\n" * 5000)})
    assert fetch(site.url()).failure == "headers_too_large"


@pytest.mark.parametrize(
    "sent", [b"", b"SSH-2.0\r\n", b"<html>\r\n\r\n", b"HTTP/1.1 OK\r\n\r\n", OK + b"A: 1\r\n"]
)
def test_no_whole_head(fetch, serve, sent):
    response = fetch(serve({"/": raw(sent)}).url())
    assert (response.failure, response.status) == ("protocol", None)
