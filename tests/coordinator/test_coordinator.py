from concurrent.futures import Future

import pytest
import redis
from fakeredis import FakeRedis, FakeServer

import dcrawl
from dcrawl import Coordinator, Worker
from dcrawl._coordinator.client import Client
from dcrawl._coordinator.reader import read_batches
from dcrawl._model.options import Options
from dcrawl._solo import read_while_working
from tests.support.frontier import Site, finished
from tests.support.graphs import HOME, Graph, GraphParser
from tests.support.workers import working

TWO_PAGES = Graph({HOME: [HOME + "a", "https://other.test/"]})


def work(client):
    Worker(client, html_parser=GraphParser(TWO_PAGES)).run(burst=True)


def test_status_follows_a_crawl_from_its_seed_to_its_end(redis_client):
    crawl = Coordinator(redis_client).submit(HOME)
    before = crawl.status()
    assert (before.state, before.scheduled, before.queued, before.workers) == ("running", 1, 1, 0)
    work(redis_client)
    after = crawl.wait()
    assert (after.state, after.scheduled, after.finished) == ("done", 2, 2)
    assert after.skipped == {"off_site": 1}


@pytest.mark.parametrize("settings", [{"decode_responses": True}, {"protocol": 2}, {"protocol": 3}])
@pytest.mark.parametrize("kind", ["fakeredis", "redis-server"])
def test_any_client_will_do(request, kind, settings):
    if kind == "fakeredis":
        client = FakeRedis(server=FakeServer(), **settings)
    else:
        client = redis.Redis.from_url(request.getfixturevalue("real_redis").url, **settings)
    with working(client, html_parser=GraphParser(TWO_PAGES)):
        crawl = Coordinator(client).submit(HOME, name="é")
        assert [page.url for page in crawl.pages(follow=True)] == [HOME, HOME + "a"]
    assert [crawl.name for crawl in Coordinator(client).crawls()] == ["é"]


def test_a_name_that_exists_is_refused_and_nothing_changes(redis_client):
    coordinator = Coordinator(redis_client)
    crawl = coordinator.submit(HOME, name="taken")
    keys = sorted(redis_client.keys())
    with pytest.raises(dcrawl.CrawlExists):
        coordinator.submit("https://other.test/", name="taken", max_pages=1)
    assert sorted(redis_client.keys()) == keys
    work(redis_client)
    assert crawl.status().finished == 2


def test_delete_removes_every_key_and_frees_the_name(redis_client):
    coordinator = Coordinator(redis_client)
    old = coordinator.submit(HOME, name="again", max_depth=3)
    work(redis_client)
    old.delete()
    assert redis_client.keys() == []
    assert coordinator.submit(HOME, name="again").status().finished == 0
    with pytest.raises(dcrawl.UnknownCrawl):
        old.status()


def test_a_crawl_of_many_sites_is_counted_anew_after_a_retry_and_deleted_whole(real_redis):
    seeds, failing = [f"https://site{n}.test/" for n in range(60)], {"https://site7.test/"}

    class Parser:
        def get_urls(self, url):
            if url in failing:
                raise OSError("down")
            return []

    crawl = Coordinator(real_redis.url).submit(seeds, retries=0)
    for errors in 1, 0:
        Worker(real_redis.url, html_parser=Parser()).run(burst=True)
        status = crawl.status()
        assert (status.state, status.finished, sum(status.errors.values())) == ("done", 60, errors)
        if failing:
            failing.clear()
            assert Coordinator(real_redis.url).get(crawl.name).retry() == 1
    crawl.delete()
    assert real_redis.client.keys() == []


def test_only_those_who_bring_no_worker_are_told_to_start_one(redis_client, monkeypatch, caplog):
    monkeypatch.setattr("dcrawl._coordinator.waiting._WARN_AFTER", 0)
    monkeypatch.setattr("dcrawl._coordinator.reader._POLL_INTERVAL", 0)
    monkeypatch.setattr("dcrawl._coordinator.reader.next_poll_time", lambda *_: 0)
    crawl = Client(redis_client).submit([HOME], Options())
    with_workers, without = read_while_working(crawl, Future()), read_batches(crawl, follow=True)
    for batches, warnings in (with_workers, 0), (without, 1):
        for _ in range(4):
            assert next(batches) == []
        assert caplog.text.count("no worker is alive") == warnings


def test_wait_times_out_and_the_crawl_goes_on(redis_client):
    crawl = Coordinator(redis_client).submit(HOME)
    with pytest.raises(TimeoutError):
        crawl.wait(timeout=0.05)
    assert crawl.status().state == "running"


def test_the_end_is_noticed_though_the_last_worker_died_before_it_could_tell(redis_client):
    crawl = Coordinator(redis_client).submit(HOME, ignore_robots=True)
    site = Site(redis_client, None, crawl.status().id)
    site.exchange(finished(site.lease()[0]))
    assert crawl.wait(timeout=60).state == "done"


def test_a_crawl_that_has_ended_cannot_be_steered(redis_client):
    crawl = Coordinator(redis_client).submit(HOME)
    work(redis_client)
    for command in crawl.pause, crawl.resume, crawl.cancel:
        with pytest.raises(dcrawl.DcrawlError, match="it is done"):
            command()


@pytest.mark.parametrize(
    ("urls", "options", "cause"),
    [
        ([], {}, "no URL"),
        (None, {}, "must be a string"),
        ("ftp://site.test/", {}, "not a valid http"),
        (HOME, {"name": "a/b"}, "name must be"),
        (HOME, {"max_pages": 0}, "max_pages must be a whole number, 1 or more"),
        (HOME, {"max_depth": True}, "max_depth must be a whole number"),
        (HOME, {"max_page": 1}, "did you mean max_pages"),
        (HOME, {"rate": float("nan")}, "rate must be a number"),
        (HOME, {"timeout": float("inf")}, "timeout must be at most"),
        (HOME, {"scope": "world"}, "scope must be one of host, origin"),
        (HOME, {"exclude": "("}, "not a regular expression"),
        (HOME, {"headers": {"A": "b\r\nC: d"}}, "on one line"),
        (HOME, {"proxy": "ftp://ann:secret@proxy.test"}, r"ann:\*\*\*@"),
    ],
)
def test_bad_input_names_its_cause_and_stores_nothing(urls, options, cause):
    client = FakeRedis(server=FakeServer())
    with pytest.raises(dcrawl.InvalidInput, match=cause):
        Coordinator(client).submit(urls, **options)
    assert client.keys() == []
