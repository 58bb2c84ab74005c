"""Pages that a site declares, links that would spoil a crawl, and what commands make of both."""

import gzip
import itertools
import json
import random

import pytest
import requests

import dcrawl
from dcrawl._analysis.diff import compare
from dcrawl._analysis.why import explain
from dcrawl._results.source import FileSource
from tests.explain.support import crawled
from tests.support.website import Answer, Raw, html, moved, plain

HEAD = """<link rel=canonical href=/><link rel="Next" href=/2><link rel=prev href=/a>
    <link rel=alternate hreflang=de href=/de><link rel=stylesheet href=/no><link rel=alternate
    hreflang=de type=application/rss+xml href=/no><a href=/a>A</a>"""


def xml(body, kind="application/xml"):
    return Answer(body, headers={"Content-Type": kind})


def urlset(*locations, more=""):
    entries = "".join(f"<url><loc>{location}</loc>{more}</url>" for location in locations)
    return f'<?xml version="1.0"?><!-- <b> --><urlset>{entries}</urlset>'


def tagged(answer):
    answer.headers["ETag"] = '"1"'
    return lambda hit: Answer(status=304) if hit.headers.get("If-None-Match") else answer


def paths(site, start="/", **options):
    return {page.url.removeprefix(site.origin) for page in dcrawl.crawl(site.url(start), **options)}


def test_link_elements_and_headers_declare_pages(serve, crawl):
    head = b"""HTTP/1.1 200 OK\r\nContent-Type: application/pdf\r\nContent-Length: 0\r
Link: </x,y>; title="a, </no>; rel=next"; rel="last next", </no>; rel=preload\r
Link: </fr>; hreflang=fr; rel=alternate\r\nRefresh: 0; url=/start\r\nConnection: close\r\n\r\n"""
    gone = Answer("<link rel=next href=/no>", 404, {"Link": "</no>; rel=next"})
    site = serve({"/": Answer(HEAD), "/2": Raw([head]), "/de": gone, "*": html()})
    pages = crawl(site)
    assert pages.keys() == {"/", "/a", "/2", "/de", "/x,y", "/fr", "/start"}
    assert pages["/"].links == [site.url("/a")]
    assert pages["/"].declared == [site.url("/2"), site.url("/de")]
    assert pages["/a"].declared is None


def test_nofollow_covers_declared_pages(serve):
    headers = {"Content-Type": "text/html", "Link": "</no>; rel=next"}
    marked = Answer("<meta name=robots content=nofollow><link rel=next href=/no>", headers=headers)
    home = Answer("<link rel='prev nofollow' href=/no><link rel=next href=/2>")
    assert paths(serve({"/": home, "/2": marked}), nofollow=True) == {"/", "/2"}


@pytest.mark.parametrize("start", ["/", "/map"])
@pytest.mark.parametrize("form", ["xml", "html", "gzip", "encoded", "index", "text"])
def test_a_sitemap_is_known_by_its_content(serve, start, form):
    site = serve({"/": html("/map"), "/inner": xml(urlset("/a")), "/a": html()})
    padding = f"<!-- {random.Random(0).randbytes(40_000).hex()} -->"
    packed = gzip.compress(urlset("/a", more=padding).encode())
    site.routes["/map"] = {
        "xml": xml(urlset("/a", more=padding)),
        "html": Answer(urlset("/a")),
        "gzip": xml(packed, "application/x-gzip"),
        "encoded": Answer(packed, headers={"Content-Type": "text/xml", "Content-Encoding": "gzip"}),
        "index": xml("<sitemapindex><sitemap><loc>/inner</loc></sitemap></sitemapindex>"),
        "text": plain(f"{site.url('/a')}\n" * 2000),
    }[form]
    assert paths(site, start, sitemaps=True, max_depth=int(start == "/")) == {start, "/map", "/a"}


def test_other_files_keep_their_records_and_their_one_request(serve, crawl):
    feed = xml("<rss><channel><item><link>/a</link></item></channel></rss>")
    files = {
        "/big": xml("<data>" + " " * 99_994),
        "/feed": feed,
        "/notes": plain("http://a.test b"),
    }
    site = serve({"/": html(*files), **files})
    pages = crawl(site, sitemaps=True, max_bytes=50_000)
    assert site.page_hits() == dict.fromkeys(["/", "/sitemap.xml", *files], 1)
    assert (pages["/big"].size, pages["/big"].content_hash, pages["/big"].error) == (
        100_000,
        None,
        None,
    )


def test_a_sitemap_of_the_www_twin_is_counted_and_named(serve):
    routes = {"http://site.test/sitemap.xml": xml(urlset("http://www.site.test/a")), "*": html()}
    status = (
        crawled("http://site.test/", proxy=serve(routes).origin, sitemaps=True).metadata().status
    )
    assert status.sitemaps == {"www_twin": 1}
    assert "crawl http://www.site.test/ instead" in status.notes[0]


def test_declared_pages_survive_since_and_resume_and_are_no_change(serve, dcrawl_cli):
    translated = urlset("/b", more='<x:link rel="alternate" hreflang="fr" href="/fr?a&amp;b"/>')
    routes = {
        "/": tagged(Answer(HEAD + "<a href=/map>Map</a>")),
        "/map": tagged(xml(urlset("/listed"))),
        "/sitemap.xml": xml(translated),
        "/2": html("/behind"),
        "/de": Answer(status=404),
    }
    site, folder = serve({**routes, "*": html()}), dcrawl_cli.folder
    linked = {site.url(path) for path in ("/", "/a", "/b", "/map")}
    declared = {site.url(path) for path in ("/2", "/behind", "/listed", "/fr?a&b")}

    def run(name, *more):
        dcrawl_cli("crawl", site.url(), "--sitemaps", "-o", name, *more)
        records = dcrawl_cli.records(name)
        assert {record["url"] for record in records} == linked | declared | {site.url("/de")}
        return records

    def write(name, records):
        (folder / name).write_text("".join(json.dumps(record) + "\n" for record in records))
        metadata = json.loads((folder / "new.jsonl.dcrawl.json").read_text())
        return metadata, folder / f"{name}.dcrawl.json"

    records, new = run("new.jsonl"), FileSource(folder / "new.jsonl")
    assert "in a `link` element" in explain(new, "/2").notes[0]
    assert [step.via for step in explain(new, "/fr?a&b").path] == [None, "sitemap"]
    assert sum("not_modified" in r for r in run("again.jsonl", "--since", "new.jsonl")) == 2

    kept = [record for record in records if record["url"] in linked]
    metadata, path = write("cut.jsonl", kept)
    path.write_text(json.dumps(metadata | {"status": None, "sites": [], "facts": {}}))
    run("cut.jsonl", "--resume")

    as_released = {"worker": "host-1-abcd", "declared": None, "is_sitemap": False}
    metadata, path = write("old.jsonl", [record | as_released for record in kept])
    path.write_text(json.dumps(metadata | {"facts": {}}))
    diff = compare(FileSource(folder / "old.jsonl"), new)
    assert diff.added == diff.changed == diff.removed == diff.broken == []
    assert {entry.url for entry in diff.not_compared} == declared
    run("since.jsonl", "--since", "old.jsonl")


def test_since_works_against_apaches_gzip_tags(serve, dcrawl_cli, tmp_path):
    def apache(hit):
        if '"v1"' in hit.headers.get("If-None-Match", ""):
            return Answer(status=304)
        return Answer(headers={"Content-Type": "text/html", "ETag": '"v1-gzip"'})

    site = serve({"/": apache})
    dcrawl_cli("crawl", site.url(), "-o", "1.jsonl")
    [page] = dcrawl.crawl(site.url(), since=str(tmp_path / "1.jsonl"))
    assert page.not_modified


@pytest.fixture
def club(serve):
    home = Answer(html("/logout", "/leave").body + "<img src=/logoff>")
    return serve({"/": home, "/leave": moved("/?action=logout"), "*": html()})


@pytest.mark.parametrize("login", [{"user": "a:b"}, {"header": "Cookie: a=1"}])
def test_with_a_login_nothing_signs_out(club, login):
    source = crawled(club.url(), assets=True, **login)
    assert club.page_hits().keys() == {"/", "/leave"}
    [site] = source.metadata().sites
    assert (site.verdict, site.skipped) == ("complete", {"sign_out": 2})
    assert {explain(source, path).outcome for path in ("/logout", "/logoff")} == {"sign_out"}


def test_a_session_counts_as_a_login(club):
    assert paths(club, session=requests.Session()) == {"/", "/leave"}
    assert "/logout" in paths(club)


def test_session_ids_do_not_tell_pages_apart(serve):
    ids = itertools.count()

    def answer(hit):
        if hit.target == "/a":
            return moved(f"/a;jsessionid={next(ids)}", 302)
        return html(*(f"{path};jsessionid={next(ids)}" for path in ("/", "/a", "/b")))

    site = serve({"*": answer})
    first, second = (crawled(site.url(), max_pages=20) for _ in range(2))
    assert first.metadata().status.finished == 4
    assert explain(first, "/b;jsessionid=x").url == site.url("/b")
    diff = compare(first, second)
    assert (diff.added, diff.changed, diff.removed, diff.unchanged) == ([], [], [], 3)
