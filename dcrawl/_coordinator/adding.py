"""Adding seeds to a crawl that is running or done. If that is cut short, it can be repeated."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

from msgspec.structs import replace

from dcrawl._coordinator import reopening, seed_rows
from dcrawl._coordinator.client import read_cookies
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.placing import Arrival, PlacedSeeds, SeedPlacer
from dcrawl._coordinator.seeding import SEEDS_PER_STEP, in_parts, sites_for, warn_of_shared_login
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._model.errors import InvalidOption
from dcrawl._model.options import Options
from dcrawl._model.seed_row import (
    SeedRow,
    meta_keys,
    rows_not_among,
    rows_of,
    seeds_of,
    unpack_rows,
)
from dcrawl._web.cookies import Cookie

_SITES_PER_STEP = 500


class Added(NamedTuple):
    seeds: int
    new_sites: int


def add(
    crawl: CrawlClient,
    rows: Sequence[SeedRow],
    *,
    cookies: object = None,
    must_be_public: bool = False,
) -> Added:
    """Add the seeds of these rows. A crawl with --cookies needs that file again, as `cookies`."""
    retrying, options = crawl.store.retrying, crawl.options()
    arrival = Arrival(_read_cookies(options, cookies), must_be_public)
    entry = reopening.prepare(crawl, "add seeds to")
    placer, sites = SeedPlacer(crawl.store, entry), sites_for(seeds_of(rows), options, rows)

    placed: list[PlacedSeeds] = []
    for some, _ in in_parts(sites, _SITES_PER_STEP):
        placed += retrying(partial(placer.find_sites, some))
    if new_sites := sum(one.is_new for one in placed):
        warn_of_shared_login(options, entry.seeded + entry.added + new_sites)
    for group, _ in in_parts(placed, _SITES_PER_STEP):
        retrying(partial(placer.leave_seeds, group, arrival))

    _store_rows(crawl, entry, rows, has_known_sites=any(one.was_listed for one in placed))
    hostnames = list(dict.fromkeys(one.site.hostname for one in placed))
    while not reopening.reopen(crawl, entry, hostnames, _keeping(entry, rows), has_seeds=True):
        entry = reopening.prepare(crawl, "add seeds to")
    for one in placed:  # workers would claim the rest of many seeds, but the status should not wait
        if len(one.site.seeds) > SEEDS_PER_STEP:
            limits = retrying(crawl.read_entry).limits()
            retrying(partial(crawl.frontier(one.site.hostname).sweep, limits))
    return Added(sum(len(site.seeds) for site in sites), new_sites)


def _read_cookies(options: Options, path: object) -> list[Cookie]:
    """The crawl names its file, but a path that comes from Redis is never opened."""
    if options.cookies and not path:
        raise InvalidOption("cookies", "must be given again, for the sites that are added")
    if path and not options.cookies:
        raise InvalidOption("cookies", "is only for a crawl that was submitted with some")
    return read_cookies(Options.parse({"cookies": path}))


def _keeping(entry: CrawlEntry, rows: Sequence[SeedRow]) -> Options | None:
    """Return the options with the rows' kept columns, if any of those is new."""
    options = entry.options()
    keep = meta_keys(rows, options.keep)
    return replace(options, keep=keep) if keep != options.keep else None


def _store_rows(
    crawl: CrawlClient, entry: CrawlEntry, rows: Sequence[SeedRow], has_known_sites: bool
) -> None:
    if not (packed := crawl.packed_rows()):  # dcrawl 0.1.0 stored only the seeds
        first = list(rows_of(crawl.seeds()))
        rows = first + rows_not_among(first, rows)
    elif has_known_sites or not all(row.seed for row in rows):
        rows = rows_not_among(unpack_rows(packed), rows)
    for step in seed_rows.steps_to_store(crawl.store, entry, rows, are_added=True):
        crawl.store.retrying(step)
