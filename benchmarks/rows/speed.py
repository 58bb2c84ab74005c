"""Pages a second on one site, beside other crawlers. Whole processes are timed."""

from collections.abc import Callable, Mapping
from functools import partial
from statistics import median

from benchmarks import peers, sites
from benchmarks.bench import CONCURRENCY, Bench
from benchmarks.contest import Contender, against, take_turns
from benchmarks.crawler import DCRAWL, crawl, crawl_on_redis
from benchmarks.peers import Peer
from benchmarks.redis_server import fresh_redis
from benchmarks.sites import Site
from benchmarks.table import Line
from benchmarks.workload import Run, Workload, one_site

PAGES = 20_000


def main_site(bench: Bench) -> Site:
    return sites.plain(bench.scaled(PAGES))


def one_process(bench: Bench, work: Workload) -> Run:
    return crawl_on_redis(bench, work, "--concurrency", CONCURRENCY)


def _two_processes(bench: Bench, work: Workload) -> Run:
    """Runs on the Redis that dcrawl starts for itself."""
    return crawl(bench, work, "--concurrency", CONCURRENCY, "--processes", 2)


def real(bench: Bench) -> list[Line]:
    """Real pages, one process, against Scrapy."""
    how = "real pages, one process on Redis"
    return _compare(bench, sites.real(bench), how, one_process, {"Scrapy": 3.5})


def real_two_processes(bench: Bench) -> list[Line]:
    """Real pages, --processes 2, against spider-rs and wget2."""
    how = "real pages, `--processes 2`"
    return _compare(bench, sites.real(bench), how, _two_processes, {"spider-rs": 3, "wget2": 0.9})


def on_redis(bench: Bench) -> list[Line]:
    """20,000 small pages, one process, against Scrapy; and what a page costs Redis."""
    costs = []

    def crawl_and_weigh(bench: Bench, work: Workload) -> Run:
        with fresh_redis(bench) as redis:
            empty, start = redis.memory(), redis.cpu_seconds()
            # With a name, the crawl stays in Redis to be weighed.
            done = crawl(bench, work, "--concurrency", CONCURRENCY, "--name", "kept", redis=redis)
            times = (redis.cpu_seconds() - start) * 1e6, redis.script_seconds() * 1e6
            costs.append([cost / done.pages for cost in (*times, redis.memory() - empty)])
        return done

    how = "small pages, one process on Redis"
    lines = _compare(bench, main_site(bench), how, crawl_and_weigh, {"Scrapy": 15})
    cpu, scripts, memory = map(median, zip(*costs, strict=True))
    return [
        *lines,
        Line("Redis CPU a page", f"{cpu:.1f} µs ({scripts:.1f} in scripts)", "≤ 50 µs", cpu <= 50),
        Line("Redis memory a finished page", f"{memory:,.0f} B", "≤ 600 B", memory <= 600),
    ]


def two_processes(bench: Bench) -> list[Line]:
    """The small pages, --processes 2, against spider-rs."""
    how = "small pages, `--processes 2`"
    return _compare(bench, main_site(bench), how, _two_processes, {"spider-rs": 0.7})


def in_process(bench: Bench) -> list[Line]:
    """The small pages with no Redis and no options, against the same on Redis."""
    no_redis_installed = {"PATH": DCRAWL.parent}
    with one_site(bench, main_site(bench)) as work:
        contenders = [
            Contender("alone", partial(crawl, bench, work, environment=no_redis_installed)),
            Contender("on Redis", partial(crawl_on_redis, bench, work)),
        ]
        alone, with_redis = take_turns(bench, work.site.name, contenders).values()
    return [
        Line(f"{alone.pages:,} small pages, no Redis and no options", str(alone)),
        against(alone, "the same on Redis", with_redis, 0.6),
    ]


def manual(bench: Bench) -> list[Line]:
    """The Python manual, one process, against Scrapy. It does not scale."""
    how = "pages of the Python manual, one process on Redis"
    return _compare(bench, sites.manual(), how, one_process, {"Scrapy": 4})


def other_libraries(bench: Bench) -> list[Line]:
    """The small pages, one process, against scrapy-redis and Crawlee."""
    how = "small pages, one process on Redis"
    targets: dict[Peer, None] = {"scrapy-redis": None, "Crawlee": None}
    return _compare(bench, main_site(bench), how, one_process, targets)


def _compare(
    bench: Bench,
    site: Site,
    how: str,
    run_dcrawl: Callable[[Bench, Workload], Run],
    targets: Mapping[Peer, float | None],
) -> list[Line]:
    with one_site(bench, site) as work:
        dcrawl = Contender("dcrawl", partial(run_dcrawl, bench, work))
        others = [peers.crawler(bench, peer, work) for peer in targets]
        figures = take_turns(bench, site.name, [dcrawl, *others])
    ours = figures["dcrawl"]
    return [
        Line(f"{ours.pages:,} {how}", str(ours)),
        *(against(ours, peer, figures.get(peer), least) for peer, least in targets.items()),
    ]
