"""Name look-ups for libcurl, with a stand-in for the system's resolver."""

import socket
import threading
from collections import Counter

import pytest

from dcrawl._transport import addresses
from tests.support.website import Answer, plain
from tests.transport.support import PATIENCE, drive_until, fetch_one, gather, make_request

ROUTES = {"/": plain("ok")}


class System:
    """`answer(host, family)` gives a name's addresses, and may block until the test ends."""

    def __init__(self):
        self.asked = []
        self.ending = threading.Event()
        self.answer = lambda host, family: ["127.0.0.1"]

    def getaddrinfo(self, host, port, family, kind):
        self.asked.append(host.decode())
        if not (found := self.answer(host.decode(), family)):
            raise socket.gaierror(socket.EAI_NONAME, "unknown to the stand-in")
        return [(family, kind, 0, "", (address, 0)) for address in found]

    def hang(self):
        self.ending.wait()
        return []


@pytest.fixture
def system(monkeypatch):
    system = System()
    monkeypatch.setattr(socket, "getaddrinfo", system.getaddrinfo)
    monkeypatch.setattr("dcrawl._transport.curl.resolver._IPV6_PATIENCE_SECONDS", PATIENCE / 2)
    yield system
    system.ending.set()


def request_to(host, site, **changes):
    return make_request(f"http://{host}:{site.server_port}/", "curl", **changes)


def test_all_pending_names_are_looked_up_at_once(fetcher, system, serve):
    site, all_asked = serve(ROUTES), threading.Barrier(40)
    system.answer = lambda host, family: all_asked.wait(PATIENCE) < 40 and ["127.0.0.1"]
    for number in range(40):
        fetcher.start(request_to(f"{number}.test", site))
    assert [response.body for response in gather(fetcher, 40)] == [b"ok"] * 40


def test_dead_names_hold_up_no_others_and_time_out(fetcher, system, serve, skip_time):
    site = serve(ROUTES)
    system.answer = lambda host, family: ["127.0.0.1"] if host == "good.test" else system.hang()
    for number in range(40):
        fetcher.start(request_to(f"{number}.test", site))
    drive_until(fetcher, lambda: len(system.asked) == 40)
    assert fetch_one(fetcher, request_to("good.test", site)).body == b"ok"
    skip_time(PATIENCE)
    assert Counter(response.failure for response in gather(fetcher, 40)) == {"timeout": 40}


def test_requests_share_a_look_up_and_one_may_leave(fetcher, system, serve):
    site = serve(ROUTES)
    system.answer = lambda host, family: system.hang() or ["127.0.0.1"]
    for _ in range(3):
        fetcher.start(last := request_to("a.test", site))
    drive_until(fetcher, lambda: system.asked)
    fetcher.abort(last)
    system.ending.set()
    assert [response.body for response in gather(fetcher, 2)] == [b"ok"] * 2
    assert (system.asked, len(site.log)) == (["a.test"], 2)


@pytest.mark.parametrize("host", ["a.test", "a.test."])
def test_an_address_is_cached(fetcher, system, serve, host):
    site = serve({"/": Answer("ok", headers={"Connection": "close"})})
    assert [fetch_one(fetcher, request_to(host, site)).body for _ in range(3)] == [b"ok"] * 3
    assert system.asked == [host]


@pytest.mark.parametrize("host", ["127.0.0.1", "localhost", "a.localhost"])
def test_some_hosts_need_no_look_up(fetcher, system, serve, host):
    assert fetch_one(fetcher, request_to(host, serve(ROUTES))).body == b"ok"
    assert not system.asked


def test_each_address_is_tried(fetcher, system, serve):
    system.answer = lambda host, family: ["::1", "127.0.0.1"]
    assert fetch_one(fetcher, request_to("a.test", serve(ROUTES))).body == b"ok"


def test_only_the_proxy_is_looked_up(fetcher, system, serve):
    proxy = serve({})
    fetch_one(fetcher, request_to("a.test", proxy, proxy=f"http://proxy.test:{proxy.server_port}"))
    assert (system.asked, len(proxy.log)) == (["proxy.test"], 1)


def test_a_name_server_that_ignores_ipv6(fetcher, system, serve, skip_time):
    system.answer = lambda host, family: ["127.0.0.1"] if family else system.hang()
    fetcher.start(request_to("a.test", serve(ROUTES)))
    drive_until(fetcher, lambda: system.asked)
    skip_time(PATIENCE / 2)
    assert gather(fetcher, 1)[0].body == b"ok"


def test_the_guard_judges_each_address_that_is_connected_to(fetcher, system, serve, monkeypatch):
    site = serve(ROUTES)
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.2")
    for host, found, failure in [
        ("private.test", ["127.0.0.1"], "private_address"),
        ("mixed.test", ["127.0.0.2", "127.0.0.1"], "connect"),
    ]:
        system.answer = lambda host, family, found=found: found
        assert fetch_one(fetcher, request_to(host, site, public_only=True)).failure == failure
    assert not site.log


def test_old_addresses_are_looked_for_only_now_and_then(fetcher, serve, monkeypatch, skip_time):
    monkeypatch.setattr("dcrawl._transport.curl.multi._DNS_SCAN_SECONDS", 100)
    site, scans = serve(ROUTES), []
    for seconds in 0, 0, 200, 200:
        skip_time(seconds)
        fetch_one(fetcher, make_request(site.url(), "curl"))
        scans += [handle.expires_addresses for handle in fetcher._curl._spare]
    assert scans == [True, False, True, False]
