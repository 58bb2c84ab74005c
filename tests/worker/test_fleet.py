"""Several workers on one Redis."""

import threading
from collections import Counter

import pytest
import requests
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from dcrawl import Coordinator, InvalidInput, Worker
from tests.support.graphs import HOME, GraphParser, breadth_first, graphs
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn
from tests.support.workers import working


def fan(count, prefix="/", **answer):
    paths = [f"{prefix}{n}" for n in range(count)]
    return {prefix: html(*paths), **{path: html(prefix, **answer) for path in paths}}


@settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(
    graph=graphs(),
    count=st.integers(1, 3),
    max_depth=st.none() | st.integers(0, 6),
    max_pages=st.none() | st.integers(1, 40),
)
def test_a_fleet_finds_what_breadth_first_search_finds(
    redis_client, graph, count, max_depth, max_pages
):
    parser, reachable = GraphParser(graph), breadth_first(graph, max_depth)
    crawl = Coordinator(redis_client).submit(
        HOME, max_depth=max_depth, max_pages=max_pages, retries=0
    )
    with working(redis_client, count, html_parser=parser):
        assert crawl.wait(timeout=60).state == "done"
    urls = [page.url for page in crawl.pages()]
    crawl.delete()
    assert Counter(urls) == Counter(parser.calls) == Counter(set(urls))
    assert set(urls) <= reachable.keys()
    assert len(urls) == min(len(reachable), max_pages or len(reachable))


def test_concurrency_holds_over_workers_and_crawls_and_all_get_a_share(redis_client, serve):
    site = serve(fan(60, delay=0.02))
    with working(redis_client, 3) as workers:
        eventually(lambda: len(Coordinator(redis_client).workers()) == 3)
        crawls = [Coordinator(redis_client).submit(site.url(), concurrency=4) for _ in range(2)]
        assert [crawl.wait(timeout=60).finished for crawl in crawls] == [61, 61]
    assert 1 < site.most_open <= 4
    assert {page.worker for crawl in crawls for page in crawl.pages()} == {w.id for w in workers}


@pytest.mark.parametrize("address", ["127.0.0.1", "127.0.0.2"], ids=["one host", "two hosts"])
def test_an_endless_crawl_does_not_starve_a_later_one(redis_client, serve, address):
    endless = serve({"*": lambda hit: html(f"{hit.target}0", f"{hit.target}1")})
    small = serve(fan(20), address=address)
    coordinator = Coordinator(redis_client)
    with working(redis_client, slots=2):
        coordinator.submit(endless.url(), concurrency=2)
        eventually(lambda: len(endless.log) > 20)
        assert coordinator.submit(small.url(), concurrency=2).wait(timeout=60).finished == 21


def test_endless_sites_do_not_starve_the_others_of_their_crawl(redis_client):
    seen = set()

    class Endless:
        def get_urls(self, url):
            seen.add(url.split("/")[2])
            return [f"{url}0", f"{url}1"]

    Coordinator(redis_client).submit([f"site{n}.test" for n in range(20)])
    with working(redis_client, slots=32, html_parser=Endless()):
        eventually(lambda: len(seen) == 20)


def test_many_sites_each_get_their_own_limit(redis_client, serve):
    proxy = serve({"*": html("/a", "/b", "/c", "http://site0.test/elsewhere")})
    seeds = [f"http://site{n}.test/" for n in range(60)]
    crawl = Coordinator(redis_client).submit(seeds, max_pages=3, proxy=proxy.origin)
    with working(redis_client, 2, slots=8):
        assert crawl.wait(timeout=60).unfinished_sites == 0
    assert proxy.page_hits() == {seed + path: 1 for seed in seeds for path in ("", "a", "b")}


def test_slots_cap_a_workers_requests(redis_client, serve):
    all_taken = threading.Event()

    def page(hit):
        if site.open >= 3:
            all_taken.set()
        return html(delay=0.02, until=all_taken)

    site = serve({"/": html(*range(20)), "/robots.txt": Answer(status=404), "*": page})
    Coordinator(redis_client).submit(site.url(), concurrency=20)
    Worker(redis_client, slots=3).run(burst=True)
    assert (site.most_open, len(site.page_hits())) == (3, 21)


def test_a_burst_worker_stays_for_a_retry(redis_client, serve):
    site = serve({"/": in_turn(Answer(status=500), html())})
    crawl = Coordinator(redis_client).submit(site.url())
    Worker(redis_client).run(burst=True)
    assert crawl.status().statuses == {"200": 1}
    assert Coordinator(redis_client).workers() == []


def test_a_worker_that_stops_hands_back_what_it_holds(redis_client, serve):
    release = threading.Event()
    site = serve(fan(3, until=release))
    crawl = Coordinator(redis_client).submit(site.url())
    with working(redis_client, lease_timeout=3600):
        eventually(lambda: site.open == 3)
    status = crawl.status()
    assert (status.queued, status.in_flight, status.finished) == (3, 0, 1)
    release.set()
    Worker(redis_client).run(burst=True)
    assert [page.attempts for page in crawl.pages()] == [1] * 4


def test_a_session_reaches_only_the_crawls_that_it_is_for(redis_client, serve):
    mine, theirs = serve({"/": html()}), serve({"/": html()})
    Coordinator(redis_client).submit(mine.url(), name="mine")
    Coordinator(redis_client).submit(theirs.url(), name="theirs")
    with requests.Session() as session:
        with pytest.raises(InvalidInput, match="crawls="):
            Worker(redis_client, session=session)
        Worker(redis_client, session=session, crawls=["mine"]).run(burst=True)
    assert (len(mine.log), len(theirs.log)) == (2, 0)
