"""How many requests, and so how many workers, the running crawls could keep busy."""

import math
from collections import defaultdict
from collections.abc import Iterable, Sequence

from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.options import DEFAULT_SLOTS, Options
from dcrawl._model.status import NEEDS_A_WORKER, STANDSTILLS, Status, WorkerStatus

_ASSUMED_RESPONSE_MS = 1000  # for a paced site; a slower one shows it by its open requests
_COMFORTABLE_LOAD = 0.75  # the share of a core above which a worker could do with help


def usable_slots(options: Options, sites: Iterable[SiteCounts]) -> int:
    """Return how many requests the sites' queues and limits would allow to be open now."""
    return sum(_usable_slots_of(site, options) for site in sites if site.state == "running")


def _usable_slots_of(site: SiteCounts, options: Options) -> int:
    if site.held_for or site.away_for:
        return site.in_flight
    usable = min(options.concurrency, site.queued + site.in_flight)
    if interval := max(options.interval_ms, site.crawl_delay, site.backoff):
        usable = min(usable, math.ceil(_ASSUMED_RESPONSE_MS / interval))
    return max(usable, site.in_flight, 1)


def workers_wanted(
    crawls: Sequence[Status], workers: Sequence[WorkerStatus]
) -> dict[str | None, int]:
    """Return the number of worker processes that each pool could keep busy. None is no pool."""
    usable: dict[str | None, int] = defaultdict(int, {None: 0})
    for crawl in crawls:
        usable[crawl.pool] += _usable_slots_now(crawl)
    pools = {*usable, *(worker.pool for worker in workers)}
    return {
        pool: _workers_for(usable[pool], [worker for worker in workers if worker.pool == pool])
        for pool in pools
    }


def _usable_slots_now(crawl: Status) -> int:
    """A running crawl needs a worker even when it can make no request, if only to end it."""
    if crawl.state != "running":
        return 0
    is_stuck = crawl.limited_by in STANDSTILLS and crawl.limited_by not in NEEDS_A_WORKER
    return 1 if is_stuck else max(1, crawl.usable_slots)


def _workers_for(usable: int, alive: Sequence[WorkerStatus]) -> int:
    """Enough workers have a slot for each request, and the processor time that is being used."""
    slots_each = sum(worker.slots for worker in alive) / len(alive) if alive else DEFAULT_SLOTS
    for_their_load = sum(worker.busy for worker in alive) / _COMFORTABLE_LOAD
    return min(usable, math.ceil(max(usable / slots_each, for_their_load)))
