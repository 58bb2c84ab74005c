"""Pages a second beside other crawlers. Whole processes are timed, from start to exit."""

from collections.abc import Mapping, Sequence
from statistics import median

from benchmarks import peers, sites
from benchmarks.bench import CONCURRENCY, Bench, Failure
from benchmarks.crawler import Crawl, crawl
from benchmarks.nginx import Server, serving
from benchmarks.peers.commands import Peer
from benchmarks.redis_server import fresh_redis
from benchmarks.sites import Site
from benchmarks.table import Line

PAGES = 20_000

_OPTIONS = "--concurrency", CONCURRENCY


def main_site(bench: Bench) -> Site:
    return sites.plain(bench.scaled(PAGES))


def crawl_on_redis(bench: Bench, server: Server, site: Site) -> Crawl:
    with fresh_redis(bench) as redis:
        return crawl(bench, server, site, *_OPTIONS, "--redis", redis.url)


def on_redis(bench: Bench) -> list[Line]:
    """20,000 pages on a real Redis, and what a page costs Redis."""
    site = main_site(bench)
    crawls, costs = [], []
    with serving(bench, site) as server:
        for _ in range(bench.runs):
            with fresh_redis(bench) as redis:
                empty, start = redis.memory(), redis.cpu_seconds()
                # With a name, the crawl stays in Redis to be weighed.
                done = crawl(bench, server, site, *_OPTIONS, "--redis", redis.url, "--name", "kept")
                times = (redis.cpu_seconds() - start) * 1e6, redis.script_seconds() * 1e6
                costs.append([cost / len(done.paths) for cost in (*times, redis.memory() - empty)])
                crawls.append(done)
        targets: dict[Peer, float | None] = {"Scrapy": 15, "scrapy-redis": None, "Crawlee": None}
        lines = _compare(bench, server, site, "one process on Redis", crawls, targets)
    cpu, scripts, memory = map(median, zip(*costs, strict=True))
    return [
        *lines,
        Line("Redis CPU a page", f"{cpu:.1f} µs ({scripts:.1f} in scripts)", "≤ 50 µs", cpu <= 50),
        Line("Redis memory a finished page", f"{memory:,.0f} B", "≤ 600 B", memory <= 600),
    ]


def in_process(bench: Bench) -> list[Line]:
    """The same pages on the in-process store."""
    site = main_site(bench)
    with serving(bench, site) as server:
        crawls = [crawl(bench, server, site, *_OPTIONS) for _ in range(bench.runs)]
        return _compare(bench, server, site, "the in-process store", crawls, {"Scrapy": 5})


def two_processes(bench: Bench) -> list[Line]:
    """The same pages with --processes 2, on the Redis that dcrawl starts for itself."""
    site = main_site(bench)
    with serving(bench, site) as server:
        crawls = [
            crawl(bench, server, site, *_OPTIONS, "--processes", 2) for _ in range(bench.runs)
        ]
        return _compare(bench, server, site, "`--processes 2`", crawls, {"wget2": 0.5})


def manual(bench: Bench) -> list[Line]:
    """The Python manual, whose pages are large and real. It does not scale."""
    site = sites.manual()
    with serving(bench, site) as server:
        crawls = [crawl_on_redis(bench, server, site) for _ in range(bench.runs)]
        how = "the Python manual, one process on Redis"
        return _compare(bench, server, site, how, crawls, {"Scrapy": 4})


def _compare(
    bench: Bench,
    server: Server,
    site: Site,
    how: str,
    crawls: Sequence[Crawl],
    targets: Mapping[Peer, float | None],
) -> list[Line]:
    paths, rates = crawls[0].paths, [done.rate for done in crawls]
    if any(done.paths != paths for done in crawls):
        raise Failure("dcrawl found other pages from one run to the next")
    rate, spread = median(rates), f"{min(rates):,.0f} to {max(rates):,.0f}"
    lines = [Line(f"{len(paths):,} pages, {how}", f"{rate:,.0f} pages/s ({spread})")]
    for peer, least in targets.items():
        line = Line(f"against {peer}", "not measured", f"≥ {least:g}x" if least else "")
        if theirs := peers.figure_of(bench, peer, server, site, paths):
            line.figure = f"{rate / theirs.rate:.2f}x its {theirs}"
            line.met = rate / theirs.rate >= least if least else None
        lines.append(line)
    return lines
