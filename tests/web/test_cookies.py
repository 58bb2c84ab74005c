import re

import msgspec
import pytest
from hypothesis import given

from dcrawl._web.cookies import MAX_COOKIE_AGE, Cookie, belongs_to, cookie_header, parse_set_cookie
from tests.web.strategies import jumbles

URL = "https://www.site.test/d/page?q=/x"
NOW = 1_000_000_000.0  # 9 September 2001, 01:46:40


def parse(header, url=URL):
    return parse_set_cookie(header, url, NOW)


@pytest.mark.parametrize(
    ("header", "sent"),
    [
        (" a = b=c ; Unknown; HttpOnly", "a=b=c"),
        ('a="b, c"', 'a="b, c"'),
        ("a=", "a="),
        ("nameless", "nameless"),
        ("a=\xc3\xa0", "a=\xc3\xa0"),
        ("__Host-a=1; Secure; Path=/", "__Host-a=1"),
    ],
)
def test_a_cookie_goes_back_as_it_came(header, sent):
    assert cookie_header([parse(header)], URL, NOW) == sent


@pytest.mark.parametrize(
    "header",
    [
        *("", "=", "a=b\rc", "a=b\tc", "a=b; x=\0", "a=\u2603", "a=" + "b" * 4096),
        *("a=1; Domain=other.test", "a=1; Domain=ite.test", "a=1; Domain=test"),
        *("__Secure-a=1", "__host-a=1; Secure", "=__Host-a=1; Secure; Path=/"),
    ],
    ids=lambda header: ascii(header[:30]),
)
def test_refused(header):
    assert parse(header) is None


def test_an_address_has_no_parent_domain():
    assert parse("a=1; Domain=0.2.1", "http://192.0.2.1/") is None


def test_only_a_secure_origin_sets_a_secure_cookie():
    assert parse("a=1; Secure", "http://site.test/") is None
    assert parse("a=1; Secure", "http://localhost:8000/").secure


@pytest.mark.parametrize(
    ("attributes", "gets", "lacks"),
    [
        ("", "http://www.site.test:81/d", "https://a.www.site.test/d/"),
        ("Path=relative", "https://www.site.test/d/e", "https://www.site.test/de"),
        ("Path=/x; Path=/e/", "https://www.site.test/e/f", "https://www.site.test/e"),
        ("Domain=.SITE.test", "https://a.site.test/d/", "https://asite.test/d/"),
        ("secure", "https://www.site.test/d/", "http://www.site.test/d/"),
    ],
)
def test_where_a_cookie_is_sent(attributes, gets, lacks):
    cookies = [parse(f"a=1; {attributes}")]
    assert [cookie_header(cookies, url, NOW) for url in (gets, lacks)] == ["a=1", None]


@pytest.mark.parametrize(
    ("attributes", "expires"),
    [
        ("Max-Age=60; Max-Age=soon; Expires=Sun, 09 Sep 2001 01:46:41 GMT", NOW + 60),
        ("Max-Age=" + "9" * 500, NOW + MAX_COOKIE_AGE),
        ("Expires=Sunday, 09-Sep-01 01:46:41 GMT", NOW + 1),
        ("Expires=Sun Sep  9 1:46:41 2001", NOW + 1),
        ("Expires=Fri, 31 Dec 9999 23:59:59 GMT", NOW + MAX_COOKIE_AGE),
        ("Expires=30 Feb 2002 00:00:00", None),
        ("Expires=0", None),
    ],
)
def test_expiry(attributes, expires):
    assert parse(f"a=1; {attributes}").expires == expires


@pytest.mark.parametrize("attribute", ["Max-Age=0", "Max-Age=-1", "Expires=1 Jan 70 00:00:00"])
def test_a_deletion_replaces_the_cookie_and_is_not_sent(attribute):
    deletion = parse(f"a=; {attribute}")
    assert deletion.key == parse("a=1").key != parse("a=1; Path=/").key
    assert cookie_header([deletion], URL, NOW) is None


def test_longer_paths_come_first_then_older_cookies():
    cookies = [parse("c=3; Path=/"), parse_set_cookie("b=2", URL, NOW + 1), parse("a=1")]
    assert cookie_header(cookies, URL, NOW) == "a=1; b=2; c=3"


@pytest.mark.parametrize(
    ("domain", "host_only", "hostname", "belongs"),
    [
        ("www.site.test", True, "site.test", True),
        ("site.test", True, "www.site.test", True),
        ("blog.site.test", True, "site.test", True),
        ("blog.site.test", True, "www.site.test", False),
        ("site.test", False, "blog.site.test", True),
        ("site.test", True, "blog.site.test", False),
        ("website.test", False, "site.test", False),
    ],
)
def test_belongs_to(domain, host_only, hostname, belongs):
    assert belongs_to(Cookie("a", "1", domain, host_only=host_only), hostname) is belongs


@given(jumbles("a=1", ";", "=", " ", "\r\n", "; Expires=", "1 Jan 70 ", "0:0:0", "; Max-Age=", "9"))
def test_any_header_gives_a_cookie_that_can_be_stored_and_sent(header):
    if cookie := parse(header):
        assert msgspec.json.decode(msgspec.json.encode(cookie), type=Cookie) == cookie
        assert re.fullmatch(r"[ -~\x80-\xff]*", cookie_header([cookie], URL, NOW) or "")
