"""What holds a running crawl back, if anything does."""

from collections import Counter
from collections.abc import Collection, Sequence

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.keys import queue_name
from dcrawl._frontier.messages import SiteCounts
from dcrawl._frontier.registry import FEW_SITES
from dcrawl._model.errors import UnsupportedCrawl
from dcrawl._model.options import Options
from dcrawl._model.status import (
    HANDLERS_FAIL,
    HANDLERS_LAG,
    REDIS_IS_FULL,
    Limiter,
    WorkerStatus,
    spider_name,
)
from dcrawl._words import counted

Finding = tuple[Limiter, str]

_NEARLY_ALL = 0.85  # the share of a resource from which it counts as used up


def bottleneck(
    entry: CrawlEntry,
    sites: Collection[SiteCounts],
    workers: Sequence[WorkerStatus],
    is_redis_full: bool,
) -> Finding | None:
    if is_redis_full:  # first, since live workers may be unable to send their heartbeats
        return "redis_full", _what_makes_room(entry, sites)
    serving = [worker for worker in workers if entry.is_for(worker)]
    able = [worker for worker in serving if entry.can_be_done_by(worker)]
    if not serving:
        return "no_workers", _which_worker_to_start(entry, workers)
    if not able:
        too_old = f"dcrawl is too old for a crawl of version {entry.crawl_version}: upgrade dcrawl"
        why = serving[0].troubles.get(entry.name, too_old)
        return "unsupported", f"No live worker can take this crawl. On {serving[0].id}, {why}."
    try:
        options = entry.options()
    except UnsupportedCrawl:  # the workers are newer than this dcrawl
        return _worker_trouble(entry, able)
    return _standstill(entry, options, sites, able) or _slowdown(options, sites, able)


def _which_worker_to_start(entry: CrawlEntry, workers: Sequence[WorkerStatus]) -> str:
    in_pool = f" of the pool {entry.pool}" if entry.pool else ""
    command = f"dcrawl worker --pool {entry.pool}" if entry.pool else "dcrawl worker"
    if entry.spider is None:
        outside = "" if entry.pool or not any(w.pool for w in workers) else " outside a pool"
        return f"No worker{in_pool}{outside} is alive: start one with `{command}`."
    near = {
        spider if worker.pool == entry.pool else f"{spider} in {_words_for_pool(worker.pool)}"
        for worker in workers
        if worker.serves(entry.name, worker.pool)
        for spider in worker.spiders_for(spider_name(entry.spider))
    }
    others = f" (live workers have {', '.join(sorted(near))})" if near else ""
    move = f" Or move the crawl with `dcrawl retry {entry.name} --spider FILE`."
    return (
        f"No worker{in_pool} has the spider {entry.spider}{others}: start one with"
        f" `{command} --spider FILE`, or an RQ worker with DCRAWL_SPIDER=FILE."
        f"{move if entry.is_being_retried else ''}"
    )


def _words_for_pool(pool: str | None) -> str:
    return f"the pool {pool}" if pool else "no pool"


def _what_makes_room(entry: CrawlEntry, sites: Collection[SiteCounts]) -> str:
    remedies = ["raise its maxmemory", "delete a crawl"]
    if any(site.dispatched for site in sites):
        remedies.append("have RQ workers run its jobs")
    elif not entry.is_followed and any(site.content_bytes for site in sites):
        remedies.append(f"drain its content with `dcrawl export {entry.name} -o FILE --follow`")
    if not entry.may_have_forgotten:
        remedies.append(f"take its records out with `dcrawl export {entry.name} --follow --forget`")
    return f"{REDIS_IS_FULL}: {', or '.join(remedies)}."


def _standstill(
    entry: CrawlEntry,
    options: Options,
    sites: Collection[SiteCounts],
    workers: Sequence[WorkerStatus],
) -> Finding | None:
    needs_browser = options.render == "always" or any(site.awaiting_browser for site in sites)
    if needs_browser and not any(worker.renders for worker in workers):
        return "no_browser", "Pages wait to be rendered, and no worker has a browser."
    if finding := _worker_trouble(entry, workers):
        return finding
    backlog = max(entry.backlog, sum(site.content_bytes for site in sites))
    if options.keeps_content and backlog >= options.content_limit * 2**20:
        return "content", (
            f"Content has reached the --content-limit of {options.content_limit:,} MiB:"
            f" drain it with `dcrawl export {entry.name} -o FILE --follow`."
        )
    return None


def _worker_trouble(entry: CrawlEntry, workers: Sequence[WorkerStatus]) -> Finding | None:
    for worker in workers:
        trouble = worker.troubles.get(entry.name)
        if trouble == HANDLERS_LAG:
            return "handlers", (
                "Jobs for --on-page have piled up to the --content-limit:"
                f" start `rq worker {queue_name(entry.pool)} --serializer json`, or more of them."
            )
        if trouble == HANDLERS_FAIL:
            return "failed_jobs", (
                "Failed jobs for --on-page have piled up to the --content-limit:"
                f" mend the handler, then run `dcrawl retry {entry.name}`."
            )
        if trouble:
            return "archive", f"Worker {worker.id} holds back: {trouble}."
    return None


def _slowdown(
    options: Options, sites: Collection[SiteCounts], workers: Sequence[WorkerStatus]
) -> Finding | None:
    waiting = [site for site in sites if site.state == "running" and site.queued]
    if not waiting:
        return None
    if all(worker.busy >= _NEARLY_ALL for worker in workers):
        return "workers", "Too few workers: each is using a whole core."
    slots, in_flight = sum(w.slots for w in workers), sum(site.in_flight for site in waiting)
    if max(in_flight, sum(worker.open for worker in workers)) >= _NEARLY_ALL * slots:
        return "workers", "Too few workers: all their slots are in use."
    findings = [found for site in waiting if (found := _slowdown_of_site(options, site))]
    unserved = sum(not (site.in_flight or _slowdown_of_site(options, site)) for site in waiting)
    if len(waiting) > FEW_SITES and unserved > len(waiting) / 2:
        return "workers", f"Too few workers: {unserved:,} sites wait for their turn."
    if not findings:
        return None
    limiter, count = Counter(limiter for limiter, _ in findings).most_common(1)[0]
    sentence = next(sentence for found, sentence in findings if found == limiter)
    where = f"On {count:,} of {len(waiting):,} sites, " if len(waiting) > 1 else ""
    return limiter, f"{where}{sentence}." if where else f"{sentence[0].upper()}{sentence[1:]}."


def _slowdown_of_site(options: Options, site: SiteCounts) -> Finding | None:
    interval = options.interval_ms
    if site.away_for:
        waited = f"{site.away_for / 1000:.0f} s of the --patience of {options.patience:g} s"
        if site.proxy_failure:
            return "proxies", f"every proxy has been failing for {waited} ({site.proxy_failure})"
        away = "is away, or no proxy reaches it" if options.proxy else "is away"
        return "pushback", f"the site {away}, and has been waited for {waited}"
    if site.held_for:
        return "retry_after", f"the host has asked for a pause: {site.held_for / 1000:.0f} s to go"
    if site.backoff > max(interval, site.crawl_delay):
        return "pushback", "the host has answered 429 or is failing, so it is asked more slowly"
    if site.crawl_delay > interval:
        return "crawl_delay", f"robots.txt asks for a Crawl-delay of {site.crawl_delay / 1000:g} s"
    if site.in_flight >= _NEARLY_ALL * options.concurrency:
        return (
            "concurrency",
            f"the concurrency allows {counted(options.concurrency, 'open request')}",
        )
    if options.rate and site.finished:
        requests = "request" if options.rate == 1 else "requests"
        return "rate", f"the rate allows {options.rate:g} {requests} a second"
    return None
