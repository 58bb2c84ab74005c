import itertools
import tempfile
from datetime import UTC, datetime

import pytest
import trustme

from tests.support.website import Answer, plain
from tests.transport.support import TlsTunnel, Tunnel, fetch_one, make_request, pem_of

ROUTES = {"/": plain("ok")}
VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]


def test_a_trusted_site_keeps_its_connection(fetch, serve_tls):
    site = serve_tls(ROUTES)
    assert [fetch(site.url()).body for _ in range(2)] == [b"ok", b"ok"]
    assert site.log[0].connection == site.log[1].connection


each_fault = pytest.mark.parametrize(
    "fault",
    [
        {"issuer": trustme.CA()},
        {"name": "other.test"},
        {"not_after": datetime(2001, 1, 1, tzinfo=UTC)},
    ],
    ids=["untrusted", "wrong-name", "expired"],
)
each_size = pytest.mark.parametrize("copies", [1, 30], ids=["small", "large"])


@pytest.fixture
def temporary(tmp_path, monkeypatch):
    """Where temporary files go."""
    (tmp_path / "temporary").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temporary"))
    return tmp_path / "temporary"


@each_fault
def test_a_bad_certificate(fetch, serve_tls, fault):
    site = serve_tls(ROUTES, **fault)
    assert fetch(site.url()).failure == "tls"
    assert not site.log


def test_a_server_without_tls(fetch, serve, authority):
    assert fetch(serve(ROUTES).url().replace("http", "https")).failure == "tls"


@pytest.mark.parametrize("first", range(3), ids=VARIABLES)
def test_the_first_variable_set_names_the_roots(fetch, serve_tls, tmp_path, monkeypatch, first):
    stranger = trustme.CA()
    stranger.cert_pem.write_to_path(tmp_path / "stranger.pem")
    for name in VARIABLES[:first]:
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setenv(VARIABLES[first], str(tmp_path / "roots.pem"))
    for name in VARIABLES[first + 1 :]:
        monkeypatch.setenv(name, str(tmp_path / "stranger.pem"))
    assert fetch(serve_tls(ROUTES).url()).body == b"ok"
    assert fetch(serve_tls(ROUTES, issuer=stranger).url()).failure == "tls"


def test_the_default_roots_verify_too(fetch, serve_tls, monkeypatch):
    for name in VARIABLES:
        monkeypatch.delenv(name, raising=False)
    assert fetch(serve_tls(ROUTES).url()).failure == "tls"


def test_missing_roots_fail_https_only(fetch, serve, serve_tls, tmp_path):
    (tmp_path / "roots.pem").unlink()
    assert fetch(serve_tls(ROUTES).url()).failure == "tls"
    assert fetch(serve(ROUTES).url()).body == b"ok"


def test_the_roots_are_parsed_once(fetch, serve_tls, tmp_path):
    assert fetch(serve_tls(ROUTES).url()).body == b"ok"
    (tmp_path / "roots.pem").write_text("")
    assert fetch(serve_tls(ROUTES).url()).body == b"ok"


@each_fault
@pytest.mark.filterwarnings("error::urllib3.exceptions.InsecureRequestWarning")
def test_insecure_accepts_any_certificate(fetch, serve_tls, fault):
    site = serve_tls(ROUTES, **fault)
    assert fetch(site.url(), insecure=True).body == b"ok"
    assert fetch(site.url(), insecure=True, ca_pem="junk").body == b"ok"
    assert fetch(site.url()).failure == "tls"
    assert fetch(serve_tls(ROUTES).url()).body == b"ok"
    assert site.log[0].connection == site.log[1].connection


@each_size
def test_given_roots_replace_the_usual_ones(fetch, serve_tls, copies):
    private = trustme.CA()
    pem = "# caf\xe9\n" + pem_of(private) * copies
    usual = serve_tls(ROUTES)
    assert fetch(usual.url()).body == b"ok"
    assert fetch(usual.url(), ca_pem=pem).failure == "tls"
    assert fetch(serve_tls(ROUTES, issuer=private).url(), ca_pem=pem).body == b"ok"
    assert fetch(serve_tls(ROUTES, "a.test", private).url(), ca_pem=pem).failure == "tls"
    assert fetch(serve_tls(ROUTES).url()).body == b"ok"


@pytest.mark.parametrize("pem", ["", "junk"])
def test_unusable_given_roots_fail_https_only(fetch, serve, serve_tls, pem):
    assert fetch(serve_tls(ROUTES).url(), ca_pem=pem).failure == "tls"
    assert fetch(serve(ROUTES).url(), ca_pem=pem).body == b"ok"


@each_size
@pytest.mark.parametrize("connection", ["keep-alive", "close"], ids=["connection", "tls-session"])
def test_nothing_is_reused_under_a_stricter_setting(fetch, serve_tls, copies, connection):
    private = trustme.CA()
    site = serve_tls({"/": Answer("ok", headers={"Connection": connection})}, issuer=private)
    lax = [{"insecure": True}, {"ca_pem": pem_of(private) * copies}]
    strict = [{}, {"ca_pem": pem_of(trustme.CA()) * copies}]
    for first, second in itertools.product(lax, strict):
        assert fetch(site.url(), **first).body == b"ok"
        assert fetch(site.url(), **second).failure == "tls"
    assert len(site.log) == 4


def test_a_large_given_bundle_is_parsed_once(fetch, serve_tls, temporary):
    private = trustme.CA()
    pem = pem_of(private) * 30
    assert fetch(serve_tls(ROUTES, issuer=private).url(), ca_pem=pem).body == b"ok"
    [file] = temporary.iterdir()
    file.write_text("")
    assert fetch(serve_tls(ROUTES, issuer=private).url(), ca_pem=pem).body == b"ok"


def test_a_bundles_file_lasts_as_long_as_the_fetcher(fetcher, transport, serve_tls, temporary):
    private = trustme.CA()
    url = serve_tls(ROUTES, issuer=private).url()
    request = make_request(url, transport, ca_pem=pem_of(private) * 30)
    assert fetch_one(fetcher, request).body == b"ok"
    [file] = temporary.iterdir()
    file.unlink()
    assert fetch_one(fetcher, request).body == b"ok"
    fetcher.close()
    assert not list(temporary.iterdir())


def test_nowhere_to_write_a_bundle(fetch, serve_tls, authority, temporary):
    site = serve_tls(ROUTES)
    temporary.rmdir()
    assert fetch(site.url(), ca_pem=pem_of(authority)).failure == "tls"


@pytest.mark.parametrize("setting", ["insecure", "ca_pem"])
def test_the_settings_are_for_the_site_and_not_the_proxy(fetch, serve_tls, authority, setting):
    private = trustme.CA()
    changes = {setting: setting == "insecure" or pem_of(private)}
    site = serve_tls(ROUTES, "site.test", private)
    with Tunnel(site) as plain_proxy, TlsTunnel(site, authority) as trusted:
        for proxy in (plain_proxy, trusted):
            assert fetch("https://site.test/", proxy=proxy.url, **changes).body == b"ok"
            assert fetch("https://site.test/", proxy=proxy.url).failure == "tls"
    with TlsTunnel(site, private) as untrusted:
        for url in ("http://site.test/", "https://site.test/"):
            assert fetch(url, proxy=untrusted.url, **changes).failure == "tls"
    assert not untrusted.asked
