"""Retrying, adjusting, and what a crawl says of its sites and its pace."""

import threading

import pytest

from dcrawl import Coordinator, DcrawlError, InvalidInput, Worker
from dcrawl._transport import Fetcher
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working


def crawled(client, seeds, **options):
    crawl = Coordinator(client).submit(seeds, retries=0, **options)
    Worker(client).run(burst=True)
    return crawl


def answers(crawl, site):
    return sorted((p.url.removeprefix(site.origin), p.error or p.status) for p in crawl.pages())


def test_a_retry_runs_only_what_failed_and_replaces_its_records(redis_client, serve):
    site = serve(
        {
            "/": html("/flaky", "/gone", "/down"),
            "/flaky": in_turn(Answer(status=500), html("/behind", "/", title="Back")),
            "/down": Answer(status=500),
            "/behind": html(),
        }
    )
    crawl = crawled(redis_client, site.url(), content="html")
    assert crawl.retry() == 2
    assert (crawl.status().state, crawl.status().queued) == ("running", 2)
    Worker(redis_client).run(burst=True)

    expected = [("/", 200), ("/behind", 200), ("/down", 500), ("/flaky", 200), ("/gone", 404)]
    assert answers(crawl, site) == expected
    assert site.page_hits() == {"/": 1, "/gone": 1, "/behind": 1, "/flaky": 2, "/down": 2}
    status = crawl.wait(10)
    assert (status.state, status.scheduled, status.finished) == ("done", 5, 5)
    assert status.statuses == {"200": 3, "404": 1, "500": 1}
    assert len(list(crawl.pages(follow=True))) == 5
    assert crawl.retry() == 1


@pytest.mark.parametrize("hangs", [False, True])
def test_a_retry_asks_again_for_a_robots_txt_that_could_not_be_had(
    redis_client, serve, monkeypatch, hangs
):
    start = Fetcher.start

    def start_impatiently(fetcher, request):
        request.timeout = 0.1
        start(fetcher, request)

    robots = Answer(status=500, until=threading.Event() if hangs else None)
    site = serve({"/robots.txt": robots, "/": html("/a"), "/a": html()})
    with monkeypatch.context() as patch:
        if hangs:  # the crawl's own timeout would also cut the retry short on a busy machine
            patch.setattr(Fetcher, "start", start_impatiently)
        crawl = crawled(redis_client, site.url())
    assert crawl.status().reason == "no_seed_fetched"
    site.routes["/robots.txt"] = plain("")
    with working(redis_client):
        assert crawl.retry() == 1
        status = crawl.wait(60)
    assert (status.state, status.notes, status.skipped, status.errors) == ("done", [], {}, {})
    assert answers(crawl, site) == [("/", 200), ("/a", 200)]


def test_only_a_crawl_that_has_run_out_can_be_retried(redis_client, serve):
    site = serve({"/": html()})
    done = crawled(redis_client, site.url())
    assert (done.retry(), done.status().state) == (0, "done")
    with pytest.raises(DcrawlError, match="it is running"):
        Coordinator(redis_client).submit(site.url()).retry()


def test_pace_and_exclusions_change_on_a_running_crawl(redis_client, serve):
    site = serve({"/": html("/a", "/drop/1", "/drop/2"), "/a": html("/drop/3", "/b"), "/b": html()})
    crawl = Coordinator(redis_client).submit(site.url(), rate=0.001, ignore_robots=True)
    with working(redis_client):
        eventually(lambda: crawl.status().finished == 1)
        eventually(lambda: crawl.status().workers)  # its heartbeat has a thread of its own
        assert crawl.status().limited_by in ("rate", "workers")
        crawl.adjust(rate=None, exclude=["/drop/"])
        status = crawl.wait(60)
    assert set(site.page_hits()) == {"/", "/a", "/b"}
    assert (status.skipped, status.scheduled) == ({"exclude": 3}, 3)
    with pytest.raises(DcrawlError, match="it is done"):
        crawl.adjust(rate=1)


def test_more_concurrency_is_taken_up(redis_client, serve):
    release = threading.Event()
    site = serve({"/": html(*range(9)), "*": html(until=release)})
    crawl = Coordinator(redis_client).submit(site.url(), concurrency=1, ignore_robots=True)
    with working(redis_client):
        eventually(lambda: crawl.status().limited_by == "concurrency")
        crawl.adjust(concurrency=5)
        eventually(lambda: site.open == 5)
        release.set()
        crawl.wait(60)
    assert site.most_open == 5


@pytest.mark.parametrize("change", [{"max_pages": 1}, {"rate": -1}, {"exclude": "("}])
def test_a_wrong_change_names_its_option(redis_client, change):
    crawl = Coordinator(redis_client).submit("http://site.test/")
    with pytest.raises(InvalidInput, match=next(iter(change))):
        crawl.adjust(**change)


@pytest.mark.parametrize(
    ("routes", "limiter"),
    [
        ({"/robots.txt": plain("User-agent: *\nCrawl-delay: 100")}, "crawl_delay"),
        ({"/": Answer(status=429, headers={"Retry-After": "100"})}, "retry_after"),
    ],
)
def test_what_limits_a_crawl(real_redis, serve, routes, limiter):
    crawl = Coordinator(real_redis.url).submit(serve(routes).url())
    assert crawl.status().limited_by == "no_workers"
    with working(real_redis.url):
        eventually(lambda: crawl.status().limited_by == limiter)


def test_each_site_has_a_verdict(redis_client, serve):
    kinds = {
        "complete": {"/": html("/gone")},
        "cut": {"*": html(*range(9))},
        "blocked": {"/robots.txt": plain("User-agent: *\nDisallow: /")},
        "blocked too": {"/": Answer(status=403)},
        "unreachable": {"/": moved("http://elsewhere.test/")},
    }
    seeds = [serve(r, address=f"127.0.0.{n}").url() for n, r in enumerate(kinds.values(), 1)]
    crawl = Coordinator(redis_client).submit(
        [*seeds, seeds[0].replace("0.0.1", "0.0.9")], max_pages=5, retries=0
    )
    assert {site.verdict for site in crawl.sites()} == {"unfinished"}
    Worker(redis_client).run(burst=True)
    verdicts = [site.verdict for site in crawl.sites()]
    assert verdicts == [*(kind.split()[0] for kind in kinds), "unreachable"]


def test_the_activity_adds_up_to_the_pages(redis_client, serve):
    site = serve({"/": html(*range(20), "/gone"), "/gone": Answer(status=410), "*": html()})
    activity = crawled(redis_client, site.url())._crawl.activity()
    assert sum(activity.rates) * activity.step == pytest.approx(22, abs=0.5)
    assert [(m.problem, m.url) for m in activity.mishaps] == [("410", site.url("/gone"))]


def test_a_long_crawl_keeps_few_steps(redis_client):
    crawl = Coordinator(redis_client).submit("http://site.test/")
    for _ in range(3):
        crawl._crawl.registry.report_statistics(crawl._crawl.entry, {}, pages=1000, over_ms=1000)
        redis_client.hincrby(f"dcrawl:v1:{{registry}}:crawl:{crawl.name}", "created", -3_600_000)
    activity = crawl._crawl.activity()
    assert 120 < len(activity.rates) <= 240
    assert sum(activity.rates) * activity.step == pytest.approx(3000, rel=0.01)


def test_a_follower_of_a_retry_gets_only_the_new_record(redis_client, serve):
    site = serve({"/": html("/a"), "/a": in_turn(Answer(status=500), html())})
    crawl = crawled(redis_client, site.url())
    crawl._crawl.registry.add_to_next_round(crawl._crawl.entry, ["127.0.0.1"])
    crawl._crawl.registry.retry(crawl._crawl.entry, None)  # as if `retry` had got no further
    pages = crawl.pages(follow=True)
    assert next(pages).url == site.url()
    Worker(redis_client).run(burst=True)
    assert [page.status for page in pages] == [200]
