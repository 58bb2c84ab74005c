"""Each failure says what caused it, and gives no secret away."""

from datetime import datetime

import pytest
import requests

import dcrawl
from dcrawl._transport import describe
from tests.support.website import Answer, plain
from tests.transport.support import Tunnel, fetch_one, make_request, raw

OK = b"HTTP/1.1 200 OK\r\n"


@pytest.mark.parametrize(
    ("answer", "words"),
    [
        (raw(), "ended before the headers did"),
        (raw(b"220 mail ready\r\n\r\n"), "is not HTTP"),
        (raw(OK + b"A: " + b"x" * 70_000 + b"\r\n\r\n"), "over 65,536 bytes"),
        (raw(OK + b"Content-Length: 9\r\n\r\nshort"), "ended before the body did"),
        (plain(b"x" * 1001), "larger than --max-bytes (1,000)"),
        (Answer(b"\x1f\x8b" + bytes(30), headers={"Content-Encoding": "gzip"}), "decompressed"),
    ],
    ids=["silence", "mail", "head", "short", "large", "damaged"],
)
def test_a_bad_answer(fetch, serve, answer, words):
    assert words in fetch(serve({"/": answer}).url(), max_bytes=1000).detail


def test_a_good_answer_has_no_detail(fetch, serve):
    assert fetch(serve({"/": plain(b"x")}).url()).detail is None


def test_a_refused_connection(fetch, dead_address):
    assert fetch(f"http://{dead_address}/").detail == "could not connect: Connection refused"
    through_proxy = fetch("http://site.test/", proxy=f"http://me:secret@{dead_address}")
    assert through_proxy.detail == "could not connect to the proxy: Connection refused"
    assert fetch("https://site.test/", proxy=dead_address).detail == through_proxy.detail


@pytest.mark.parametrize("proxy", ["http://me:secret/@127.0.0.1", "ftp://me:secret@127.0.0.1"])
def test_a_malformed_proxy_is_not_quoted(fetch, proxy):
    assert "secret" not in fetch("http://site.test/", proxy=proxy).detail


def test_a_407_is_the_proxys_failure_and_not_the_sites_answer(fetch, serve, authority):
    refusal = b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\nConnection: close\r\n\r\n"
    server = serve({"*": raw(refusal)})
    with Tunnel(None, refusal) as tunnel:
        for url, proxy in ("http://site.test/", server.origin), ("https://site.test/", tunnel.url):
            response = fetch(url, proxy=proxy)
            assert (response.failure, response.status) == ("proxy", None)
            assert response.detail == "the proxy answered 407: it wants a valid login"
    assert fetch(server.url()).status == 407


def test_a_sessions_secrets_stay_out(new_fetcher, dead_address):
    session = requests.Session()
    session.params = {"key": "secret"}
    fetcher = new_fetcher(session=session)
    unreachable = fetch_one(fetcher, make_request(f"http://{dead_address}/", "requests"))
    session.headers["X-Key"] = "secret\n"
    unsent = fetch_one(fetcher, make_request(f"http://{dead_address}/", "requests"))
    assert "secret" not in unreachable.detail + unsent.detail


def test_an_exception_is_described_without_the_secrets_of_its_urls():
    error = ValueError("no\nhttp://me:p@ss@a.test/b?key=secret \ud800")
    assert describe(error) == "ValueError: no http://a.test/b ?"


def test_a_page_gets_the_cause_that_its_robots_txt_met(serve_tls, transport):
    site = serve_tls({}, not_before=datetime(2001, 1, 1), not_after=datetime(2002, 1, 1))
    [page] = dcrawl.crawl([site.url()], retries=0, transport=transport)
    assert page.error == "tls"
    assert "certificate has expired" in page.error_detail
