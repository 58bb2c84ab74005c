from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._web.document import Document, read_document
from dcrawl._web.urls import normalize
from tests.web.strategies import jumbles

SITE = "http://site.test"


def read(body, content_type="text/html"):
    body = body.encode() if isinstance(body, str) else body
    return read_document(f"{SITE}/d/page", content_type, body)


def paths(body, content_type="text/html"):
    return [link.removeprefix(SITE) for link in read(body, content_type).links]


def test_only_pages_are_read():
    assert read("<a href=/a>", "text/plain") is None
    assert read("%PDF-", None) is None
    assert read("<a href=/a>", None) == Document("utf-8", None, [f"{SITE}/a"])
    assert read("") == Document("utf-8", None, [])


def test_links_of_all_kinds_come_once_and_in_document_order():
    body = """<meta http-equiv=Refresh content="5; url=/1"><iframe src=/2></iframe><A HREF=/3></A>
        <map><area href=/4></map><a href="/3#again"></a><a href=//other.test/5?a&amp;b></a>"""
    assert paths(body) == ["/1", "/2", "/3", "/4", "http://other.test/5?a&b"]
    assert paths("<frameset><frame src=/1><frame src=/2></frameset>") == ["/1", "/2"]


@pytest.mark.parametrize(
    "markup",
    [
        "<a name=top></a>",
        "<iframe src=''></iframe>",
        "<img src=/no><link href=/no><form action=/no></form>",
        "<!-- <a href=/no> --><script>'<a href=/no>'</script><textarea><a href=/no></textarea>",
        "<template><a href=/no></a></template>",
        "<meta name=refresh content='0; url=/no'><meta http-equiv=refresh>",
        "<a href='http://['></a><a href=tel:123></a>",
    ],
)
def test_what_is_no_link_costs_no_link(markup):
    assert paths(f"<a href=/1></a>{markup}<noscript><a href=/2></a></noscript>") == ["/1", "/2"]


@pytest.mark.parametrize("attribute", ["href", "href=''", "href=#top"])
def test_an_empty_href_leads_to_the_page_itself(attribute):
    assert paths(f"<a {attribute}>") == ["/d/page"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("0;url=a", ["/d/a"]),
        (" 1.5 , URL = 'a' junk", ["/d/a"]),
        ('0; "a', ["/d/a"]),
        ("0 urls.html", ["/d/urls.html"]),
        ("30", []),
        ("30; ", []),
        ("url=a", []),
        ("5s; url=a", []),
    ],
)
def test_meta_refresh(content, expected):
    assert paths(f'<meta http-equiv=refresh content="{escape(content)}">') == expected


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<base target=_top><base href=/b/><base href=/c/>", ["/b/a"]),
        ("<base href><base href=/c/>", ["/d/a"]),
        ("<svg><base href=/b/></svg>", ["/d/a"]),
        ("<base href=ftp://files.test/>", []),
    ],
)
def test_the_first_base_with_an_href_governs_the_whole_page(markup, expected):
    assert paths(f"<a href=a></a>{markup}<a href={SITE}/z></a>") == [*expected, "/z"]


@pytest.mark.parametrize(
    ("markup", "title"),
    [
        ("<title>\n Fish &amp;\t<b>chips&nbsp;</title><title>Other</title>", "Fish & <b>chips\xa0"),
        ("<svg><g><title>Icon</title></g></svg><title>Page</title>", "Page"),
        ("<svg><title>Icon</title></svg>", None),
        ("<title> </title>", None),
    ],
)
def test_the_title(markup, title):
    assert read(markup).title == title


def test_xhtml_may_close_any_element_in_its_start_tag():
    body = '<html><head><title/><script src="/s.js" /></head><body><a href="/a"/></body></html>'
    assert paths(body, "application/xhtml+xml") == ["/a"]
    assert paths(body, "text/html") == []


@pytest.mark.parametrize(
    ("content_type", "head"),
    [
        ("text/html; charset=cp1251", "<meta charset=koi8-r>"),
        ("text/html", "<meta charset=cp1251>"),
        ("text/html", f"<!-- {'x' * 2000} --><meta charset=cp1251>"),
    ],
    ids=["header", "meta", "late meta"],
)
def test_a_legacy_page(content_type, head):
    body = f"{head}<title>Ёж</title><a href=/ж?ж>".encode("cp1251")
    assert read(body, content_type) == Document("windows-1251", "Ёж", [f"{SITE}/%D0%B6?%E6"])


def test_faulty_utf_8_is_replaced():
    document = read(b"<title>a\xff</title><a href='/\xe2\x82'>", "text/html; charset=utf-8")
    assert document == Document("utf-8", "a\ufffd", [f"{SITE}/%EF%BF%BD"])


markup = jumbles(
    *(
        "<a href=",
        "<base href=",
        "<title>",
        "<svg>",
        "<table>",
        "<frameset>",
        "<script/>",
        ">",
        "'",
    ),
    *("<meta http-equiv=refresh content=0;", "<meta charset=", "iso-2022-jp", "iso-2022-kr"),
    *("/?", "é", "&#xD800;", "\x00", "\x1b$B"),
).map(lambda text: text.encode(errors="surrogatepass"))


@given(
    st.lists(markup | st.binary()).map(b"".join),
    st.sampled_from(["text/html", "text/html; charset=utf-16", "application/xhtml+xml"]),
)
def test_any_bytes_give_distinct_normalised_links(body, content_type):
    links = read(body, content_type).links
    assert links == list(dict.fromkeys(map(normalize, links)))
