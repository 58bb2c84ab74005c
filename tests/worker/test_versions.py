"""Crawls that a later dcrawl has submitted, and what the first release can see of them."""

import json

import msgspec
import pytest
from redis import ResponseError

from dcrawl import Coordinator, CrawlExists, Worker
from dcrawl._frontier import entries, registry
from dcrawl._frontier.keys import REGISTRY
from dcrawl._frontier.store import Store
from dcrawl._model.options import CRAWL_VERSION, Options
from dcrawl._worker import ManagedWorker
from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working

LATER = CRAWL_VERSION + 1


class OldWorkerStatus(msgspec.Struct):
    id: str
    slots: int
    open: int
    finished: int


def change_stored_options(client, name, **changes):
    key = f"{REGISTRY}:crawl:{name}"
    client.hset(key, "options", json.dumps(json.loads(client.hget(key, "options")) | changes))
    client.hincrby(key, "version")


@pytest.fixture
def submit_later_version(redis_client, monkeypatch):
    def submit(url, name):
        with monkeypatch.context() as patch:
            patch.setattr(Options, "crawl_version", LATER)
            patch.setattr(entries, "CRAWL_VERSION", LATER)
            return Coordinator(redis_client).submit(url, name=name)

    return submit


@pytest.mark.parametrize(
    ("change", "named"), [({"transport": "pigeon"}, "--transport"), ({"moods": 2}, "--moods")]
)
def test_a_crawl_with_an_unknown_option_waits_and_the_others_go_on(
    redis_client, serve, change, named
):
    coordinator, site = Coordinator(redis_client), serve({"*": html()})
    strange = coordinator.submit(site.url("/strange"), name="strange")
    change_stored_options(redis_client, "strange", **change)
    with working(redis_client):
        assert coordinator.submit(site.url("/plain")).wait(60).state == "done"
        eventually(lambda: any(worker.unsupported for worker in coordinator.workers()))
        status = strange.status()
    assert (status.state, status.queued, status.limited_by) == ("running", 1, "unsupported")
    assert named in status.limited_because
    assert site.page_hits() == {"/plain": 1}


def test_a_worker_leaves_a_crawl_that_gets_an_unknown_value_and_returns_after(redis_client, serve):
    coordinator, site = Coordinator(redis_client), serve({"/": html("/a"), "/a": html()})
    crawl = coordinator.submit(site.url(), name="c", rate=0.001, ignore_robots=True)
    with working(redis_client):
        eventually(lambda: crawl.status().finished == 1)
        change_stored_options(redis_client, "c", transport="pigeon", rate=None)
        eventually(lambda: [worker.unsupported for worker in coordinator.workers()] == [["c"]])
        assert site.page_hits() == {"/": 1}
        change_stored_options(redis_client, "c", transport="curl")
        assert crawl.wait(60).finished == 2


def test_a_crawl_of_a_later_version_waits_for_a_worker_that_knows_it(
    redis_client, serve, submit_later_version, monkeypatch
):
    site = serve({"/": html("/a"), "/a": html()})
    crawl = submit_later_version(site.url(), "later")
    Worker(redis_client).run(burst=True)
    assert site.log == []
    assert [found.name for found in Coordinator(redis_client).crawls()] == ["later"]
    with pytest.raises(CrawlExists):
        Coordinator(redis_client).submit(site.url(), name="later")

    monkeypatch.setattr(entries, "CRAWL_VERSION", LATER)
    Worker(redis_client).run(burst=True)
    assert (crawl.status().state, crawl.status().finished) == ("done", 2)
    crawl.delete()
    assert redis_client.keys() == []


def test_a_worker_that_reports_no_version_is_not_counted_for_a_later_crawl(
    redis_client, submit_later_version, monkeypatch
):
    later = submit_later_version("http://site.test/", "later")
    plain = Coordinator(redis_client).submit("http://site.test/", name="plain")
    old = OldWorkerStatus(id="old", slots=1, open=0, finished=0)
    registry.Registry(Store(redis_client)).announce(old, lease_ms=60_000)
    status = later.status()
    assert (status.workers, status.limited_by) == (0, "unsupported")
    assert f"On old, dcrawl is too old for a crawl of version {LATER}" in status.limited_because
    assert plain.status().workers == 1

    monkeypatch.setattr("dcrawl._worker.config.CRAWL_VERSION", LATER)
    ManagedWorker(redis_client).announce()
    assert later.status().workers == 1
    assert later.status().limited_by != "unsupported"


def test_it_is_listed_where_the_first_release_never_looks(redis_client, submit_later_version):
    submit_later_version("http://site.test/", "later")
    Coordinator(redis_client).submit("http://site.test/", name="plain")
    for index in "names", "live":
        assert redis_client.smembers(f"{REGISTRY}:{index}") == {b"plain"}
    # That release begins with this command, whatever it is to do with a crawl of that name.
    with pytest.raises(ResponseError, match="WRONGTYPE"):
        redis_client.hgetall(f"{REGISTRY}:crawl:later")
