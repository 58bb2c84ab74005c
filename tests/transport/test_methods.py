"""Requests other than GET."""

import pytest
import requests

from tests.support.website import Answer, in_turn, plain
from tests.transport.support import Tunnel, fetch_one, make_request, raw
from tests.transport.test_http2_faults import DATA, END_STREAM, Scripted, frame, head

LARGE = bytes(range(256)) * 8192  # libcurl would send `Expect` above 1 MiB
BODY_FIELDS = ("Content-Length", "Content-Type", "Expect", "Transfer-Encoding")


def seen(hit):
    return hit.method, hit.body, {n: hit.headers[n] for n in BODY_FIELDS if n in hit.headers}


@pytest.mark.parametrize("method", ["POST", "PUT", "PATCH", "DELETE"])
def test_a_body_is_sent_as_it_is_and_leaves_no_trace_on_the_next_request(fetch, serve, method):
    site = serve({"/": plain("ok")})
    for body in None, b"", b"a\0b", LARGE:
        assert fetch(site.url(), method=method, body=body).body == b"ok"
        sent = body or b""
        assert seen(site.log[-1]) == (method, sent, {"Content-Length": str(len(sent))})
        assert fetch(site.url()).body == b"ok"
        assert seen(site.log[-1]) == ("GET", b"", {})
    assert len({hit.connection for hit in site.log}) == 1


def test_headers_give_the_type_of_a_body_but_not_its_framing(fetch, serve):
    site = serve({})
    headers = dict(zip(BODY_FIELDS, ("1", "a/b", "100-continue", "chunked"), strict=True))
    fetch(site.url(), method="POST", body=b"abc", headers=headers)
    assert seen(site.log[0]) == ("POST", b"abc", {"Content-Length": "3", "Content-Type": "a/b"})


def test_head_has_no_body_whatever_its_headers_describe(fetch, serve):
    site = serve({"/": plain("ok"), "/big": Answer(LARGE, headers={"Content-Encoding": "gzip"})})
    response = fetch(site.url("/big"), method="HEAD")
    assert (response.status, response.body, response.failure) == (200, b"", None)
    assert fetch(site.url(), method="POST", body=b"a").body == fetch(site.url()).body == b"ok"
    assert [hit.method for hit in site.log] == ["HEAD", "POST", "GET"]


def test_a_body_passes_through_proxies(fetch, serve, serve_tls):
    proxy, site = serve({}), serve_tls({}, name="site.test")
    fetch("http://site.test/", method="POST", body=LARGE, proxy=proxy.origin)
    with Tunnel(site) as tunnel:
        fetch("https://site.test/", method="POST", body=LARGE, proxy=tunnel.url)
    assert [(hit.method, hit.body) for hit in proxy.log + site.log] == [("POST", LARGE)] * 2


@pytest.mark.parametrize("anonymous", [False, True])
def test_a_users_session_sends_the_body(new_fetcher, serve, anonymous):
    site, session = serve({}), requests.Session()
    session.auth = ("me", "hush")
    request = make_request(site.url(), "curl", method="PUT", body=b"a", anonymous=anonymous)
    fetch_one(new_fetcher(session=session), request)
    [hit] = site.log
    assert (hit.method, hit.body, "Authorization" in hit.headers) == ("PUT", b"a", not anonymous)


def test_a_body_goes_again_whole_if_a_kept_connection_dies(fetch, serve):
    site = serve({"/": in_turn(plain("first"), raw(), plain("again"))})
    fetch(site.url())
    assert fetch(site.url(), method="POST", body=LARGE).body == b"again"
    assert [hit.body for hit in site.log] == [b"", LARGE, LARGE]


class Echo(Scripted):
    """Answers an HTTP/2 request with its body."""

    def talk_http2(self, client):
        client.sendall(frame(4, 0, 0))
        with client.makefile("rb") as incoming:
            incoming.read(24)
            body = b""
            while start := incoming.read(9):
                payload, stream = incoming.read(int.from_bytes(start[:3])), start[-1]
                body += payload if start[3] == DATA else b""
                if stream and start[4] & END_STREAM:
                    client.sendall(head(stream) + frame(DATA, END_STREAM, stream, b"2:" + body))
                    body = b""


def test_a_body_is_sent_over_http2(authority, new_fetcher):
    fetcher = new_fetcher()
    with Echo(authority, None) as server:
        for method, body in ("POST", b"a\0b" * 3000), ("DELETE", b""), ("GET", b""):
            assert fetch_one(fetcher, server.request(method=method, body=body)).body == b"2:" + body


def test_a_body_goes_again_whole_when_http2_fails(authority, new_fetcher, serve):
    site = serve({"/": plain("one")})
    with Scripted(authority, lambda stream: [head(stream, status=b"421")]) as server:
        server.talk_http1 = lambda client: site.finish_request(client, ("127.0.0.1", 0))
        response = fetch_one(new_fetcher(), server.request(method="POST", body=LARGE))
    assert (response.body, server.log) == (b"one", [2])
    assert [(hit.method, hit.body) for hit in site.log] == [("POST", LARGE)]
