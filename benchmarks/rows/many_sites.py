"""Many small sites at dcrawl's default limits. One in 20 is slow, and one in 20 is dead.

Each is a loopback address of its own. Nothing listens on a dead one, so it refuses connections.
"""

import contextlib
import json
import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from urllib.parse import urlsplit

from benchmarks import sites
from benchmarks.bench import Bench, Failure, say
from benchmarks.crawler import DCRAWL
from benchmarks.nginx import ROBOTS, Request, Server, loopback_addresses, serving_hosts, span
from benchmarks.processes import run
from benchmarks.redis_server import fresh_redis
from benchmarks.rows.speed import main_site, one_process
from benchmarks.table import Line
from benchmarks.workload import one_site

_SITES = 10_000
_PAGES = 20
_SLOW_SECONDS = 2


@dataclass
class Web:
    server: Server
    seeds: Path
    healthy: set[str]
    slow: set[str]
    dead: set[str]


@contextlib.contextmanager
def small_web(bench: Bench) -> Iterator[Web]:
    count = bench.scaled(_SITES, least=20)
    hosts = loopback_addresses(count)
    shuffled, share = random.Random(0).sample(hosts, count), count // 20
    slow, dead, healthy = shuffled[:share], shuffled[share : 2 * share], shuffled[2 * share :]
    site = sites.plain(_PAGES)
    served = {site: healthy, sites.delayed(_PAGES, _SLOW_SECONDS): slow}
    with serving_hosts(bench, served) as server, bench.folder() as folder:
        seeds = folder / "seeds.txt"
        seeds.write_text("".join(f"{server.url(site, host)}\n" for host in hosts))
        yield Web(server, seeds, set(healthy), set(slow), set(dead))


def measure(bench: Bench) -> list[Line]:
    """10,000 sites of 20 pages, a tenth of them slow or dead. Runs once."""
    single = _single_site_rate(bench)
    with small_web(bench) as web, fresh_redis(bench) as redis, bench.folder() as folder:
        records = folder / "pages.jsonl"
        usage = run([DCRAWL, "crawl", "-i", web.seeds, "-o", records, "--redis", redis.url])
        requests = web.server.take_requests()
        complete = _complete_sites(web, requests, records)
    say(f"dcrawl: {len(requests):,} requests in {usage.seconds:.2f} s")

    pages = [request for request in requests if request.path != ROBOTS]
    ends = [request.end for request in pages if request.host in web.healthy]
    if not ends:
        raise Failure("dcrawl requested no page of a healthy site")
    last = max(ends)
    meanwhile = [request for request in pages if request.end <= last]
    rate, count = len(meanwhile) / span(meanwhile), len(web.healthy | web.slow | web.dead)
    first_turn, pause = _longest_waits(requests)
    begun = {request.host for request in requests if request.start <= last} & web.slow
    return [
        Line(
            f"{count:,} sites of {_PAGES} pages, while healthy ones remain (1 run)",
            f"{rate:,.0f} pages/s for {span(meanwhile):.1f} s,"
            f" {rate / single:.2f}x one site's {single:,.0f}",
            "≥ 0.5x",
            rate / single >= 0.5,
        ),
        Line("sites crawled in full", f"{complete:,} of {count:,}", "all", complete == count),
        Line("slow sites begun while healthy ones remain", f"{len(begun):,} of {len(web.slow):,}"),
        Line("longest wait of a site", f"{first_turn:.1f} s to begin; {pause:.1f} s once begun"),
        Line("the whole process", f"{usage.seconds:.1f} s, peak RSS {usage.peak_rss / 1e6:.0f} MB"),
    ]


def _single_site_rate(bench: Bench) -> float:
    """Taken from the server's log too, so that start-up counts on neither side."""
    with one_site(bench, main_site(bench)) as work:
        crawls = [one_process(bench, work) for _ in range(bench.runs)]
    return median(len(done.requests) / span(done.requests) for done in crawls)


def _complete_sites(web: Web, requests: Sequence[Request], records: Path) -> int:
    """A live site has had each page requested once and recorded. A dead one has its error."""
    requested, outcomes = defaultdict(list), defaultdict(list)
    for request in requests:
        if request.path != ROBOTS:
            requested[request.host].append(request.path)
    with records.open("rb") as lines:
        for record in map(json.loads, lines):
            outcomes[urlsplit(record["url"]).hostname].append(record["status"])
    live = sum(
        len(set(requested[host])) == len(requested[host]) == _PAGES
        and outcomes[host] == [200] * _PAGES
        for host in web.healthy | web.slow
    )
    return live + sum(outcomes[host] == [None] for host in web.dead)


def _longest_waits(requests: Sequence[Request]) -> tuple[float, float]:
    """For a site's first request, and with no request open to a site that has more to give."""
    ordered = sorted(requests)
    busy_until: dict[str, float] = {}
    first_turn = pause = 0.0
    for start, end, host, *_ in ordered:
        if host in busy_until:
            pause = max(pause, start - busy_until[host])
        else:
            first_turn = start - ordered[0].start
        busy_until[host] = max(end, busy_until.get(host, 0))
    return first_turn, pause
