"""Coordinators that die, and control of a crawl from processes that did not submit it."""

import re
import signal
import time

import pytest

from tests.faults.support import (
    SHORT_LEASE,
    SLOTS,
    assert_ends_whole,
    exit_status,
    lines_with,
    start_worker,
    submit,
    wait_until_said,
)
from tests.support.waiting import eventually
from tests.support.website import html

HOUR = 3600


def test_a_crawl_needs_no_live_coordinator(fleet, coordinator, tree):
    submitter = fleet.start("submit", tree.seed, "--name", "orphan", "--wait")
    wait_until_said("orphan", submitter)

    submitter.kill()
    tree.allow()

    assert exit_status(start_worker(fleet, "--burst")) == 0
    assert_ends_whole(coordinator.get("orphan"), tree)
    assert "crawled completely" in fleet("wait", "orphan").stderr


@pytest.fixture
def proxy(serve):
    """Stands for every host, so that no name is looked up."""
    return serve({"*": html()})


@pytest.fixture
def stuck_submit(fleet, relay, proxy):
    """The submit of 3,000 sites as "big", which the relay keeps from getting past the middle."""
    seeds = [f"http://host-{number}.invalid/" for number in range(3000)]
    relay.loses_reply_to = lambda request: b"http://host-1525.invalid/" in request
    options = "--name", "big", "--proxy", proxy.origin, "--redis", relay.url
    submitter = fleet.start("submit", *seeds, *options)
    wait_until_said("waiting for it", submitter)
    return submitter


def test_a_killed_submit_ends_as_failed_with_only_the_sites_that_it_had_added(
    fleet, real_redis, proxy, stuck_submit
):
    stuck_submit.kill()
    worker = start_worker(fleet, "--burst")

    assert "its submit was interrupted" in fleet("wait", "big", code=1).stderr
    assert fleet.status("big")["state"] == "failed"
    assert exit_status(worker) == 0
    assert all(int(re.findall(r"\d+", hit.target)[0]) < 1525 for hit in proxy.log)
    fleet("delete", "big")
    assert real_redis.client.keys() == []


def test_a_killed_submit_can_be_deleted_at_once(fleet, real_redis, stuck_submit):
    stuck_submit.kill()

    fleet("delete", "big")

    assert real_redis.client.keys() == []


def test_an_interrupted_submit_clears_up(real_redis, stuck_submit):
    stuck_submit.send_signal(signal.SIGINT)

    assert exit_status(stuck_submit) == 130
    assert real_redis.client.keys() == []


def test_a_submit_whose_crawl_is_deleted_under_it_fails_and_clears_up(
    fleet, real_redis, relay, stuck_submit
):
    fleet("delete", "big")
    relay.loses_reply_to = lambda request: False

    assert exit_status(stuck_submit) == 1
    assert real_redis.client.keys() == []


def test_wait_says_when_the_last_worker_has_died(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, lease=SHORT_LEASE)
    tree.wait_until_holding(SLOTS)
    waiter = fleet.start("wait", crawl.name)

    worker.kill()

    wait_until_said("no worker is alive", waiter)
    tree.allow()
    start_worker(fleet)
    assert exit_status(waiter) == 0
    assert len(lines_with("no worker is alive", waiter)) == 1


def test_a_pause_lets_open_requests_finish_and_starts_no_more(fleet, coordinator, grow):
    tree = grow(10**9, allowed=5)
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, "--burst")
    tree.wait_until_holding(SLOTS)

    fleet("pause", crawl.name)
    tree.allow()

    assert exit_status(worker) == 0
    status = crawl.status()
    assert (status.state, status.in_flight, status.finished) == ("paused", 0, len(tree.asked))
    fleet("worker", "--burst")
    assert len(tree.asked) == status.finished


def test_a_worker_that_saw_the_pause_goes_on_at_resume(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    start_worker(fleet)
    tree.wait_until_holding(SLOTS)
    fleet("pause", crawl.name)
    tree.allow(30)
    eventually(lambda: crawl.status().in_flight == 0)

    fleet("resume", crawl.name)
    tree.allow()

    assert_ends_whole(crawl, tree)
    assert tree.repeats() == {}


def test_cancel_drops_open_requests_and_keeps_the_records(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, "--burst")
    waiter = fleet.start("wait", crawl.name)
    tree.wait_until_holding(SLOTS)

    fleet("cancel", crawl.name)

    assert (exit_status(worker), exit_status(waiter)) == (0, 1)
    assert lines_with("cancelled", waiter)
    assert (crawl.status().state, crawl.status().in_flight) == ("cancelled", 0)
    assert len(list(crawl.pages())) == 5
    assert "it is cancelled" in fleet("resume", crawl.name, code=1).stderr


@pytest.fixture
def nearly_out_of_time(fleet, real_redis, coordinator, grow):
    """An endless site, and a crawl of it with two seconds left, whose only worker was killed."""
    tree = grow(10**9, allowed=5)
    crawl = submit(coordinator, tree, max_time=HOUR)
    worker = start_worker(fleet, lease=SHORT_LEASE)
    tree.wait_until_holding(SLOTS)
    worker.kill()
    worker.wait()
    tree.allow()
    # Backdated, since a short limit could run out before a busy machine had fetched the seed.
    [entry] = real_redis.client.keys("*:crawl:*")
    real_redis.client.hset(entry, "created", round((time.time() - HOUR + 2) * 1000))
    return crawl


def assert_ended_at_max_time(crawl):
    status = crawl.status()
    assert (status.state, status.queued, status.in_flight) == ("done", 0, 0)
    assert status.scheduled == status.finished == len(list(crawl.pages()))
    assert status.skipped["max_time"] > 0


def test_workers_end_a_crawl_at_max_time(fleet, nearly_out_of_time):
    assert exit_status(start_worker(fleet, "--burst")) == 0

    assert_ended_at_max_time(nearly_out_of_time)


def test_wait_ends_a_crawl_at_max_time_with_no_worker_alive(fleet, nearly_out_of_time):
    assert "--max-time kept out" in fleet("wait", nearly_out_of_time.name).stderr

    assert_ended_at_max_time(nearly_out_of_time)


def test_a_crawl_whose_time_ran_out_before_any_worker_came_fails(fleet, tree):
    said = fleet("submit", tree.seed, "--max-time", 0.1, "--wait", code=1).stderr

    assert "not crawled completely" in said


def test_delete_leaves_no_key_though_workers_are_busy(fleet, real_redis, coordinator, grow):
    tree = grow(10**9)
    crawl = submit(coordinator, tree, max_depth=20)
    pool = start_worker(fleet, "--burst", "--processes", 2)
    exporter = fleet.start("export", crawl.name, "--follow")
    eventually(lambda: len(tree.asked) > 200 and len(coordinator.workers()) == 2)

    fleet("delete", crawl.name)

    assert (exit_status(pool), exit_status(exporter)) == (0, 1)
    assert real_redis.client.keys() == []


def test_delete_spares_another_crawl_of_the_same_host(fleet, coordinator, grow, tree):
    doomed = submit(coordinator, grow(10**9))
    spared = submit(coordinator, tree)
    start_worker(fleet)
    tree.wait_until_holding(1)

    fleet("delete", doomed.name)
    tree.allow()

    assert_ends_whole(spared, tree)
    assert tree.repeats() == {}
