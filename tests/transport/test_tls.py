from datetime import UTC, datetime

import pytest
import trustme

from tests.support.website import plain

ROUTES = {"/": plain("ok")}
VARIABLES = ["SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"]


def test_a_trusted_site_keeps_its_connection(fetch, serve_tls):
    site = serve_tls(ROUTES)
    assert [fetch(site.url()).body for _ in range(2)] == [b"ok", b"ok"]
    assert site.log[0].connection == site.log[1].connection


@pytest.mark.parametrize(
    "fault",
    [
        {"issuer": trustme.CA()},
        {"name": "other.test"},
        {"not_after": datetime(2001, 1, 1, tzinfo=UTC)},
    ],
    ids=["untrusted", "wrong-name", "expired"],
)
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
