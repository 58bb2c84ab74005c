"""Putting a new crawl's seeds into Redis."""

from collections.abc import Iterable, Iterator, Sequence
from functools import partial
from typing import TypeVar

from dcrawl._errors import DcrawlError, InvalidInput
from dcrawl._frontier.messages import Extent
from dcrawl._frontier.registry import CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._web.scope import SeededSite
from dcrawl._web.urls import parse_seed

T = TypeVar("T")

_SITES_PER_STEP = 50
_SEEDS_PER_STEP = 1000


def parse_seeds(urls: str | Iterable[str]) -> list[str]:
    given = list(urls) if isinstance(urls, Iterable) and not isinstance(urls, str) else [urls]
    if not given:
        raise InvalidInput("no URL to crawl was given")
    if not all(isinstance(url, str) for url in given):
        raise InvalidInput("a URL must be a string")
    return list(dict.fromkeys(parse_seed(url) for url in given))


def seed_crawl(store: Store, entry: CrawlEntry, sites: Sequence[SeededSite]) -> None:
    """Workers see nothing of the crawl until the last step, so half a submit is never crawled."""
    registry, limits = Registry(store), entry.limits()

    def enlist(hostnames: list[str]) -> None:
        _expect("seeding", store.patiently(partial(registry.enlist, entry, hostnames)))

    for group, _ in in_parts(sites, _SITES_PER_STEP):
        enlist([site.hostname for site in group])
        for site in group:
            frontier = SiteFrontier(store, entry.id, site.hostname)
            extent = Extent(site.roots, site.may_adopt_twin)
            for seeds, is_last in in_parts(site.seeds, _SEEDS_PER_STEP):
                store.patiently(partial(frontier.seed, seeds, limits, extent, is_last))
                if not is_last:
                    enlist([])
    started = store.patiently(partial(registry.control, entry, "start"))
    if started.state == "deleting" or started.reason == "submit_interrupted":
        _expect("running", started)


def in_parts(items: Sequence[T], size: int) -> Iterator[tuple[Sequence[T], bool]]:
    """Each part, and whether it is the last."""
    for start in range(0, len(items), size):
        yield items[start : start + size], start + size >= len(items)


def _expect(state: str, entry: CrawlEntry) -> None:
    if entry.state != state:
        raise DcrawlError(f"crawl {entry.name!r} ended before it was fully submitted")
