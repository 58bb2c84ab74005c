"""Whether speed and memory stay the same when a crawl is ten times as large."""

from dataclasses import dataclass

from benchmarks import sites
from benchmarks.bench import CONCURRENCY, Bench
from benchmarks.crawler import DCRAWL, checked
from benchmarks.processes import run
from benchmarks.redis_server import fresh_redis
from benchmarks.sites import Site
from benchmarks.table import Line
from benchmarks.workload import check_records, one_site

SMALLER, LARGER = 10, 100  # volumes
_PAGES_A_VOLUME = 10_000


@dataclass
class _Costs:
    pages: int
    rate: float
    worker_mb: float
    export_mb: float
    redis_bytes: float  # a page
    slowest: str


def site_of(bench: Bench, volumes: int) -> Site:
    return sites.in_volumes(volumes, bench.scaled(_PAGES_A_VOLUME, least=20))


def measure(bench: Bench) -> list[Line]:
    """A crawl of 1,000,000 pages beside one of 100,000. Runs once."""
    small, large = (_crawl(bench, site_of(bench, volumes)) for volumes in (SMALLER, LARGER))
    change, growth = large.rate / small.rate - 1, large.export_mb / small.export_mb - 1
    return [
        Line(
            f"{small.pages:,} and {large.pages:,} pages, one worker (1 run)",
            f"{small.rate:,.0f} and {large.rate:,.0f} pages/s, {change:+.1%}",
            "within 20%",
            abs(change) <= 0.2,
        ),
        Line(
            "the worker's peak RSS",
            f"{small.worker_mb:.0f} and {large.worker_mb:.0f} MB",
            "< 200 MB",
            max(small.worker_mb, large.worker_mb) < 200,
        ),
        Line(
            "`export`'s peak RSS",
            f"{small.export_mb:.0f} and {large.export_mb:.0f} MB",
            "constant (within 10%)",
            growth <= 0.1,
        ),
        Line("Redis memory a page", f"{small.redis_bytes:,.0f} and {large.redis_bytes:,.0f} B"),
        *(Line(f"slowest command, {c.pages:,} pages", c.slowest) for c in (small, large)),
    ]


def _crawl(bench: Bench, site: Site) -> _Costs:
    with one_site(bench, site) as work, fresh_redis(bench) as redis, bench.folder() as folder:
        empty, on_redis = redis.memory(), ("--redis", redis.url)
        redis.log_slow_commands()
        options = "--name", "large", "--concurrency", CONCURRENCY
        run([DCRAWL, "submit", work.server.url(site), *options, *on_redis])
        worker = run([DCRAWL, "worker", "--burst", *on_redis])
        pages = checked(work, worker).pages

        records = folder / "pages.jsonl"
        export = run([DCRAWL, "export", "large", "-o", records, *on_redis])
        check_records("dcrawl export", records, pages, pages)

        slowest, kept = redis.slowest(), redis.memory() - empty
    peaks = worker.peak_rss / 1e6, export.peak_rss / 1e6
    return _Costs(pages, pages / worker.seconds, *peaks, kept / pages, slowest)
