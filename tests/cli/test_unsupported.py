"""A crawl that a newer dcrawl has submitted, with an option that this one does not know."""

import json

import pytest

from dcrawl import Coordinator, UnsupportedCrawl, WaitTimeout, Worker
from dcrawl._frontier.store import Store
from dcrawl._handlers import enqueue_done_job, queue_in
from tests.support.unsupported import announced_worker, edit_stored_options, refusing_worker
from tests.support.waiting import eventually
from tests.support.website import Answer, html

SEED = "http://127.0.0.1:9/"


@pytest.fixture
def newer(real_redis):
    crawl = Coordinator(real_redis.url).submit(SEED, name="newer", max_time=1000)
    edit_stored_options(real_redis.client, "newer", api_key="hush")
    return crawl


def test_the_status_says_why_it_waits(fleet, newer, real_redis):
    client = real_redis.client
    Coordinator(client).submit(SEED, name="usual")
    assert newer.status().limited_by == "no_workers"

    with refusing_worker(client, "newer"):
        status, other = json.loads(fleet("status", "--json").stdout)["crawls"]
        assert (status["limited_by"], status["workers"]) == ("unsupported", 0)
        assert "'--api-key': upgrade dcrawl" in status["limited_because"]
        assert (other["limited_by"], other["workers"]) == (None, 1)
        for arguments in (), ("newer",):
            assert status["limited_because"] in fleet("status", *arguments).stdout
        assert "unfinished" in fleet("status", "newer", "--sites").stdout

        with announced_worker(client, "new"):
            assert (newer.status().limited_by, newer.status().workers) == (None, 1)


def test_wait_logs_the_standstill_once(newer, real_redis, monkeypatch, caplog):
    monkeypatch.setattr("dcrawl._coordinator.waiting._WARN_AFTER", 0)
    with refusing_worker(real_redis.client, "newer"):
        for _ in range(4):
            with pytest.raises(WaitTimeout):
                newer.wait(timeout=0)
    assert caplog.text.count("upgrade dcrawl") == 1


def test_it_can_be_watched_and_controlled(fleet, newer, real_redis):
    with refusing_worker(real_redis.client, "newer"):
        watch = fleet.start("status", "newer", "--watch")
        eventually(lambda: "upgrade dcrawl" in watch.log.read_text())
    for command, state in ("pause", "paused"), ("resume", "running"), ("cancel", "cancelled"):
        fleet(command, "newer")
        assert fleet.status("newer")["state"] == state
    assert watch.wait() == 1
    assert "it was cancelled" in fleet("wait", "newer", code=1).stderr
    fleet("delete", "newer")
    assert Coordinator(real_redis.url).crawls() == []


@pytest.mark.parametrize(
    "command",
    [
        "adjust newer --rate 1",
        "export newer",
        "export newer --follow",
        "report newer",
        "why newer /",
    ],
)
def test_what_needs_its_options_fails_in_one_line(fleet, newer, command):
    [line] = fleet(*command.split(), code=1).stderr.splitlines()
    assert line.endswith("'--api-key': upgrade dcrawl")
    assert "hush" not in line


def test_a_retry_is_refused_before_it_changes_anything(real_redis, serve):
    site = serve({"/": html("/a"), "/a": Answer(status=500)})
    crawl = Coordinator(real_redis.url).submit(site.url(), name="newer", retries=0)
    Worker(real_redis.url).run(burst=True)
    edit_stored_options(real_redis.client, "newer", render="lazily")
    with pytest.raises(UnsupportedCrawl):
        crawl.retry()
    assert crawl.wait().state == "done"


def test_its_last_job_is_left_to_a_worker_that_can_read_it(real_redis):
    store = Store(real_redis.url)
    crawl = Coordinator(real_redis.url).submit(SEED, name="newer", on_done="some.function")
    crawl.cancel()
    for render, jobs in ("lazily", 0), ("never", 1):
        edit_stored_options(real_redis.client, "newer", render=render)
        assert enqueue_done_job(store, crawl._crawl.entry)
        assert queue_in(store, None).count == jobs
