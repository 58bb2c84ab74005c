"""Sitemaps, traps, marks and parameters, over whole crawls."""

import gzip
import threading

import pytest

import dcrawl
from dcrawl import Coordinator, Worker
from dcrawl._frontier.servers import in_process_redis
from tests.support.website import Answer, Raw, html, moved, plain


def run(site, *paths, **options):
    client = in_process_redis()
    crawl = Coordinator(client).submit([site.url(path) for path in paths or "/"], **options)
    Worker(client).run(burst=True)
    return {page.url.removeprefix(site.origin): page for page in crawl.pages()}, crawl.status()


def sitemap(*locations, kind="url"):
    root = "urlset" if kind == "url" else "sitemapindex"
    entries = "".join(f"<{kind}><loc>{location}</loc></{kind}>" for location in locations)
    return f"<{root}>{entries}</{root}>".encode()


def test_sitemaps_seed_at_depth_0_within_the_rules_and_get_no_record(serve):
    site = serve({"/": html(), "/old.xml": moved("/pages.gz"), "*": html("/deeper")})
    listed = [site.url(path) for path in ("/a", "/private", "/skip")]
    site.routes |= {
        "/robots.txt": plain("Sitemap: /index.xml\nUser-agent: *\nDisallow: /private"),
        "/index.xml": Answer(sitemap("/index.xml", "/old.xml", "/bad.xml", kind="sitemap")),
        "/pages.gz": Answer(gzip.compress(sitemap(*listed, "http://other.test/"))),
        "/bad.xml": Answer(status=403),
    }
    pages, status = run(site, sitemaps=True, max_depth=0, exclude="skip")
    assert pages.keys() == {"/", "/a"}
    assert (pages["/a"].depth, pages["/a"].parent) == (0, site.url("/pages.gz"))
    assert status.sitemaps == {"read": 2, "status_403": 1}
    assert status.skipped == {"robots": 1, "exclude": 1, "off_site": 1, "max_depth": 1}
    assert set(site.page_hits().values()) == {1}


@pytest.mark.parametrize("ignore_robots", [False, True])
def test_with_none_listed_the_usual_sitemap_is_tried(serve, ignore_robots):
    site = serve({"/": html()})
    site.routes["/sitemap.xml"] = plain("\n".join(site.url(f"/{n}") for n in range(2500)))
    pages, status = run(site, sitemaps=True, max_pages=3, ignore_robots=ignore_robots)
    assert (sorted(pages), status.skipped) == (["/", "/0", "/1"], {"max_pages": 2498})


def test_indexes_of_indexes_end(serve):
    deeper = {"*": lambda hit: Answer(sitemap(f"{hit.target}x", kind="sitemap"))}
    _, status = run(serve({"/": html(), "/robots.txt": plain(""), **deeper}), sitemaps=True)
    assert status.sitemaps == {"read": 8, "too_deep": 1}


def test_a_path_that_grows_for_ever_is_cut_unless_the_guards_are_off(serve):
    site = serve({"*": html("more/", "/" + "x" * 3000)})
    pages, status = run(site)
    assert len(pages) < 10
    assert status.skipped == {"repeating_path": 1, "long_url": 1}
    assert len(run(site, ignore_traps=True, max_pages=30)[0]) == 30


def test_a_calendar_is_cut_at_its_budget_and_a_catalogue_is_not(serve):
    days = [
        f"/calendar?year={year}&month={month}"
        for year in range(2000, 2300)
        for month in range(1, 13)
    ]
    items = [f"/item?id={n}" for n in range(3600)]
    client = in_process_redis()
    crawl = Coordinator(client).submit(serve({"/": html(*days, *items)}).url(), max_pages=1)
    Worker(client).run(burst=True)
    assert crawl.status().skipped == {"endless": 600, "max_pages": 3000 + 3600}


def test_nofollow_by_rel_by_meta_tag_and_by_header(serve):
    marked = {"Content-Type": "text/html", "X-Robots-Tag": "dcrawl: nofollow"}
    site = serve(
        {
            "/": Answer('<a href=/meta></a><a href=/header></a><a rel="ugc nofollow" href=/1></a>'),
            "/meta": Answer("<meta name=robots content=none><a href=/2></a>"),
            "/header": Answer("<a href=/3></a>", headers=marked),
        }
    )
    pages, status = run(site, nofollow=True)
    assert (pages.keys(), status.skipped) == ({"/", "/meta", "/header"}, {"nofollow": 3})
    assert pages["/meta"].links == pages["/meta"].nofollow == [site.url("/2")]
    assert len(run(site)[0]) == 6


def test_ignored_parameters_do_not_tell_pages_apart(serve):
    site = serve(
        {"/": html("/a?utm_x=1&id=2", "/a?id=2&sid=9", "/b"), "/b": moved("/b?sid=1"), "*": html()}
    )
    pages, _ = run(site, "/?utm_source=mail", ignore_param=["utm_*", "sid"])
    assert pages.keys() == {"/", "/a?id=2", "/b", "/b?sid=1"}


def test_a_duplicate_names_its_original_and_can_be_skipped(serve):
    site = serve({"/": html("/x/"), "/x/": html("/y/", "more"), "/y/": html("/y/", "more")})
    pages, _ = run(site)
    assert (pages["/x/"].duplicate_of, pages["/y/"].duplicate_of) == (None, site.url("/x/"))
    assert pages.keys() - run(site, skip_duplicates=True)[0].keys() == {"/y/more"}


def test_where_a_seed_redirects_is_let_in_though_a_link_to_it_was_not(serve):
    link_is_refused = threading.Event()
    routes = {"/a": html("/x", "/docs"), "/docs": lambda hit: link_is_refused.set() or html()}
    site = serve(
        routes | {"/b": Answer(status=301, headers={"Location": "/x"}, until=link_is_refused)}
    )
    assert "/x" in run(site, "/a", "/b", include="docs")[0]


def test_a_head_that_libcurl_refuses_is_read_on_the_next_try(serve):
    odd = Raw(
        [b"HTTP/1.1 200 OK\r\nno colon here\r\nContent-Type: text/html\r\n\r\n<title>t</title>"]
    )
    [page] = dcrawl.crawl(serve({"/": odd}).url())
    assert (page.title, page.attempts) == ("t", 2)


def test_a_sitemap_on_the_twin_is_read_after_the_seed_has_moved_there(serve):
    www = "http://www.site.test"
    proxy = serve(
        {
            "http://site.test/robots.txt": plain(f"Sitemap: {www}/map.txt"),
            "http://site.test/": Answer(status=301, headers={"Location": f"{www}/"}, delay=0.1),
            f"{www}/map.txt": plain(f"{www}/orphan"),
        }
    )
    pages = dcrawl.crawl("http://site.test/", sitemaps=True, proxy=proxy.origin)
    assert f"{www}/orphan" in [page.url for page in pages]


def test_filters_in_unknown_words_are_flagged(real_redis, serve):
    links = [
        f"/shop?marke={a}&farbe={b}&form=100" for a in range(100, 201) for b in range(100, 200)
    ]
    crawl = Coordinator(real_redis.url).submit(serve({"/": html(*links)}).url(), max_pages=1)
    Worker(real_redis.url).run(burst=True)
    assert "/shop?marke=" in crawl.status().crowded


def test_a_user_agent_given_as_a_header_picks_the_robots_group(serve):
    site = serve({"/robots.txt": plain("User-agent: mybot\nDisallow: /no"), "/": html("/no")})
    assert run(site, header="user-agent: mybot/1")[0].keys() == {"/"}
