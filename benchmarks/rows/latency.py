"""Sites that answer after 100 ms, where open requests set the pace and the CPU does not.

The interval is from nginx's log: the first page request's arrival to the last response. It leaves
out start-up, and includes the first round trips, in which few URLs are known.
"""

from statistics import mean, median

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.crawler import DCRAWL, checked, crawl_on_redis, waiting_workers
from benchmarks.nginx import span
from benchmarks.processes import run
from benchmarks.redis_server import fresh_redis
from benchmarks.rows.speed import PAGES
from benchmarks.sites import DELAY
from benchmarks.table import Line
from benchmarks.workload import Run, Workload, one_site

_OPEN = 256
_SLOTS = 16  # so few that eight workers, Redis and nginx fit on two cores
_PAGES_A_WORKER = 1_600  # ten seconds' work


def delayed(bench: Bench) -> list[Line]:
    """Responses delayed 100 ms, 256 open requests."""
    options = "--concurrency", _OPEN, "--slots", _OPEN
    with one_site(bench, sites.delayed(bench.scaled(PAGES))) as work:
        crawls = [crawl_on_redis(bench, work, *options) for _ in range(bench.runs)]
    rate, ideal = median(map(_rate, crawls)), _OPEN / DELAY
    whole = median(done.rate for done in crawls)
    served = mean(request.end - request.start for done in crawls for request in done.requests)
    return [
        Line(
            f"{crawls[0].pages:,} pages delayed 100 ms, {_OPEN} open requests",
            f"{rate:,.0f} pages/s, {rate / ideal:.1%} of {ideal:,.0f}",
            "≥ 85%",
            rate / ideal >= 0.85,
        ),
        Line("the whole process", f"{whole:,.0f} pages/s, {whole / ideal:.1%}"),
        Line("the delay that nginx really gave", f"{served * 1000:.1f} ms on average"),
    ]


def workers(bench: Bench) -> list[Line]:
    """1, 2, 4 and 8 workers, each bound by its slots."""
    rates = {}
    for count in 1, 2, 4, 8:
        site = sites.delayed(bench.scaled(_PAGES_A_WORKER) * count)
        with one_site(bench, site) as work:
            crawls = [_crawl_by_fleet(bench, work, count) for _ in range(bench.runs)]
        rates[count] = median(map(_rate, crawls))
    one = rates.pop(1)
    lines = [Line(f"1 worker of {_SLOTS} slots, pages delayed 100 ms", f"{one:,.0f} pages/s")]
    for count, rate in rates.items():
        share = rate / (one * count)
        figure = f"{rate:,.0f} pages/s, {share:.1%} of linear"
        lines.append(Line(f"{count} workers", figure, "≥ 90%", share >= 0.9))
    return lines


def _crawl_by_fleet(bench: Bench, work: Workload, count: int) -> Run:
    with fresh_redis(bench) as redis, waiting_workers(redis, count, "--slots", _SLOTS):
        options = "--wait", "--concurrency", _OPEN, "--redis", redis.url
        return checked(work, run([DCRAWL, "submit", work.server.url(work.site), *options]))


def _rate(done: Run) -> float:
    return len(done.requests) / span(done.requests)
