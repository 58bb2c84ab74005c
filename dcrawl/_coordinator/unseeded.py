"""Counts the sites of a long list that are not in Redis, as if they were there and unvisited.

Only the client that submits the list knows them. If the crawl has run out without them, it is
--max-time that has kept them out.
"""

from collections import Counter
from collections.abc import Sequence

from msgspec.structs import replace

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._model.gaps import give_verdict, limits_met
from dcrawl._model.status import SiteStatus, Status
from dcrawl._web.scope import SeededSite


def statuses(entry: CrawlEntry, sites: Sequence[SeededSite]) -> list[SiteStatus]:
    by_seeds = {seeds: _status(entry, seeds) for seeds in {len(site.seeds) for site in sites}}
    return [replace(by_seeds[len(site.seeds)], site=site.hostname) for site in sites]


def add_to(status: Status, entry: CrawlEntry, sites: Sequence[SeededSite]) -> None:
    for seeds, count in Counter(len(site.seeds) for site in sites).items():
        each = _status(entry, seeds)
        status.scheduled += count * each.scheduled
        status.queued += count * each.queued
        for reason, skipped in each.skipped.items():
            status.skipped[reason] = status.skipped.get(reason, 0) + count * skipped


def _status(entry: CrawlEntry, seeds: int) -> SiteStatus:
    taken = min(seeds, entry.options().max_pages or seeds)
    site = SiteStatus(site="", verdict="unfinished")
    if taken < seeds:
        site.skipped["max_pages"] = seeds - taken
    if entry.has_run_out:
        site.skipped["max_time"] = taken
        give_verdict(site, list(limits_met(site.skipped)))
    else:
        site.scheduled = site.queued = taken
    return site
