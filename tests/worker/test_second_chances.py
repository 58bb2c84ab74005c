"""URLs that get another chance: by a retry, a lifted exclusion, or a sitemap that lists them."""

import threading
from datetime import date, timedelta

import pytest

from dcrawl import Coordinator, WaitTimeout, Worker
from dcrawl._frontier.keys import REGISTRY, SiteKeys
from dcrawl._model.gaps import conclusion
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, plain
from tests.support.workers import working


def paths_of(crawl, site):
    return sorted(page.url.removeprefix(site.origin) for page in crawl.pages())


def test_checks_that_ran_out_of_time_leave_no_extra_room_under_max_pages(redis_client, serve):
    images = "".join(f"<img src=/{n}.png>" for n in range(10))
    routes = {"/": Answer(f"<a href=/flaky></a>{images}"), "/flaky": Answer(status=500)}
    release = threading.Event()
    site = serve(routes | {"*": html(until=release)})
    options = {"max_pages": 2, "assets": True, "concurrency": 1, "max_time": 3600, "retries": 0}
    crawl = Coordinator(redis_client).submit(site.url(), ignore_robots=True, **options)
    with working(redis_client):
        eventually(lambda: "/0.png" in site.page_hits())
        # An hour passes. The new revision makes the worker read the deadline again.
        redis_client.hincrby(f"{REGISTRY}:later_crawl:{crawl.name}", "created", -3_600_000)
        crawl.adjust(rate=0.001)
        with pytest.raises(WaitTimeout):
            crawl.wait(0)  # this drops the queue, even if the worker still has the old deadline
        release.set()
        crawl.wait(60)
    assert crawl.status().skipped["max_time"] == 9

    site.routes["/flaky"] = html(*(f"/more/{n}" for n in range(20)))
    assert crawl.retry() == 1
    crawl.adjust(rate=None)
    Worker(redis_client).run(burst=True)
    assert sorted(p.url for p in crawl.pages() if not p.checked_as) == [
        site.url(),
        site.url("/flaky"),
    ]
    assert crawl.status().skipped["max_pages"] == 20


def test_no_crawl_is_complete_whose_checks_elsewhere_ran_out_of_time(redis_client, serve):
    release = threading.Event()
    other = serve({"*": html(until=release)}, address="127.0.0.2")
    site = serve({"/": Answer(f"<img src={other.url('/a')}><a href={other.url('/b')}></a>")})
    options = {"assets": True, "check_external": True, "max_time": 3600, "ignore_robots": True}
    crawl = Coordinator(redis_client).submit(site.url(), **options)
    with working(redis_client):
        eventually(other.page_hits)
        redis_client.hincrby(f"{REGISTRY}:later_crawl:{crawl.name}", "created", -3_600_000)
        crawl.adjust(rate=0.001)
        release.set()
        status = crawl.wait(60)
    assert not status.is_complete
    assert conclusion(status).endswith("not all its checks: --max-time kept out 1 URL.")


@pytest.mark.parametrize("slow", ["check", "page"])
def test_a_failed_asset_that_a_mended_page_links_to_gets_one_record(redis_client, serve, slow):
    site = serve({"/": Answer("<a href=/page></a><img src=/x>"), "*": Answer(status=500)})
    options = {"assets": True, "retries": 0, "ignore_robots": True}
    crawl = Coordinator(redis_client).submit(site.url(), **options)
    Worker(redis_client).run(burst=True)

    release, asked = threading.Event(), threading.Event()
    answers = [html(until=release), html()] if slow == "check" else [html(), html(until=release)]
    answer = in_turn(*answers)
    site.routes["/x"] = lambda hit: (answer(hit), asked.set())[0]
    site.routes["/page"] = html("/x", until=asked)
    assert crawl.retry() == 2
    with working(redis_client):
        eventually(lambda: site.page_hits()["/x"] == 3 and crawl.status().in_flight == 1)
        release.set()
        status = crawl.wait(60)
    assert paths_of(crawl, site) == ["/", "/page", "/x"]
    assert (status.statuses, status.checks, status.scheduled) == ({"200": 3}, {}, 3)


def test_a_check_keeps_its_record_if_max_pages_has_no_room_for_it_as_a_page(redis_client, serve):
    flaky = in_turn(Answer(status=500), html("/x"))
    site = serve({"/": Answer("<a href=/page></a><img src=/x>"), "/page": flaky, "/x": html()})
    crawl = Coordinator(redis_client).submit(site.url(), assets=True, retries=0, max_pages=2)
    Worker(redis_client).run(burst=True)
    crawl.retry()
    Worker(redis_client).run(burst=True)
    assert paths_of(crawl, site) == ["/", "/page", "/x"]


@pytest.fixture
def two_origins(serve):
    """The first links to the second before and after its robots.txt has answered 503."""
    second = serve({"/robots.txt": Answer(status=503), "*": html()})
    release, urls = threading.Event(), [second.url(f"/{n}") for n in range(11)]
    first = serve({"/": html(urls[0], "/later"), "/later": html(*urls, until=release)})
    return first, second, release, urls


def test_a_retry_has_all_urls_whose_robots_txt_was_unavailable(redis_client, two_origins):
    first, second, release, urls = two_origins
    crawl = Coordinator(redis_client).submit(first.url(), retries=0)
    with working(redis_client):
        eventually(lambda: crawl.status().skipped.get("robots_unavailable"))
        release.set()
        assert crawl.wait(60).skipped == {"robots_unavailable": 11}
        second.routes["/robots.txt"] = plain("")
        assert crawl.retry() == 11
        assert crawl.wait(60).skipped == {}
    assert {page.url for page in crawl.pages()} == {first.url(), first.url("/later"), *urls}
    assert set(second.page_hits().values()) == {1}


def test_they_need_no_retry_if_it_answers_while_the_crawl_runs(redis_client, two_origins):
    first, second, release, urls = two_origins
    crawl = Coordinator(redis_client).submit(first.url(), retries=0)
    with working(redis_client):
        keys = SiteKeys(
            eventually(lambda: crawl.status().skipped and crawl.status().id), "127.0.0.1"
        )
        second.routes["/robots.txt"] = plain("")
        redis_client.zadd(f"{keys.site}:robots_due", {second.origin: 1})  # five minutes pass
        redis_client.hset(keys.site, "next_refresh", 1)
        release.set()
        status = crawl.wait(60)
    assert urls[0] in {page.url for page in crawl.pages()}
    assert status.finished + status.skipped.get("robots_unavailable", 0) == 13


@pytest.mark.parametrize("max_depth", [None, 5])
def test_a_lifted_exclusion_brings_back_all_that_it_held_out(redis_client, serve, max_depth):
    found, last = threading.Event(), threading.Event()
    routes = {
        "/": html("/last", "/finds", "/x/queued", "/x/linked-again"),
        "/finds": html("/x/found-meanwhile", "/", until=found),
        "/last": html("/x/linked-again", until=last),
    }
    site = serve(routes | {"*": html()})
    options = {"concurrency": 2, "ignore_robots": True, "max_depth": max_depth}
    crawl = Coordinator(redis_client).submit(site.url(), **options)
    with working(redis_client):
        eventually(lambda: site.open == 2)
        crawl.adjust(exclude=["/x/"])
    with working(redis_client):
        found.set()
        eventually(lambda: crawl.status().skipped == {"exclude": 3})
        assert not any("/x/" in target for target in site.page_hits())
        crawl.adjust(exclude=[])
        eventually(lambda: crawl.status().finished == 5)
        last.set()
        status = crawl.wait(60)
    assert (status.finished, status.skipped) == (6, {})
    assert [row.verdict for row in crawl.sites()] == ["complete"]


@pytest.mark.parametrize(("links", "verdict"), [(["/x/1", "/x/2"], "complete"), (["/x/1"], "cut")])
def test_lifting_an_exclusion_of_the_submit_follows_later_links(
    redis_client, serve, links, verdict
):
    release = threading.Event()
    routes = {"/": html("/x/1", "/x/2", "/later"), "/later": html(*links, until=release)}
    site = serve(routes | {"*": html()})
    crawl = Coordinator(redis_client).submit(site.url(), exclude="/x/")
    with working(redis_client):
        eventually(lambda: crawl.status().skipped == {"exclude": 2})
    crawl.adjust(exclude=[])
    release.set()
    Worker(redis_client).run(burst=True)
    assert paths_of(crawl, site) == ["/", "/later", *links]
    assert crawl.status().skipped.get("exclude", 0) == 2 - len(links)
    assert [row.verdict for row in crawl.sites()] == [verdict]


def test_a_site_that_ended_before_the_lift_is_cut_until_a_retry(fleet, real_redis, serve):
    release = threading.Event()
    quick = serve({"/": html("/x/1"), "*": html()})
    slow = serve({"/": html(until=release)}, address="127.0.0.2")
    crawl = Coordinator(real_redis.url).submit([quick.url(), slow.url()], name="c", max_pages=50)
    crawl.adjust(exclude=["/x/"])
    with working(real_redis.url):
        eventually(lambda: crawl.sites()[0].verdict == "complete")
        crawl.adjust(exclude=[])
        release.set()
        crawl.wait(60)
        assert [row.verdict for row in crawl.sites()] == ["cut", "complete"]
        assert "dcrawl retry" in crawl.sites()[0].detail
        assert "--exclude '/x/'" in fleet("why", "c", quick.url("/x/1")).stdout
        assert crawl.retry() == 1
        assert crawl.wait(60).finished == 3
    assert [row.verdict for row in crawl.sites()] == ["complete", "complete"]


@pytest.mark.parametrize("max_depth", [None, 5])
def test_a_sitemap_lists_a_calendar_that_links_have_taken_past_its_budget(
    real_redis, serve, max_depth
):
    days = [f"/calendar/{date(2020, 1, 1) + timedelta(n)}" for n in range(3060)]
    site = serve({"/": html(*days)})
    site.routes["/sitemap.xml"] = plain("\n".join(map(site.url, days[:3050])))
    crawl = Coordinator(real_redis.url).submit(site.url(), sitemaps=True, max_depth=max_depth)
    Worker(real_redis.url).run(burst=True)
    assert paths_of(crawl, site) == ["/", *days[:3050]]
    assert crawl.status().skipped == {"endless": 10}


def test_links_that_an_added_exclusion_matches_take_no_room_and_no_request(redis_client, serve):
    other = serve({"*": html()})
    excluded = [*(f"/x/{n}" for n in range(30)), other.url("/x/")]
    site = serve({"/": html(*excluded, "/a"), "/a": html(), "/listed": html()})
    site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    crawl = Coordinator(redis_client).submit(site.url(), sitemaps=True, max_pages=3)
    crawl.adjust(exclude=["/x/"])
    Worker(redis_client).run(burst=True)
    assert paths_of(crawl, site) == ["/", "/a", "/listed"]
    assert (crawl.status().skipped, other.log) == ({"exclude": 31}, [])
    assert crawl.sites()[0].verdict == "complete"


def test_a_sitemap_is_read_if_max_pages_was_reached_only_for_a_moment(redis_client, serve):
    closed = serve({"/robots.txt": plain("User-agent: *\nDisallow: /")})
    site = serve({"/": html(*(closed.url(f"/{n}") for n in range(5))), "/listed": html()})
    site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    crawl = Coordinator(redis_client).submit(site.url(), sitemaps=True, max_pages=2)
    Worker(redis_client).run(burst=True)
    assert paths_of(crawl, site) == ["/", "/listed"]


def test_an_asset_that_was_found_while_it_was_excluded_is_checked(redis_client, serve):
    release = threading.Event()
    site = serve({"/": Answer("<img src=/x.png><a href=/last></a>"), "/last": html(until=release)})
    crawl = Coordinator(redis_client).submit(site.url(), assets=True)
    crawl.adjust(exclude=["/x"])
    with working(redis_client):
        eventually(lambda: crawl.status().finished)
        crawl.adjust(exclude=[])
    release.set()
    Worker(redis_client).run(burst=True)
    assert crawl.status().checks == {"404": 1}
