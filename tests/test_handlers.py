"""--on-page and --on-done."""

import json
import signal
import sqlite3
import sys
from contextlib import closing
from pathlib import Path

import pytest

from dcrawl import Coordinator, Worker, _handlers
from dcrawl._frontier.handler_jobs import CrawlJobs
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RedisUnavailable
from tests.support.waiting import eventually
from tests.support.website import Answer, html
from tests.support.workers import working
from tests.worker.test_content_limit import PAGES, bulky

RQ = Path(sys.executable).with_name("rq")
HOOKS = "--on-page", "mine.keep", "--on-done", "mine.done"
MODULE = """
import json, pathlib

def keep(record):
    tried = pathlib.Path("tried")
    if record["url"].endswith("/2") and not tried.exists():
        tried.touch()
        raise OSError("not this time")
    with open("kept.jsonl", "a") as file:
        print(json.dumps(record), file=file)

def done(status):
    with open("done.jsonl", "a") as file:
        print(json.dumps(status), file=file)
"""


@pytest.fixture
def site(serve, tmp_path):
    (tmp_path / "mine.py").write_text(MODULE)
    return serve({"/": html("/1", "/2", "/3"), "*": Answer("<h1>Words</h1>")})


def by_url(records):
    return sorted(records, key=lambda record: record["url"])


def jobs_in(client):
    return _handlers.queue_in(Store(client), None).get_jobs()


def test_a_fleet_hands_records_to_a_stock_rq_worker(fleet, real_redis, site):
    fleet("submit", site.url(), "--name", "it", "--content", "markdown", *HOOKS)
    fleet("worker", "--burst", "--processes", 2)
    assert not (fleet.folder / "kept.jsonl").exists()
    arguments = "worker", "dcrawl", "--serializer", "json", "--url", real_redis.url
    fleet.start(*arguments, program=RQ)
    kept, done = fleet.folder / "kept.jsonl", fleet.folder / "done.jsonl"
    eventually(lambda: done.exists() and done.read_text() and kept.read_text().count("\n") == 4)

    fleet("export", "it", "-o", "pages.jsonl")
    assert by_url(fleet.records("kept.jsonl")) == by_url(fleet.records("pages.jsonl"))
    assert [(s["state"], s["finished"]) for s in fleet.records("done.jsonl")] == [("done", 4)]


def test_a_crawl_with_no_redis_runs_the_jobs_itself(dcrawl_cli, site):
    dcrawl_cli("crawl", site.url(), "-o", "pages.jsonl", *HOOKS)
    assert by_url(dcrawl_cli.records("kept.jsonl")) == by_url(dcrawl_cli.records("pages.jsonl"))
    assert len(dcrawl_cli.records("done.jsonl")) == 1


def test_jobs_have_the_kept_columns_and_come_once_across_a_raise(dcrawl_cli, site):
    (dcrawl_cli.folder / "crm.csv").write_text(f"id,url\n007,{site.url()}\n")
    dcrawl_cli("crawl", "-i", "crm.csv", "--keep", "id", "--max-pages", 2, "-o", "a.jsonl", *HOOKS)
    dcrawl_cli("crawl", "-o", "a.jsonl", "--resume", "--max-pages", 9)
    kept = [(record["site"], record["meta"]) for record in dcrawl_cli.records("kept.jsonl")]
    assert kept == [("127.0.0.1", {"id": "007"})] * 4


def test_a_file_that_a_handler_never_closes_is_still_written(dcrawl_cli, site, tmp_path):
    (tmp_path / "careless.py").write_text(
        "class Sink:\n"
        "    file = open('urls.txt', 'wb')\n"
        "def keep(record):\n"
        "    Sink.file.write(record['url'].encode() + b' ')\n"
    )
    dcrawl_cli("crawl", site.url(), "--on-page", "careless.keep")
    assert len((tmp_path / "urls.txt").read_text().split()) == 4


def test_jobs_cut_off_after_the_conversion_are_run_on_resume(dcrawl_cli, site, tmp_path):
    (tmp_path / "mine.py").write_text("import time\ndef keep(record): time.sleep(600)\n")
    arguments = "crawl", site.url(), "-o", "pages.csv", "--on-page", "mine.keep"
    first = dcrawl_cli.start(*arguments)
    eventually(lambda: "Crawled 4 URLs" in first.log.read_text())
    first.kill()
    first.wait()

    (tmp_path / "mine.py").write_text(MODULE)
    dcrawl_cli(*arguments, "--resume")
    assert len(dcrawl_cli.records("kept.jsonl")) == 4
    assert not (tmp_path / "pages.csv.partial.jsonl").exists()


def test_a_handler_can_use_a_database_that_its_module_opened(dcrawl_cli, site, tmp_path):
    (tmp_path / "table.py").write_text(
        "import sqlite3\n"
        "database = sqlite3.connect('kept.db', isolation_level=None)\n"
        "database.execute('CREATE TABLE kept (url)')\n"
        "def keep(record): database.execute('INSERT INTO kept VALUES (:url)', record)\n"
    )
    dcrawl_cli("crawl", site.url(), "--on-page", "table.keep")
    with closing(sqlite3.connect(tmp_path / "kept.db")) as database:
        assert database.execute("SELECT count(*) FROM kept").fetchone() == (4,)


def test_a_handler_that_is_not_there_is_named_before_any_request(dcrawl_cli, site):
    done = dcrawl_cli("crawl", site.url(), "--on-page", "mine.nothing", code=2)
    assert "--on-page mine.nothing cannot be imported" in done.stderr
    assert site.log == []


def test_records_of_a_worker_that_died_as_it_handed_over_go_to_another(
    redis_client, site, monkeypatch
):
    crawl = Coordinator(redis_client).submit(site.url(), on_page="mine.keep")
    with monkeypatch.context() as patch:
        patch.setattr(_handlers, "enqueue_page_jobs", lambda *_: sys.exit())
        with pytest.raises(SystemExit):
            Worker(redis_client, lease_timeout=0.5).run(burst=True)
    Worker(redis_client).run(burst=True)
    assert crawl.status().state == "done"
    assert {job.args[0]["url"] for job in jobs_in(redis_client)} == {p.url for p in crawl.pages()}


def test_the_job_for_the_end_outlasts_an_outage_and_comes_after_a_cancel_too(
    redis_client, site, monkeypatch
):
    enqueue, failures = CrawlJobs.enqueue, [RedisUnavailable("cut")]

    def unreliable(*arguments):
        if failures:
            redis_client.hset("dcrawl:v1:{registry}:crawl:it", "calling_until", 0)
            raise failures.pop()
        enqueue(*arguments)

    monkeypatch.setattr(CrawlJobs, "enqueue", unreliable)
    crawl = Coordinator(redis_client).submit(site.url(), name="it", on_done="mine.done")
    crawl.pause()
    with working(redis_client):
        eventually(Coordinator(redis_client).workers)
        crawl.cancel()
        eventually(lambda: jobs_in(redis_client))
    assert [job.args[0]["state"] for job in jobs_in(redis_client)] == ["cancelled"]


def test_jobs_that_nobody_runs_do_not_fill_redis(real_redis, serve):
    options = {"content": "text", "content_limit": 1, "concurrency": 2, "rate": 20}
    url = serve({"*": bulky}).url()
    crawl = Coordinator(real_redis.url).submit(url, on_page="mine.keep", **options)
    queue, seen = _handlers.queue_in(Store(real_redis.client), None), {}

    def take_jobs():
        for job in queue.get_jobs():
            seen[job.args[0]["url"]] = len(json.dumps(job.args[0]))
            job.delete()

    with working(real_redis.url):
        eventually(lambda: crawl.status().limited_by == "handlers")
        assert queue.count < PAGES
        eventually(lambda: take_jobs() or crawl.status().has_ended)
    take_jobs()
    assert len(seen) == PAGES
    assert min(seen.values()) > 100_000


def test_jobs_that_nobody_has_run_fail_a_strict_crawl(fleet, serve):
    done = fleet("crawl", serve({"/": html()}).url(), "--on-page=any.save", "--strict", code=3)
    assert "but not every handler job has run" in done.stderr


@pytest.mark.parametrize("is_cut_off", [False, True])
def test_ctrl_c_waits_for_the_jobs_and_retry_runs_those_cut_off(
    dcrawl_cli, serve, tmp_path, is_cut_off
):
    (tmp_path / "held.py").write_text(
        "import os, time\n"
        "def save(page):\n"
        "    open('begun', 'w').close()\n"
        "    while not os.path.exists('go'):\n"
        "        time.sleep(0.01)\n"
        "    open('handled', 'w').close()\n"
    )
    site = serve({"/": html()})
    process = dcrawl_cli.start("crawl", site.url(), "--on-page=held.save", "-o", "out.csv")
    eventually((tmp_path / "begun").exists)
    process.send_signal(signal.SIGINT)
    eventually(lambda: "Waiting for 1 handler job. Press Ctrl-C" in process.log.read_text())
    if is_cut_off:
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
        assert "To go on" in process.log.read_text()
    (tmp_path / "go").touch()
    process.wait()
    assert (tmp_path / "handled").exists() != is_cut_off
    assert ("No URL has failed" in dcrawl_cli("retry", "out.csv", "--strict").stderr) != is_cut_off
    assert (tmp_path / "handled").exists()
