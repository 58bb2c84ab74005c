"""Workers that die, freeze or are told to stop."""

import os
import signal
import subprocess
import sys
import threading
import time

import pytest

from tests.faults.support import (
    SHORT_LEASE,
    SLOTS,
    assert_ends_whole,
    exit_status,
    lines_with,
    pid_of,
    start_worker,
    submit,
    wait_until_finished,
    worker_pids,
)
from tests.support.waiting import eventually
from tests.support.website import html, in_turn


def press_ctrl_c(process):
    os.killpg(process.pid, signal.SIGINT)  # a terminal signals the whole group


def errors_by_url(crawl):
    return sorted((page.url, page.error) for page in crawl.pages())


def test_a_killed_workers_pages_go_to_another(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    victim = start_worker(fleet, lease=SHORT_LEASE)
    held = tree.wait_until_holding(SLOTS)

    victim.kill()
    victim.wait()
    tree.allow()

    assert exit_status(start_worker(fleet, "--burst")) == 0
    assert_ends_whole(crawl, tree)
    assert tree.repeats() == dict.fromkeys(held, 1)


def test_a_killed_workers_share_of_the_host_comes_free(fleet, coordinator, tree):
    crawl = submit(coordinator, tree, concurrency=SLOTS)
    victim = start_worker(fleet, lease=SHORT_LEASE)
    tree.wait_until_holding(SLOTS)

    victim.kill()
    tree.allow()
    start_worker(fleet)

    assert_ends_whole(crawl, tree)


def test_a_killed_worker_strands_none_of_many_sites(fleet, coordinator, serve):
    seeds = [f"http://host-{number}.invalid/" for number in range(50)]
    released = threading.Event()
    proxy = serve({"*": html(until=released)} | dict.fromkeys(seeds, html("a", "b")))
    crawl = coordinator.submit(seeds, proxy=proxy.origin, ignore_robots=True, timeout=600)
    victim = start_worker(fleet, lease=SHORT_LEASE)
    eventually(lambda: sum(hit.target not in seeds for hit in proxy.log) == SLOTS)

    victim.kill()
    victim.wait()
    released.set()

    assert exit_status(start_worker(fleet, "--burst")) == 0
    expected = sorted(seed + path for seed in seeds for path in ["", "a", "b"])
    assert crawl.status().state == "done"
    assert errors_by_url(crawl) == [(url, None) for url in expected]
    assert proxy.page_hits().total() == len(expected) + SLOTS


def test_a_frozen_workers_late_results_are_refused(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    sleeper = start_worker(fleet, lease=SHORT_LEASE)
    held = tree.wait_until_holding(SLOTS)
    sleeper.send_signal(signal.SIGSTOP)
    os.waitpid(sleeper.pid, os.WUNTRACED)
    # The last page keeps the crawl running, so nothing but the token can refuse a late result.
    tree.allow(tree.size - 1)
    successor = start_worker(fleet)
    wait_until_finished(crawl, tree.size - 1)
    tree.wait_until_holding(1)

    sleeper.send_signal(signal.SIGCONT)
    sleeper.terminate()  # it exits once Redis has heard all that it has to say
    assert exit_status(sleeper) == 0
    tree.allow()

    assert_ends_whole(crawl, tree)
    assert tree.repeats() == dict.fromkeys(held, 1)
    recorded_by = {page.url: pid_of(page.worker) for page in crawl.pages()}
    assert {recorded_by[tree.url(path)] for path in held} == {successor.pid}


def test_a_slow_page_keeps_its_lease(fleet, coordinator, grow):
    tree = grow(2, allowed=1)
    crawl = submit(coordinator, tree)
    lease = 3 * SHORT_LEASE  # it asks for more all along, so a stall of Redis could cost it one
    start_worker(fleet, lease=lease)  # with a free slot, for a lease that runs out
    tree.wait_until_holding(1)

    time.sleep(2 * lease)
    tree.allow()

    assert_ends_whole(crawl, tree)
    assert tree.repeats() == {}


@pytest.mark.parametrize(
    ("stop", "processes", "status"),
    [(subprocess.Popen.terminate, 1, 0), (press_ctrl_c, 1, 130), (press_ctrl_c, 2, 130)],
)
def test_a_worker_told_to_stop_finishes_or_hands_back_all_it_holds(
    fleet, coordinator, tree, stop, processes, status
):
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, "--processes", processes)
    answered_in_time, *too_slow = tree.wait_until_holding(SLOTS * processes)

    stop(worker)
    tree.allow(tree.asked[answered_in_time] + 1)

    assert exit_status(worker) == status
    assert crawl.status().in_flight == 0
    assert coordinator.workers() == []
    tree.allow()
    start_worker(fleet)
    assert_ends_whole(crawl, tree)
    assert answered_in_time not in tree.repeats()
    assert set(too_slow) <= set(tree.repeats())
    assert {page.attempts for page in crawl.pages()} == {1}


@pytest.mark.parametrize("processes", [1, 2])
def test_a_second_signal_exits_at_once(fleet, coordinator, tree, processes):
    crawl = submit(coordinator, tree)
    worker = start_worker(fleet, "--processes", processes, stderr=subprocess.PIPE)
    held = tree.wait_until_holding(SLOTS * processes)

    worker.terminate()
    press_ctrl_c(worker)

    worker.communicate(timeout=60)  # the pipe closes with the last child
    assert worker.returncode == 130
    assert crawl.status().in_flight == len(held), "it took the time to hand them back"


def test_a_pool_replaces_children_that_die(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    pool = start_worker(fleet, "--processes", 2, "--burst", lease=2 * SHORT_LEASE)
    tree.wait_until_holding(SLOTS)
    children = eventually(lambda: len(pids := worker_pids(coordinator)) == 2 and pids)

    for child in children:
        os.kill(child, signal.SIGKILL)
    eventually(lambda: len(worker_pids(coordinator) - children) == 2)
    tree.allow()

    assert exit_status(pool) == 0
    assert_ends_whole(crawl, tree)
    assert len(lines_with("starting another", pool)) == 2


def test_children_hand_back_and_exit_when_their_parent_is_killed(fleet, coordinator, tree):
    crawl = submit(coordinator, tree)
    pool = start_worker(fleet, "--processes", 2, stderr=subprocess.PIPE)
    tree.wait_until_holding(2 * SLOTS)

    pool.kill()

    _, said = pool.communicate(timeout=60)  # the pipe closes with the last child
    assert all(line.endswith(b" stopped") or b" started" in line for line in said.splitlines())
    assert crawl.status().in_flight == 0
    assert coordinator.workers() == []


def keep_alive_until_the_end(crawl, workers, start):
    """Replace each of the workers that dies, as a supervisor would."""

    def has_ended():
        workers[:] = [worker if worker.poll() is None else start() for worker in workers]
        return crawl.status().has_ended

    eventually(has_ended, timeout=100)


def test_pages_lost_together_with_a_killer_are_not_blamed(fleet, coordinator, serve):
    mates = ["/a", "/b", "/c"]
    workers = []
    never = threading.Event()

    def kill_the_worker(hit):
        times = min(site.page_hits()["/killer"], 2)
        eventually(lambda: all(site.page_hits()[mate] >= times for mate in mates))
        workers[0].kill()
        return html(until=never)

    # Each mate is still open when the killer strikes, the first two times.
    routes = {mate: in_turn(html(until=never), html(until=never), html()) for mate in mates}
    site = serve(routes | {"/": html("/killer", *mates), "/killer": kill_the_worker})
    crawl = coordinator.submit(site.url())
    workers.append(start_worker(fleet, lease=SHORT_LEASE))

    keep_alive_until_the_end(crawl, workers, lambda: start_worker(fleet, lease=SHORT_LEASE))

    assert crawl.status().state == "done"
    innocent = [(site.url(path), None) for path in ["/", *mates]]
    assert errors_by_url(crawl) == [*innocent, (site.url("/killer"), "worker_lost")]
    assert site.page_hits() == {"/": 1, "/killer": 4} | dict.fromkeys(mates, 3)


CRASHING_WORKER = f"""
import os, time, dcrawl

class Parser:
    def get_urls(self, url):
        if url.endswith("/killer"):
            os._exit(1)
        time.sleep(0.01)
        return [url + name for name in ["killer", *map(str, range(50))]] if url[-1] == "/" else []

url = os.environ["DCRAWL_REDIS_URL"]
dcrawl.Worker(url, html_parser=Parser(), lease_timeout={SHORT_LEASE}).run()
"""


def test_a_page_that_crashes_the_parser_is_the_only_one_to_fail(fleet, coordinator):
    def start():
        return fleet.start("-c", CRASHING_WORKER, program=sys.executable)

    crawl = coordinator.submit("http://site.invalid/")

    keep_alive_until_the_end(crawl, [start(), start()], start)

    records = errors_by_url(crawl)
    assert (crawl.status().state, len(records)) == ("done", 52)
    assert [record for record in records if record[1]] == [
        ("http://site.invalid/killer", "worker_lost")
    ]
