"""A Redis with less room than --content-limit."""

import random

import pytest

from dcrawl import Worker
from dcrawl._frontier.site import SiteFrontier
from dcrawl.jobs import enqueue
from tests.support.commands import DCRAWL
from tests.support.waiting import eventually
from tests.support.website import Answer
from tests.support.workers import working

MIB = 2**20
PAGES = 30


def site_with_pages_of(size, serve, pages=PAGES):
    """Each has text that packs to so many bytes."""
    links = "".join(f'<a href="/{n}"></a>' for n in range(1, pages))
    text = lambda hit: random.Random(hit.target).randbytes(size).hex()  # noqa: E731
    return serve({"*": lambda hit: Answer(f"<p>{text(hit)}</p>{links}")})


def leave_room(real_redis, size):
    # From version 7, Redis spends a megabyte or two on a histogram for each command that it sees.
    if real_redis.client.config_get("latency-tracking"):
        real_redis.client.config_set("latency-tracking", "no")
    used = real_redis.client.info("memory")["used_memory"]
    real_redis.client.config_set("maxmemory", used + size)


@pytest.fixture
def start_rq_worker(fleet, real_redis):
    words = "worker", "dcrawl", "--serializer", "json", "--url", real_redis.url
    in_one_process = "--worker-class", "rq.SimpleWorker"
    return lambda: fleet.start(*words, *in_one_process, program=DCRAWL.with_name("rq"))


def refusals(real_redis):
    return real_redis.client.info("errorstats").get("errorstat_OOM")


def test_an_rq_worker_that_crawls_lives_on(real_redis, coordinator, serve, start_rq_worker):
    leave_room(real_redis, 3 * MIB)
    crawl = coordinator.submit(
        site_with_pages_of(150_000, serve).url(), content="text", concurrency=2
    )
    enqueue(real_redis.url, crawl.name, 1)
    rq_worker = start_rq_worker()

    eventually(lambda: crawl.status().limited_by == "redis_full" or rq_worker.poll())
    assert "--follow" in crawl.status().limited_because

    assert sum(bool(page.text) for page in crawl.pages(follow=True, drain=True)) == PAGES
    assert (rq_worker.poll(), refusals(real_redis)) == (None, None)


def test_a_follower_asks_for_no_reply_that_would_fill_redis(
    real_redis, coordinator, serve, monkeypatch
):
    """Until a reply is sent it counts as memory in use, and could cost an RQ worker its write."""
    crawl = coordinator.submit(site_with_pages_of(150_000, serve, pages=8).url(), content="text")
    Worker(real_redis.url).run(burst=True)
    leave_room(real_redis, MIB // 2)
    read, sizes = SiteFrontier.contents, []

    def measured(*arguments):
        contents = read(*arguments)
        sizes.append(sum(map(len, contents)))
        return contents

    monkeypatch.setattr(SiteFrontier, "contents", measured)
    assert sum(bool(page.text) for page in crawl.pages()) == 8
    assert max(sizes) < MIB // 2


def test_jobs_leave_room_for_the_rq_worker(fleet, real_redis, coordinator, serve, start_rq_worker):
    (fleet.folder / "mine.py").write_text(
        "def keep(record):\n"
        "    with open('kept', 'a') as file: print(record['url'], len(record['text']), file=file)\n"
    )
    leave_room(real_redis, 3 * MIB)
    url = site_with_pages_of(150_000, serve).url()
    crawl = coordinator.submit(url, content="text", on_page="mine.keep")

    with working(real_redis.url):
        eventually(lambda: crawl.status().limited_by == "redis_full")
        rq_worker = start_rq_worker()
        eventually(lambda: crawl.status().has_ended and not crawl.status().jobs_waiting)

    kept = (fleet.folder / "kept").read_text().splitlines()
    assert len(kept) == len(set(kept)) == PAGES
    assert (rq_worker.poll(), refusals(real_redis)) == (None, None)


def test_a_follower_drains_when_only_a_large_write_is_refused(real_redis, coordinator, serve):
    """A request counts as memory in use, so Redis has room again as soon as it has refused one."""
    leave_room(real_redis, 5 * MIB)
    url = site_with_pages_of(1_200_000, serve, pages=4).url()
    crawl = coordinator.submit(url, content="text", concurrency=1)

    with working(real_redis.url, lease_timeout=1):
        eventually(lambda: crawl.status().limited_by == "redis_full")
        assert len(list(crawl.pages(follow=True, drain=True))) == 4
