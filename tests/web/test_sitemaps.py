import gzip
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._web import sitemap_xml, sitemaps
from dcrawl._web.sitemaps import MAX_SITEMAP_URLS, Sitemap, read_sitemap
from dcrawl._web.urls import normalize
from tests.web.strategies import jumbles

SITE = "http://site.test"


def urlset(*locations):
    urls = "".join(f"<url><loc>{location}</loc></url>" for location in locations)
    return f'<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9">{urls}</urlset>'


def read(body):
    sitemap = read_sitemap(f"{SITE}/map", body.encode() if isinstance(body, str) else body)
    return [page.removeprefix(SITE) for page in sitemap.pages], sitemap.problem


@pytest.mark.parametrize(
    "body",
    [
        urlset(f"\n {SITE}/a\n", "/b", f"{SITE}/a#again"),
        f"\n<!-- hello -->\n<?xml version='1.0'?>{urlset('/a', '/b')} cached in 2 ms",
        "<s:urlset><s:url><s:loc>/a</s:loc></s:url><s:url><s:loc>/b</s:loc></s:url></s:urlset>",
        """<urlset><url><image:image><image:loc>/no</image:loc></image:image><loc>/a</loc></url>
           <url><loc>/b</loc><video:loc>/no</video:loc><x><loc>/no</loc></x></url></urlset>""",
        f"{SITE}/a\r\n\r\n# note\r {SITE}/b ",
        """<rss><channel><link>/no</link><item><link>/a</link><atom:link href="/no"/></item>
           <item><title>Fish&nbsp;&\x0b chips</title><link>/b</link></item></channel></rss>""",
        "<rdf:RDF><item><link>/a</link></item><item><link>/b</link></item></rdf:RDF>",
        """<feed><link href="/no"/><entry><link rel="edit" href="/no"/><link href="a"/></entry>
           <entry><link rel="alternate" href="/b"/></entry></feed>""",
    ],
    ids=["urlset", "untidy", "prefixed", "extensions", "text", "rss", "rdf", "atom"],
)
def test_formats(body):
    assert read(body) == (["/a", "/b"], None)


def test_an_index_lists_sitemaps():
    body = b"<sitemapindex><sitemap><loc>/1.xml</loc></sitemap></sitemapindex>"
    assert read_sitemap(f"{SITE}/", body) == Sitemap([], [f"{SITE}/1.xml"], None)


@pytest.mark.parametrize(
    ("codec", "label"),
    [("utf-8-sig", "utf-8"), ("utf-16", "utf-16"), ("utf-16-be", "utf-16"), ("cp1251", "cp1251")],
)
def test_encodings(codec, label):
    body = f"<?xml version='1.0' encoding='{label}'?>{urlset('/ж')}".encode(codec)
    assert read(body) == read(gzip.compress(body)) == (["/%D0%B6"], None)


@pytest.mark.parametrize(
    ("written", "expected"),
    [
        ("/?a&amp;b&#38;c&amp;amp;", "/?a&b&c&amp;"),
        ("/?a=1&copy=2&reg&", "/?a=1&copy=2&reg&"),
        (" <![CDATA[/?a&b&amp;c]]> ", "/?a&b&amp;c"),
    ],
)
def test_ampersands(written, expected):
    assert read(urlset(written)) == ([expected], None)


@pytest.mark.parametrize("location", ["", "site.test/a", "ftp://site.test/", "/" + "x" * 9000])
def test_a_bad_entry_costs_no_other(location):
    assert read(urlset("/a", location, "/b")) == (["/a", "/b"], "bad_url")


@pytest.mark.parametrize("body", ["", "Not found", "<!doctype html><p>", "<html></html>", "\0\1"])
def test_other_files_are_no_sitemap(body):
    assert read(body) == ([], "not_a_sitemap")


def test_entries_before_a_fault_are_kept():
    assert read(urlset("/a", "/b")[:-20]) == (["/a"], "malformed")
    assert read(urlset("/a", "<", "/b")) == (["/a"], "malformed")
    assert read(gzip.compress(f"{SITE}/a\n{SITE}/b".encode())[:-8]) == (["/a"], "malformed")


def test_gzip_of_several_members():
    body = urlset(*(f"/{n}" for n in range(5000))).encode()
    members = gzip.compress(body[:100_000]) + gzip.compress(body[100_000:]) + b"\0\0"
    assert read(members) == read(body)


@pytest.mark.parametrize("declaration", ['"/expanded"', 'SYSTEM "other.xml"'])
def test_no_entity_is_expanded(declaration):
    doctype = f'<!DOCTYPE urlset SYSTEM "map.dtd" [<!ENTITY e {declaration}>]>'
    assert read(doctype + urlset("/&e;", "/a")) == (["/a"], "bad_url")


def test_the_number_of_urls_is_limited():
    pages, problem = read("".join(f"{SITE}/{n}\n" for n in range(MAX_SITEMAP_URLS + 1)))
    assert (len(pages), problem) == (MAX_SITEMAP_URLS, "too_many_urls")


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
def test_the_size_is_limited_and_half_a_url_is_dropped(monkeypatch, pack):
    monkeypatch.setattr(sitemaps, "MAX_SITEMAP_BYTES", 1000)
    body = f"{SITE}/a\n".ljust(980) + f"{SITE}/cut-in-two"
    assert read(pack(body.encode())) == (["/a"], "too_large")


@pytest.mark.parametrize(
    "body",
    [
        "<urlset>" + "<a>" * sitemap_xml.MAX_DEPTH,
        "<urlset><!--" + "x" * 2 * sitemap_xml.MAX_TOKEN_BYTES,
        "<urlset>" + "".join(f"<a{n}/>" for n in range(sitemap_xml.MAX_NAMES)),
        "<!DOCTYPE urlset [<!ATTLIST url a CDATA 'default'>]><urlset/>",
    ],
    ids=["depth", "token", "names", "defaults"],
)
def test_xml_that_no_sitemap_needs_is_refused(body):
    assert read(body) == ([], "too_complex")


@given(st.lists(st.text("ab&;<>#é?=]", max_size=8)), st.integers(16, 40), st.booleans())
def test_urls_come_back_wherever_the_pieces_end(paths, piece_bytes, is_packed):
    urls = [f"{SITE}/{path}" for path in paths]
    body = urlset(*map(escape, urls)).encode()
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(sitemaps, "_PIECE_BYTES", piece_bytes)
        sitemap = read_sitemap(f"{SITE}/", gzip.compress(body) if is_packed else body)
    assert sitemap == Sitemap(list(dict.fromkeys(map(normalize, urls))), [], None)


noise = jumbles(
    *("<urlset><url><loc>", "</loc>", "/", SITE, "&#xD800;", "<![CDATA[", "\n", "\x1f\x8b"),
    *("<?xml version='1.0' encoding='", "iso-2022-kr'?>", "iso-2022-jp'?>", "\x1b$", "\xff\xfe"),
).map(lambda text: text.encode("latin-1", "replace"))


@given(st.lists(noise | st.binary()).map(b"".join))
def test_any_bytes_give_normalised_urls(body):
    pages = read_sitemap(f"{SITE}/", body).pages
    assert pages == list(dict.fromkeys(map(normalize, pages)))
