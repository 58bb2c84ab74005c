"""What a handler can read from a response."""

import pytest

from dcrawl import DcrawlError, InvalidInput, Response
from dcrawl._spider import tree

URL = "http://shop.test/a/b"
LATE_META = b"<!--" + b"x" * 2000 + b'--><meta charset="koi8-r">'


def response(body, content_type=None, **arguments):
    headers = {"Content-Type": content_type} if content_type else {}
    return Response(URL, body, headers=headers, **arguments)


@pytest.mark.parametrize(
    ("content_type", "body", "text"),
    [
        ("text/html; charset=latin1", b"<p>\x80", "€"),
        ("text/html", b'<meta charset="koi8-r"><p>\xc1', "\u0430"),
        ("text/html", LATE_META + b"<p>\xc1", "\u0430"),
        ("text/html", b"<p>\xe9", "é"),
        ("text/html; charset=utf-8", b"<p>a\xffb", "a\ufffdb"),
        ("text/html; charset=latin1", "<p>é".encode("utf-16"), "é"),
        ("text/html; charset=koi8-r", '<meta charset="koi8-r"><p>é', "é"),
        (None, "<p>é".encode(), "é"),
        ("text/xml", b'<?xml version="1.0" encoding="koi8-r"?><p>\xc1</p>', "\u0430"),
        ("text/plain", '<meta charset="koi8-r"><p>é'.encode(), "é"),
        ("text/plain; charset=koi8-r", b"<p>\xc1", "\u0430"),
    ],
)
def test_text_and_selectors_decode_alike(content_type, body, text):
    page = response(body, content_type)
    assert page.text.removesuffix("</p>").endswith(f"<p>{text}")
    assert page.css("p::text").get() == text


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
def test_json_is_read_despite_a_wrong_charset(encoding):
    assert response('["é"]'.encode(encoding), "application/json; charset=latin1").json() == ["é"]


def test_a_handler_cannot_change_the_meta_of_the_record():
    meta = {"path": ["a"]}
    response("", meta=meta).meta["path"].append("b")
    assert meta == {"path": ["a"]}


def test_headers_ignore_case():
    assert response("", "text/html").headers["CONTENT-type"] == "text/html"


def test_a_page_is_parsed_once():
    page = response("<h1 id=a>Tea</h1>")
    assert page.css("h1")[0].root is page.xpath("//*[@id=$id]", id="a")[0].root


@pytest.mark.parametrize("content_type", ["application/rss+xml", None])
def test_xml_keeps_its_case_and_its_link_elements(content_type):
    feed = b'\n<?xml version="1.0"?><rss><link>/a</link><pubDate>x</pubDate></rss>'
    assert response(feed, content_type).css("link::text, pubDate::text").getall() == ["/a", "x"]


def test_xml_reads_no_files(tmp_path):
    (secret := tmp_path / "file").write_text("secret")
    markup = f'<!DOCTYPE a [<!ENTITY b SYSTEM "{secret.as_uri()}">]><a>&b;</a>'
    assert response(markup, "text/xml").css("a").get() == "<a>&b;</a>"


@pytest.mark.parametrize("content_type", ["text/html", "text/xml"])
@pytest.mark.parametrize("body", ["", " \0", "<!-- -->", "{}"])
def test_a_body_without_markup_matches_nothing(body, content_type):
    assert response(body, content_type).css("h1") == []


def test_what_follows_the_end_of_the_document_is_in_its_body():
    page = response("<html><head></head></html>\x01<p>a</p></html><html><body><p>b")
    assert page.css("html > body > p::text").getall() == ["a", "b"]


def test_a_deep_page_is_read_whole_or_not_at_all():
    assert response("<div>" * 2000 + "<h1>Tea").css("h1::text").get() == "Tea"
    for markup in "<a>" + "<i></b>" * 200 + "<div>" * 3000, "<div>" * 300_000:
        for content_type in "text/html", "text/xml":
            with pytest.raises(DcrawlError, match="nested 2,048 deep"):
                response(markup, content_type).css("h1")


@pytest.mark.parametrize(
    ("markup", "message"),
    [
        ("<p>" * 3000, "more than 2,000 nodes"),
        ("<!>" * 3000, "more than 2,000 nodes"),
        ("<p>x</p>x" * 700, "more than 2,000 nodes"),
        ("<p a=x>" * 700, "more than 2,000 nodes"),
        ('<?xml version="1.0"?><!DOCTYPE a [<!ENTITY b "c">]><a>' + "&b;" * 3000, "2,000 nodes"),
        (f"<p {' '.join(f'a{n}' for n in range(10_001))}>", "more than 10,000 attributes"),
    ],
    ids=["elements", "comments", "text", "values", "entities", "attributes"],
)
def test_no_tree_is_built_of_markup_that_would_cost_too_much(monkeypatch, markup, message):
    monkeypatch.setattr(tree, "_LARGEST_UNCHECKED", 0)
    monkeypatch.setattr(tree, "MAX_NODES", 2000)
    assert len(response("<p>x&amp;x" * 990).css("p")) == 990
    with pytest.raises(DcrawlError, match=message):
        response(markup, "text/plain").css("p")


def test_a_huge_doctype_is_refused_but_not_a_huge_document_after_a_small_one():
    assert response("<!DOCTYPE a><a>" + "x" * 2_000_000, "text/xml").css("a")
    with pytest.raises(DcrawlError, match="no element in its first"):
        response(f"<!DOCTYPE a [<!ELEMENT a (b{',b' * 600_000})>]><a/>", "text/xml").css("a")


def test_urljoin_resolves_as_a_browser_does():
    page = response('<!-- <base href="/no/"> --><base target=x><base href="/shop/">')
    assert page.urljoin("c?q=é#top") == "http://shop.test/shop/c?q=%C3%A9#top"
    assert page.urljoin("mailto:a@shop.test") == "mailto:a@shop.test"
    assert response("é", encoding="windows-1252").urljoin("?é") == f"{URL}?%E9"
    json = response("[\"<base href='/no/'>\"]", "application/json")
    assert json.urljoin("c") == "http://shop.test/a/c"


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: Response("/a"), "not a valid http or https URL"),
        (lambda: response({}), "body must be a string or bytes, not dict"),
        (lambda: response("", encoding="utf-9"), "not an encoding"),
        (lambda: response("").urljoin(None), "urljoin takes a string"),
    ],
)
def test_bad_arguments_are_named(mistake, message):
    with pytest.raises(InvalidInput, match=message):
        mistake()
