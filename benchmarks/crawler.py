"""dcrawl, through its command line."""

import contextlib
import json
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from benchmarks import checks
from benchmarks.bench import Bench, say
from benchmarks.nginx import Request, Server
from benchmarks.processes import Child, output_of, run, started
from benchmarks.redis_server import RedisServer
from benchmarks.sites import Site

DCRAWL = Path(sys.executable).with_name("dcrawl")


@dataclass
class Crawl:
    seconds: float  # of the whole process
    paths: frozenset[str]
    requests: list[Request]

    @property
    def rate(self) -> float:
        return len(self.paths) / self.seconds


def crawl(bench: Bench, server: Server, site: Site, *options: object) -> Crawl:
    with bench.folder() as folder:
        records = folder / "pages.jsonl"
        seconds = run([DCRAWL, "crawl", server.url(site), "-o", records, *options]).seconds
        done = witnessed(server, site, seconds)
        checks.all_recorded("dcrawl", records, len(done.paths))
    return done


def witnessed(server: Server, site: Site, seconds: float) -> Crawl:
    """The crawl that has just ended, as nginx saw it."""
    requests = server.take_pages()
    paths = checks.same_pages("dcrawl", requests, site.paths)
    checks.once_each(requests, len(paths))
    say(f"dcrawl: {len(paths):,} pages in {seconds:.2f} s")
    return Crawl(seconds, paths, requests)


@contextlib.contextmanager
def waiting_workers(redis: RedisServer, count: int, *options: object) -> Iterator[list[Child]]:
    """Workers that have started up and made themselves known."""

    def are_all_known() -> bool:
        status = output_of([DCRAWL, "status", "--json", "--redis", redis.url])
        return bool(status) and len(json.loads(status)["workers"]) == count

    with contextlib.ExitStack() as stack:
        command = [DCRAWL, "worker", "--redis", redis.url, *options]
        workers = [stack.enter_context(started(command)) for _ in range(count)]
        workers[0].wait_until(are_all_known)
        yield workers
