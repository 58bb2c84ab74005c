"""A seeded chaos run: real workers and a real Redis, judged by the web server's own log.

    python -m tests.faults.chaos [--long] [--seed N]

The seed fixes the order of the faults, their victims, and the page at which each strikes. The
site holds back its answers when the crawl gets ahead of them, so all fall within the crawl.

A page may be requested again only because its worker was lost, or Redis forgot its record. A
worker holds at most SLOTS pages. A kill or a freeze loses one worker. A restart of Redis may lose
them all, since their leases can be forgotten or run out meanwhile. A cut connection excuses
nothing. Hence

    repeats <= SLOTS * (kills + freezes + WORKERS * restarts) + records forgotten
"""

import argparse
import contextlib
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

import dcrawl
from tests.faults.relay import Relay
from tests.faults.support import wait_until_written, worker_pids
from tests.faults.tree import Tree
from tests.support.commands import Commands
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually

WORKERS = 4
SLOTS = 8
LEASE = 5


@dataclass(frozen=True)
class Plan:
    pages: int
    kills: int
    freezes: int
    restarts: int  # every second one, the first included, also loses the end of Redis's log
    cuts: int


QUICK = Plan(pages=3000, kills=6, freezes=1, restarts=2, cuts=6)
LONG = Plan(pages=100_000, kills=100, freezes=10, restarts=5, cuts=50)


@dataclass
class Report:
    plan: Plan
    seed: int
    seconds: float
    state: str
    never_requested: int
    lost: dict  # these two by where the records were read: Redis, and a running `export --follow`
    doubled: dict
    failed: int
    repeats: int
    forgotten: int
    surprises: list  # processes that did not end as they should

    @property
    def held(self):
        return SLOTS * (self.plan.kills + self.plan.freezes + WORKERS * self.plan.restarts)

    @property
    def passed(self):
        faults = self.never_requested, *self.lost.values(), *self.doubled.values(), self.failed
        is_bounded = self.repeats <= self.held + self.forgotten
        return self.state == "done" and is_bounded and not any(faults) and not self.surprises

    def __str__(self):
        plan = self.plan
        rows = {
            "run": f"{plan.pages:,} pages, {WORKERS} workers of {SLOTS} slots,"
            f" leases of {LEASE} s, seed {self.seed}",
            "faults": f"{plan.kills} kills, {plan.freezes} freezes, {plan.cuts} cuts,"
            f" {plan.restarts} Redis restarts ({(plan.restarts + 1) // 2} to an older state)",
            "end": f"{self.state} after {self.seconds:.0f} s",
            "never requested": self.never_requested,
            "records lost": ", ".join(f"{n} in {where}" for where, n in self.lost.items()),
            "records doubled": ", ".join(f"{n} in {where}" for where, n in self.doubled.items()),
            "pages failed": self.failed,
            "repeat requests": f"{self.repeats:,} of at most {self.held + self.forgotten:,}"
            f" ({self.held:,} that lost workers could hold, {self.forgotten:,} that Redis forgot)",
            "surprises": "\n".join(self.surprises) or "none",
            "verdict": "passed" if self.passed else "FAILED",
        }
        return "\n".join(f"{name:<17}{value}" for name, value in rows.items())


class Chaos:
    def __init__(self, plan, seed, folder, stack):
        self.plan, self.seed = plan, seed
        self.random = random.Random(seed)
        self.tree = stack.enter_context(contextlib.closing(Tree(plan.pages, allowed=1)))
        self.redis = RedisServer(
            folder, "--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"
        )
        stack.callback(self.redis.kill)
        self.relay = stack.enter_context(contextlib.closing(Relay(self.redis.port)))
        self.commands = stack.enter_context(contextlib.closing(Commands(folder)))
        self.commands.env = {"DCRAWL_REDIS_URL": self.relay.url, "no_proxy": "127.0.0.1"}
        self.coordinator = dcrawl.Coordinator(self.redis.url)

        self.crawl = self.coordinator.submit(self.tree.seed, concurrency=100, timeout=600)
        self.exporter = self.commands.start(
            "export", self.crawl.name, "--follow", "-o", "out.jsonl"
        )
        self.starting = set()
        self.workers = [self.start_worker() for _ in range(WORKERS)]
        self.thaws = {}  # worker -> the timer that wakes it
        self.log_size = 0  # of Redis's log, when the crawl's present stretch began
        self.restarts = self.forgotten = 0

    def run(self):
        began, plan = time.monotonic(), self.plan
        faults = [self.kill] * plan.kills + [self.freeze] * plan.freezes
        faults += [self.restart] * plan.restarts + [self.relay.cut] * plan.cuts
        self.random.shuffle(faults)
        stretch = plan.pages // (len(faults) + 1)

        wait_until_written(self.commands.folder / "out.jsonl", 1)
        for number, fault in enumerate(faults):
            self.wait_until_all_have_started()
            self.log_size = self.redis_log().stat().st_size
            self.tree.allow((number + 1) * stretch)
            moment = number * stretch + self.random.randrange(stretch // 4, stretch * 3 // 4)
            eventually(lambda moment=moment: len(self.tree.asked) > moment)
            fault()

        self.tree.allow(plan.pages - 1)
        eventually(lambda: not any(map(self.is_frozen, self.workers)))
        self.tree.allow()
        with contextlib.suppress(AssertionError):  # the report says so
            eventually(lambda: self.crawl.status().has_ended and self.exporter.poll() is not None)
        return self.judge(time.monotonic() - began)

    def start_worker(self):
        worker = self.commands.start("worker", "--slots", SLOTS, "--lease-timeout", LEASE)
        self.starting.add(worker.pid)
        return worker

    def wait_until_all_have_started(self):
        """Until then a worker holds nothing to lose, and does not wait for a Redis that is away."""
        eventually(lambda: self.starting <= worker_pids(self.coordinator))
        self.starting.clear()

    def is_frozen(self, worker):
        return worker in self.thaws and self.thaws[worker].is_alive()

    def choose_victim(self):
        order = self.random.sample(self.workers, WORKERS)
        return eventually(lambda: next((w for w in order if not self.is_frozen(w)), None))

    def kill(self):
        victim = self.choose_victim()
        assert victim.poll() is None, victim.log.read_text()
        victim.kill()
        victim.wait()
        self.workers[self.workers.index(victim)] = self.start_worker()

    def freeze(self):
        victim = self.choose_victim()
        victim.send_signal(signal.SIGSTOP)
        self.thaws[victim] = threading.Timer(LEASE + 2, victim.send_signal, [signal.SIGCONT])
        self.thaws[victim].start()

    def restart(self):
        # With the relay down, only the restart changes the count of records.
        with self.relay.down():
            finished = self.crawl.status().finished
            self.redis.kill()
            if self.restarts % 2 == 0:
                os.truncate(self.redis_log(), self.log_size)
            self.redis.start()
            self.forgotten += max(0, finished - self.crawl.status().finished)
        self.restarts += 1

    def redis_log(self):
        [log] = self.redis.folder.glob("appendonlydir/*.incr.aof")
        return log

    def judge(self, seconds):
        pages = list(self.crawl.pages())
        records = {
            "Redis": Counter(page.url for page in pages),
            "the export": Counter(record["url"] for record in self.commands.records("out.jsonl")),
        }
        expected, hits = set(self.tree.all_urls()), self.tree.page_hits()
        statuses = {self.exporter: 0} | dict.fromkeys(self.workers)
        return Report(
            self.plan,
            self.seed,
            seconds,
            state=self.crawl.status().state,
            never_requested=len(expected - set(map(self.tree.url, hits))),
            lost={where: len(expected - set(urls)) for where, urls in records.items()},
            doubled={where: urls.total() - len(urls) for where, urls in records.items()},
            failed=sum(page.status != 200 or page.error is not None for page in pages),
            repeats=hits.total() - len(hits),
            forgotten=self.forgotten,
            surprises=[
                f"{process.args[1]} has exit status {process.returncode}: {process.log.read_text()}"
                for process, status in statuses.items()
                if process.poll() != status
            ],
        )


def run(plan, seed, folder):
    with contextlib.ExitStack() as stack:
        return Chaos(plan, seed, folder, stack).run()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--long", action="store_true", help=f"{LONG.pages:,} pages")
    parser.add_argument("--seed", type=int, default=1)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="dcrawl-chaos-") as folder:
        report = run(LONG if arguments.long else QUICK, arguments.seed, Path(folder))
    print(report)
    return 0 if report.passed else 1


if __name__ == "__main__":
    sys.exit(main())
