"""HTTP/2 servers that misbehave in ways that nginx cannot be made to."""

import ssl
import struct

import pytest

from dcrawl._worker.parser import Parser
from dcrawl._worker.slots import Slots
from tests.transport.support import (
    PATIENCE,
    Server,
    drive_until,
    fetch_one,
    gather,
    make_request,
    unwanted,
)

DATA, HEADERS, RST_STREAM, SETTINGS, GOAWAY = 0, 1, 3, 4, 7
END_STREAM, END_HEADERS = 1, 4
NO_ERROR, INTERNAL_ERROR, REFUSED_STREAM, HTTP_1_1_REQUIRED = 0, 2, 7, 13
HANG_UP = None
LENGTH = (b"content-length", b"3")

WHOLE = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\n\r\none"
CUT = b"HTTP/1.1 200 OK\r\nContent-Length: 3\r\nConnection: close\r\n\r\no"


def frame(kind, flags, stream, payload=b""):
    return len(payload).to_bytes(3) + struct.pack(">BBI", kind, flags, stream) + payload


def fields(stream, *pairs, flags=0):
    block = b"".join(b"\0%c%s%c%s" % (len(name), name, len(value), value) for name, value in pairs)
    return frame(HEADERS, END_HEADERS | flags, stream, block)


def head(stream, *pairs, status=b"200", flags=0):
    return fields(stream, (b":status", status), *pairs, flags=flags)


def reset(stream, code):
    return frame(RST_STREAM, 0, stream, code.to_bytes(4))


def go_away(last_stream, code):
    return frame(GOAWAY, 0, 0, struct.pack(">II", last_stream, code))


def whole(stream):
    return [head(stream), frame(DATA, END_STREAM, stream, b"two")]


def silence(stream):
    return []


class Scripted(Server):
    """Answers each HTTP/2 request with `script(stream)`, and each HTTP/1.1 request with `http1`."""

    def __init__(self, issuer, script, http1=WHOLE, protocols=("h2", "http/1.1")):
        self.script, self.http1 = script, http1
        self.log = []  # the major version of each request
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.context.set_alpn_protocols(protocols)
        issuer.issue_cert("127.0.0.1").configure_cert(self.context)
        super().__init__()

    def request(self, **changes):
        return make_request(f"https://{self.address}/", "curl", **changes)

    def talk(self, client):
        with self.context.wrap_socket(client, server_side=True) as secured:
            is_http2 = secured.selected_alpn_protocol() == "h2"
            (self.talk_http2 if is_http2 else self.talk_http1)(secured)

    def talk_http1(self, client):
        while client.recv(65536):
            self.log.append(1)
            client.sendall(self.http1)
            if self.http1 is CUT:
                return

    def talk_http2(self, client):
        client.sendall(frame(SETTINGS, 0, 0))
        with client.makefile("rb") as incoming:
            incoming.read(24)  # the preface
            while start := incoming.read(9):
                incoming.read(int.from_bytes(start[:3]))
                if start[3] == HEADERS:
                    self.log.append(2)
                    for piece in self.script(int.from_bytes(start[5:])):
                        if piece is HANG_UP:
                            return
                        client.sendall(piece)


@pytest.fixture
def fetcher(authority, new_fetcher):
    return new_fetcher()


BEFORE_THE_HEAD = {
    "hangs-up": lambda s: [HANG_UP],
    "speaks-http1": lambda s: [WHOLE, HANG_UP],
    "resets": lambda s: [reset(s, INTERNAL_ERROR)],
    "refuses": lambda s: [reset(s, REFUSED_STREAM)],
    "requires-http1": lambda s: [reset(s, HTTP_1_1_REQUIRED)],
    "goes-away": lambda s: [go_away(0, HTTP_1_1_REQUIRED), HANG_UP],
    "forbidden-header": lambda s: [head(s, (b"connection", b"keep-alive"), flags=END_STREAM)],
}
IN_THE_BODY = {
    "connection-ends": lambda s: [head(s), frame(DATA, 0, s, b"t"), HANG_UP],
    "reset": lambda s: [head(s), frame(DATA, 0, s, b"t"), reset(s, INTERNAL_ERROR)],
    "quiet-reset": lambda s: [head(s, LENGTH), frame(DATA, 0, s, b"t"), reset(s, NO_ERROR)],
    "half-a-frame": lambda s: [head(s), frame(DATA, END_STREAM, s, b"two")[:-1], HANG_UP],
    "goes-away-no-data": lambda s: [head(s), go_away(s, INTERNAL_ERROR), HANG_UP],
    "refuses-late": lambda s: [head(s), frame(DATA, 0, s, b"t"), reset(s, REFUSED_STREAM)],
    "disowns": lambda s: [head(s), frame(DATA, 0, s, b"t"), go_away(0, NO_ERROR), HANG_UP],
    "short": lambda s: [head(s, LENGTH), frame(DATA, END_STREAM, s, b"t")],
    "goes-away-too-soon": lambda s: [head(s), frame(DATA, 0, s, b"t"), go_away(s, 0), HANG_UP],
}
FAULTS = BEFORE_THE_HEAD | IN_THE_BODY


@pytest.mark.parametrize("fault", FAULTS)
def test_broken_http2_gives_way_to_http1(fetcher, authority, fault):
    with Scripted(authority, FAULTS[fault]) as server:
        for _ in range(3):
            fetcher.start(server.request())
        assert [response.body for response in gather(fetcher, 3)] == [b"one"] * 3
        server.script = whole
        assert fetch_one(fetcher, server.request()).body == b"one"
        assert server.log.count(1) == 4


@pytest.mark.parametrize("fault", IN_THE_BODY)
def test_a_body_that_is_always_cut_fails(fetcher, authority, fault):
    with Scripted(authority, IN_THE_BODY[fault], CUT) as server:
        response = fetch_one(fetcher, server.request())
        assert (response.failure, response.body, server.log) == ("protocol", None, [2, 1])


def test_interim_heads_and_trailers_are_passed_over(fetcher, authority):
    def script(s):
        yield head(s, (b"link", b"</early>"), status=b"103")
        yield head(s, (b"link", b"</a>"), (b"link", b"</b>"))
        yield frame(DATA, 0, s, b"two")
        yield fields(s, (b"link", b"</late>"), flags=END_STREAM)

    with Scripted(authority, script) as server:
        response = fetch_one(fetcher, server.request())
        assert (response.headers, response.body) == ({"link": "</a>, </b>"}, b"two")


def test_an_empty_body_is_whole_if_its_stream_has_ended(fetcher, authority):
    coded = (b"content-encoding", b"gzip")
    with Scripted(authority, lambda s: [head(s, coded, flags=END_STREAM)]) as server:
        assert fetch_one(fetcher, server.request()).body == b""


def test_a_head_that_is_too_large(fetcher, authority, monkeypatch):
    monkeypatch.setattr("dcrawl._transport.curl.head_reader.MAX_HEAD_BYTES", 100)
    with Scripted(authority, lambda s: [head(s, (b"x", b"y" * 100), flags=END_STREAM)]) as server:
        assert fetch_one(fetcher, server.request()).failure == "headers_too_large"


def test_an_unwanted_body_that_never_comes_is_no_fault(fetcher, authority):
    with Scripted(authority, lambda s: [head(s, LENGTH)]) as server:
        response = fetch_one(fetcher, server.request(wants_body=unwanted))
        assert (response.status, response.failure) == (200, None)
        server.script = whole
        assert fetch_one(fetcher, server.request()).body == b"two"


def start_unanswered(fetcher, server, count):
    server.script, expected = silence, len(server.log) + count
    for _ in range(count):
        fetcher.start(server.request())
    drive_until(fetcher, lambda: len(server.log) == expected)


def test_http2_that_never_answers_costs_no_request_its_answer(fetcher, authority, skip_time):
    slots = Slots(fetcher, Parser(fetcher), 10)
    with Scripted(authority, silence) as server:
        start_unanswered(fetcher, server, 2)
        skip_time(2 * PATIENCE)
        slots.receive(0)
        assert slots.delayed_at > 0  # so their leases are renewed
        assert [response.body for response in gather(fetcher, 2)] == [b"one"] * 2


def test_a_shared_connection_that_goes_silent_is_one_failure(fetcher, authority, skip_time):
    with Scripted(authority, whole) as server:
        fetch_one(fetcher, server.request())
        start_unanswered(fetcher, server, 4)
        skip_time(2 * PATIENCE)
        assert [response.failure for response in gather(fetcher, 4)] == ["timeout"] + [None] * 3
        assert fetch_one(fetcher, server.request()).body == b"one"


def test_a_shared_connection_that_is_cut_is_no_failure(fetcher, authority):
    with Scripted(authority, lambda s: [head(s), frame(DATA, 0, s, b"t")]) as server:
        for _ in range(4):
            fetcher.start(server.request())
        drive_until(fetcher, lambda: len(server.log) == 4)
        server.script = FAULTS["hangs-up"]
        fetcher.start(server.request())
        assert [response.body for response in gather(fetcher, 5)] == [b"one"] * 5


def test_a_slow_page_among_quick_ones_times_out_alone(fetcher, authority, skip_time):
    with Scripted(authority, silence) as server:
        start_unanswered(fetcher, server, 1)
        server.script = whole
        skip_time(0.75 * PATIENCE)
        assert fetch_one(fetcher, server.request()).body == b"two"
        skip_time(PATIENCE)
        assert gather(fetcher, 1)[0].failure == "timeout"
        assert fetch_one(fetcher, server.request()).body == b"two"
        assert server.log == [2, 2, 2]


def test_http2_is_offered_again_after_a_long_break(fetcher, authority, skip_time):
    with Scripted(authority, FAULTS["resets"], CUT) as server:
        fetch_one(fetcher, server.request())
        server.script = whole
        skip_time(300)
        assert fetch_one(fetcher, server.request()).body == b"two"


def test_a_failure_over_http1_is_not_sent_again(fetcher, authority):
    with Scripted(authority, silence, CUT, protocols=["http/1.1"]) as server:
        assert fetch_one(fetcher, server.request()).failure == "protocol"
        assert server.log == [1]
