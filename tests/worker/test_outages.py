"""A site that goes away is waited for. A bad page, or a site that never answered, is not."""

import threading

import pytest

from dcrawl import Coordinator, Worker
from dcrawl._frontier.keys import SiteKeys
from tests.support.waiting import eventually
from tests.support.website import Answer, Raw, html, plain
from tests.support.workers import working


class Flaky:
    """A site that goes away after its first page. `spares` are targets that it still answers."""

    def __init__(self, serve, pages, failure, spares=()):
        self.is_back = threading.Event()
        self.site = serve({"*": self.answer})
        self.pages, self.failure, self.spares = pages, failure, spares

    def answer(self, hit):
        has_begun = self.site.page_hits().total() > 1
        if has_begun and not self.is_back.is_set() and hit.target not in self.spares:
            return self.failure
        if hit.target == "/robots.txt":
            return plain("")
        return html(*range(self.pages)) if hit.target == "/" else html()


@pytest.mark.parametrize(
    ("pages", "failure", "spares"),
    [
        (40, Answer(status=503), ()),
        (40, Answer(status=500), ["/robots.txt"]),
        (1, Raw([]), ()),
        (1, Answer(status=502), ["/robots.txt"]),
        (1, Answer(status=522), ["/robots.txt"]),
    ],
)
def test_an_outage_uses_up_no_try(real_redis, serve, pages, failure, spares):
    flaky = Flaky(serve, pages, failure, spares)
    healthy = serve({"/": html()}, address="127.0.0.2")
    crawl = Coordinator(real_redis.url).submit([flaky.site.url(), healthy.url()], retries=0)
    with working(real_redis.url, 2):
        eventually(lambda: crawl.status().away_sites and crawl.status().unfinished_sites == 1)
        eventually(lambda: "is away" in (crawl.status().limited_because or ""))
        assert crawl.status().finished == 2
        flaky.is_back.set()
        status = crawl.wait(60)
    assert (status.statuses, status.errors) == ({"200": pages + 2}, {})
    assert {page.attempts for page in crawl.pages()} == {1}


def test_a_site_is_asked_seldom_and_given_up_when_patience_runs_out(redis_client, serve):
    flaky = Flaky(serve, 500, Answer(status=500))
    crawl = Coordinator(redis_client).submit(flaky.site.url(), patience=2)
    Worker(redis_client).run(burst=True)
    assert crawl.status().elapsed >= 2
    assert crawl.status().errors == {"site_down": 500}
    assert len(flaky.site.log) < 40

    flaky.is_back.set()
    assert crawl.retry() == 500
    Worker(redis_client).run(burst=True)
    assert crawl.status().statuses == {"200": 501}


def test_a_robots_txt_is_waited_for_too(redis_client, serve):
    flaky = Flaky(serve, 2, Answer(status=503))
    crawl = Coordinator(redis_client).submit(flaky.site.url(), retries=0)
    with working(redis_client):
        eventually(lambda: crawl.status().away_sites)
        keys = SiteKeys(crawl.status().id, "127.0.0.1")
        redis_client.zadd(f"{keys.site}:robots_due", {flaky.site.origin: 1})  # a day passes
        redis_client.hset(keys.site, "next_refresh", 1)
        asked = len(flaky.site.log)
        eventually(lambda: any(hit.target == "/robots.txt" for hit in flaky.site.log[asked:]))
        flaky.is_back.set()
        assert crawl.wait(60).statuses == {"200": 3}


@pytest.mark.parametrize("bad", [1, 6])
@pytest.mark.parametrize("options", [{}, {"ignore_robots": True}, {"concurrency": 1}])
def test_bad_pages_are_no_outage(real_redis, serve, bad, options):
    site = serve({"/": html(*range(bad), "/good"), "/good": html(), "*": Answer(status=500)})
    site.routes["/robots.txt"] = plain("")
    crawl = Coordinator(real_redis.url).submit(site.url(), retries=1, **options)
    Worker(real_redis.url).run(burst=True)
    assert crawl.status().statuses == {"200": 2, "500": bad}
    assert [site.page_hits()[f"/{n}"] for n in range(bad)] == [2] * bad
    assert bad > 1 or site.page_hits()["/"] == site.page_hits()["/good"] == 1


def test_bad_pages_at_the_end_do_not_make_a_site_that_passes_its_probes_count_as_down(
    redis_client, serve
):
    site = serve({"/": html(*range(40)), "/robots.txt": plain(""), "*": Raw([])})
    crawl = Coordinator(redis_client).submit(site.url(), retries=0, patience=0.5)
    Worker(redis_client).run(burst=True)
    assert "site_down" not in crawl.status().errors
    assert len(site.page_hits()) == 41


def test_another_origin_that_never_answered_is_not_waited_for(redis_client, serve):
    closed = serve({})
    closed.close()
    site = serve({"/": html(closed.url())})
    crawl = Coordinator(redis_client).submit(site.url(), retries=0)
    Worker(redis_client).run(burst=True)
    assert (crawl.status().errors, site.page_hits()) == ({"connect": 1}, {"/": 1})


def test_a_retry_fetches_a_failed_sitemap_again(redis_client, serve):
    site = serve({"/": html(), "/listed": html(), "/sitemap.xml": Answer(status=500)})
    crawl = Coordinator(redis_client).submit(site.url(), sitemaps=True, retries=0)
    Worker(redis_client).run(burst=True)
    assert crawl.status().sitemaps == {"status_500": 1}
    site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    assert crawl.retry() == 1
    Worker(redis_client).run(burst=True)
    assert (crawl.status().sitemaps, crawl.status().finished) == ({"read": 1}, 2)
    assert crawl.retry() == 0
