"""HTTP/2, against nginx and by its own log."""

import itertools

import pytest

from dcrawl._transport.curl import multi
from tests.support.addresses import PUBLIC
from tests.support.nginx import Nginx
from tests.transport.support import (
    Tunnel,
    drive_until,
    fetch_one,
    gather,
    make_request,
    unwanted,
)

H1, H2 = "HTTP/1.1", "HTTP/2.0"
SLOW = "location /slow { limit_rate 2k; }"


@pytest.fixture
def transport():
    return "curl"


@pytest.fixture
def nginx(tmp_path, authority, monkeypatch):
    monkeypatch.setattr(multi, "_LONGEST_QUEUE_SECONDS", 60)  # a busy machine shakes hands slowly
    servers = []

    def start(directives="", **settings):
        servers.append(Nginx(tmp_path / str(len(servers)), authority, directives, **settings))
        return servers[-1]

    yield start
    for server in servers:
        server.close()


@pytest.fixture
def fetcher(authority, new_fetcher):
    return new_fetcher()


def get(fetcher, url, **changes):
    return fetch_one(fetcher, make_request(url, "curl", **changes))


def get_pages(fetcher, server, count, concurrency):
    """Fetch so many pages, and check that each is right and was served once."""
    paths = [f"/page{number}" for number in range(count)]
    requests = (make_request(server.url(path), "curl") for path in paths)
    responses, room = [], concurrency
    while len(responses) < count:
        for request in itertools.islice(requests, room):
            fetcher.start(request)
        responses += (ended := gather(fetcher, 1))
        room = len(ended)
    assert [(r.failure, server.url(r.body.decode())) for r in responses if r.body] == [
        (None, r.request.url) for r in responses
    ]
    log = server.log(count)
    assert sorted(line.path for line in log) == sorted(paths)
    return log


def start_slow_body(fetcher, server, **changes):
    (server.files / "slow").write_bytes(bytes(500_000))
    heads = []
    request = make_request(
        server.url("/slow"), "curl", wants_body=lambda *head: not heads.append(head), **changes
    )
    fetcher.start(request)
    drive_until(fetcher, lambda: heads)
    return request


def connections(log):
    return len({line.connection for line in log})


def protocols(log):
    return {line.protocol for line in log}


def test_requests_share_one_connection(fetcher, nginx):
    log = get_pages(fetcher, nginx(), 64, 32)
    assert (protocols(log), connections(log)) == ({H2}, 1)


def test_a_server_without_http2_gets_a_connection_for_each_open_request(fetcher, nginx):
    log = get_pages(fetcher, nginx(http2=False), 8, 8)
    assert protocols(log) == {H1}
    assert connections(log) > 1


def test_an_archive_gets_http1_even_beside_an_http2_connection(fetcher, nginx):
    server = nginx()
    get(fetcher, server.url())
    wire = get(fetcher, server.url(), keeps_wire=True).wire
    assert wire.request.startswith(b"GET /page HTTP/1.1\r\n")
    assert wire.head.startswith(b"HTTP/1.1 200 ")
    assert [line.protocol for line in server.log(2)] == [H2, H1]


def test_targets_headers_and_cookies_cross_unchanged(fetcher, nginx):
    server = nginx("""location /echo {
        add_header Set-Cookie "a=1; Expires=Wed, 01 Jan 2070 00:00:00 GMT";
        add_header Set-Cookie b=2;
        add_header X-Name "caf\xe9";
        return 200 "$request_uri|$http_cookie|$http_x_mine|$host";
    }""")
    target = "//x/../echo%2f%7E?q=[%20]&|"
    headers = {"X-Mine": "1", "Connection": "keep-alive", "Host": "other.test"}
    response = get(fetcher, server.url(target), headers=headers, cookie="c=3; d=4")
    assert response.body.decode() == f"{target}|c=3; d=4|1|other.test"
    assert response.headers["set-cookie"] == "a=1; Expires=Wed, 01 Jan 2070 00:00:00 GMT\nb=2"
    assert response.headers["x-name"].encode("latin-1").decode() == "caf\xe9"
    assert protocols(server.log(1)) == {H2}


@pytest.mark.parametrize(
    ("changes", "outcome"),
    [
        ({"wants_body": unwanted}, (None, None)),
        ({"max_bytes": 1000}, ("too_large", None)),
        ({"max_bytes": 1000, "truncate": True}, (None, bytes(1000))),
    ],
    ids=["unwanted", "too-large", "cut"],
)
def test_a_body_that_is_given_up_ends_only_its_stream(fetcher, nginx, changes, outcome):
    server = nginx(SLOW)
    with (server.files / "large").open("wb") as file:
        file.truncate(size := 200_000_000)
    sibling = start_slow_body(fetcher, server)
    response = get(fetcher, server.url("/large"), **changes)
    assert (response.failure, response.body) == outcome
    assert get(fetcher, server.url()).body == b"/page"
    assert [line.path for line in server.log(2)] == ["/large", "/page"]
    fetcher.abort(sibling)
    log = server.log(3)
    assert (protocols(log), connections(log)) == ({H2}, 1)
    assert log[0].sent < size / 10


@pytest.mark.parametrize(
    ("directive", "concurrency", "expected"),
    [
        ("keepalive_requests 25;", 8, {H2}),
        ("http2_max_concurrent_streams 2;", 24, None),
        ("keepalive_requests 2;", 24, None),
        ("keepalive_timeout 0;", 24, None),
    ],
)
def test_no_request_fails_for_a_servers_limits(fetcher, nginx, directive, concurrency, expected):
    log = get_pages(fetcher, nginx(directive), 60, concurrency)
    assert H2 in protocols(log)
    assert expected in (None, protocols(log))


@pytest.mark.parametrize("answer", [421, 444, 505])
def test_a_server_that_answers_only_http1_properly(fetcher, nginx, answer):
    server = nginx(f"if ($http2) {{ return {answer}; }}")
    assert [get(fetcher, server.url()).body for _ in range(3)] == [b"/page"] * 3
    assert [line.protocol for line in server.log(4)] == [H2, H1, H1, H1]


def test_bodies_without_room_wait_over_http1_and_hold_up_no_others(fetcher, nginx, monkeypatch):
    monkeypatch.setattr("dcrawl._transport.transfer.FREE_BYTES", 1000)
    monkeypatch.setattr("dcrawl._transport.budget.LANES", 1)
    fetcher._budget._room = 0
    server = nginx(SLOW)
    (server.files / "large").write_bytes(large := bytes(range(256)) * 1000)
    blocker = start_slow_body(fetcher, server)
    drive_until(fetcher, lambda: fetcher._budget._lanes)
    for _ in range(3):
        fetcher.start(make_request(server.url("/large"), "curl"))
    drive_until(fetcher, lambda: sum(not t.is_stream for t in fetcher._budget._waiting) == 3)
    assert get(fetcher, server.url()).body == b"/page"
    fetcher.abort(blocker)
    assert [response.body == large for response in gather(fetcher, 3)] == [True] * 3
    assert (fetcher._budget._room, fetcher._budget._lanes) == (0, set())


def test_a_guarded_request_gets_no_stream_to_a_private_address(fetcher, nginx):
    server = nginx(SLOW)
    sibling = start_slow_body(fetcher, server)
    assert get(fetcher, server.url("/page-guarded"), public_only=True).failure == "private_address"
    assert get(fetcher, server.url()).from_public is False
    assert [line.path for line in server.log(1)] == ["/page"]
    fetcher.abort(sibling)


def test_guarded_requests_share_a_public_connection(fetcher, nginx, network):
    server = nginx(address=PUBLIC)
    for _ in range(4):
        fetcher.start(make_request(server.url(), "curl", public_only=True))
    assert [response.from_public for response in gather(fetcher, 4)] == [True] * 4
    assert connections(server.log(4)) == 1


def test_no_connection_is_shared_across_proxies_or_trust(fetcher, nginx):
    server = nginx()
    with Tunnel(server) as one, Tunnel(server) as other:
        settings = [{}, {"proxy": one.url}, {"proxy": other.url}, {"insecure": True}]
        for changes in settings * 2:
            fetcher.start(make_request(server.url(), "curl", **changes))
        assert [response.body for response in gather(fetcher, 8)] == [b"/page"] * 8
        assert (len(one.asked), len(other.asked)) == (1, 1)
    log = server.log(8)
    assert (protocols(log), connections(log)) == ({H2}, 4)


class StuckOnce(Tunnel):
    """Never lets the first connection through."""

    def greet(self, client):
        self.callers = [*getattr(self, "callers", []), client]
        if self.callers[0] is not client:
            return super().greet(client)
        while client.recv(65536):
            pass
        return False


@pytest.mark.parametrize("http2", [True, False])
def test_a_stuck_handshake_holds_up_no_other_request(fetcher, nginx, monkeypatch, http2):
    server = nginx(http2=http2)
    monkeypatch.setattr(multi, "_LONGEST_QUEUE_SECONDS", 0.1)
    with StuckOnce(server) as proxy:
        fetcher.start(stuck := make_request(server.url(), "curl", proxy=proxy.url))
        drive_until(fetcher, lambda: hasattr(proxy, "callers"))
        for _ in range(3):
            fetcher.start(make_request(server.url(), "curl", proxy=proxy.url))
        assert [response.body for response in gather(fetcher, 3)] == [b"/page"] * 3
        fetcher.abort(stuck)


def test_the_wait_for_a_handshake_is_off_the_clock(fetcher, nginx, monkeypatch, skip_time):
    server = nginx()
    with StuckOnce(server) as proxy:
        fetcher.start(make_request(server.url(), "curl", proxy=proxy.url))
        drive_until(fetcher, lambda: hasattr(proxy, "callers"))
        fetcher.start(make_request(server.url(), "curl", proxy=proxy.url))
        assert fetcher.wait(0) == []
        skip_time(50)
        first, second = gather(fetcher, 2)
    assert (first.failure, second.body) == ("timeout", b"/page")
    assert second.elapsed < 20


def test_a_crawl_counts_streams_and_loses_no_try_to_their_limits(dcrawl_cli, nginx):
    # nginx holds each request for a moment, and answers 503 if more than six are waiting.
    server = nginx("""http2_max_concurrent_streams 2; keepalive_requests 15;
        location /held { limit_req zone=slowly burst=6; try_files /index.html =404; }""")
    (server.files / "index.html").write_text("".join(f"<a href=/held{n}>" for n in range(40)))
    dcrawl_cli("crawl", server.url("/held0"), "--concurrency", 5, "-o", "pages.jsonl")
    pages = dcrawl_cli.records("pages.jsonl")
    assert [(page["status"], page["attempts"]) for page in pages] == [(200, 1)] * 40
    log = server.log(41)
    assert len(log) == len({line.path for line in log}) == 41
    assert log[0].protocol == H2
