"""The visited set at a size that would take an hour to crawl.

This row alone reaches inside dcrawl. It holds one lease and reports URLs as kept out by a rule:
the real scripts claim those in the visited set like any other, but queue no task for them.
"""

from benchmarks.bench import Bench, Failure
from benchmarks.redis_server import fresh_redis
from benchmarks.table import Line

_URLS = 10_000_000
_BATCH = 1_000
_HOST = "site.example"
_A_DAY = 86_400_000


def measure(bench: Bench) -> list[Line]:
    """Redis memory for 10 million visited URLs. Runs once."""
    count = bench.scaled(_URLS)
    with fresh_redis(bench) as redis:
        empty = redis.memory()
        redis.log_slow_commands()
        claimed = _claim(redis.url, count)
        if claimed != count:
            raise Failure(f"the visited set took {claimed:,} of {count:,} URLs")
        slowest = redis.slowest()
        each = (redis.memory() - empty) / count
    return [
        Line(f"Visited set of {count:,} URLs (1 run)", f"{each:.1f} B a URL", "≤ 16 B", each <= 16),
        Line(f"slowest command, at {_BATCH:,} URLs a script", slowest),
    ]


def _claim(redis_url: str, count: int) -> int:
    # Imported here, so that no other row depends on these private names.
    from dcrawl._frontier.commits import AddLinks, Commit, LinkSource
    from dcrawl._frontier.keys import WAKE_CHANNEL
    from dcrawl._frontier.messages import Exchange, Limits, Reply, SeedPart, SiteSpec
    from dcrawl._frontier.seeds import seed_all, seeding_call
    from dcrawl._frontier.site import SiteFrontier
    from dcrawl._frontier.store import Store
    from dcrawl._frontier.tasks import pack_links, url_id

    store = Store(redis_url)
    frontier = SiteFrontier(store, "benchmark", _HOST)
    limits = Limits(concurrency=1, interval=0, ignore_robots=True)

    def exchange(token: str, commits: list[Commit], want: int) -> Reply:
        message = Exchange(
            site=frontier.id,
            worker="benchmark",
            channel=WAKE_CHANNEL,
            limits=limits,
            token=token,
            lease_ms=_A_DAY,
            commits=commits,
            open=0,
            want=want,
        )
        return frontier.exchange(message, [b""] * len(commits))

    with store.client:
        seed_all(
            store,
            [
                seeding_call(
                    frontier,
                    SeedPart(pack_links([f"https://{_HOST}/"])),
                    limits,
                    SiteSpec(),
                    last=True,
                )
            ],
        )
        [lease] = exchange("first", [], want=1).leases
        source = LinkSource(f"https://{_HOST}/", "0", depth=0, clicks=1, hops=0)
        for first in range(0, count, _BATCH):
            numbers = range(first, min(first + _BATCH, count))
            ids = [url_id(f"https://{_HOST}/page/{number}") for number in numbers]
            exchange(
                f"part{first}", [AddLinks(lease, source=source, skips={"exclude": ids})], want=0
            )
        return frontier.counts().tallies.get("skipped:exclude", 0)
