"""A worker's side of faults that are easier to stage in one process."""

import itertools

import pytest

from dcrawl import Coordinator, Worker
from dcrawl._frontier.commits import AddLinks
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable
from dcrawl._worker.site import SiteWork
from tests.support.frontier import Site
from tests.support.graphs import HOME, Graph, GraphParser
from tests.support.waiting import eventually
from tests.support.workers import working


def test_redis_forgets_the_first_part_of_a_pages_links(redis_client, monkeypatch):
    run, rollbacks = Store.run, []

    def forgetful(store, script, keys, message, payloads=()):
        actions = [type(commit) for commit in getattr(message, "commits", [])]
        if rollbacks or actions != [AddLinks]:
            return run(store, script, keys, message, payloads)
        before = {key: redis_client.dump(key) for key in redis_client.keys("*site.test*:*")}
        rollbacks.append(run(store, script, keys, message, payloads))
        redis_client.delete(*redis_client.keys("*{site.test}*"))
        for key, dumped in before.items():
            redis_client.restore(key, 0, dumped, replace=True)
        return rollbacks[0]

    monkeypatch.setattr(Store, "run", forgetful)
    crawl = Coordinator(redis_client).submit(HOME, max_pages=1)
    graph = Graph({HOME: [f"{HOME}{n}" for n in range(1100)]})
    Worker(redis_client, html_parser=GraphParser(graph)).run(burst=True)
    assert (len(rollbacks), crawl.status().skipped) == (1, {"max_pages": 1100})


def test_after_a_quarantine_a_worker_serves_other_crawls_again(redis_client):
    numbers = itertools.count()

    class Parser:
        def get_urls(self, url):
            return [f"{HOME}{next(numbers)}" for _ in "ab"] if url.startswith(HOME) else []

    coordinator = Coordinator(redis_client)
    endless = coordinator.submit(HOME, ignore_robots=True)
    site = Site(redis_client, None, endless.status().id)
    for _ in range(2):
        site.expire(*site.lease(lease_ms=1))
    with working(redis_client, html_parser=Parser()):
        next(itertools.islice(endless.pages(follow=True), 10, None))
        assert coordinator.submit("https://other.test/").wait(timeout=60).state == "done"


def test_a_site_that_ends_just_before_an_outage_is_still_reported(redis_client, monkeypatch):
    start_tasks, outages = SiteWork.start_tasks, []

    def unlucky(site):
        if site.has_ended and not outages:
            outages.append(RedisUnavailable("cut"))
            raise outages[0]
        return start_tasks(site)

    monkeypatch.setattr(SiteWork, "start_tasks", unlucky)
    crawl = Coordinator(redis_client).submit(HOME)
    with working(redis_client, html_parser=GraphParser(Graph({HOME: []}))):
        eventually(lambda: crawl.status().state == "done")  # `wait` would end it by itself
    assert outages


def test_ctrl_c_in_the_middle_of_a_page_hands_it_back(redis_client, serve, monkeypatch):
    def interrupted(*arguments):
        raise KeyboardInterrupt

    monkeypatch.setattr("dcrawl._worker.processor.read_response", interrupted)
    crawl = Coordinator(redis_client).submit(serve({}).url())
    with pytest.raises(KeyboardInterrupt):
        Worker(redis_client).run()
    assert (crawl.status().queued, crawl.status().in_flight) == (1, 0)
