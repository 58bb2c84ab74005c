"""dcrawl, through its command line."""

import contextlib
import json
import sys
from collections.abc import Iterator, Mapping
from pathlib import Path

from benchmarks.bench import Bench, Failure
from benchmarks.processes import Child, Usage, output_of, run, started
from benchmarks.redis_server import RedisServer, fresh_redis
from benchmarks.workload import Run, Workload, check_records

DCRAWL = Path(sys.executable).with_name("dcrawl")


def crawl(
    bench: Bench,
    work: Workload,
    *options: object,
    redis: RedisServer | None = None,
    environment: Mapping[str, object] | None = None,
) -> Run:
    """Runs `dcrawl crawl` to a file. The CPU time includes that of `redis`."""
    with bench.folder() as folder:
        records = folder / "pages.jsonl"
        command = [DCRAWL, "crawl", "-i", work.write_seeds(folder), "-o", records, *options]
        if redis:
            before = redis.cpu_seconds()
            usage = run([*command, "--redis", redis.url], environment=environment)
            usage.cpu_seconds += redis.cpu_seconds() - before
        else:
            usage = run(command, environment=environment)
        who = " ".join(map(str, ["dcrawl", *options])) + (" on Redis" if redis else "")
        done = checked(work, usage, who)
        check_records(who, records, len(done.requests), len(done.requests))
    return done


def crawl_on_redis(
    bench: Bench, work: Workload, *options: object, environment: Mapping[str, object] | None = None
) -> Run:
    with fresh_redis(bench) as redis:
        return crawl(bench, work, *options, redis=redis, environment=environment)


def checked(work: Workload, usage: Usage, who: str = "dcrawl") -> Run:
    """As `Workload.checked`, but dcrawl may not request any URL twice."""
    done = work.checked(who, usage)
    if repeats := len(done.requests) - len({(r.host, r.path) for r in done.requests}):
        raise Failure(f"{who} repeated {repeats:,} requests")
    return done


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
