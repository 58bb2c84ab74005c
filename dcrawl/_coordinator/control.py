"""Changing a crawl that has been submitted. Each function waits out an outage of Redis."""

import contextlib
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from typing import Any

from msgspec.structs import replace

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.seeding import in_parts, warn_of_shared_login
from dcrawl._coordinator.status import urls_to_retry
from dcrawl._frontier.entries import CrawlEntry, CrawlState
from dcrawl._frontier.registry import Command
from dcrawl._frontier.site import SiteFrontier, erase_all
from dcrawl._model.errors import DcrawlError, InvalidOption, UnknownCrawl
from dcrawl._model.options import Options, options_that
from dcrawl._model.status import spider_name
from dcrawl._model.validators import arguments

_SITES_PER_STEP = 500


def pause(crawl: CrawlClient) -> None:
    _change_state(crawl, "pause", "paused")


def resume(crawl: CrawlClient, *, extend: bool = False) -> None:
    """With `extend`, first raise --max-time by the length of the pause."""
    if extend:
        _extend(crawl)
    _change_state(crawl, "resume", "running")


def _extend(crawl: CrawlClient) -> None:
    entry = crawl.store.retrying(crawl.read_entry)
    if entry.state == "paused" and (max_time := entry.options().max_time):
        if entry.paused is None:
            raise DcrawlError(
                f"cannot extend crawl {crawl.name!r}: an older dcrawl has paused it, and did not"
                " note when"
            )
        _set_options(crawl, {"max_time": round(max_time + entry.paused_for / 1000, 3)})


def cancel(crawl: CrawlClient) -> None:
    _change_state(crawl, "cancel", "cancelled")


def adjust(crawl: CrawlClient, changes: Mapping[str, Any]) -> None:
    """Change adjustable options. None stands for the default."""
    changes = {"header" if name == "headers" else name: value for name, value in changes.items()}
    adjustable = options_that(lambda option: option.adjustable)
    for name in changes:
        if name not in adjustable:
            raise InvalidOption(name, f"cannot be changed; only {', '.join(adjustable)} can")
    parsed = Options.parse(changes)
    if "header" in changes or "proxy" in changes:
        _prepare_for_new_requests(crawl, parsed)
    values = {name: getattr(parsed, name) for name in changes}
    entry = crawl.store.retrying(crawl.read_entry)
    limits = values.keys() & options_that(lambda option: option.raisable)
    if any(entry.is_raised or values[name] != getattr(entry.options(), name) for name in limits):
        from dcrawl._coordinator.raising import raise_limits

        raise_limits(crawl, values)
    else:
        _set_options(crawl, values)


def _prepare_for_new_requests(crawl: CrawlClient, given: Options) -> None:
    """Check new headers, and keep off older workers, which would not take up headers or proxies."""
    entry = crawl.store.retrying(crawl.read_entry)
    has_agent = any(line.lower().startswith("user-agent:") for line in given.header)
    if has_agent and given.user_agent != entry.options().user_agent:
        raise InvalidOption(
            "header", "cannot change the User-Agent, which picks the robots.txt group"
        )
    if not entry.has_ended:
        crawl.require_version(2)
        warn_of_shared_login(given, entry.seeded + entry.added)


def edit_exclusions(crawl: CrawlClient, add: Sequence[str], remove: Sequence[str]) -> None:
    """Add and remove these patterns, and keep the others, also any that has just been added."""

    def edit(options: Options) -> Options:
        kept = (pattern for pattern in options.exclude if pattern not in remove)
        return replace(options, exclude=tuple(dict.fromkeys([*kept, *add])))

    _revise(crawl, edit)


def _set_options(crawl: CrawlClient, values: Mapping[str, Any]) -> None:
    _revise(crawl, lambda options: replace(options, **values))


def _revise(crawl: CrawlClient, change: Callable[[Options], Options]) -> None:
    entry = crawl.store.retrying(crawl.read_entry)
    while not entry.has_ended:  # it takes another turn if someone else adjusts at the same time
        options = change(entry.options())
        if options == entry.options():
            return
        entry = crawl.store.retrying(partial(crawl.registry.adjust, entry, options))
    raise DcrawlError(f"cannot adjust crawl {crawl.name!r}: it is {entry.state}")


def retry(crawl: CrawlClient, spider: str | None = None, args: object = None) -> int:
    """Queue the failed URLs of a crawl that has ended again, and return their number.

    Failed handler jobs are queued again too, whatever the crawl's state. If any URL is queued, the
    crawl goes on with the `spider`, which is an id, and the `args`, where those are given.
    """
    mended = _with_mended_spider(crawl.options(), spider, args) if spider or args else None
    jobs = crawl.store.retrying(crawl.jobs.retry_failed) if crawl.jobs else 0
    entry, counts = crawl.store.retrying(crawl.read_counts)
    if mended and entry.is_being_retried:  # it may be waiting for a version that no worker has
        _set_options(crawl, {"spider": mended.spider, "args": mended.args})
        return sum(site.queued + site.in_flight for site in counts.values())
    if not entry.has_run_out:
        if jobs and not mended:
            return 0
        state = "running" if entry.state == "seeding" else entry.state
        raise DcrawlError(f"cannot retry crawl {crawl.name!r}: it is {state}")
    failed = {name: urls for name, count in counts.items() if (urls := urls_to_retry(entry, count))}
    if failed:
        entry.options()  # raises for an unsupported crawl, before anything has changed
        for hostnames, _ in in_parts(list(failed), _SITES_PER_STEP):
            crawl.store.retrying(partial(crawl.registry.add_to_next_round, entry, hostnames))
        limits = crawl.store.retrying(partial(crawl.registry.retry, entry, mended)).limits()
        for hostname in failed:  # a worker would reopen them too, but the status should not wait
            crawl.store.retrying(partial(crawl.frontier(hostname).sweep, limits))
    return sum(failed.values())


def _with_mended_spider(options: Options, spider: str | None, args: object) -> Options:
    if options.spider is None:
        raise InvalidOption("spider" if spider else "args", "is only for a crawl with a spider")
    given = Options.parse({"spider": spider or options.spider, "args": args})
    if spider_name(str(given.spider)) != spider_name(options.spider):
        raise InvalidOption("spider", f"is {spider}, but the crawl's spider is {options.spider}")
    merged = options.args_by_name | given.args_by_name
    return replace(options, spider=given.spider, args=arguments(merged))


def delete(crawl: CrawlClient, *, keep_jobs: bool = False) -> None:
    entry = _send(crawl, "delete")
    sites = crawl.store.retrying(partial(crawl.read_frontiers, entry))
    _erase(crawl, sites, keep_jobs=keep_jobs)


def discard(crawl: CrawlClient, hostnames: Sequence[str]) -> None:
    """Remove what a failed submit has left, if Redis is still there."""
    with contextlib.suppress(DcrawlError):
        with contextlib.suppress(UnknownCrawl):
            crawl.registry.control(crawl.entry, "delete")
        _erase(crawl, [crawl.frontier(hostname) for hostname in hostnames])


def _erase(crawl: CrawlClient, sites: Sequence[SiteFrontier], *, keep_jobs: bool = False) -> None:
    for some, _ in in_parts(sites, _SITES_PER_STEP):
        crawl.store.retrying(partial(erase_all, crawl.store, some))
    if crawl.jobs and not keep_jobs:
        crawl.store.retrying(crawl.jobs.delete)
    crawl.store.retrying(partial(crawl.registry.remove, crawl.entry))


def _change_state(crawl: CrawlClient, command: Command, wanted: CrawlState) -> None:
    entry = _send(crawl, command)
    if entry.state != wanted:
        state = "still being submitted" if entry.state == "seeding" else entry.state
        raise DcrawlError(f"cannot {command} crawl {crawl.name!r}: it is {state}")


def _send(crawl: CrawlClient, command: Command) -> CrawlEntry:
    return crawl.store.retrying(partial(crawl.registry.control, crawl.entry, command))
