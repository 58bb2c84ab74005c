"""A list of companies flows through a fleet whose processes are killed, and joins back to its ids.

    python -m tests.faults.standing [--seed N]

The list is submitted with a limit, more rows are added while it runs, and the limit is raised
after its end. Both times, workers and the follower get SIGKILL at pages that the seed fixes. The
parts are judged with pyarrow alone. A page may be served again only if a killed worker held it.
"""

import argparse
import contextlib
import math
import random
import sys
import tempfile
import threading
import time
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from urllib.parse import urlsplit

import pyarrow.parquet as pq

from tests.faults.support import exit_status
from tests.support.commands import Commands
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually
from tests.support.website import Answer, Website, html

CRAWL = "crm"
WORKERS, SLOTS, LEASE = 2, 8, 3
FIRST_LIMIT = 5


@dataclass(frozen=True)
class Plan:
    sites: int
    added: int
    most_pages: int  # of a site
    kills: int  # of a worker and of the follower, before the raise and again after it
    rows: int  # of a part


QUICK = Plan(sites=20, added=4, most_pages=12, kills=1, rows=20)
FULL = Plan(sites=1000, added=200, most_pages=30, kills=6, rows=500)


class Companies(Website):
    """A proxy that stands for all the sites. It holds back the pages beyond those `allowed`."""

    def __init__(self, sizes):
        self.sizes = sizes  # by hostname
        self.asked = {}  # URL -> how many others were asked for before it
        self._allowed = 0
        self._change = threading.Condition()
        super().__init__({"*": self._answer})

    def allow(self, pages=math.inf):
        with self._change:
            self._allowed = pages
            self._change.notify_all()

    def close(self):
        self.allow()
        super().close()

    def _answer(self, hit):
        url = urlsplit(hit.target)
        if url.path == "/robots.txt":
            return Answer(status=404)
        with self._change:
            rank = self.asked.setdefault(hit.target, len(self.asked))
            self._change.wait_for(lambda: rank < self._allowed)
        n = int(url.path[1:])
        children = [child for child in (2 * n + 1, 2 * n + 2) if child < self.sizes[url.hostname]]
        return html(*(f"/{linked}" for linked in (0, *children)), title=hit.target)


class Standing:
    def __init__(self, plan, seed, folder, stack):
        self.plan, self.folder = plan, folder
        self.random = random.Random(seed)
        self.ids = {f"company-{n}.test": f"{n:05}" for n in range(plan.sites + plan.added)}
        self.sizes = {site: self.random.randint(1, plan.most_pages) for site in self.ids}
        self.web = stack.enter_context(contextlib.closing(Companies(self.sizes)))
        self.redis = RedisServer(folder)
        stack.callback(self.redis.kill)
        self.dcrawl = stack.enter_context(contextlib.closing(Commands(folder)))
        self.dcrawl.env = {"DCRAWL_REDIS_URL": self.redis.url}
        self.workers = [self.start_worker() for _ in range(WORKERS)]

    def run(self):
        plan, sites = self.plan, list(self.ids)
        first, added = sites[: plan.sites], sites[plan.sites :]
        options = "--keep", "id", "--max-pages", FIRST_LIMIT, "--proxy", self.web.origin
        self.dcrawl("submit", "--name", CRAWL, "-i", self.write_list(first), *options)
        self.follower = self.start_follower()
        self.kill_on_the_way(sum(min(self.sizes[site], FIRST_LIMIT) for site in first))
        self.dcrawl("add", CRAWL, "-i", self.write_list(added))
        self.wait_for_end()

        self.web.allow(len(self.web.asked))
        self.dcrawl("adjust", CRAWL, "--max-pages", plan.most_pages)
        self.follower = self.start_follower()
        self.kill_on_the_way(sum(self.sizes.values()))
        self.wait_for_end()
        self.dcrawl("export", CRAWL, "--seeds", "-o", "seeds.parquet")

    def write_list(self, sites):
        rows = "".join(f"{self.ids[site]},http://{site}/0\n" for site in sites)
        (self.folder / "list.csv").write_text("id,website\n" + rows)
        return "list.csv"

    def start_worker(self):
        return self.dcrawl.start("worker", "--slots", SLOTS, "--lease-timeout", LEASE)

    def start_follower(self):
        output = "-o", "parts/part-{n}.parquet", "--rows", self.plan.rows, "--part-seconds", 1
        return self.dcrawl.start("export", CRAWL, "--follow", "--forget", *output)

    def kill_on_the_way(self, pages):
        """Strike before so many pages have been asked for, and leave the crawl running."""
        start = len(self.web.asked)
        stretch = (pages - start) // (self.plan.kills + 1)
        for _ in range(self.plan.kills):
            self.strike_between(start, start + stretch)
            start += stretch

    def strike_between(self, start, end):
        parts, moment = self.count_parts(), self.random.randrange(start, end)
        self.web.allow(end)
        eventually(lambda: len(self.web.asked) > moment)
        victim = self.random.randrange(WORKERS)
        kill(self.workers[victim])
        self.workers[victim] = self.start_worker()
        eventually(lambda: self.count_parts() > parts)  # it has yet to acknowledge that part
        kill(self.follower)
        self.follower = self.start_follower()

    def count_parts(self):
        return len(list(self.folder.glob("parts/*.parquet")))

    def wait_for_end(self):
        self.web.allow()
        self.follower.wait(timeout=600)
        assert exit_status(self.follower) == 0, self.follower.log.read_text()

    def judge(self):
        """Check the result, and return a line about it."""
        pages = pq.read_table(self.folder / "parts", columns=["site", "id", "url", "status"])
        seeds = pq.read_table(self.folder / "seeds.parquet", columns=["id", "site", "verdict"])
        joined = seeds.join(pages, ["id", "site"], join_type="full outer").to_pylist()
        found = Counter((row["id"], row["verdict"], row["url"], row["status"]) for row in joined)
        assert found == Counter(
            (self.ids[site], "complete", f"http://{site}/{n}", 200)
            for site, size in self.sizes.items()
            for n in range(size)
        )
        repeats, kills = self.web.page_hits().total() - len(found), 2 * self.plan.kills
        assert repeats <= kills * SLOTS
        assert not self.redis.client.keys("*:records")
        return (
            f"{len(seeds):,} ids, {len(found):,} pages once each in {self.count_parts()} parts;"
            f" {kills} workers and {kills} followers killed, {repeats} pages served again"
        )


def kill(process):
    assert process.poll() is None, process.log.read_text()
    process.kill()
    process.wait()


def run(plan, seed, folder):
    with contextlib.ExitStack() as stack:
        standing = Standing(plan, seed, folder, stack)
        standing.run()
        return standing.judge()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--seed", type=int, default=1)
    seed, began = parser.parse_args().seed, time.monotonic()
    with tempfile.TemporaryDirectory(prefix="dcrawl-standing-") as folder:
        print(run(FULL, seed, Path(folder)), f"({time.monotonic() - began:.0f} s)")


if __name__ == "__main__":
    sys.exit(main())
