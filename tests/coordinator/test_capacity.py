"""How many workers the running crawls could keep busy."""

import pytest

from dcrawl import Coordinator
from dcrawl._coordinator.capacity import workers_wanted
from dcrawl._model.status import Status, WorkerStatus


def running(usable_slots, **fields):
    return Status(name="a", id="a", state="running", usable_slots=usable_slots, **fields)


def worker(**fields):
    return WorkerStatus(**{"id": "w", "slots": 100, "open": 0, "finished": 0} | fields)


@pytest.mark.parametrize(
    ("options", "usable"),
    [({}, 8 + 3), ({"concurrency": 50}, 20 + 3), ({"rate": 2}, 2 + 2), ({"rate": 0.1}, 1 + 1)],
)
def test_a_site_can_use_what_its_queue_and_its_limits_allow(real_redis, options, usable):
    seeds = [f"http://a.test/{n}" for n in range(20)] + [f"http://b.test/{n}" for n in range(3)]
    crawl = Coordinator(real_redis.url).submit(seeds, **options)
    assert crawl.status().usable_slots == usable
    crawl.pause()
    assert crawl.status().usable_slots == 0


@pytest.mark.parametrize(
    ("crawls", "workers", "wanted"),
    [
        ([], [worker(busy=0.01)], 0),
        ([running(0)], [], 1),
        ([running(8000, limited_by="no_workers")], [], 32),
        ([running(150), running(100)], [worker()], 3),
        ([running(2, queued=10**6, limited_by="rate")], [worker(busy=0.02)] * 9, 1),
        ([running(64)], [worker(busy=1.0)] * 2, 3),
        ([running(2)], [worker(busy=1.0)] * 2, 2),
        ([running(8000, limited_by="redis_full")], [worker()], 1),
    ],
)
def test_workers_are_wanted_for_slots_or_for_their_load(crawls, workers, wanted):
    assert workers_wanted(crawls, workers) == {None: wanted}


def test_each_pool_is_counted_apart():
    crawls, workers = [running(300, pool="eu")], [worker(pool="us", busy=1.0)]
    assert workers_wanted(crawls, workers) == {None: 0, "eu": 2, "us": 0}
