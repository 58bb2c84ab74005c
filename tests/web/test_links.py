import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dcrawl._web.links import resolve_base, resolve_link, resolve_links
from dcrawl._web.urls import normalize
from tests.web.strategies import bases, hrefs

PAGE = "http://site.test/d/page?q"


@settings(max_examples=300)
@given(st.lists(hrefs), st.lists(st.none() | bases, min_size=2, max_size=4))
def test_shortcuts_and_the_cache_never_change_a_result(page_hrefs, page_bases):
    for base in page_bases:
        urls = (normalize(href, base) for href in page_hrefs)
        assert resolve_links(page_hrefs, base, "utf-8") == list(dict.fromkeys(filter(None, urls)))
        for href in page_hrefs:
            assert resolve_link(href, base, "utf-8") == normalize(href, base)


@pytest.mark.parametrize(
    "host", ["cdn.site.test", "Site.test", "xn--a.test", "1.2.3.04", "a.0x7f", "site.test:80"]
)
@pytest.mark.parametrize("path", ["/a.png", "/a/../b", "/a/?w=1,2&h=%20", "/a?'", "", "/a#b"])
def test_only_a_normal_url_is_taken_as_it_is(host, path):
    assert resolve_link(f"http://{host}{path}", PAGE, "utf-8") == normalize(f"http://{host}{path}")


@pytest.mark.parametrize("href", ["", "#top", "?p=2", " ?p=2", "http:", "ht\ttp:?p=2", "a" * 600])
def test_links_that_the_cache_cannot_serve(href):
    assert resolve_links([href], PAGE, "utf-8") == [normalize(href, PAGE)]


def test_a_space_before_a_fragment_belongs_to_the_path():
    assert resolve_links(["/a #top"], PAGE, "utf-8") == ["http://site.test/a%20"]


@pytest.mark.parametrize(
    ("encoding", "query", "sent"),
    [
        ("utf-8", "é", "%C3%A9"),
        ("utf-16le", "é", "%C3%A9"),
        ("windows-1252", "é&a=%C3 \x81", "%E9&a=%C3%20%81"),
        ("windows-1252", "é☃☃é", "%E9%26%239731%3B%26%239731%3B%E9"),
        ("shift_jis", "表", "%95\\"),
        ("iso-2022-jp", "ぃ", "%1B$B$%23%1B(B"),
    ],
)
def test_a_query_is_in_the_encoding_of_its_page_and_a_path_in_utf_8(encoding, query, sent):
    links = resolve_links([f"/é?{query}#é"], PAGE, encoding)
    assert links == [f"http://site.test/%C3%A9?{sent}"]


@pytest.mark.parametrize(
    ("href", "base"),
    [
        ("../e/?é#top", "http://site.test/e/?%E9"),
        ("http://[", PAGE),
        ("javascript:go()", PAGE),
        ("data:,", PAGE),
        ("ftp://files.test/", None),
    ],
)
def test_the_base_url(href, base):
    assert resolve_base(href, PAGE, "windows-1252") == base


@settings(max_examples=500)
@given(st.text("/.aZ0_~-", max_size=10), bases)
def test_a_path_that_looks_plain_resolves_as_the_url_parser_has_it(path, base):
    assert resolve_links([f"/{path}"], base, "utf-8") == [
        *filter(None, [normalize(f"/{path}", base)])
    ]
