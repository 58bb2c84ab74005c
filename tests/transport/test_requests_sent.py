"""What the server sees."""

import pytest

from dcrawl._transport.heads import DEFAULT_HEADERS
from tests.support.website import Answer, moved, plain
from tests.transport.support import Tunnel

ODD_TARGETS = [
    "/%7e%7E%2f%c3%a9",
    "/a|b^[c]?d={e}|`f`\\",
    "/ends-in?",
    "/ends-in;",
    "//two//slashes",
    "/50%?x=%zz&y=%41",
    "/i.php?/t/7/&z=1&a=2?",
]


def test_the_target_is_sent_as_it_is(fetch, serve):
    site = serve({"*": plain("ok")})
    for target in ODD_TARGETS:
        assert fetch(site.url(target)).body == b"ok"
    assert [hit.target for hit in site.log] == ODD_TARGETS


def test_the_url_is_sent_to_a_proxy_as_it_is(fetch, serve):
    proxy = serve({"*": plain("ok")})
    urls = [f"http://site.test:81{target}" for target in ODD_TARGETS]
    for url in urls:
        assert fetch(url, proxy=proxy.origin).body == b"ok"
    assert [hit.target for hit in proxy.log] == urls
    assert proxy.log[0].headers["Host"] == "site.test:81"


def test_the_target_is_sent_through_a_tunnel_as_it_is(fetch, serve_tls):
    site = serve_tls({"*": plain("ok")}, name="site.test")
    with Tunnel(site) as proxy:
        for target in ODD_TARGETS:
            assert fetch(f"https://site.test{target}", proxy=proxy.url).body == b"ok"
    assert [hit.target for hit in site.log] == ODD_TARGETS
    assert len(proxy.asked) == 1


def test_default_headers(fetch, serve):
    site = serve({})
    fetch(site.url())
    for name, value in (DEFAULT_HEADERS | {"User-Agent": "dcrawl/1"}).items():
        assert site.log[0].headers.get_all(name) == [value]


@pytest.mark.parametrize(
    ("name", "value", "on_the_wire"),
    [
        ("ACCEPT", "text/plain", "text/plain"),
        ("accept-encoding", "identity", "identity"),
        ("Host", "other.test", "other.test"),
        ("X-Empty", "", ""),
        ("X-Padded", " a b ", "a b"),
        ("X-Latin", "caf\xe9", "caf\xe9"),
        ("X-Wide", "\u2603", "\xe2\x98\x83"),
    ],
)
def test_own_headers_are_sent_once_and_for_that_request_only(
    fetch, serve, name, value, on_the_wire
):
    site = serve({})
    fetch(site.url(), headers={name: value})
    fetch(site.url())
    assert site.log[0].headers.get_all(name) == [on_the_wire]
    assert site.log[1].headers[name] != on_the_wire


@pytest.mark.parametrize("headers", [{"X": "a\r\nY: b"}, {"X": "\0"}, {"X Y": "a"}, {"": "a"}])
def test_a_malformed_header_is_not_sent(fetch, serve, headers):
    site = serve({})
    assert fetch(site.url(), headers=headers).failure == "protocol"
    assert not site.log


@pytest.mark.parametrize("path", ["/a b", "/a\r\nX: y", "/\0", "/caf\xe9", ""])
def test_a_malformed_url_is_not_sent(fetch, serve, path):
    site = serve({})
    assert fetch(site.url(path)).failure == "protocol"
    assert not site.log


def test_only_http_is_spoken(fetch, serve, tmp_path):
    (tmp_path / "file").write_text("private")
    site = serve({})
    for url in ((tmp_path / "file").as_uri(), site.url().replace("http", "ftp"), ""):
        response = fetch(url)
        assert (response.failure, response.body) == ("protocol", None)


@pytest.mark.parametrize("location", ["/next", "http://[broken", "/pr\xf8ve"])
def test_a_redirect_is_not_followed(fetch, serve, location):
    site = serve({"/": moved(location)})
    response = fetch(site.url())
    assert (response.status, response.failure) == (301, None)
    assert response.headers["location"] == location
    assert len(site.log) == 1


@pytest.mark.parametrize(
    ("users", "sites", "sent"),
    [
        (None, "a=1; b=\xe9", "a=1; b=\xe9"),
        ("a=1", None, "a=1"),
        ("a=1", "", "a=1"),
        ("a=1;b=2; B=3;", "b=x=y; c=4", "a=1; B=3; b=x=y; c=4"),
        ("a=1", "a=deep; a=root", "a=deep; a=root"),
        ("a", "a=1", "a; a=1"),
    ],
)
def test_the_sites_cookies_join_the_users(fetch, serve, users, sites, sent):
    site = serve({})
    fetch(site.url(), headers={"cookie": users} if users else {}, cookie=sites)
    fetch(site.url())
    assert [hit.headers.get_all("Cookie") for hit in site.log] == [[sent], None]


def test_a_malformed_cookie_is_not_sent(fetch, serve):
    site = serve({})
    assert fetch(site.url(), cookie="a=1\r\nX: y").failure == "protocol"
    assert not site.log


def test_no_cookies_are_kept_and_no_netrc_is_read(fetch, serve, tmp_path, monkeypatch):
    (tmp_path / ".netrc").write_text("default login someone password secret")
    monkeypatch.setenv("HOME", str(tmp_path))
    site = serve({"/": Answer(headers={"Set-Cookie": "a=1"})})
    fetch(site.url())
    fetch(site.url())
    assert "Cookie" not in site.log[1].headers
    assert "Authorization" not in site.log[1].headers
