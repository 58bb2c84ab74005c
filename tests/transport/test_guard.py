"""`public_only` and `from_public`, with 127.0.0.2 standing in for the public internet."""

import ssl

import pytest

from tests.support.addresses import PRIVATE, PUBLIC
from tests.support.redis_server import free_port
from tests.support.website import Answer, Raw, plain
from tests.transport.support import Socks5, Staller, Tunnel, fetch_one, make_request

pytestmark = pytest.mark.usefixtures("network")

OK = {"*": plain("ok")}
REFUSED = ("private_address", None, None)


def outcome(response):
    return response.failure, response.body, response.from_public


def named(site):
    return f"{site.origin.partition(':')[0]}://site.test:{site.server_port}/"


def test_the_peer_is_reported(fetch, network):
    public, private = network.serve_both(OK, OK)
    for _ in ("new connection", "kept connection"):
        assert outcome(fetch(public.url())) == (None, b"ok", True)
        assert outcome(fetch(public.url(), public_only=True)) == (None, b"ok", True)
        assert outcome(fetch(private.url())) == (None, b"ok", False)
    assert public.connections == private.connections == 1


@pytest.mark.parametrize("public_only", [False, True])
def test_nothing_is_reported_without_a_connection(fetch, network, public_only):
    site, closed = network.serve(OK), f"http://{PUBLIC}:{free_port(PUBLIC)}/"
    for url, failure in [(closed, "connect"), ("http://unknown.test/", "dns")]:
        assert fetch(site.url()).from_public
        assert outcome(fetch(url, public_only=public_only)) == (failure, None, None)


def test_the_peer_is_reported_with_a_later_failure(fetch, network, authority):
    site = network.serve({"/": plain("ok"), "/silent": Raw([])})
    assert outcome(fetch(site.url().replace("http", "https"))) == ("tls", None, True)
    assert outcome(fetch(site.url("/silent"))) == ("protocol", None, True)


def test_the_peer_is_reported_after_a_timeout(fetcher, transport, outlast):
    with Staller(b"HTTP/1.1 200 OK\r\nContent-Length: 0\r\n\r\n") as server:
        assert fetch_one(fetcher, make_request(server.url, transport)).status == 200
        assert outcome(outlast(server.url, server.asked_again.is_set)) == ("timeout", None, False)


@pytest.mark.parametrize("scheme", ["http", "https"])
@pytest.mark.parametrize("host", [PRIVATE, "site.test"])
def test_a_private_address_is_never_connected_to(fetch, network, scheme, host, caplog):
    site = network.serve(OK, PRIVATE)
    network.point("site.test", PRIVATE)
    assert outcome(fetch(f"{scheme}://{host}:{site.server_port}/", public_only=True)) == REFUSED
    assert fetch(site.url()).body == b"ok"  # any earlier connection has been counted by now
    assert site.connections == 1
    assert not caplog.text


def test_a_kept_connection_is_guarded(fetch, network):
    public, private = network.serve_both(OK, OK)
    network.point("site.test", PRIVATE, PUBLIC)
    assert outcome(fetch(named(private))) == (None, b"ok", False)
    assert outcome(fetch(named(private), public_only=True)) == REFUSED
    assert len(private.log) == 1
    assert outcome(fetch(named(public), public_only=True)) == (None, b"ok", True)


def test_a_name_that_turns_private(fetch, network):
    public, private = network.serve_both({"/": Answer("ok", headers={"Connection": "close"})}, OK)
    network.point("site.test", PUBLIC, PRIVATE)
    assert outcome(fetch(named(public), public_only=True)) == (None, b"ok", True)
    assert outcome(fetch(named(public), public_only=True)) == REFUSED
    assert private.connections == 0


def test_of_several_addresses_only_the_public_are_tried(fetch, network):
    public, private = network.serve_both({"/": Answer("ok", headers={"Connection": "close"})}, OK)
    network.point("site.test", [PRIVATE, PUBLIC])
    assert outcome(fetch(named(public), public_only=True)) == (None, b"ok", True)
    public.close()
    assert outcome(fetch(named(public), public_only=True)) == ("connect", None, None)
    assert private.connections == 0


def test_a_guarded_request_keeps_its_name(fetch, network, authority):
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("site.test").configure_cert(context)
    site = network.serve(OK, tls=context)
    network.point("site.test", PUBLIC)
    assert outcome(fetch(named(site), public_only=True)) == (None, b"ok", True)
    assert site.log[0].headers["Host"] == f"site.test:{site.server_port}"


def test_a_proxy_is_exempt_and_resolves_names_itself(fetch, network):
    proxy = network.serve(OK, PRIVATE)
    network.point("site.test", PRIVATE)
    for url in ("http://site.test/", f"http://{PUBLIC}/"):
        assert outcome(fetch(url, proxy=proxy.origin, public_only=True)) == (None, b"ok", None)
    assert outcome(fetch(proxy.url(), public_only=True)) == REFUSED


@pytest.mark.parametrize(("kind", "scheme"), [(Tunnel, "http"), (Socks5, "socks5h")])
def test_a_tunnel_is_exempt(fetch, serve_tls, kind, scheme):
    with kind(serve_tls(OK, name="site.test")) as proxy:
        response = fetch(
            "https://site.test/", proxy=f"{scheme}://{proxy.address}", public_only=True
        )
    assert outcome(response) == (None, b"ok", None)


@pytest.mark.parametrize("host", [PRIVATE, "[::1]", "localhost", "a.localhost"])
def test_a_proxy_is_not_asked_for_a_private_host(fetch, network, host):
    proxy = network.serve(OK)
    assert outcome(fetch(f"http://{host}/", proxy=proxy.origin, public_only=True)) == REFUSED
    assert outcome(fetch(f"http://{host}/", proxy=proxy.origin)) == (None, b"ok", False)
    assert len(proxy.log) == 1


def test_nothing_is_reported_through_a_dead_proxy(fetch, dead_address):
    assert outcome(fetch("http://localhost/", proxy=dead_address)) == ("proxy", None, None)
