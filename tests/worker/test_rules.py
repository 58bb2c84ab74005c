"""What is crawled, judged by the site's own log."""

import itertools
import threading

import pytest
import requests

import dcrawl
from dcrawl._frontier.servers import in_process_redis
from tests.support.redis_server import free_port
from tests.support.website import Answer, Raw, html, in_turn, moved, plain


def test_each_page_is_fetched_once_despite_cycles_and_spellings(serve, crawl):
    site = serve(
        {"/": html("/a", "a#top", "./b/../a", "/b"), "/a": html("/", "/b#x"), "/b": html("a")}
    )
    assert crawl(site).keys() == {"/", "/a", "/b"}
    assert site.page_hits() == {"/": 1, "/a": 1, "/b": 1}


def test_a_record_says_what_was_found(serve, crawl):
    body = '<title> A\n b </title><a href="https://other.test/#x"></a><a href="/"></a>'
    headers = {"Content-Type": "text/html; charset=UTF-8", "ETag": '"1"', "Last-Modified": "then"}
    site = serve({"/": html("/a"), "/a": Answer(body, headers=headers)})
    page = crawl(site)["/a"]
    assert (page.status, page.error, page.depth, page.parent) == (200, None, 1, site.url("/"))
    assert (page.content_type, page.encoding, page.size) == ("text/html", "utf-8", len(body))
    assert (page.title, page.links) == ("A b", ["https://other.test/", site.url("/")])
    assert (page.etag, page.last_modified, page.attempts) == ('"1"', "then", 1)
    assert len(page.content_hash) == 32
    assert page.fetched_at.endswith("Z")


def test_another_port_is_the_same_site_with_its_own_robots_txt(serve, crawl):
    other = serve({"/robots.txt": plain("User-agent: *\nDisallow: /no"), "*": html()})
    crawl(serve({"/": html(other.url("/yes"), other.url("/no"))}))
    assert [hit.target for hit in other.log] == ["/robots.txt", "/yes"]


def test_another_hostname_is_not(serve, crawl):
    other = serve({"*": html()}, address="127.0.0.2")
    site = serve({"/": html(other.url("/"), "/out"), "/out": moved(other.url("/x"))})
    assert crawl(site)["/out"].redirect_to == other.url("/x")
    assert other.log == []


def test_each_redirect_is_a_record_and_adds_no_depth(serve, crawl):
    site = serve({"/": html("/1"), "/1": moved("/2"), "/2": moved("/3", 307), "/3": html("/4")})
    pages = crawl(site, max_depth=1)
    assert {path: page.status for path, page in pages.items()} == {
        "/": 200,
        "/1": 301,
        "/2": 307,
        "/3": 200,
    }
    assert (pages["/3"].depth, pages["/3"].parent) == (1, site.url("/2"))


def test_an_endless_chain_of_redirects_is_cut(serve, crawl):
    site = serve({"/robots.txt": plain(""), "*": lambda hit: moved(f"/{int(hit.target[1:]) + 1}")})
    assert list(crawl(site, "/0", max_redirects=3)) == ["/0", "/1", "/2", "/3"]


def test_links_on_an_error_page_lead_nowhere(serve, crawl):
    pages = crawl(serve({"/": html("/gone"), "/gone": html("more/", title="Sorry", status=404)}))
    assert (pages["/gone"].title, pages["/gone"].links, len(pages)) == ("Sorry", [], 2)


def test_a_failing_url_is_retried_with_back_off_and_the_crawl_goes_on(serve, crawl):
    site = serve(
        {
            "/": html("/flaky", "/down", "/cut", "/gone"),
            "/flaky": in_turn(Answer(status=503), html("/behind")),
            "/down": Answer(status=500),
            "/cut": Raw([]),
            "/behind": html(),
        }
    )
    outcomes = {path: (p.status, p.error, p.attempts) for path, p in crawl(site).items()}
    assert outcomes == {
        "/": (200, None, 1),
        "/flaky": (200, None, 2),
        "/behind": (200, None, 1),
        "/down": (500, None, 3),
        "/cut": (None, "protocol", 3),
        "/gone": (404, None, 1),
    }
    first, second, third = (hit.time for hit in site.log if hit.target == "/down")
    assert second - first >= 0.49
    assert third - second >= 0.99


def test_a_slow_url_stalls_no_other(serve, crawl):
    chain_is_crawled = threading.Event()
    routes = {f"/{n}": html(f"/{n + 1}") for n in range(20)}
    routes["/20"] = lambda hit: chain_is_crawled.set() or html()
    site = serve({"/": html("/slow", "/0"), "/slow": html(until=chain_is_crawled), **routes})
    assert crawl(site, retries=0)["/slow"].status == 200


def test_a_host_that_is_down_gives_its_seed_a_failed_record(caplog):
    [page] = dcrawl.crawl(f"127.0.0.1:{free_port()}", retries=1)
    assert (page.status, page.error, page.attempts) == (None, "connect", 2)
    assert "could not be fetched: No connection" in caplog.text


def test_a_page_with_thousands_of_links_loses_none(serve):
    site = serve({"/": html(*(f"/{n}" for n in range(3500)))})
    coordinator = dcrawl.Coordinator(client := in_process_redis())
    submitted = coordinator.submit(site.url(), max_pages=3)
    dcrawl.Worker(client).run(burst=True)
    assert submitted.status().skipped == {"max_pages": 3498}
    assert len(next(submitted.pages()).links) == 3500


def test_robots_txt_is_asked_first_and_once_and_takes_no_share_of_max_pages(serve, crawl):
    links = ["/private/1", "/private/2", "/a", "/b", "/c"]
    site = serve(
        {"/robots.txt": plain("User-agent: dcrawl\nDisallow: /private"), "/": html(*links)}
    )
    assert crawl(site, max_pages=3).keys() == {"/", "/a", "/b"}
    assert [hit.target for hit in site.log].count("/robots.txt") == 1
    assert site.log[0].target == "/robots.txt"


def test_robots_txt_can_be_ignored(serve, crawl):
    site = serve({"/robots.txt": plain("User-agent: *\nDisallow: /"), "/": html()})
    assert crawl(site) == {}
    site.log.clear()
    assert crawl(site, ignore_robots=True).keys() == {"/"}
    assert [hit.target for hit in site.log] == ["/"]


@pytest.mark.parametrize(
    ("status", "allowed"), [(403, True), (404, True), (429, False), (503, False)]
)
def test_a_missing_robots_txt_allows_all_and_a_failing_one_nothing(serve, crawl, status, allowed):
    site = serve({"/robots.txt": Answer(status=status), "/": html()})
    assert bool(crawl(site, retries=0)) == bool(site.page_hits()) == allowed


def test_robots_txt_is_followed_to_another_host_without_the_sites_headers(serve, crawl):
    other = serve({"/rules": plain("User-agent: *\nDisallow: /no")}, address="127.0.0.2")
    site = serve({"/robots.txt": moved(other.url("/rules")), "/": html("/no")})
    assert crawl(site, headers={"X-Key": "secret"}).keys() == {"/"}
    assert [hit.headers["X-Key"] for hit in site.log + other.log] == ["secret", "secret", None]


def test_a_seed_that_moves_to_its_www_twin_takes_the_site_along(serve):
    www = "http://www.site.test"
    proxy = serve({"http://site.test/": moved(f"{www}/"), f"{www}/": html("/a", "//site.test/b")})
    pages = dcrawl.crawl("http://site.test/", proxy=proxy.origin)
    assert {p.url for p in pages} == {
        "http://site.test/",
        f"{www}/",
        f"{www}/a",
        "http://site.test/b",
    }


def test_twins_that_are_both_seeds_share_no_page(serve):
    proxy = serve({"http://site.test/": moved("http://www.site.test/"), "*": html("/a")})
    list(dcrawl.crawl(["http://site.test", "http://www.site.test"], proxy=proxy.origin))
    assert set(proxy.page_hits().values()) == {1}


def test_a_session_makes_the_requests(serve):
    site = serve({"/": html("/a")})
    with requests.Session() as session:
        session.auth = "ann", "secret"
        assert len(list(dcrawl.crawl(site.url(), session=session))) == 2
    assert all(hit.headers["Authorization"].startswith("Basic ") for hit in site.log)


def test_closing_the_iterator_stops_an_endless_crawl(serve):
    numbers = itertools.count()
    site = serve({"*": lambda hit: html(f"/{next(numbers)}")})
    pages = dcrawl.crawl(site.url())
    next(pages)
    pages.close()
    assert not any(thread.name == "dcrawl worker" for thread in threading.enumerate())
