"""Sites that answer after 100 ms, where open requests set the pace and the CPU does not.

The interval is from nginx's log: the first page request's arrival to the last response. It leaves
out start-up, and includes the first round trips, in which few URLs are known.
"""

from statistics import mean, median

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.crawler import DCRAWL, Crawl, crawl, waiting_workers, witnessed
from benchmarks.nginx import Server, serving, span
from benchmarks.processes import run
from benchmarks.redis_server import fresh_redis
from benchmarks.rows.speed import PAGES
from benchmarks.sites import DELAY, Site
from benchmarks.table import Line

_OPEN = 256
_SLOTS = 16  # so few that eight workers, Redis and nginx fit on two cores
_PAGES_A_WORKER = 1_600  # ten seconds' work


def delayed(bench: Bench) -> list[Line]:
    """Responses delayed 100 ms, 256 open requests."""
    site, crawls = sites.delayed(bench.scaled(PAGES)), []
    with serving(bench, site) as server:
        for _ in range(bench.runs):
            with fresh_redis(bench) as redis:
                options = "--concurrency", _OPEN, "--slots", _OPEN, "--redis", redis.url
                crawls.append(crawl(bench, server, site, *options))
    rate, ideal = median(map(_rate, crawls)), _OPEN / DELAY
    served = mean(request.end - request.start for done in crawls for request in done.requests)
    return [
        Line(
            f"{len(crawls[0].paths):,} pages delayed 100 ms, {_OPEN} open requests",
            f"{rate:,.0f} pages/s, {rate / ideal:.1%} of {ideal:,.0f}",
            "≥ 85%",
            rate / ideal >= 0.85,
        ),
        Line("the delay that nginx really gave", f"{served * 1000:.1f} ms on average"),
    ]


def workers(bench: Bench) -> list[Line]:
    """1, 2, 4 and 8 workers, each bound by its slots."""
    rates = {}
    for count in 1, 2, 4, 8:
        site = sites.delayed(bench.scaled(_PAGES_A_WORKER) * count)
        with serving(bench, site) as server:
            crawls = [_crawl_by_fleet(bench, server, site, count) for _ in range(bench.runs)]
        rates[count] = median(map(_rate, crawls))
    one = rates.pop(1)
    lines = [Line(f"1 worker of {_SLOTS} slots, pages delayed 100 ms", f"{one:,.0f} pages/s")]
    for count, rate in rates.items():
        share = rate / (one * count)
        figure = f"{rate:,.0f} pages/s, {share:.1%} of linear"
        lines.append(Line(f"{count} workers", figure, "≥ 90%", share >= 0.9))
    return lines


def _crawl_by_fleet(bench: Bench, server: Server, site: Site, count: int) -> Crawl:
    with fresh_redis(bench) as redis, waiting_workers(redis, count, "--slots", _SLOTS):
        options = "--wait", "--concurrency", _OPEN, "--redis", redis.url
        return witnessed(server, site, run([DCRAWL, "submit", server.url(site), *options]).seconds)


def _rate(done: Crawl) -> float:
    return len(done.requests) / span(done.requests)
