"""`why` names the reasons that real crawls counted."""

import json
import threading
from collections import Counter

import pytest

from dcrawl import Coordinator
from dcrawl._analysis.why import explain
from dcrawl._frontier.servers import in_process_redis
from dcrawl._sources import CrawlSource
from dcrawl._web import calendars
from tests.explain.support import crawled
from tests.support.waiting import eventually
from tests.support.website import Answer, html, moved, plain
from tests.support.workers import working


def reasons(source, *more):
    """What `why` says of each URL that the crawl met and has no record of."""
    pages = [page for batch in source.batches() for page in batch]
    met = {url for page in pages for url in (*page.links, page.redirect_to) if url}
    answers = [explain(source, url) for url in met.union(more) - {page.url for page in pages}]
    assert not any(answer.or_else for answer in answers)
    return Counter(answer.outcome for answer in answers)


@pytest.fixture
def site(serve):
    """Each of its links is there to meet one rule."""
    down = serve({"/robots.txt": Answer(status=503)})
    start = ["a", "private/x", "private/open", "hop/1", "/outside", "/docs/" + "x" * 2100]
    start += ["a/" * 7, "http://other.test/", down.url("/docs/")]
    return serve(
        {
            "/robots.txt": plain("User-agent: *\nDisallow: /docs/private\nAllow: /docs/private/o"),
            "/docs/": Answer(html(*start).body + "<a href=paid rel=nofollow>paid</a>"),
            "/docs/a": html("b"),
            "/docs/b": html("c", "private/y"),
            "/docs/hop/1": moved("2"),
            "/docs/hop/2": moved("3"),
        }
    )


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "robots robots_unavailable off_site long_url repeating_path"),
        ({"scope": "prefix"}, "scope"),
        ({"scope": "origin"}, "scope"),
        ({"exclude": ["/b$", "private/x"]}, "exclude"),
        ({"include": "/[ab]$"}, "include"),
        ({"nofollow": True}, "nofollow"),
        ({"max_redirects": 1}, "max_redirects"),
        ({"max_depth": 2}, "max_depth"),
        ({"max_pages": 3, "ignore_robots": True, "ignore_traps": True}, "max_pages"),
    ],
)
def test_each_reason_is_named_as_often_as_it_was_counted(site, options, expected):
    source = crawled(site.url("/docs/"), **options)
    skipped = source.crawl.status().skipped
    assert skipped.keys() >= set(expected.split())
    assert reasons(source) == skipped


def test_an_endless_calendar(serve, monkeypatch):
    monkeypatch.setattr(calendars, "CALENDAR_BUDGET", 3)
    source = crawled(serve({"*": html(*(f"/calendar/2030-0{n}" for n in range(1, 6)))}).url())
    assert reasons(source) == source.crawl.status().skipped == {"endless": 2}


def test_a_seed_that_time_ran_out_on(serve):
    client = in_process_redis()
    seed = serve({}).url()
    crawl = Coordinator(client).submit(seed, max_time=0.001)
    eventually(lambda: crawl.status().elapsed > 0.002)
    with working(client):
        crawl.wait()
    assert reasons(CrawlSource(crawl._crawl), seed) == crawl.status().skipped == {"max_time": 1}


def test_a_url_that_is_queued_and_then_cancelled(serve):
    site = serve({"/": html("/a"), "/a": html(until=threading.Event())})
    client = in_process_redis()
    crawl = Coordinator(client).submit(site.url())
    with working(client):
        eventually(lambda: crawl.status().finished)
        assert reasons(CrawlSource(crawl._crawl)) == {"queued": 1}
        crawl.cancel()
        assert reasons(CrawlSource(crawl._crawl)) == {"cancelled": 1}


def test_the_links_of_a_duplicate(serve):
    site = serve({"/": html("/a/"), "/a/": html("x"), "/a/x": html("/b/"), "/b/": html("x")})
    answer = explain(crawled(site.url(), skip_duplicates=True), "/b/x")
    assert (answer.outcome, answer.path[-2].url) == ("skip_duplicates", site.url("/b/"))


def test_seeds_and_sitemap_entries_meet_only_their_own_rules(serve):
    listed = ["/listed", "/skip", "/private", "/a" * 7 + "/private"]
    site = serve({"/": moved("/skip/home"), "/skip/home": html(), "/listed": html("/deeper")})
    site.routes["/robots.txt"] = plain("User-agent: *\nDisallow: /*private")
    site.routes["/sitemap.xml"] = plain("\n".join(map(site.url, listed)))
    seeds = [site.url(), site.url("/skip/private")]
    source = crawled(seeds, sitemaps=True, exclude="skip", max_depth=0)
    expected = {"exclude": 1, "robots": 3, "max_depth": 1}
    assert reasons(source, *seeds, *map(site.url, listed)) == expected
    assert source.crawl.status().skipped == expected
    steps = [(step.via, step.url) for step in explain(source, "/deeper").path]
    assert steps[:2] == [(None, site.url("/sitemap.xml")), ("sitemap", site.url("/listed"))]


def test_twins_subdomains_and_links_between_sites(serve):
    proxy = serve(
        {
            "http://a.test/": moved("http://www.a.test/"),
            "http://www.a.test/": html("/skip", "http://sub.a.test/skip", "http://b.test/x"),
            "http://b.test/": html(),
        }
    )
    seeds, options = ["http://a.test/", "http://b.test/"], {"proxy": proxy.url(), "exclude": "skip"}
    for scope, excluded in [("host", 1), ("subdomains", 2)]:
        source = crawled(seeds, scope=scope, **options)
        expected = {"exclude": excluded, "off_site": 3 - excluded}
        assert reasons(source) == source.crawl.status().skipped == expected


def test_checks(serve):
    routes = {"/robots.txt": plain("User-agent: *\nDisallow: /no"), "/yes": html()}
    other = serve(routes, address="127.0.0.2")
    links = html(other.url("/yes"), other.url("/no")).body
    site = serve({"/": Answer(f"{links}<img src=/a.png><img src=/skip.png>")})
    source = crawled(site.url(), check_external=True, assets=True, exclude="skip")
    urls = other.url("/yes"), other.url("/no"), "/a.png", "/skip.png"
    answers = [explain(source, url) for url in urls]
    assert [a.outcome for a in answers] == ["checked", "check_robots", "checked", "exclude"]
    assert [a.path[-1].via for a in answers] == ["link", "link", "asset", "asset"]
    assert source.crawl.status().skipped["check_robots"] == 1
    assert explain(source, other.url("/no")).outcome == "check_robots"


def test_the_command_reads_a_file_without_redis_and_keeps_the_terminal_safe(serve, dcrawl_cli):
    robots = plain("# rules\nUser-agent: *\nDisallow: /b\nDisallow\x0b/b/c")
    site = serve({"/robots.txt": robots, "/": html("/a"), "/a": html("/b/c")})
    dcrawl_cli("crawl", site.url(), "-o", "pages.jsonl")
    assert dcrawl_cli("why", "pages.jsonl", "/b/c").stdout.splitlines() == [
        site.url("/b/c"),
        f"Line 4 of {site.origin}/robots.txt forbids it: Disallow\\x0b/b/c",
        "",
        "The shortest path (pages that link to it: 1):",
        f"  seed      200  {site.url()}",
        f"  link      200  {site.url('/a')}",
        f"  link        -  {site.url('/b/c')}",
    ]
    piped = (dcrawl_cli.folder / "pages.jsonl").read_text()
    answer = json.loads(dcrawl_cli("why", "/dev/stdin", "/a", "--json", input=piped).stdout)
    assert (answer["outcome"], len(answer["path"])) == ("crawled", 2)
