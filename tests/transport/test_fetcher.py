"""Starting, waiting, waking, timing out, aborting and closing."""

import math
import os
import resource
import signal
import socket
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from tests.support.website import in_turn, plain
from tests.transport.support import (
    PATIENCE,
    Staller,
    drive_until,
    eventually,
    fetch_one,
    gather,
    make_request,
    raw,
)

OK = b"HTTP/1.1 200 OK\r\n"


def run_python(code):
    subprocess.run([sys.executable, "-c", code], check=True, timeout=PATIENCE)


def open_descriptors():
    return {path.name for path in Path("/dev/fd").iterdir()}


def test_both_transports_share_one_wait(fetcher, serve):
    together = threading.Barrier(2, timeout=PATIENCE)
    site = serve({"*": lambda hit: (together.wait(), plain(hit.target))[1]})
    for transport in ("curl", "requests"):
        fetcher.start(make_request(site.url(f"/{transport}"), transport))
    bodies = {response.request.transport: response.body for response in gather(fetcher, 2)}
    assert bodies == {"curl": b"/curl", "requests": b"/requests"}
    assert fetcher.wait(0) == []


def test_waiting_for_no_time_makes_progress(fetcher, transport, serve):
    fetcher.start(make_request(serve({}).url(), transport, timeout=math.inf))
    responses = []
    eventually(lambda: responses.extend(fetcher.wait(0)) or responses)
    assert responses[0].status == 404


def test_many_connections_to_many_hosts_are_kept(fetcher, transport, serve):
    sites = [serve({}) for _ in range(12)]
    urls = [site.url() for site in sites] + [sites[0].url()] * 20
    together = threading.Barrier(len(urls), timeout=PATIENCE)
    for site in sites:
        site.routes["/"] = lambda hit: (together.wait(), plain("ok"))[1]
    for _ in range(2):
        for url in urls:
            fetcher.start(make_request(url, transport))
        assert {response.body for response in gather(fetcher, len(urls))} == {b"ok"}
    assert sum(len({hit.connection for hit in site.log}) for site in sites) == len(urls)


def test_idle_connections_are_limited(fetch, monkeypatch):
    monkeypatch.setattr("dcrawl._transport.environment._MAX_KEPT_CONNECTIONS", 1)
    answer = OK + b"Content-Length: 0\r\n\r\n"
    with Staller(answer) as first, Staller(answer) as second:
        fetch(first.url)
        fetch(second.url)
        assert first.saw_hang_up()


def test_a_kept_connection_that_has_gone_stale_is_replaced(fetch, serve):
    site = serve({"/": in_turn(plain("first"), raw(), plain("second"))})
    assert [fetch(site.url()).body for _ in range(2)] == [b"first", b"second"]


@pytest.mark.skipif(resource.getrlimit(resource.RLIMIT_NOFILE)[0] < 2048, reason="few descriptors")
def test_descriptors_beyond_the_reach_of_select(fetch, serve):
    site = serve({})
    taken = [os.open(os.devnull, os.O_RDONLY) for _ in range(1100)]
    try:
        assert fetch(site.url()).status == 404
    finally:
        for fd in taken:
            os.close(fd)


def test_a_refused_connection(fetch, dead_address):
    assert fetch(f"http://{dead_address}/").failure == "connect"


def test_a_name_that_does_not_resolve(fetch, monkeypatch):
    def no_such_name(*query):
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", no_such_name)
    # libcurl refuses .onion names without asking a resolver.
    assert fetch("http://site.onion/").failure == "dns"
    assert fetch("http://*.onion/").failure == "dns"


@pytest.mark.parametrize(
    ("opening", "drip", "status"),
    [(b"", b"", None), (OK + b"A: ", b"x", None), (OK + b"\r\n", b"x", 200)],
    ids=["silence", "head", "body"],
)
def test_the_timeout_is_for_the_whole_request(outlast, opening, drip, status):
    heads = []
    with Staller(opening, drip) as server:
        response = outlast(
            server.url,
            lambda: heads if status else server.callers,
            wants_body=lambda *head: heads.append(head) or True,
        )
        assert server.saw_hang_up()
    assert (response.failure, response.status, response.body) == ("timeout", status, None)
    assert response.elapsed >= PATIENCE


def test_the_time_of_a_request_leaves_out_its_wait_for_the_caller(fetcher, serve, skip_time):
    quick, slow = threading.Event(), threading.Event()
    site = serve({"/quick": plain("", until=quick), "/slow": plain("", until=slow), "*": plain("")})
    for path in "/quick", "/slow":
        fetcher.start(make_request(site.url(path), "curl", timeout=1000))
    drive_until(fetcher, lambda: len(site.log) == 2)
    fetcher.start(make_request(site.url("/unsent"), "curl", timeout=1000))
    quick.set()
    eventually(lambda: len(fetcher._poller.wait(0)) > 0)

    skip_time(100)
    assert [response.elapsed < 100 - PATIENCE for response in gather(fetcher, 2)] == [True, True]
    slow.set()
    assert gather(fetcher, 1)[0].elapsed > 100 - PATIENCE


@pytest.mark.parametrize(
    ("scheme", "opening"),
    [("https", b""), ("http", b""), ("http", OK + b"\r\nsome")],
    ids=["handshake", "head", "body"],
)
def test_abort_hangs_up(authority, fetcher, transport, serve, scheme, opening):
    with Staller(opening) as server:
        request = make_request(f"{scheme}://{server.address}/", transport, timeout=10 * PATIENCE)
        fetcher.start(request)
        drive_until(fetcher, lambda: server.callers)
        fetcher.abort(request)
        assert server.saw_hang_up()
    assert fetch_one(fetcher, make_request(serve({}).url(), transport)).status == 404
    assert fetcher.wait(0.02) == []


def test_abort_hangs_up_a_kept_connection(fetcher, transport):
    with Staller(OK + b"Content-Length: 0\r\n\r\n") as server:
        fetch_one(fetcher, make_request(server.url, transport))
        request = make_request(server.url, transport, timeout=10 * PATIENCE)
        fetcher.start(request)
        drive_until(fetcher, server.asked_again.is_set)
        fetcher.abort(request)
        assert server.saw_hang_up()
    assert len(server.callers) == 1


def test_abort_before_and_after_the_end(fetcher, transport, serve):
    unsendable = make_request("nonsense", transport)
    fetcher.start(unsendable)
    fetcher.abort(unsendable)
    site = serve({})
    request = make_request(site.url(), transport)
    fetch_one(fetcher, request)
    fetcher.abort(request)
    fetch_one(fetcher, request)
    assert site.log[0].connection == site.log[1].connection


def test_an_early_wake_is_kept_for_one_wait(fetcher, transport, serve):
    for _ in range(1000):
        fetcher.wake()
    assert fetcher.wait(math.inf) == []
    assert fetch_one(fetcher, make_request(serve({}).url(), transport)).status == 404


def test_wake_from_a_thread(fetcher):
    threading.Timer(0.02, fetcher.wake).start()
    assert fetcher.wait(math.inf) == []


def test_wake_from_a_signal_handler(fetcher):
    main, is_awake = threading.get_ident(), threading.Event()

    def keep_signalling():
        # Python sleeps through a signal that comes just as a wait begins.
        while not is_awake.wait(0.02):
            signal.pthread_kill(main, signal.SIGUSR1)

    previous = signal.signal(signal.SIGUSR1, lambda *_: fetcher.wake())
    sender = threading.Thread(target=keep_signalling)
    sender.start()
    try:
        assert fetcher.wait(math.inf) == []
    finally:
        is_awake.set()
        sender.join()
        signal.signal(signal.SIGUSR1, previous)


def test_close_leaves_nothing_behind(new_fetcher, transport, serve):
    site = serve({})
    with Staller() as server:
        descriptors, threads = open_descriptors(), set(threading.enumerate())
        fetcher = new_fetcher()
        fetch_one(fetcher, make_request(site.url(), transport))
        for _ in range(3):
            fetcher.start(make_request(server.url, transport, timeout=10 * PATIENCE))
        drive_until(fetcher, lambda: len(server.callers) == 3)
        fetcher.close()
        fetcher.wake()
        eventually(lambda: len(open_descriptors()) <= len(descriptors))
        eventually(lambda: set(threading.enumerate()) <= threads)


def test_a_stuck_thread_does_not_block_exit_and_requests_is_not_imported():
    run_python("""
import sys, threading
from dcrawl._transport import Fetcher, Request

class Stuck:
    def get_urls(self, url):
        threading.Event().wait()

fetcher = Fetcher(html_parser=Stuck())
fetcher.start(Request("http://site.test/", "requests", {}, 0.05, 1, None))
assert fetcher.wait(10)[0].failure == "timeout"
fetcher.close()
assert "requests" not in sys.modules
""")
