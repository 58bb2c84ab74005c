"""Handler jobs that fail."""

import itertools
import subprocess
import time

import pytest
from rq import SimpleWorker
from rq.serializers import JSONSerializer

from dcrawl import Coordinator, Worker, _job_retries
from dcrawl._frontier.handler_jobs import queue_in
from dcrawl._frontier.store import Store
from dcrawl._server.metrics import FleetMetrics
from tests.support.waiting import eventually
from tests.support.website import Answer, html
from tests.support.workers import working
from tests.worker.test_content_limit import PAGES, bulky

HANDLER = f"{__name__}.handle"
calls = []
failing = []


def handle(record):
    calls.append((record["url"], time.time()))
    if any(part in record["url"] for part in failing):
        raise OSError("the database is away")


@pytest.fixture
def run_jobs(real_redis, monkeypatch):
    """Runs the queue as `rq worker --burst` would, with no scheduler."""
    monkeypatch.setattr(_job_retries, "PAUSES", (0, 0, 0))
    monkeypatch.setattr(SimpleWorker, "_install_signal_handlers", lambda _: None)
    monkeypatch.setattr(SimpleWorker, "subscribe", lambda _: None)
    calls.clear()
    failing[:] = ["/"]
    queue = queue_in(Store(real_redis.client), None)
    return lambda: SimpleWorker(
        [queue], connection=queue.connection, serializer=JSONSerializer
    ).work(burst=True)


def crawled(real_redis, *urls):
    crawl = Coordinator(real_redis.url).submit(urls, on_page=HANDLER)
    Worker(real_redis.url).run(burst=True)
    return crawl


def test_a_job_pauses_between_tries_without_a_scheduler(real_redis, serve, run_jobs, monkeypatch):
    monkeypatch.setattr(_job_retries, "PAUSES", (0, 2, 0))
    crawl = crawled(real_redis, serve({"/": Answer("a")}).url())

    run_jobs()

    pauses = [later - earlier for (_, earlier), (_, later) in itertools.pairwise(calls)]
    assert len(pauses) == 3
    assert pauses[1] >= 1  # RQ rounds down to whole seconds
    assert (crawl.status().jobs_waiting, crawl.status().jobs_failed) == (0, 1)


def test_failed_jobs_make_their_site_partial_until_a_retry(fleet, real_redis, serve, run_jobs):
    sites = [serve({"*": html("/1")}, address=f"127.0.0.{n}") for n in (1, 2)]
    failing[:] = ["127.0.0.2"]
    crawl = crawled(real_redis, *(site.url() for site in sites))
    assert crawl.status().jobs_waiting == 4

    run_jobs()
    assert [site.verdict for site in crawl.sites()] == ["complete", "partial"]
    figures = FleetMetrics([crawl.status()], [], {})
    metrics = {metric.name: metric for metric in figures.collect()}
    assert metrics["dcrawl_crawl_jobs_failed"].samples[0].value == 2
    waiter = fleet.start("wait", crawl.name, "--strict")
    assert waiter.wait() == 3
    said = waiter.log.read_text()
    assert "OSError: the database is away" in said
    assert "2 handler jobs failed" in said

    crawl.retry()
    calls.clear()
    run_jobs()
    assert len(calls) == 2 * 4
    failing.clear()
    crawl.retry()
    run_jobs()
    assert crawl.status().is_complete
    assert not real_redis.client.keys("rq:*handler-*")


def test_delete_takes_its_own_jobs_along_even_if_redis_is_full(real_redis, serve, run_jobs):
    url = serve({"*": html("/1")}).url()
    failed = crawled(real_redis, url)
    run_jobs()
    waiting, other = crawled(real_redis, url), crawled(real_redis, url)
    queue = queue_in(Store(real_redis.client), None)
    others = queue.job_ids[2:]

    real_redis.client.config_set("maxmemory", 1)
    failed.delete()
    waiting.delete()

    assert other.status().jobs_waiting == 2
    assert queue.job_ids == others
    assert len(real_redis.client.keys("rq:*handler-*")) == 2
    assert not real_redis.client.exists(queue.failed_job_registry.key)


def test_failed_jobs_count_against_the_limit(real_redis, serve, run_jobs):
    options = {"content": "text", "content_limit": 1, "concurrency": 1, "rate": 20}
    crawl = Coordinator(real_redis.url).submit(
        serve({"*": bulky}).url(), on_page=HANDLER, **options
    )

    with working(real_redis.url):
        eventually(lambda: (run_jobs(), crawl.status().limited_by == "failed_jobs")[1])
        assert crawl.status().jobs_failed < PAGES
        failing.clear()
        eventually(lambda: (run_jobs(), not crawl.status().jobs_waiting)[1])
        crawl.retry()
        eventually(lambda: (run_jobs(), crawl.status().has_ended)[1])
    run_jobs()

    assert crawl.status().is_complete
    assert len({url for url, _ in calls}) == PAGES


@pytest.fixture
def broken_handler(tmp_path):
    """`mine.keep` raises until the file `mended` exists. A `crawl` that imports it never pauses."""
    (tmp_path / "mine.py").write_text(
        "import os, dcrawl._job_retries\n"
        "dcrawl._job_retries.PAUSES = 0, 0, 0\n"
        "def keep(record): os.stat('mended')\n"
    )
    return "--on-page", "mine.keep"


def test_crawl_fails_with_the_traceback_and_retry_mends_it(dcrawl_cli, serve, broken_handler):
    crawl = dcrawl_cli.start(
        "crawl", serve({"*": html("/1")}).url(), "-o", "x.csv", *broken_handler
    )

    assert crawl.wait() == 1
    assert 'mine.py", line 3, in keep' in crawl.log.read_text()
    assert "2 handler jobs failed" in crawl.log.read_text()

    (dcrawl_cli.folder / "mended").touch()
    assert "crawled completely." in dcrawl_cli("retry", "x.csv", "--strict").stderr


def test_crawl_ends_when_failed_jobs_reach_the_limit(dcrawl_cli, serve, broken_handler):
    options = "--content", "text", "--content-limit", 1, "--rate", 10
    crawl = dcrawl_cli.start(
        "crawl", serve({"*": bulky}).url(), *options, *broken_handler, stdout=subprocess.DEVNULL
    )

    assert crawl.wait() == 1
    assert "FileNotFoundError" in crawl.log.read_text()
    assert "piled up" in crawl.log.read_text()


def test_the_jobs_of_a_nameless_crawl_outlast_it(fleet, real_redis, serve):
    said = fleet("crawl", serve({"*": html("/1")}).url(), "--on-page", HANDLER).stderr

    assert "2 waiting" in said
    assert queue_in(Store(real_redis.client), None).count == 2
