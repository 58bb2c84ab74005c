"""A seeded chaos run: real workers and real Redis servers, judged by the web server's own counts.

    python -m tests.faults.chaos [--long | --million] [--seed N]

The seed fixes the order of the faults, their victims, and the page at which each strikes. The
site holds back its answers when the crawl gets ahead of them, so all fall within the crawl. The
fault that follows an outage of the site strikes in the middle of it.

A page may be served again only because its worker was lost, because Redis forgot its record, or as
a probe of whether the site is up. A worker holds at most `slots` pages. A kill or a freeze loses
one worker. A restart or failover of Redis may lose them all, since their leases can be forgotten or
run out meanwhile. A cut connection excuses nothing. An outage serves no page, so it excuses only
the probes that are answered after it: at most one for each task that was leased as it ended. Hence

    repeats <= slots * (kills + freezes + WORKERS * (restarts + failovers + outages))
               + records forgotten
"""

import argparse
import contextlib
import itertools
import json
import random
import signal
import sys
import tempfile
import threading
import time
import traceback
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import dcrawl
from tests.faults.fickle_tree import OUTAGES, FickleTree
from tests.faults.redis_pair import RedisPair
from tests.faults.support import wait_until_written, worker_pids
from tests.support.commands import Commands
from tests.support.waiting import eventually

WORKERS = 4
LEASE = 5
CRAWL = "chaos"


@dataclass(frozen=True)
class Plan:
    pages: int
    kills: int
    freezes: int
    cuts: int
    restarts: int  # every second one, the first included, also loses the end of Redis's log
    failovers: int  # every second one, the first included, is to a replica that has fallen behind
    outages: int  # of each kind in turn
    outage_seconds: float = 5
    slots: int = 8  # of each worker


QUICK = Plan(3000, kills=6, freezes=1, cuts=6, restarts=2, failovers=1, outages=1, outage_seconds=2)
LONG = Plan(100_000, kills=100, freezes=10, cuts=50, restarts=5, failovers=5, outages=6)
MILLION = Plan(
    1_000_000, kills=400, freezes=40, cuts=535, restarts=6, failovers=10, outages=9, slots=16
)


@dataclass
class Report:
    plan: Plan
    seed: int
    seconds: float
    state: str
    never_served: int
    lost: dict  # these two by where the records were read: Redis, and a running `export --follow`
    doubled: dict
    failed: int
    repeats: int
    forgotten: int
    surprises: list  # waits that never ended, and processes that did not end as they should

    @property
    def excuses(self):
        """The most repeats that each cause can explain."""
        plan = self.plan
        lost_workers = plan.kills + plan.freezes + WORKERS * (plan.restarts + plan.failovers)
        return {
            "that lost workers could hold": plan.slots * lost_workers,
            "that Redis forgot": self.forgotten,
            "probes": plan.slots * WORKERS * plan.outages,
        }

    @property
    def passed(self):
        faults = self.never_served, *self.lost.values(), *self.doubled.values(), self.failed
        is_bounded = self.repeats <= sum(self.excuses.values())
        return self.state == "done" and is_bounded and not any(faults) and not self.surprises

    def __str__(self):
        plan = self.plan
        excuses = ", ".join(f"{n:,} {cause}" for cause, n in self.excuses.items())
        rows = {
            "run": f"{plan.pages:,} pages, {WORKERS} workers of {plan.slots} slots,"
            f" leases of {LEASE} s, seed {self.seed}",
            "faults": f"{plan.kills} kills, {plan.freezes} freezes, {plan.cuts} cuts,"
            f" {plan.restarts} Redis restarts ({(plan.restarts + 1) // 2} to an older state),"
            f" {plan.failovers} failovers ({(plan.failovers + 1) // 2} to an older state),"
            f" {plan.outages} site outages of {plan.outage_seconds} s",
            "end": f"{self.state} after {self.seconds:.0f} s",
            "never served": self.never_served,
            "records lost": ", ".join(f"{n} in {where}" for where, n in self.lost.items()),
            "records doubled": ", ".join(f"{n} in {where}" for where, n in self.doubled.items()),
            "pages failed": self.failed,
            "served again": f"{self.repeats:,} of at most {sum(self.excuses.values()):,}"
            f" ({excuses})",
            "surprises": "\n".join(self.surprises) or "none",
            "verdict": "passed" if self.passed else "FAILED",
        }
        return "\n".join(f"{name:<17}{value}" for name, value in rows.items())


class Chaos:
    """Each fault is a method, which lets the crawl go on to its moment and then strikes."""

    def __init__(self, plan, seed, folder, stack):
        self.plan, self.seed = plan, seed
        self.random = random.Random(seed)
        self.tree = stack.enter_context(contextlib.closing(FickleTree(plan.pages, allowed=1)))
        self.redis = RedisPair(folder, lambda server: crawl_on(server).status().finished, stack)
        self.commands = stack.enter_context(contextlib.closing(Commands(folder)))
        self.commands.env = {"DCRAWL_REDIS_URL": self.redis.relay.url, "no_proxy": "127.0.0.1"}

        coordinator = dcrawl.Coordinator(self.redis.primary.url)
        coordinator.submit(self.tree.seed, name=CRAWL, concurrency=200, timeout=600)
        self.export = folder / "out.jsonl"
        self.exporter = self.commands.start("export", CRAWL, "--follow", "-o", self.export)
        self.starting = set()
        self.workers = [self.start_worker() for _ in range(WORKERS)]
        self.thaws = {}  # worker -> the timer that wakes it

        self.faults = [self.kill] * plan.kills + [self.freeze] * plan.freezes
        self.faults += [self.cut] * plan.cuts + [self.restart] * plan.restarts
        self.faults += [self.fail_over] * plan.failovers + [self.outage] * plan.outages
        self.random.shuffle(self.faults)
        self.struck = Counter()  # by kind of fault
        self.outage_kinds = itertools.cycle(OUTAGES)
        self.is_mid_outage = False

    def run(self, show_progress):
        began, surprises = time.monotonic(), []
        try:
            for number in self.strike_all():
                if show_progress and number % 20 == 0:
                    seconds, pages = time.monotonic() - began, len(self.tree.asked)
                    print(f"{seconds:4.0f} s: {number} faults, {pages:,} pages", file=sys.stderr)
            self.wait_for_end()
        except AssertionError:
            surprises.append(f"after {self.struck.total()} faults: {traceback.format_exc()}")
        return self.judge(time.monotonic() - began, surprises)

    def strike_all(self):
        """Yield the number of faults so far, after each."""
        wait_until_written(self.export, 1)
        for fault in self.faults:
            self.wait_until_all_have_started()
            fault()
            self.struck[fault] += 1
            yield self.struck.total()

    def wait_for_end(self):
        self.tree.allow(self.plan.pages - 1)
        eventually(lambda: not any(map(self.is_frozen, self.workers)))
        self.tree.allow()
        crawl = crawl_on(self.redis.primary)
        eventually(lambda: crawl.status().has_ended)
        eventually(lambda: self.exporter.poll() is not None)

    def wait_for_moment(self):
        """Let the site answer one more stretch of pages, and return somewhere in its middle."""
        stretch = self.plan.pages // (len(self.faults) + 1)
        start = self.struck.total() * stretch
        moment = start + self.random.randrange(stretch // 4, stretch * 3 // 4)
        self.tree.allow(start + stretch)
        if not self.is_mid_outage:
            eventually(lambda: len(self.tree.asked) > moment)
        self.is_mid_outage = False

    def start_worker(self):
        worker = self.commands.start("worker", "--slots", self.plan.slots, "--lease-timeout", LEASE)
        self.starting.add(worker.pid)
        return worker

    def wait_until_all_have_started(self):
        """Until then a worker holds nothing to lose, and does not wait for a Redis that is away."""
        coordinator = dcrawl.Coordinator(self.redis.primary.url)
        eventually(lambda: self.starting <= worker_pids(coordinator))
        self.starting.clear()

    def is_frozen(self, worker):
        return worker in self.thaws and self.thaws[worker].is_alive()

    def choose_victim(self):
        order = self.random.sample(self.workers, WORKERS)
        return eventually(lambda: next((w for w in order if not self.is_frozen(w)), None))

    def kill(self):
        self.wait_for_moment()
        victim = self.choose_victim()
        assert victim.poll() is None, victim.log.read_text()
        victim.kill()
        victim.wait()
        self.workers[self.workers.index(victim)] = self.start_worker()

    def freeze(self):
        self.wait_for_moment()
        victim = self.choose_victim()
        victim.send_signal(signal.SIGSTOP)
        self.thaws[victim] = threading.Timer(LEASE + 2, victim.send_signal, [signal.SIGCONT])
        self.thaws[victim].start()

    def cut(self):
        self.wait_for_moment()
        self.redis.relay.cut()

    def restart(self):
        self.redis.rewrite_log()
        self.wait_for_moment()
        self.redis.restart(loses_log=self.struck[self.restart] % 2 == 0)

    def fail_over(self):
        self.redis.wait_until_replicating()
        loses_stretch = self.struck[self.fail_over] % 2 == 0
        if not loses_stretch:
            self.wait_for_moment()
        with self.redis.failing_over():
            if loses_stretch:
                self.wait_for_moment()

    def outage(self):
        self.is_mid_outage = False  # one outage does not begin within another
        self.wait_for_moment()
        eventually(lambda: not self.tree.outage)
        self.tree.begin_outage(next(self.outage_kinds))
        threading.Timer(self.plan.outage_seconds, self.tree.end_outage).start()
        time.sleep(self.plan.outage_seconds / 2)
        self.is_mid_outage = True

    def count_lost_and_doubled(self, urls):
        counts = Counter(urls)
        lost = sum(self.tree.url(f"/{number}") not in counts for number in range(self.plan.pages))
        return lost, counts.total() - len(counts)

    def judge(self, seconds, surprises):
        crawl = crawl_on(self.redis.primary)
        lost, doubled = {}, {}
        with self.export.open() as lines:
            for where, urls in {
                "Redis": (page.url for page in crawl.pages()),
                "the export": (json.loads(line)["url"] for line in lines),
            }.items():
                lost[where], doubled[where] = self.count_lost_and_doubled(urls)
        statuses = {self.exporter: 0} | dict.fromkeys(self.workers)
        surprises += [
            f"{process.args[1]} has exit status {process.returncode}: {process.log.read_text()}"
            for process, status in statuses.items()
            if process.poll() != status
        ]
        return Report(
            self.plan,
            self.seed,
            seconds,
            state=crawl.status().state,
            never_served=self.tree.served.count(0),
            lost=lost,
            doubled=doubled,
            failed=sum(page.status != 200 or page.error is not None for page in crawl.pages()),
            repeats=sum(times - 1 for times in self.tree.served if times),
            forgotten=self.redis.forgotten,
            surprises=surprises,
        )


def crawl_on(server):
    return dcrawl.Coordinator(server.url).get(CRAWL)


def run(plan, seed, folder, show_progress=False):
    with contextlib.ExitStack() as stack:
        return Chaos(plan, seed, folder, stack).run(show_progress)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    sizes = parser.add_mutually_exclusive_group()
    for flag, plan in {"--long": LONG, "--million": MILLION}.items():
        pages = f"{plan.pages:,} pages"
        sizes.add_argument(flag, dest="plan", action="store_const", const=plan, help=pages)
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dcrawl-chaos-") as folder:
        report = run(arguments.plan or QUICK, arguments.seed, Path(folder), show_progress=True)
    print(report)
    return 0 if report.passed else 1


if __name__ == "__main__":
    sys.exit(main())
