"""Crawls on real `rq worker` processes."""

import json
import os
import signal
import threading
import zlib

import pytest
import redis
import rq
from rq.serializers import JSONSerializer

import dcrawl
from dcrawl.jobs import enqueue
from tests.faults.support import pid_of
from tests.support.commands import DCRAWL
from tests.support.waiting import eventually
from tests.support.website import html


@pytest.fixture
def queue(real_redis):
    return rq.Queue("dcrawl", connection=real_redis.client, serializer=JSONSerializer)


@pytest.fixture
def coordinator(real_redis):
    return dcrawl.Coordinator(real_redis.client)


@pytest.fixture
def rq_workers(fleet, real_redis, coordinator):
    """`rq_workers(count)` starts some, and returns their processes."""
    started = []

    def start(count, queue="dcrawl"):
        words = "worker", queue, "--serializer", "json", "--url", real_redis.url
        started.extend(fleet.start(*words, program=DCRAWL.with_name("rq")) for _ in range(count))
        return started[-count:]

    yield start
    # A work horse has a process group of its own, so it must be brought to its end.
    for crawl in coordinator.crawls():
        crawl.delete()
    for process in started:
        process.terminate()
    # Again and again, since RQ sleeps through a signal that comes just as it begins to wait.
    for process in started:
        eventually(lambda process=process: has_stopped(process) or process.terminate())


@pytest.fixture
def begin(coordinator, real_redis):
    """`begin(site, jobs)` submits a crawl for RQ workers."""

    def submit(site, jobs, turn_seconds=0.3):
        crawl = coordinator.submit(site.url(), timeout=100)
        enqueue(real_redis.url, crawl.name, jobs, turn_seconds=turn_seconds)
        return crawl

    return submit


@pytest.fixture
def endless(serve):
    """Each page links to one more, until `endless.end` is set."""
    end = threading.Event()
    site = serve({"*": lambda hit: html(*[] if end.is_set() else [len(site.log)], delay=0.02)})
    site.end = end
    return site


def has_stopped(rq_worker):
    """Its last step, to unsubscribe, now and then takes RQ a minute."""
    return rq_worker.poll() is not None or "unsubscribing" in rq_worker.log.read_text()


def turns_of(crawl):
    """Each turn is a worker with an id of its own."""
    return len({page.worker for page in crawl.pages()})


def is_drained(queue):
    """No job is left, be it queued, started or failed."""
    return not queue.connection.keys("rq:job:*")


def test_submit_queues_json_jobs_that_crawl_each_page_once(fleet, serve, queue, rq_workers):
    paths = ["/", *(f"/{n}" for n in range(40))]
    site = serve({path: html(*paths) for path in paths})

    fleet("submit", site.url(), "--name", "docs", "--rq-jobs", 3)

    stored = [queue.connection.hget(job.key, "data") for job in queue.jobs]
    assert [json.loads(zlib.decompress(data))[0] for data in stored] == [
        "dcrawl.jobs.take_turn"
    ] * 3
    rq_workers(3)
    fleet("wait", "docs")
    assert site.page_hits() == dict.fromkeys(paths, 1)
    eventually(lambda: is_drained(queue))


def test_a_turn_is_passed_on_until_an_rq_worker_has_its_spider(fleet, serve, rq_workers):
    site = serve({"/": html()})
    (fleet.folder / "shop.py").write_text("import dcrawl\nspider = dcrawl.Spider('shop')")
    fleet(
        "submit", site.url(), "--name", "it", "--spider", "shop.py", "--pool", "eu", "--rq-jobs", 1
    )

    fleet.env["DCRAWL_SPIDER"] = "missing.py"
    (lacking,) = rq_workers(1, "dcrawl-eu")
    eventually(lambda: "DCRAWL_SPIDER lacks shop@1" in lacking.log.read_text())
    assert site.log == []
    fleet.env["DCRAWL_SPIDER"] = "shop.py"
    rq_workers(1, "dcrawl-eu")

    fleet("wait", "it")
    assert site.page_hits() == {"/": 1}
    assert "Traceback" not in lacking.log.read_text()


@pytest.mark.parametrize(("jobs", "workers"), [(1, 1), (2, 1), (1, 3), (2, 4)])
def test_a_crawl_spans_turns_with_no_more_at_work_than_jobs(
    begin, endless, rq_workers, coordinator, queue, jobs, workers
):
    rq_workers(workers)
    eventually(lambda: rq.Worker.count(queue=queue) == workers)
    crawl = begin(endless, jobs)

    def has_had_several_turns():
        assert len(coordinator.workers()) <= jobs
        return turns_of(crawl) >= 4

    eventually(has_had_several_turns)
    endless.end.set()

    assert crawl.wait().state == "done"
    assert set(endless.page_hits().values()) == {1}
    eventually(lambda: is_drained(queue))


@pytest.mark.parametrize("command", ["cancel", "delete"])
def test_the_jobs_end_with_the_crawl(begin, endless, rq_workers, queue, command):
    crawl = begin(endless, 2, turn_seconds=600)
    rq_workers(3)  # two at work, one standing by, and a job left in the queue
    eventually(endless.page_hits)

    getattr(crawl, command)()

    eventually(lambda: is_drained(queue))


def test_the_jobs_outlast_a_pause(begin, endless, rq_workers, coordinator, queue):
    crawl = begin(endless, 2, turn_seconds=600)
    rq_workers(1)
    eventually(endless.page_hits)

    crawl.pause()
    eventually(lambda: not coordinator.workers())
    hits, waiting = endless.page_hits(), set(queue.job_ids)
    eventually(lambda: set(queue.job_ids) - waiting)  # a job has stood by and given way
    assert endless.page_hits() == hits
    endless.end.set()
    crawl.resume()

    assert crawl.wait().state == "done"
    assert set(endless.page_hits().values()) == {1}
    eventually(lambda: is_drained(queue))


@pytest.mark.parametrize("victim", ["work horse", "whole worker"])
def test_the_crawl_survives_a_kill(begin, serve, rq_workers, coordinator, queue, victim):
    killed = threading.Event()
    site = serve({"/": html("/a", until=killed), "/a": html()})
    crawl = begin(site, 1, turn_seconds=600)
    [process] = rq_workers(1)
    eventually(site.page_hits)
    [at_work] = coordinator.workers()

    if victim == "whole worker":
        rq_workers(1)
        process.kill()
    os.kill(pid_of(at_work.id), signal.SIGKILL)
    killed.set()

    assert crawl.wait().statuses == {"200": 2}
    assert site.page_hits() == {"/": 2, "/a": 1}
    assert queue.failed_job_registry.count == 0


def test_the_crawl_survives_the_loss_of_a_job_that_stands_by(begin, serve, rq_workers, queue):
    lost = threading.Event()
    site = serve({"/": html("/a", until=lost), "/a": html()})
    crawl = begin(site, 1)
    rq_workers(1)
    eventually(site.page_hits)
    [spare] = rq_workers(1)
    eventually(lambda: queue.started_job_registry.count == 2)

    # Asked again and again, an RQ worker kills its work horse and abandons the job.
    eventually(lambda: has_stopped(spare) or spare.terminate())
    lost.set()

    assert crawl.wait().statuses == {"200": 2}


def test_a_stopped_rq_worker_finishes_its_turn(begin, serve, rq_workers, real_redis):
    asked = threading.Event()
    site = serve({"/": html(until=asked)})
    crawl = begin(site, 1, turn_seconds=30)
    (worker,) = rq_workers(1)
    eventually(site.page_hits)

    worker.terminate()
    eventually(lambda: "warm shut down" in worker.log.read_text())
    asked.set()

    eventually(lambda: rq.Worker.count(real_redis.client) == 0)
    assert crawl.status().statuses == {"200": 1}


def test_enqueue_takes_a_client_that_decodes_responses(coordinator, serve, real_redis, queue):
    crawl = coordinator.submit(serve({}).url())

    enqueue(redis.Redis.from_url(real_redis.url, decode_responses=True), crawl.name, 2)

    assert [job.args[0] for job in queue.jobs] == [crawl.name] * 2


def test_enqueue_refuses_what_cannot_run(redis_client):
    with pytest.raises(dcrawl.UnknownCrawl):
        enqueue(redis_client, "missing", 1)
    with pytest.raises(dcrawl.InvalidInput, match="count"):
        enqueue(redis_client, "missing", 0)
    with pytest.raises(dcrawl.InvalidInput, match="turn_seconds"):
        enqueue(redis_client, "missing", 1, turn_seconds=0)
