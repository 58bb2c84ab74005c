import gzip
import json

import pytest
import requests
from warcio.cli import main as warcio

from dcrawl._archive import Archive
from dcrawl._transport import Fetcher
from tests.archive.support import names_in, records_in, response
from tests.support.website import Answer
from tests.transport.support import fetch_one, make_request


@pytest.fixture
def store(tmp_path):
    """`store(response)` gives the response's record and the request's."""

    def run(response):
        archive = Archive(str(tmp_path), "docs", "../host:1", {"max_depth": 2, "exclude": ["\r\n"]})
        archive.add(response).safe.result()
        archive.close()
        return records_in(tmp_path)[0], records_in(tmp_path, "request")[0]

    return run


def test_a_response_is_stored_byte_for_byte_with_its_request(store, tmp_path):
    head = b"HTTP/1.1 200 OK\nx-odd:  caf\xe9 \r\n folded\r\nContent-Encoding: gzip\r\n\n"
    given = response(gzip.compress(b"hello"), head, truncated="time")

    answer, question = store(given)

    assert (answer.block, answer.content) == (head + given.wire.body, b"hello")
    assert question.block == given.wire.request
    assert question.fields["WARC-Concurrent-To"] == answer.fields["WARC-Record-ID"]
    assert answer.fields["WARC-Truncated"] == "time"
    assert "WARC-Truncated" not in question.fields
    for record in (answer, question):
        assert record.fields["WARC-Target-URI"] == "http://site.test/"
        assert record.fields["WARC-Date"] == "2020-01-02T03:04:05.000000Z"
        assert record.fields["WARC-IP-Address"] == "127.0.0.1"
    [warcinfo] = records_in(tmp_path, "warcinfo")
    info = dict(line.split(": ", 1) for line in warcinfo.block.decode().splitlines())
    assert (info["isPartOf"], info["robots"]) == ("docs", "obey")
    assert json.loads(info["description"]) == {"max_depth": 2, "exclude": ["\r\n"]}


@pytest.mark.parametrize("transport", ["curl", "requests"])
def test_a_request_is_stored_with_its_method_and_body(store, serve, transport):
    body, headers = b"one\r\n\r\n\0" * 20_000, {"Content-Type": "a/b", "X-Key": "hush"}
    settings = {"method": "PUT", "body": body, "headers": headers, "keeps_wire": True}
    fetcher = Fetcher()
    _, question = store(fetch_one(fetcher, make_request(serve({}).url(), transport, **settings)))
    fetcher.close()
    head = question.block.removesuffix(body).split(b"\r\n")
    assert (head[0], question.content) == (b"PUT / HTTP/1.1", body)
    assert {b"Content-Type: a/b", b"Content-Length: 160000", b"X-Key: ***"} < set(head)


def test_the_head_does_not_claim_chunks_that_are_gone(store):
    head = b"HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\nContent-Length: 1\r\n\r\n"
    body = b"1\r\na\r\n0\r\n\r\n"
    answer, _ = store(response(body, head))
    assert answer.content == body
    assert (
        b"\nX-Archive-Orig-transfer-encoding: chunked\r\nX-Archive-Orig-Content-L" in answer.block
    )


def test_the_head_does_not_claim_a_coding_that_is_gone(store):
    head = b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"
    answer, _ = store(response(head=head, is_decoded=True))
    assert answer.block == b"HTTP/1.1 200 OK\r\nX-Archive-Orig-Content-Encoding: gzip\r\n\r\nhello"


@pytest.mark.parametrize("line", [b" \r\n", b"\xa0\r\n", b"\xe2\x80\x83\n"])
def test_a_line_of_white_space_does_not_end_the_head_early(store, line):
    answer, _ = store(response(head=b"HTTP/1.1 200 OK\r\nA: 1\r\n" + line + b"B: 2\r\n\r\n"))
    assert answer.content == b"hello"


@pytest.mark.parametrize("body", [b"", b"plain", gzip.compress(bytes(range(256)) * 999)[:-99]])
def test_warcio_check_accepts_bodies_that_belie_their_coding(store, tmp_path, body):
    store(response(body, b"HTTP/1.1 200 OK\r\nContent-Encoding: gzip\r\n\r\n"))
    with pytest.raises(SystemExit, match=r"^0$"):
        warcio(["check", *(str(tmp_path / name) for name in names_in(tmp_path))])


@pytest.mark.parametrize("transport", ["curl", "requests", "session"])
def test_secrets_are_masked(store, serve, transport):
    proxy = serve({"*": Answer()})
    headers = {"User-Agent": "me/1", "Authorization": "secret", "accept": "secret", "X": "secret"}
    request = make_request(
        "http://site.test/?page=1",
        "curl" if transport == "curl" else "requests",
        headers=headers | {"Cookie": "secret=="},
        cookie="sid=secret",
        proxy=proxy.origin.replace("//", "//me:secret@"),
        keeps_wire=True,
    )
    session = None
    if transport == "session":
        session = requests.Session()
        session.headers["X-Key"], session.params = "secret", {"key": "secret"}
    fetcher = Fetcher(session=session)
    _, question = store(fetch_one(fetcher, request))
    fetcher.close()

    first, *lines = question.block.decode().split("\r\n")
    assert b"secret" not in question.block
    assert first == f"GET http://site.test/?{'***' if session else 'page=1'} HTTP/1.1"
    assert {
        "Host: site.test",
        "User-Agent: me/1",
        "Authorization: ***",
        "Proxy-Authorization: ***",
        "Cookie: ***; sid=***",
    } <= set(lines)
    assert "WARC-IP-Address" not in question.fields
