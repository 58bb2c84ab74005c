"""Whether a large crawl fits a small Redis, if a follower takes its records out."""

import threading
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pyarrow.compute as pc
import pyarrow.parquet as pq

from benchmarks.bench import CONCURRENCY, Bench, Failure
from benchmarks.crawler import DCRAWL, checked
from benchmarks.processes import run
from benchmarks.redis_server import RedisServer, fresh_redis
from benchmarks.rows.million import LARGER, site_of
from benchmarks.table import Line
from benchmarks.workload import one_site

_MAXMEMORY = 150_000_000
_ROWS = 100_000
_SECONDS_OF_STANDSTILL = 60


def measure(bench: Bench) -> list[Line]:
    """A crawl of 1,000,000 pages into Parquet parts, on a Redis of 150 MB. Runs once."""
    site = site_of(bench, LARGER)
    with one_site(bench, site) as work, fresh_redis(bench) as redis, bench.folder() as folder:
        empty, on_redis = redis.memory(), ("--redis", redis.url)
        maxmemory = empty + bench.scaled(_MAXMEMORY - empty, least=5_000_000)
        redis.client.config_set("maxmemory", maxmemory)
        options = "--name", "large", "--concurrency", CONCURRENCY
        run([DCRAWL, "submit", work.server.url(site), *options, *on_redis])

        is_over = threading.Event()
        parts = "-o", folder / "part-{n}.parquet", "--rows", bench.scaled(_ROWS)
        with ThreadPoolExecutor() as threads:
            queue = threads.submit(_watch_queue, redis, is_over)
            working = threads.submit(run, [DCRAWL, "worker", "--burst", *on_redis])
            try:
                follower = run(
                    [DCRAWL, "export", "large", *parts, "--follow", "--forget", *on_redis]
                )
            finally:
                is_over.set()
                redis.client.config_set("maxmemory", 0)  # or a failed follower would leave it stuck
        worker = working.result()
        pages = checked(work, worker).pages
        _check_parts(folder, pages)
        files = len(list(folder.glob("*.parquet")))
        peak = redis.client.info("memory")["used_memory_peak"]
        kept = (redis.memory() - empty) / pages

    queued, queue_bytes = queue.result()
    return [
        Line(
            f"{pages:,} pages into Parquet parts, on a Redis of {maxmemory / 1e6:.0f} MB (1 run)",
            f"each page once in {files} parts, {pages / worker.seconds:,.0f} pages/s",
        ),
        Line("Redis memory a page, at the end", f"{kept:.0f} B", "< 100 B", kept < 100),
        Line("Redis memory at its peak", f"{peak / 1e6:.0f} MB"),
        Line("the queue at its longest", f"{queued:,} URLs, {queue_bytes / 1e6:.0f} MB"),
        Line("the follower's peak RSS", f"{follower.peak_rss / 1e6:.0f} MB"),
    ]


def _watch_queue(redis: RedisServer, is_over: threading.Event) -> tuple[int, int]:
    """Return the queue's greatest length, and its bytes at that time. Raise if it stands still."""
    [seeds] = redis.client.keys("*:seeds")
    queue, largest = seeds.removesuffix(b"seeds") + b"queue", (0, 0)
    lengths = deque[int](maxlen=_SECONDS_OF_STANDSTILL)
    while not is_over.wait(1):
        lengths.append(length := redis.client.llen(queue))
        largest = max(largest, (length, redis.client.memory_usage(queue) or 0))
        if length and lengths.count(length) == lengths.maxlen:
            redis.client.config_set("maxmemory", 0)  # so that the processes end
            raise Failure(f"the crawl stood still, with {length:,} URLs in its queue")
    return largest


def _check_parts(folder: Path, pages: int) -> None:
    urls = pq.read_table(folder, columns=["url"])["url"]
    if not len(urls) == (distinct := pc.count_distinct(urls).as_py()) == pages:
        raise Failure(
            f"the parts have {len(urls):,} rows of {distinct:,} URLs, for {pages:,} pages"
        )
