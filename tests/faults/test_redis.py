"""A Redis that restarts, hangs up, goes back in time, fills up or loses keys."""

import re
import time

import pytest

import dcrawl
from tests.faults.support import (
    SHORT_LEASE,
    SLOTS,
    assert_ends_whole,
    assert_holds_each_page_once,
    exit_status,
    lines_with,
    start_worker,
    submit,
    wait_until_said,
    wait_until_written,
)
from tests.support.waiting import eventually

with_a_log = pytest.mark.parametrize(
    "real_redis", [("--appendonly", "yes", "--appendfsync", "always")], indirect=True, ids=["aof"]
)


@pytest.fixture
def real_redis(request, start_redis):
    return start_redis(*getattr(request, "param", ()))


class Scene:
    """A crawl in mid-course, with a worker, a `wait` and an `export --follow` on the relay."""

    def __init__(self, fleet, coordinator, relay, tree):
        self.fleet, self.tree = fleet, tree
        self.crawl = submit(coordinator, tree)
        via_relay = "--redis", relay.url
        self.waiter = fleet.start("wait", self.crawl.name, *via_relay)
        # Only a Redis that has answered once is waited for, and `wait` gives no other sign of that.
        eventually(lambda: relay.scripts_run > 1)
        self.exporter = fleet.start(
            "export", self.crawl.name, "--follow", "-o", "out.jsonl", *via_relay
        )
        self.worker = start_worker(fleet, "--burst", *via_relay)
        self.processes = self.worker, self.waiter, self.exporter
        tree.wait_until_holding(SLOTS)
        wait_until_written(fleet.folder / "out.jsonl", 1)

    def assert_ends_as_if_nothing_had_happened(self):
        self.tree.allow()
        assert [exit_status(process) for process in self.processes] == [0, 0, 0]
        assert_ends_whole(self.crawl, self.tree)
        assert_holds_each_page_once(self.fleet, "out.jsonl", self.tree)
        assert self.tree.repeats() == {}

    def lines_about_redis(self):
        return [lines_with("Redis", process) for process in self.processes]


@pytest.fixture
def scene(fleet, coordinator, relay, tree):
    return Scene(fleet, coordinator, relay, tree)


@with_a_log
def test_all_ride_out_a_restart_and_say_so_once(scene, real_redis):
    real_redis.kill()
    scene.tree.allow(20)  # the worker's results must wait
    for process in scene.processes:
        wait_until_said("cannot reach Redis", process)
    time.sleep(0.5)  # for several more tries
    real_redis.start()

    scene.assert_ends_as_if_nothing_had_happened()
    for gone, back in scene.lines_about_redis():
        assert gone.endswith("waiting for it")
        assert "Redis is back" in back


def test_a_worker_can_be_stopped_while_redis_is_away(scene, real_redis):
    real_redis.kill()
    scene.tree.allow()
    wait_until_said("cannot reach Redis", scene.worker)

    scene.worker.terminate()

    assert exit_status(scene.worker) == 0


def test_all_ride_out_dropped_connections(scene, relay):
    for pages in range(10, 60, 5):
        scene.tree.allow(pages)
        relay.cut()
        scene.tree.wait_until_holding(1)

    scene.assert_ends_as_if_nothing_had_happened()


def test_a_flushed_script_cache_goes_unnoticed(scene, real_redis):
    for pages in range(10, 60, 10):
        real_redis.client.script_flush()
        scene.tree.allow(pages)
        scene.tree.wait_until_holding(1)

    scene.assert_ends_as_if_nothing_had_happened()
    assert scene.lines_about_redis() == [[], [], []]


def first_of_each(pattern):
    """Picks out a request the first time that what the pattern finds in it is sent."""
    seen = set()

    def is_first(request):
        found = re.search(pattern, request, re.DOTALL)
        if found and found[0] not in seen:
            seen.add(found[0])
            return True
        return False

    return is_first


def test_a_worker_may_lose_the_reply_to_every_exchange(scene, relay):
    relay.loses_reply_to = first_of_each(rb'"token":"[^"]+"')

    scene.assert_ends_as_if_nothing_had_happened()
    assert relay.replies_lost >= 10


def test_readers_may_lose_the_reply_to_every_read_of_records(scene, relay):
    relay.loses_reply_to = first_of_each(rb"LRANGE.*:records.*")

    scene.assert_ends_as_if_nothing_had_happened()
    assert relay.replies_lost >= 1


def test_a_submit_may_lose_the_reply_to_every_step(fleet, coordinator, relay, grow):
    tree = grow(20)
    relay.loses_reply_to = first_of_each(rb"EVAL.*")

    fleet("submit", tree.seed, "--name", "once", "--redis", relay.url)

    assert relay.replies_lost >= 4
    start_worker(fleet)
    assert_ends_whole(coordinator.get("once"), tree)
    assert tree.repeats() == {}


def go_back_from_30_pages(real_redis, tree, output):
    """To the last snapshot, once the output has records that the snapshot lacks."""
    tree.allow(30)
    wait_until_written(output, 30)
    real_redis.kill()
    real_redis.start()
    tree.allow()


def test_after_a_rollback_a_follower_has_each_page_once(fleet, real_redis, coordinator, tree):
    crawl = submit(coordinator, tree)
    exporter = fleet.start("export", crawl.name, "--follow", "-o", "out.jsonl")
    start_worker(fleet, lease=SHORT_LEASE)
    tree.wait_until_holding(SLOTS)
    real_redis.client.save()

    go_back_from_30_pages(real_redis, tree, fleet.folder / "out.jsonl")

    assert exit_status(exporter) == 0
    assert_ends_whole(crawl, tree)
    assert_holds_each_page_once(fleet, "out.jsonl", tree)
    forgotten_or_held = list(tree.asked)[5 : 30 + SLOTS]
    assert tree.repeats().items() <= dict.fromkeys(forgotten_or_held, 1).items()


def test_after_a_rollback_crawl_has_written_each_page_once(fleet, real_redis, coordinator, tree):
    command = fleet.start("crawl", tree.seed, "-o", "out.jsonl", "--name", "solo", "--slots", SLOTS)
    tree.wait_until_holding(SLOTS)
    real_redis.client.save()

    go_back_from_30_pages(real_redis, tree, fleet.folder / "out.jsonl")

    assert exit_status(command) == 0  # once the snapshot's leases have run out, in 15 seconds
    assert_ends_whole(coordinator.get("solo"), tree)
    assert_holds_each_page_once(fleet, "out.jsonl", tree)


def fill(real_redis):
    real_redis.client.config_set("maxmemory", 1)


def make_room(real_redis):
    real_redis.client.config_set("maxmemory", 0)


def test_a_full_redis_pauses_work_until_there_is_room(scene, real_redis):
    before = scene.crawl.status()
    asked = len(scene.tree.asked)

    fill(real_redis)
    scene.tree.allow()
    wait_until_said("is full", scene.worker)
    time.sleep(0.5)  # for several more tries

    assert scene.crawl.status().finished == before.finished
    assert len(scene.tree.asked) == asked
    make_room(real_redis)
    scene.assert_ends_as_if_nothing_had_happened()
    assert len(lines_with("is full", scene.worker)) == 1


def test_a_crawl_that_fills_redis_again_and_again_loses_nothing(
    fleet, real_redis, coordinator, grow
):
    tree = grow(2000)
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, "--burst")
    eventually(lambda: tree.asked)

    def refusals():
        return real_redis.client.info("errorstats").get("errorstat_OOM", {"count": 0})["count"]

    while worker.poll() is None:
        used = real_redis.client.info("memory")["used_memory"]
        real_redis.client.config_set("maxmemory", used + 100_000)
        so_far = refusals()
        eventually(lambda so_far=so_far: refusals() > so_far or worker.poll() is not None)

    assert exit_status(worker) == 0
    assert lines_with("is full", worker)
    assert_ends_whole(crawl, tree)
    assert tree.repeats() == {}


def test_wait_blames_a_full_redis_and_not_the_workers_it_silences(
    fleet, real_redis, coordinator, tree
):
    crawl = submit(coordinator, tree)
    start_worker(fleet, lease=SHORT_LEASE)
    tree.wait_until_holding(SLOTS)

    fill(real_redis)
    waiter = fleet.start("wait", crawl.name)

    wait_until_said("dcrawl:", waiter)
    assert lines_with("dcrawl:", waiter) == lines_with("is full", waiter)
    make_room(real_redis)
    tree.allow()
    assert exit_status(waiter) == 0


def test_a_full_redis_lets_a_crawl_be_cancelled_exported_and_deleted(scene, fleet, real_redis):
    name = scene.crawl.name
    fill(real_redis)
    scene.tree.allow()
    wait_until_said("is full", scene.worker)

    fleet("cancel", name)
    assert [exit_status(scene.waiter), exit_status(scene.exporter)] == [1, 1]
    fleet("export", name, "-o", "kept.jsonl")
    assert len(fleet.records("kept.jsonl")) == 5

    fleet("delete", name)
    assert exit_status(scene.worker) == 0
    assert real_redis.client.keys() == []


def test_a_full_redis_refuses_a_submit(fleet, real_redis, tree):
    fill(real_redis)

    assert "is full" in fleet("submit", tree.seed, code=1).stderr
    assert real_redis.client.keys() == []


@pytest.mark.parametrize(("policy", "warnings"), [("allkeys-lru", 1), ("noeviction", 0)])
def test_a_policy_that_could_drop_keys_gets_a_warning(fleet, real_redis, grow, policy, warnings):
    real_redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", policy)

    for command in ["submit", grow(1).seed], ["worker", "--burst"]:
        assert fleet(*command).stderr.count("maxmemory-policy") == warnings


def test_a_pool_warns_of_eviction_once(fleet, real_redis):
    real_redis.client.config_set("maxmemory", "1gb", "maxmemory-policy", "allkeys-lru")

    assert fleet("worker", "--burst", "--processes", 2).stderr.count("maxmemory-policy") == 1


def test_when_all_keys_vanish_nobody_reports_success(scene, real_redis):
    real_redis.client.flushall()
    scene.tree.allow()

    for process in scene.waiter, scene.exporter:
        assert exit_status(process) == 1
        assert lines_with("keys", process)
    assert exit_status(scene.worker) == 0
    assert real_redis.client.keys() == []


def delete_key(real_redis, pattern):
    [key] = real_redis.client.keys(pattern)
    real_redis.client.delete(key)


@pytest.mark.parametrize(
    "pattern",
    [
        *("*}:????????????:127.0.0.1", "*:seen", "*:queue", "*:leases", "*:in_flight"),
        *("*:records", "*:robots", "*:tallies", "*:bodies", "*:seeds", "*:depths", "*:edges"),
        *("*:crawl:*", "*:sites:*", "*:agenda:*"),
    ],
)
def test_wait_fails_when_a_key_that_the_crawl_needs_vanishes(
    fleet, real_redis, coordinator, tree, pattern
):
    crawl = submit(coordinator, tree, max_depth=5)
    worker = start_worker(fleet, "--burst")
    tree.wait_until_holding(SLOTS)

    delete_key(real_redis, pattern)
    tree.allow()

    with pytest.raises(dcrawl.UnknownCrawl, match="keys"):
        crawl.wait(timeout=60)
    assert exit_status(worker) == 0


@pytest.mark.parametrize("pattern", ["*:stamps", "*:gate", "*:live", "*:format"])
def test_a_key_that_can_be_made_again_is_not_missed(fleet, real_redis, coordinator, tree, pattern):
    crawl = submit(coordinator, tree)
    start_worker(fleet)
    tree.wait_until_holding(SLOTS)

    delete_key(real_redis, pattern)
    tree.allow()

    assert_ends_whole(crawl, tree)


@pytest.mark.parametrize("pattern", ["*:records", "*:tallies"])
def test_wait_fails_when_a_key_vanishes_after_the_end(
    fleet, real_redis, coordinator, grow, pattern
):
    crawl = submit(coordinator, grow(3))
    fleet("worker", "--burst")

    delete_key(real_redis, pattern)

    assert "vanished" in fleet("wait", crawl.name, code=1).stderr
    assert "vanished" in fleet("export", crawl.name, code=1).stderr
