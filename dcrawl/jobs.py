"""Crawling on ordinary RQ workers: `rq worker dcrawl --serializer json`.

A job is one bounded turn of the ordinary worker. Jobs form chains, called lanes. Each job enqueues
its successor *before* it sets to work, so a lane goes on whatever becomes of the job's process. A
successor that is taken up early stands by until the turn before it is over, and that turn
replaces it if it has died meanwhile.

An RQ worker has the spiders that DCRAWL_SPIDER names, and passes on the turns of any other.
"""

import contextlib
import logging
import secrets
import threading
import time
from typing import TYPE_CHECKING, Any

from rq import Retry, get_current_job

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.handler_jobs import queue_in
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.servers import is_sentinel_url
from dcrawl._frontier.store import RedisLike, Store
from dcrawl._handlers import enqueue_done_job
from dcrawl._inputs.spider_list import spiders_in_environment
from dcrawl._model.errors import InvalidInput, UnknownCrawl
from dcrawl._model.validators import checked, number, whole_number
from dcrawl._worker import ManagedWorker

if TYPE_CHECKING:
    from dcrawl._spider import Spider

__all__ = ["enqueue", "redis_settings"]

log = logging.getLogger("dcrawl")

_POLL_INTERVAL = 0.1
_STAND_BY = 10.0  # seconds, before a job goes to the back of the queue
_STAND_BY_AHEAD_OF_OTHERS = 1.0
_PAUSE_AFTER_PASSING = 1.0
_SUCCESSOR_WAIT = 5.0  # seconds for a successor that has left the queue to begin
_TIME_TO_SPARE = 600  # beyond the turn and its last request, for a Redis that is away


def enqueue(redis_client: RedisLike, name: str, count: int, *, turn_seconds: float = 30) -> None:
    """Have up to `count` RQ workers at a time work on the named crawl, until it ends."""
    checked("count", count, whole_number(1, 10_000))
    checked("turn_seconds", turn_seconds, number(0.1))
    store = Store(redis_client)
    if store.is_cluster:
        raise InvalidInput("RQ does not run on Redis Cluster: use `dcrawl worker` there")
    registry = Registry(store)
    crawl = registry.get(name)
    for lane in range(count):
        _enqueue_turn(store, crawl, lane, registry.lane(crawl, lane) + 1, turn_seconds, None)


def redis_settings(url: str) -> dict[str, Any]:
    """Return the variables for RQ's settings file that lead to this Redis, also by Sentinel."""
    if not is_sentinel_url(url):
        return {"REDIS_URL": url}
    store = Store(url)
    store.call("PING")  # which also shows whether the sentinels want the primary's password
    sentinels = store.client.connection_pool.sentinel_manager
    sentinel = {
        "INSTANCES": sentinels.addresses,
        "MASTER_NAME": sentinels.service,
        "CONNECTION_KWARGS": sentinels.connection_kwargs,
        "SENTINEL_KWARGS": sentinels.sentinel_kwargs,
    }
    return {"SENTINEL": sentinel}


# Jobs in Redis name this function and hold its arguments, so both must stay as they are.
def take_turn(
    name: str, crawl_id: str, lane: int, turn: int, seconds: float, predecessor: str | None
) -> None:
    job = get_current_job()
    assert job is not None, "only an RQ worker calls this"
    store = Store(job.connection)
    registry = Registry(store)
    with contextlib.suppress(UnknownCrawl):
        crawl = store.retrying(lambda: registry.get(name, crawl_id))
        spiders = _own_spiders() if crawl.spider else []
        worker = ManagedWorker(
            job.connection, crawls=[name], spider=spiders or None, pool=crawl.pool
        )
        if not worker.is_meant_for(crawl):
            _pass_on(store, crawl, lane, turn, seconds, predecessor)
            return
        crawl, may_begin = store.retrying(lambda: _stand_by(store, name, crawl_id, predecessor))
        if crawl.has_ended:
            enqueue_done_job(store, crawl)  # after a cancel, no worker may be there to do it
        # RQ runs a killed job again, though it may have its successor already.
        if crawl.has_ended or registry.lane(crawl, lane) >= turn:
            return
        if not may_begin:
            _enqueue_turn(store, crawl, lane, turn, seconds, predecessor)
            return

        # Open requests get all the time they need: one that is given back would be made twice.
        grace = crawl.options().timeout + 1
        worker.announce()
        _enqueue_turn(store, crawl, lane, turn + 1, seconds, worker.id)
        registry.lane(crawl, lane, move_to=turn)
        timer = threading.Timer(seconds, worker.stop, [grace])
        timer.start()
        try:
            worker.run(burst=True)
        finally:
            timer.cancel()
        if not store.retrying(lambda: _successor_is_alive(store, crawl, lane, turn + 1)):
            _enqueue_turn(store, crawl, lane, turn + 1, seconds, None)


def _own_spiders() -> "list[Spider]":
    from dcrawl._spider.loading import load_spiders

    try:
        return list(load_spiders(spiders_in_environment()).values())
    except InvalidInput as error:  # to fail the job would use up its tries, and end the lane
        log.error("%s", error)
        return []


def _pass_on(
    store: Store, crawl: CrawlEntry, lane: int, turn: int, seconds: float, predecessor: str | None
) -> None:
    """Put the turn back while the crawl needs a worker, and leave others time to take it."""
    if any(live.id == crawl.id for live in store.retrying(Registry(store).live)):
        log.warning("passing on crawl %s: DCRAWL_SPIDER lacks %s", crawl.name, crawl.spider)
        _enqueue_turn(store, crawl, lane, turn, seconds, predecessor)
        time.sleep(_PAUSE_AFTER_PASSING)


def _stand_by(
    store: Store, name: str, crawl_id: str, predecessor: str | None
) -> tuple[CrawlEntry, bool]:
    """Wait a while for the turn before to end. Return the crawl, and whether to begin."""
    registry, began = Registry(store), time.monotonic()
    while True:
        crawl = registry.get(name, crawl_id)
        is_free = all(worker.id != predecessor for worker in registry.workers())
        may_begin = is_free and crawl.state == "running"
        with store.plain_errors():
            has_others = queue_in(store, crawl.pool).count
        patience = _STAND_BY_AHEAD_OF_OTHERS if has_others else _STAND_BY
        if may_begin or crawl.has_ended or time.monotonic() > began + patience:
            return crawl, may_begin
        time.sleep(_POLL_INTERVAL)


def _successor_is_alive(store: Store, crawl: CrawlEntry, lane: int, turn: int) -> bool:
    """Return whether that turn needs no new job. RQ would notice a dead one after ten minutes."""
    registry, began = Registry(store), time.monotonic()
    prefix, queue = _id_prefix(crawl, lane, turn), queue_in(store, crawl.pool)
    while time.monotonic() < began + _SUCCESSOR_WAIT:
        with store.plain_errors():
            is_queued = any(job_id.startswith(prefix) for job_id in queue.job_ids)
        has_begun = registry.lane(crawl, lane) >= turn
        if is_queued or has_begun or registry.get(crawl.name, crawl.id).state != "running":
            return True
        time.sleep(_POLL_INTERVAL)
    return False


def _id_prefix(crawl: CrawlEntry, lane: int, turn: int) -> str:
    return f"dcrawl-{crawl.id}-{lane}-{turn}-"


def _enqueue_turn(
    store: Store, crawl: CrawlEntry, lane: int, turn: int, seconds: float, predecessor: str | None
) -> None:
    with store.plain_errors():
        queue_in(store, crawl.pool).enqueue_call(
            f"{__name__}.{take_turn.__name__}",
            (crawl.name, crawl.id, lane, turn, seconds, predecessor),
            job_id=_id_prefix(crawl, lane, turn) + secrets.token_hex(4),
            description=f"crawl {crawl.name}: lane {lane + 1}, turn {turn}",
            timeout=round(seconds + crawl.options().timeout) + _TIME_TO_SPARE,
            result_ttl=0,
            retry=Retry(max=5),
        )
