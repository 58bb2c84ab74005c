"""Raising --max-pages and --max-depth. Workers then find what was kept out: see rescan.lua."""

from collections.abc import Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from dcrawl._coordinator import reopening
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteCounts
from dcrawl._model.options import Options


def raise_limits(crawl: CrawlClient, values: Mapping[str, Any]) -> None:
    """Set these options, among which is a limit, and reopen the sites that it may have cut.

    A site that a killed call has not reached keeps its verdict `cut`, and the next call finds it.
    """
    while True:  # it takes another turn if someone else adjusts at the same time
        entry, counts = crawl.store.retrying(partial(crawl.read_counts, in_full=True))
        options = replace(entry.options(), **values)
        options.require_no_lower_limit(entry.options())
        hostnames = _to_reopen(entry, counts, options)
        if options == entry.options() and not hostnames:
            return
        prepared = reopening.prepare(crawl, "raise a limit of")
        is_as_counted = (prepared.revision, prepared.sites) == (entry.revision, entry.sites)
        if is_as_counted and reopening.reopen(crawl, entry, hostnames, options):
            break
    # An `add` may have opened other sites since they were counted, under the old limits.
    entry, counts = crawl.store.retrying(partial(crawl.read_counts, in_full=True))
    if missed := set(_to_reopen(entry, counts, options)).difference(hostnames):
        reopening.reopen(crawl, entry, list(missed))


def _to_reopen(entry: CrawlEntry, counts: Mapping[str, SiteCounts], options: Options) -> list[str]:
    """Return the sites that lower limits have cut, or that a worker with those may yet cut."""
    depth_raises = entry.depth_raises + (options.max_depth != entry.options().max_depth)

    def is_cut(site: SiteCounts) -> bool:
        has_room = options.max_pages is None or site.pages < options.max_pages
        lacks_pages = has_room and site.tallies.get("skipped:max_pages")
        lacks_depth = site.depth_raises < depth_raises and site.tallies.get("skipped:max_depth")
        return bool(lacks_pages or lacks_depth)

    return [name for name, site in counts.items() if site.state == "running" or is_cut(site)]
