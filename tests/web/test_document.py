from html import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st
from xxhash import xxh3_64_hexdigest

from dcrawl._web import document, mime, xhtml
from dcrawl._web.directives import header_forbids_following
from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html
from dcrawl._web.urls import normalize
from tests.web.strategies import jumbles

SITE = "http://site.test"
XHTML = "application/xhtml+xml"


def read(body, content_type="text/html"):
    body = body.encode() if isinstance(body, str) else body
    return read_document(f"{SITE}/d/page", parse_html(content_type, body))


def paths(body, content_type="text/html"):
    return [link.removeprefix(SITE) for link in read(body, content_type).links]


def facts(page):
    return page.encoding, page.title, page.links


def test_only_pages_are_read():
    assert not mime.is_page("text/plain", b"<a href=/a>")
    assert not mime.is_page(None, b"%PDF-")
    assert mime.is_page(None, b"<a href=/a>")
    assert facts(read("<a href=/a>", None)) == ("utf-8", None, [f"{SITE}/a"])
    assert facts(read("")) == ("utf-8", None, [])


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
    assert paths(body, XHTML) == ["/a"]
    assert paths(body, "text/html") == []


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ("<script><![CDATA[ '</script><a href=\"/no\"/>' ]]></script>", []),
        ("<?php echo '><a href=\"/no\"/>' ?><!-- <a href='/no'/> -->", []),
        ("<!DOCTYPE html [<!ENTITY e '><a href=\"/no\"/>'>]>", []),
        ("<h:a xmlns:h='http://www.w3.org/1999/xhtml' href='/1'/>", ["/1"]),
        ("<textarea><a href='/1'/></textarea><template><a href='/no'/></template>", ["/1"]),
        ("<a href='/1?a&amp;b&copy&#x41;'/><a href='/2\n3'/>", ["/1?a&b&copyA", "/2%203"]),
    ],
)
def test_xhtml_is_read_as_xml(markup, expected):
    assert paths(f'{markup}<a href="/z"/>', XHTML) == [*expected, "/z"]


def test_the_title_of_xhtml():
    body = "<svg><title>Icon</title></svg><title>A<!-- no --> &amp; <![CDATA[<B> &amp;]]></title>"
    assert read(body, XHTML).title == "A & <B> &amp;"


@pytest.mark.parametrize(
    ("head", "codec", "encoding"),
    [
        ("<meta charset='koi8-r'/>", "utf-8", "utf-8"),
        ("<?xml version='1.0' encoding='cp1251'?><meta charset='utf8'/>", "cp1251", "windows-1251"),
        ("<?xml version='1.0' encoding='UTF-16'?>", "utf-16-be", "utf-16be"),
    ],
)
def test_the_encoding_of_xhtml_is_that_of_xml(head, codec, encoding):
    assert facts(read(f"{head}<title>Ёж</title>".encode(codec), XHTML)) == (encoding, "Ёж", [])


@pytest.mark.parametrize(
    "markup",
    [
        "<title>T</title><script>a</script><style>b</style><p>c<b hidden>d<i hidden>e</i></b>f",
        "<body hidden><p>a<iframe>b</iframe><script></script><script></script>",
        "<head hidden><title>T</title></head><div hidden><script>a</script></div>",
    ],
)
def test_a_tree_that_is_kept_is_left_as_it_was(markup):
    html = parse_html("text/html", markup.encode())
    before = html.tree.html
    assert read_document(f"{SITE}/d/page", html, keeps_tree=True) == read(markup)
    assert (html.tree.html, html.tree.body.tag) == (before, "body")


@pytest.mark.parametrize(
    ("markup", "text"),
    [
        ("<title>T</title><style>s</style><p>a <b hidden>h</b>\n\u00e9<script>s</script>", "Taé"),
        ("<title>T</title><body hidden>h", "T"),
        ("<html><!-- c --><head></head> <body>a</body><!-- c --></html>b", "ab"),
        ("<html hidden><table>a<td>c</td>b</table><template>t</template><iframe>i", "abc"),
    ],
)
def test_the_hash_of_the_text_is_the_one_in_stored_results(markup, text):
    assert read(markup).text_hash == xxh3_64_hexdigest(text.encode())


@pytest.mark.parametrize(("count", "cut"), [(3, None), (4, "too_many_links")])
def test_the_number_of_links_is_limited(monkeypatch, count, cut):
    monkeypatch.setattr(document, "MAX_LINKS", 3)
    page = read("".join(f"<a href=/{n}>" * 2 for n in range(count)))
    assert (len(page.links), page.cut) == (3, cut)


def test_a_huge_base_is_not_multiplied_without_limit():
    page = read(f"<base href=/{'b' * 1_000_000}/>" + "".join(f"<a href={n}>" for n in range(1000)))
    assert page.cut == "too_many_links"
    assert 0 < sum(map(len, page.links)) <= document.MAX_LINK_BYTES


def test_one_huge_link_costs_no_other(monkeypatch):
    monkeypatch.setattr(document, "MAX_LINK_BYTES", 1000)
    assert paths(f"<a href=/{'x' * 1000}><a href=/z>") == ["/z"]


def test_the_rewriting_of_xhtml_is_limited(monkeypatch):
    monkeypatch.setattr(xhtml, "MAX_TAGS", 10)
    page = read("<a href='/1'/>" + "<br/>" * 10, XHTML)
    assert (page.links, page.cut) == ([f"{SITE}/1"], "too_many_tags")


def test_a_title_is_limited():
    page = read("<title>" + "x" * 20_000)
    assert (len(page.title), page.cut) == (document.MAX_TITLE_BYTES, "long_title")


@pytest.mark.parametrize(
    ("markup", "expected"),
    [
        ('<a href="/1" rel="ugc NoFollow"><area rel=nofollow href=/2>', {"/1", "/2"}),
        ("<a href=/1 rel=nofollow><a href=/1#top><a href=/2><a href=/2 rel=nofollow>", set()),
        ("<a href=/1 rel=nofollowed title=nofollow>", set()),
        ("<meta name=ROBOTS content='noindex,nofollow'>", {"/z"}),
        ("<meta name=dcrawl content=None>", {"/z"}),
        ("<meta name=otherbot content=nofollow>", set()),
        ("<meta name=robots content='noindex, max-image-preview: none'>", set()),
    ],
)
def test_nofollow(markup, expected):
    body = f"{markup}<a href=/z>".encode()
    page = read_document(f"{SITE}/", parse_html("text/html", body), nofollow_agent="DCrawl/1.0")
    assert page.nofollow == {SITE + path for path in expected}
    assert (read(body).links, read(body).nofollow) == (page.links, set())


@pytest.mark.parametrize(
    ("header", "forbids"),
    [
        ("noindex, NOFOLLOW", True),
        ("none", True),
        ("DCrawl: noindex, nofollow", True),
        ("otherbot: noindex\nnofollow", True),
        ("otherbot: noindex, dcrawl: none", True),
        ("unavailable_after: Friday, 25 Jun 2027 15:00:00 GMT, nofollow", True),
        ("otherbot: noindex, nofollow", False),
        ("noindex, max-image-preview: none", False),
        ("", False),
    ],
)
def test_x_robots_tag(header, forbids):
    assert header_forbids_following(header, "dcrawl/1.0") is forbids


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
    assert facts(read(body, content_type)) == ("windows-1251", "Ёж", [f"{SITE}/%D0%B6?%E6"])


def test_faulty_utf_8_is_replaced():
    page = read(b"<title>a\xff</title><a href='/\xe2\x82'>", "text/html; charset=utf-8")
    assert facts(page) == ("utf-8", "a\ufffd", [f"{SITE}/%EF%BF%BD"])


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
    st.sampled_from(["text/html", "text/html; charset=utf-16", XHTML]),
)
def test_any_bytes_give_distinct_normalised_links(body, content_type):
    links = read(body, content_type).links
    assert links == list(dict.fromkeys(map(normalize, links)))
