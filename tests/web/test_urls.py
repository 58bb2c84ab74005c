import re

import pytest
from ada_url import URL
from hypothesis import given

from dcrawl._model.errors import InvalidInput
from dcrawl._web.urls import hostname_of, normalize, origin_of, parse_seed, redirect_target
from tests.web.strategies import bases, hrefs

PAGE = "http://site.test/d/page?q"


@pytest.mark.parametrize(
    ("href", "url"),
    [
        ("HTTP://Site.TEST:80", "http://site.test/"),
        ("https://me:secret@site.test/@me?to=a@b#top", "https://site.test/@me?to=a@b"),
        ("//bücher.test/é?é", "http://xn--bcher-kva.test/%C3%A9?%C3%A9"),
        (" \n../a b\t", "http://site.test/a%20b"),
        ("\\x\\.\\y", "http://site.test/x/y"),
        ("http://0x7f.1/", "http://127.0.0.1/"),
        ("#top", PAGE),
        ("/A/%7e%2F/?b=1&a=2&", "http://site.test/A/%7e%2F/?b=1&a=2&"),
        ("/a?", "http://site.test/a?"),
    ],
)
def test_urls_are_parsed_as_in_a_browser_and_otherwise_left_alone(href, url):
    assert normalize(href, PAGE) == url


@pytest.mark.parametrize(
    "href",
    ["mailto:a@b.test", "javascript:go()", "ftp://a.test/", "http://[", "//a:99999", "\ud800"],
)
def test_only_valid_http_urls_pass(href):
    assert normalize(href, PAGE) is None


@pytest.mark.parametrize("href", ["", "#top", "/a", "a.test"])
def test_a_relative_url_needs_a_base(href):
    assert normalize(href) is None


@given(hrefs, bases)
def test_a_normalised_url_is_printable_ascii_and_stays_as_it_is(href, base):
    if url := normalize(href, base):
        assert re.fullmatch(r"https?://[^/@]+/.*", url)
        assert re.fullmatch(r'[!"$-~]+', url)
        assert normalize(url) == normalize(url, base) == url


@given(hrefs, bases)
def test_string_surgery_agrees_with_the_parser(href, base):
    if url := normalize(href, base):
        assert (origin_of(url), hostname_of(url)) == (URL(url).origin, URL(url).hostname)


@pytest.mark.parametrize(
    ("url", "origin", "hostname"),
    [
        ("http://a/", "http://a", "a"),
        ("https://a.test:8443/b:c/", "https://a.test:8443", "a.test"),
        ("http://[::1]/", "http://[::1]", "[::1]"),
        ("http://[::1]:81/", "http://[::1]:81", "[::1]"),
    ],
)
def test_origin_and_hostname(url, origin, hostname):
    assert (origin_of(url), hostname_of(url)) == (origin, hostname)


@pytest.mark.parametrize(
    ("location", "url"),
    [
        (b"next#top", "http://site.test/d/next"),
        (b"/caf\xc3\xa9?\xe9", "http://site.test/caf%C3%A9?%E9"),
        (b"/\xa0%41\x85", "http://site.test/%A0%41%85"),
        (b"//b\xc3\xbccher.test", "http://xn--bcher-kva.test/"),
        (b"file:///notes.txt", None),
    ],
)
def test_a_redirect_keeps_the_bytes_of_its_location(location, url):
    assert redirect_target(location.decode("latin-1"), PAGE) == url


@pytest.mark.parametrize(
    ("typed", "url"),
    [
        (" HTTP://Site.test ", "http://site.test/"),
        ("site.test/a:b", "https://site.test/a:b"),
        ("//site.test", "https://site.test/"),
        ("me:secret@site.test", "https://site.test/"),
        ("site.test:80", "http://site.test/"),
        ("site.test:443", "https://site.test/"),
        ("site.test:8000", "http://site.test:8000/"),
        ("localhost:8443", "https://localhost:8443/"),
        ("localhost.", "http://localhost./"),
        ("app.localhost", "http://app.localhost/"),
        ("127.0.0.1", "http://127.0.0.1/"),
        ("[::1]", "http://[::1]/"),
    ],
)
def test_a_seed_may_lack_its_scheme(typed, url):
    assert parse_seed(typed) == url


@pytest.mark.parametrize(
    "typed",
    ["", "two words", "./seeds.txt", "/tmp/seeds", "ftp://site.test", "mailto:me@site.test"],
)
def test_a_seed_that_is_no_web_address_is_refused(typed):
    with pytest.raises(InvalidInput, match="not a valid http or https URL"):
        parse_seed(typed)


def test_a_refused_seed_is_shown_without_its_password():
    with pytest.raises(InvalidInput, match=re.escape("'http://me:***@site.test:port/'")):
        parse_seed("http://me:secret@site.test:port/")


def test_a_host_far_too_long_for_dns_is_refused():
    assert normalize(f"ht\ttp://{'é' * 600}.test/") is None
    assert normalize(f"http://{'u' * 600}@site.test/{'p' * 600}") == f"http://site.test/{'p' * 600}"
