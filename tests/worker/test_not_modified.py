"""A 304 hides no change of the headers that shape a record."""

import pytest
from msgspec.structs import replace

from tests.explain.support import crawled, result
from tests.support.website import Answer

OPTIONS = {"content": "text", "audit": True, "nofollow": True, "metadata": True}
NONE = {"X-Robots-Tag": "noindex, nofollow"}
LINK = {"Link": "</next>; rel=next"}
GERMAN = {"Content-Language": "de"}


def records(source):
    pages = (page for batch in source.batches() for page in batch)
    same = {"fetched_at": "", "elapsed": 0, "worker": "", "not_modified": False}
    return {page.url: replace(page, **same) for page in pages}


@pytest.fixture
def site(serve):
    def home(hit):
        if hit.headers.get("If-None-Match"):
            return Answer(status=304, headers=site.headers if site.repeats_headers else {})
        site.downloads += 1
        body = "<meta name=robots content=noarchive><p>Tides <a href=/a>turn</a>.</p>"
        return Answer(body, headers={"Content-Type": "text/html", "ETag": '"1"'} | site.headers)

    site = serve({"/": home, "/a": Answer("<p>A</p>"), "/next": Answer("<p>Next</p>")})
    site.headers, site.repeats_headers, site.downloads = {}, True, 0
    return site


@pytest.fixture
def recrawl(site, tmp_path):
    def run(earlier, **options):
        kept = [page for batch in earlier.batches() for page in batch]
        file = result(tmp_path / "earlier.jsonl", kept, **options)
        site.downloads = 0
        return crawled(site.url(), since=str(file.path), **options)

    return run


@pytest.mark.parametrize(
    ("before", "after", "options", "downloads"),
    [
        ({}, NONE, OPTIONS, 0),
        ({}, NONE, {"nofollow": True}, 0),
        ({}, GERMAN, OPTIONS, 0),
        ({}, LINK, {}, 0),
        ({}, {"Refresh": "9; url=/next"}, {}, 0),
        ({}, LINK, OPTIONS, 1),
        (NONE | LINK | GERMAN, NONE | LINK | GERMAN, OPTIONS, 0),
        (NONE | GERMAN | {"Link": "</a.css>; rel=preload"}, {}, {"content": "text"}, 0),
        (NONE, {}, OPTIONS, 1),
        (NONE, {"X-Robots-Tag": "all"}, {"nofollow": True}, 1),
        (LINK, {}, {}, 1),
        (GERMAN, {"Content-Language": "fr"}, OPTIONS, 1),
    ],
)
def test_a_recrawl_equals_a_fresh_crawl(site, recrawl, before, after, options, downloads):
    site.headers = before
    earlier = crawled(site.url(), **options)
    site.headers = after
    again = recrawl(earlier, **options)
    assert site.downloads == downloads
    assert records(again) == records(crawled(site.url(), **options))


def test_a_header_that_the_304_leaves_out_is_not_taken_for_gone(site, recrawl):
    site.headers, site.repeats_headers = NONE, False
    again = records(recrawl(crawled(site.url(), **OPTIONS), **OPTIONS))
    assert list(again) == [site.url()]
    assert again[site.url()].audit.robots == ["noarchive", "noindex", "nofollow"]


def test_content_that_another_version_took_is_not_reused(site, recrawl, monkeypatch):
    earlier = crawled(site.url(), content="text")
    monkeypatch.setattr("dcrawl._web.changes._extractor", lambda: "another")
    recrawl(earlier, content="text")
    assert site.downloads == 1
