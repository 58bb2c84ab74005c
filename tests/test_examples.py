import json
import signal
import sqlite3
import sys
import threading
import time
from contextlib import closing
from pathlib import Path

import pytest
import rq

import dcrawl
import dcrawl.testing
from tests.support.commands import DCRAWL
from tests.support.waiting import eventually
from tests.support.website import html
from workers import handlers
from workers.spiders import headings

SCRIPT = Path(__file__).parents[1] / "examples/coordinator.py"


@pytest.fixture
def coordinator(fleet):
    fleet.start("worker")
    return lambda *arguments: fleet.start(SCRIPT, *arguments, program=sys.executable)


def test_the_coordinator_writes_the_records_and_clears_up(coordinator, fleet, serve, real_redis):
    site = serve({"/": html("/a", "/b"), "/a": html("/too-deep"), "/b": html("/")})

    script = coordinator(site.url(), "--max-depth", 1, "-o", "site.jsonl")

    assert script.wait() == 0, script.log.read_text()
    assert "3 of 3 URLs: done" in script.log.read_text()
    urls = sorted(record["url"] for record in fleet.records("site.jsonl"))
    assert urls == [site.url(), site.url("/a"), site.url("/b")]
    assert dcrawl.Coordinator(real_redis.url).crawls() == []


def test_an_interrupted_coordinator_writes_what_there_is(coordinator, fleet, serve):
    site = serve({"/": html("/slow"), "/slow": html(until=threading.Event())})
    script = coordinator(site.url())
    eventually(lambda: "1 of 2 URLs" in script.log.read_text())

    script.send_signal(signal.SIGINT)

    assert script.wait() == 1
    assert "cancelled" in script.log.read_text()
    assert [record["url"] for record in fleet.records("pages.jsonl")] == [site.url()]


def test_the_coordinator_keeps_an_earlier_result(coordinator, serve, tmp_path):
    (tmp_path / "pages.jsonl").write_text("earlier")

    assert coordinator(serve({}).url()).wait() == 2
    assert (tmp_path / "pages.jsonl").read_text() == "earlier"


def test_the_sample_handlers_bear_repeats(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for title in "Anteaters", "Aardvarks":
        handlers.index_page({"url": "http://zoo.test/a", "status": 200, "title": title})
        handlers.index_page({"url": "http://zoo.test/gone", "status": 404, "title": title})
        handlers.save_status({"name": "zoo", "finished": 2})

    assert json.loads((tmp_path / "output/zoo.json").read_text())["finished"] == 2
    with closing(sqlite3.connect(tmp_path / "output/search.sqlite")) as index:
        found = index.execute("SELECT url FROM pages WHERE pages MATCH 'aardvarks'").fetchall()
        assert (
            found == index.execute("SELECT url FROM pages").fetchall() == [("http://zoo.test/a",)]
        )


def test_the_sample_spider_yields_headings():
    home = "http://shop.test/"
    (record,) = dcrawl.testing.run(headings.spider, [home], {home: "<h1>Tea <b>pots</b></h1>"})
    assert record.items == [{"url": home, "text": "Tea pots"}]


def test_the_sample_rq_worker_ends_a_job_during_which_redis_restarts(
    dcrawl_cli, start_redis, serve
):
    server, may_end = start_redis(), threading.Event()
    site = serve({"/": html(until=may_end)})
    queue = rq.Queue("dcrawl", connection=server.client)
    job = queue.enqueue("requests.get", site.url())
    dcrawl_cli.start(
        *("worker", "dcrawl", "--url", server.url, "--path", SCRIPT.parents[1]),
        *("--worker-class", "workers.rq_worker.PatientSimpleWorker"),
        program=DCRAWL.with_name("rq"),
    )
    eventually(site.page_hits)

    server.client.save()
    server.kill()
    may_end.set()
    time.sleep(0.5)  # so that the job is likely to end while Redis is away
    server.start()

    eventually(lambda: job.get_status() == "finished")
    assert site.page_hits() == {"/": 1}
