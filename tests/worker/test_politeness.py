"""The pace, as the server sees it. Times are checked only from below, where load cannot reach."""

import itertools
import threading
from email.utils import formatdate

import pytest

from dcrawl import Coordinator
from dcrawl._frontier.keys import SiteKeys
from dcrawl._transport import FetchResult
from dcrawl._worker.responses import retry_after_ms
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, plain
from tests.support.workers import working


def pages(count):
    return {"/": html(*(f"/{n}" for n in range(count))), "*": html()}


def test_the_rate_holds_over_workers_and_crawls(redis_client, serve):
    site, coordinator = serve(pages(15)), Coordinator(redis_client)
    crawls = [coordinator.submit(site.url(), rate=20) for _ in range(2)]
    with working(redis_client, 3):
        elapsed = max(crawl.wait(timeout=60).elapsed for crawl in crawls)
    assert len(site.log) == 34
    assert elapsed >= 33 / 20


def test_crawl_delay_beats_a_faster_rate_and_forbidden_pages_take_no_turn(redis_client, serve):
    site = serve(
        {"/robots.txt": plain("User-agent: *\nCrawl-delay: 0.25\nDisallow: /no"), **pages(3)}
    )
    forbidden = [site.url(f"/no/{n}") for n in range(300)]  # 75 s, if each took a turn
    crawl = Coordinator(redis_client).submit([site.url(), *forbidden], rate=100)
    with working(redis_client, 2):
        status = crawl.wait(timeout=60)
    assert (status.finished, status.skipped) == (4, {"robots": 300})
    assert status.elapsed >= 4 * 0.25


def test_retry_after_holds_the_whole_host(redis_client, serve):
    busy = Answer(status=429, headers={"Retry-After": "2"})
    site = serve(pages(3) | {"/0": in_turn(busy, html())})
    crawl = Coordinator(redis_client).submit(site.url(), concurrency=1)
    with working(redis_client):
        assert crawl.wait(timeout=60).statuses == {"200": 4}
    gaps = {a.target: b.time - a.time for a, b in reversed(list(itertools.pairwise(site.log)))}
    assert gaps["/0"] >= 1.99


def test_retry_after_shows_in_the_status(redis_client, serve):
    site = serve({"/": Answer(status=429, headers={"Retry-After": "200"})})
    crawl = Coordinator(redis_client).submit(site.url())
    with working(redis_client):
        assert 100 < eventually(lambda: crawl.status().held_for) <= 200


@pytest.mark.parametrize(
    ("headers", "hold"),
    [
        ({"retry-after": " 7 "}, 7000),
        ({"retry-after": "86400"}, 300_000),
        (
            {"retry-after": formatdate(1_000_060, usegmt=True), "date": formatdate(1_000_000)},
            60_000,
        ),
        ({"retry-after": formatdate(0, usegmt=True)}, None),
        *(({"retry-after": value}, None) for value in ("-5", "nan", "soon", "")),
    ],
)
def test_retry_after_in_its_forms(headers, hold):
    assert retry_after_ms(FetchResult(None, 0, 429, headers)) == hold


def test_a_site_that_was_given_up_gets_records_but_no_more_requests(redis_client, serve):
    site = serve({"/": html(*(f"/{n}" for n in range(500))), "*": Answer(status=502)})
    healthy = serve(pages(5), address="127.0.0.2")
    crawl = Coordinator(redis_client).submit(
        [site.url(), healthy.url()], ignore_robots=True, concurrency=32
    )
    key = SiteKeys(crawl.status().id, "127.0.0.1").site
    with working(redis_client):
        eventually(lambda: int(redis_client.hget(key, "troubles") or 0) >= 24)
        redis_client.hincrby(key, "troubled_since", -300_000)
        status = crawl.wait(timeout=60)
    assert status.statuses["200"] == 1 + 6
    assert status.errors["site_down"] > 400
    assert len(site.log) < 100


def test_sites_that_hang_leave_slots_for_one_that_answers(redis_client, serve):
    never, healthy = threading.Event(), "http://healthy.test/"
    hanging = [f"http://hanging{n}.test/" for n in range(6)]
    routes = {seed: html(*range(20)) for seed in [*hanging, healthy]}
    proxy = serve(routes | {"*": lambda hit: html(until=None if healthy in hit.target else never)})
    options = {"proxy": proxy.origin, "ignore_robots": True, "timeout": 600}
    with working(redis_client, slots=32):
        Coordinator(redis_client).submit(hanging, **options)
        eventually(lambda: proxy.open >= 24)
        assert Coordinator(redis_client).submit(healthy, **options).wait(timeout=60).finished == 21
