import pytest

from dcrawl._transport.environment import Environment, normalize_proxy
from tests.support.website import plain
from tests.transport.support import Socks5, Tunnel, raw

SITE = {"*": plain("site")}
PROXY = {"*": plain("proxy")}
CREDENTIALS = "Basic dXNlcjpwQHNz"  # user:p@ss


def test_a_given_proxy_beats_the_environment(fetch, serve, monkeypatch, dead_address):
    monkeypatch.setenv("no_proxy", "*")
    monkeypatch.setenv("http_proxy", dead_address)
    site, proxy = serve(SITE), serve(PROXY)
    assert fetch(site.url(), proxy=proxy.origin).body == b"proxy"
    assert fetch(site.url()).body == b"site"


@pytest.mark.parametrize("name", ["http_proxy", "HTTP_PROXY", "all_proxy"])
def test_a_proxy_from_the_environment(fetch, serve, monkeypatch, name):
    monkeypatch.setenv(name, serve(PROXY).origin.removeprefix("http://"))
    assert fetch(serve(SITE).url()).body == b"proxy"


def test_https_proxy_is_for_https_only(fetch, serve, serve_tls, monkeypatch):
    site = serve_tls(SITE)
    with Tunnel(site) as proxy:
        monkeypatch.setenv("https_proxy", proxy.url)
        assert fetch(serve(SITE).url()).body == b"site"
        assert fetch(site.url()).body == b"site"
    assert len(proxy.asked) == 1


def test_credentials_go_to_a_forwarding_proxy(fetch, serve):
    proxy = serve(PROXY)
    fetch("http://site.test/", proxy=proxy.origin.replace("//", "//user:p%40ss@"))
    assert proxy.log[0].headers["Proxy-Authorization"] == CREDENTIALS


def test_a_tunnel_keeps_proxy_and_site_apart(fetch, serve_tls):
    site = serve_tls(SITE, name="site.test")
    with Tunnel(site) as proxy:
        url = f"http://user:p%40ss@{proxy.address}"
        response = fetch("https://site.test/", proxy=url, headers={"X-Secret": "1"})
    assert response.headers == {"content-length": "4", "content-type": "text/plain"}
    [asked] = proxy.asked
    assert asked.startswith("CONNECT site.test:443 ")
    assert CREDENTIALS in asked
    assert "X-Secret" not in asked
    assert "Proxy-Authorization" not in site.log[0].headers


def test_a_certificate_is_verified_through_a_tunnel(fetch, serve_tls):
    with Tunnel(serve_tls(SITE, name="other.test")) as proxy:
        assert fetch("https://site.test/", proxy=proxy.url).failure == "tls"


def test_a_proxy_that_speaks_tls(fetch, serve_tls):
    assert fetch("http://site.test/", proxy=serve_tls(PROXY).origin).body == b"proxy"
    assert fetch("http://site.test/", proxy=serve_tls(PROXY, name="a.test").origin).failure == "tls"


@pytest.mark.parametrize(
    "reply",
    [b"HTTP/1.1 502 No\r\nContent-Length: 0\r\n\r\n", b"HTTP/1.1 407 Who\r\n\r\n", b"", b"?\r\n"],
)
def test_a_refused_tunnel(fetch, authority, reply):
    with Tunnel(None, reply) as proxy:
        response = fetch("https://site.test/", proxy=proxy.url)
    assert (response.failure, response.status) == ("proxy", None)


@pytest.mark.parametrize("kind", ["http", "socks5", "gopher"])
@pytest.mark.parametrize("url", ["http://site.test/", "https://site.test/"])
def test_an_unusable_proxy(fetch, authority, dead_address, kind, url):
    assert fetch(url, proxy=f"{kind}://{dead_address}").failure == "proxy"


def test_no_answer_through_a_proxy(fetch, serve):
    assert fetch("http://site.test/", proxy=serve({"*": raw()}).origin).failure == "protocol"


def test_a_bad_answer_through_a_tunnel(fetch, serve_tls):
    site = serve_tls({"/": plain("ok"), "/bad": raw(b"not HTTP\r\n")}, name="site.test")
    with Tunnel(site) as proxy:
        paths = ["/bad", "/", "/bad"]  # on a new tunnel, and on a kept one
        failures = [fetch(f"https://site.test{path}", proxy=proxy.url).failure for path in paths]
    assert failures == ["protocol", None, "protocol"]


def test_a_socks_proxy_resolves_the_name(fetch, serve):
    site = serve(SITE)
    with Socks5(site) as proxy:
        assert fetch("http://localhost/a?", proxy=f"socks5://{proxy.address}").body == b"site"
    assert b"localhost" in proxy.asked[0]
    assert site.log[0].target == "/a?"


def test_a_certificate_is_verified_through_socks(fetch, serve_tls):
    with Socks5(serve_tls(SITE, name="localhost")) as proxy:
        url = f"socks5h://{proxy.address}"
        assert fetch("https://localhost/", proxy=url).body == b"site"
        assert fetch("https://other.localhost/", proxy=url).failure == "tls"


@pytest.mark.parametrize(
    ("rules", "host", "is_exempt"),
    [
        ("*", "a.test", True),
        ("b.test, A.test", "a.test:81", True),
        ("a.test", "www.a.test", True),
        (".a.test", "a.test", True),
        ("a.test", "data.test", False),
        ("a.test:81", "a.test:81", True),
        ("a.test:81", "a.test:82", False),
        ("127.0.0.0/8", "127.0.0.2:81", True),
        ("127.0.0.1", "127.0.0.2", False),
        ("::1", "[::1]:81", True),
    ],
)
def test_no_proxy(monkeypatch, rules, host, is_exempt):
    monkeypatch.setenv("http_proxy", "proxy.test")
    monkeypatch.setenv("no_proxy", rules)
    assert Environment().proxy_for(f"http://{host}/") == (None if is_exempt else "proxy.test")


@pytest.mark.parametrize(
    ("given", "spelled"),
    [
        ("p.test", "http://p.test:1080"),
        ("https://u:p@p.test/", "https://u:p@p.test:443"),
        ("SOCKS4://p.test:9", "socks4a://p.test:9"),
    ],
)
def test_proxy_defaults(given, spelled):
    assert normalize_proxy(given) == spelled
