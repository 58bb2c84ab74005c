"""What `keeps_wire` gives, and that it changes nothing else."""

import gzip
import io
from datetime import UTC, datetime

import pytest
import requests

from tests.support.website import Answer, moved
from tests.transport.support import (
    PATIENCE,
    Staller,
    Tunnel,
    fetch_one,
    make_request,
    raw,
    unwanted,
)

SHORT = b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nabc"


def sent_fields(wire):
    return [tuple(line.split(": ", 1)) for line in wire.request.decode().split("\r\n")[1:-2]]


def test_the_wire_holds_both_heads_and_the_encoded_body(serve, fetch):
    packed = gzip.compress(b"hello")
    head = b"HTTP/1.1 200 Fine\r\nX-Odd:  \xe9\nContent-Encoding: gzip\r\nx-odd: 2\r\n"
    head += b"Transfer-Encoding: chunked\r\n\r\n"
    chunks = b"3\r\n%s\r\n%x\r\n%s\r\n0\r\n\r\n" % (packed[:3], len(packed) - 3, packed[3:])
    site = serve({"*": raw(b"HTTP/1.1 103 Early\r\nLink: x\r\n\r\n", head, chunks)})
    before = datetime.now(UTC)

    response = fetch(site.url("/a%7e?"), keeps_wire=True, cookie="a=b")

    wire = response.wire
    assert (response.body, response.failure) == (b"hello", None)
    assert (wire.head, wire.body, wire.truncated, wire.is_decoded) == (head, packed, None, False)
    assert wire.request.startswith(b"GET /a%7e? HTTP/1.1\r\n")
    assert sent_fields(wire) == site.log[0].headers.items()
    assert wire.address == "127.0.0.1"
    assert before <= wire.started <= datetime.now(UTC)


def test_requests_with_and_without_it_share_a_connection(serve, fetch, capfd):
    site = serve({"*": Answer("x")})
    wires = [fetch(site.url(f"/{n}"), keeps_wire=n != 1).wire for n in range(3)]
    assert [wire and wire.request[:6] for wire in wires] == [b"GET /0", None, b"GET /2"]
    assert wires[2].address == "127.0.0.1"
    assert len({hit.connection for hit in site.log}) == 1
    assert capfd.readouterr().err == ""


def test_it_asks_for_codings_that_replay_tools_know_unless_told_otherwise(serve, fetch):
    site = serve({"*": Answer()})
    fetch(site.url(), keeps_wire=True)
    fetch(site.url(), keeps_wire=True, headers={"User-Agent": "x", "accept-encoding": "br"})
    assert [hit.headers.get_all("Accept-Encoding") for hit in site.log] == [
        ["gzip, deflate"],
        ["br"],
    ]


@pytest.mark.parametrize("is_declared", [True, False])
@pytest.mark.parametrize("size", [0, 100_000, 100_001])
@pytest.mark.parametrize("settings", [{}, {"truncate": True}, {"wants_body": unwanted}])
def test_every_body_is_kept_up_to_the_limit_with_the_usual_verdict(
    serve, fetch, settings, size, is_declared
):
    body = b"x" * size
    site = serve({"*": Answer(body) if is_declared else raw(b"HTTP/1.1 200 OK\r\n\r\n", body)})
    usual, kept = (
        fetch(site.url(), max_bytes=100_000, keeps_wire=keeps, **settings)
        for keeps in (False, True)
    )
    assert (kept.status, kept.body, kept.failure) == (usual.status, usual.body, usual.failure)
    assert kept.wire.body == body[:100_000]
    assert kept.wire.truncated == ("length" if size > 100_000 else None)


def test_a_body_that_is_too_large_only_when_decoded_is_kept_whole(serve, fetch):
    packed = gzip.compress(bytes(5000))
    site = serve({"*": Answer(packed, headers={"Content-Encoding": "gzip"})})
    response = fetch(site.url(), keeps_wire=True, max_bytes=1000)
    assert response.failure == "too_large"
    assert (response.wire.body, response.wire.truncated) == (packed, None)


@pytest.mark.parametrize("settings", [{}, {"wants_body": unwanted}])
def test_a_body_that_the_network_cuts_short_is_a_failure(serve, fetch, settings):
    response = fetch(serve({"*": raw(SHORT)}).url(), keeps_wire=True, **settings)
    assert (response.failure, response.body) == ("protocol", None)
    assert (response.wire.body, response.wire.truncated) == (b"abc", "disconnect")


def test_an_unwanted_body_gets_the_whole_timeout(outlast):
    heads = []
    with Staller(SHORT) as server:
        response = outlast(
            server.url,
            lambda: heads,
            keeps_wire=True,
            wants_body=lambda *head: heads.append(head) or False,
        )
    assert (response.failure, response.wire.truncated) == ("timeout", "time")
    assert response.elapsed >= PATIENCE


def test_there_is_no_wire_without_a_response(fetch, dead_address):
    response = fetch(f"http://{dead_address}/", keeps_wire=True)
    assert (response.failure, response.wire) == ("connect", None)


def test_a_tunnel_leaves_no_trace(serve_tls, fetch):
    site = serve_tls({"*": moved("/there")})
    with Tunnel(site) as proxy:
        wire = fetch(site.url(), keeps_wire=True, proxy=proxy.url).wire
    assert wire.request.startswith(b"GET / ")
    assert sent_fields(wire) == site.log[0].headers.items()
    assert wire.head.startswith(b"HTTP/1.1 301")
    assert wire.address is None


def test_a_very_long_request_is_kept_whole(serve, fetch):
    site = serve({"*": Answer()})
    headers = {"User-Agent": "x"} | {f"X-{n}": "v" * 50_000 for n in range(4)}
    wire = fetch(site.url(), keeps_wire=True, headers=headers).wire
    assert sent_fields(wire) == site.log[0].headers.items()


def test_a_body_that_a_hook_has_read_is_marked_as_decoded(serve, new_fetcher):
    site = serve({"*": Answer(gzip.compress(b"hello"), headers={"Content-Encoding": "gzip"})})
    session = requests.Session()
    session.hooks["response"].append(lambda response, **_: response.content and None)
    request = make_request(site.url(), "requests", keeps_wire=True)
    wire = fetch_one(new_fetcher(session=session), request).wire
    assert (wire.body, wire.is_decoded) == (b"hello", True)


def test_heads_are_spelled_out_for_an_adapter_that_shows_no_bytes(new_fetcher):
    class Canned(requests.adapters.BaseAdapter):
        def send(self, request, **options):
            response = requests.Response()
            response.status_code, response.reason, response.raw = 200, "OK", io.BytesIO(b"hello")
            response.headers["Content-Type"] = "text/plain"
            return response

    session = requests.Session()
    session.mount("http://", Canned())
    request = make_request("http://127.0.0.1:1/a", "requests", keeps_wire=True)
    wire = fetch_one(new_fetcher(session=session), request).wire
    assert wire.request.startswith(b"GET /a HTTP/1.1\r\nHost: 127.0.0.1:1\r\n")
    assert wire.head + wire.body == b"HTTP/1.1 200 OK\r\nContent-Type: text/plain\r\n\r\nhello"
