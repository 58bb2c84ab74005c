"""The dashboard's list of crawls: their order, their filters and their totals."""

from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, timedelta

from msgspec import Struct

from dcrawl._server.summaries import CrawlSummary

NO_POOL = "(none)"  # no pool can have this name
_FRESH_TROUBLE = timedelta(days=1)


class Totals(Struct):
    """Of all crawls, whichever are listed."""

    crawls: int
    running: int
    rate: float  # these three are of the running ones
    queued: int
    in_flight: int
    verdicts: dict[str, int]  # how many crawls each value of that filter gives
    pools: dict[str, int]


def total_up(crawls: Sequence[CrawlSummary]) -> Totals:
    running = [crawl for crawl in crawls if crawl.state == "running"]
    verdicts = Counter(verdict for crawl in crawls for verdict in _verdicts_of(crawl))
    return Totals(
        crawls=len(crawls),
        running=len(running),
        rate=sum(crawl.rate for crawl in running),
        queued=sum(crawl.queued for crawl in running),
        in_flight=sum(crawl.in_flight for crawl in running),
        verdicts=dict(sorted(verdicts.items(), key=lambda each: (each[0] != "troubled", each[0]))),
        pools=dict(sorted(Counter(crawl.pool or NO_POOL for crawl in crawls).items())),
    )


def filtered(crawls: Iterable[CrawlSummary], verdict: str, pool: str) -> list[CrawlSummary]:
    return [
        crawl
        for crawl in crawls
        if verdict in ("", *_verdicts_of(crawl)) and pool in ("", crawl.pool or NO_POOL)
    ]


def in_order(crawls: Iterable[CrawlSummary]) -> list[CrawlSummary]:
    """Put live crawls before ended ones, and of each the troubled first, then the newest.

    Trouble counts for a day after the end, or old failures would bury all that is new.
    """
    since = datetime.now(UTC) - _FRESH_TROUBLE

    def rank(crawl: CrawlSummary) -> tuple[bool, bool, str]:
        is_fresh = crawl.ended_at is None or datetime.fromisoformat(crawl.ended_at) > since
        return not crawl.has_ended, is_fresh and _is_troubled(crawl), crawl.created_at

    return sorted(crawls, key=rank, reverse=True)


def _is_troubled(crawl: CrawlSummary) -> bool:
    return crawl.tone in ("warn", "bad")


def _verdicts_of(crawl: CrawlSummary) -> set[str]:
    """Return its state and its sites' verdicts. It is `complete` only if all of them are."""
    verdicts = {crawl.state, *crawl.verdicts}
    if not crawl.is_complete:
        verdicts.discard("complete")
    return verdicts | {"troubled"} if _is_troubled(crawl) else verdicts
