"""Putting a new crawl's seeds into Redis."""

from collections.abc import Callable, Iterable, Iterator, Sequence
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


class Seeding:
    """Workers see nothing of a crawl until its last step, so half a submit is never crawled."""

    def __init__(self, store: Store, entry: CrawlEntry, sites: Sequence[SeededSite]) -> None:
        self.store = store
        self.entry = entry
        self.sites = sites
        self._registry = Registry(store)
        self.limits = entry.limits()

    def run(self, restore: "Callable[[Seeding], None] | None") -> None:
        if restore:
            self._seed_all(with_seeds=False)
            restore(self)
        self._seed_all(with_seeds=True)
        started = self.store.patiently(partial(self._registry.control, self.entry, "start"))
        if started.state == "deleting" or started.reason == "submit_interrupted":
            raise self._ended()

    def show_life(self, new_sites: Sequence[str] = ()) -> None:
        entry = self.store.patiently(partial(self._registry.enlist, self.entry, new_sites))
        if entry.state != "seeding":
            raise self._ended()

    def _seed_all(self, with_seeds: bool) -> None:
        for group, _ in in_parts(self.sites, _SITES_PER_STEP):
            self.show_life([site.hostname for site in group])
            for site in group:
                self._seed(site, site.seeds if with_seeds else [])

    def _seed(self, site: SeededSite, seeds: Sequence[str]) -> None:
        frontier = SiteFrontier(self.store, self.entry.id, site.hostname)
        extent = Extent(site.roots, site.may_adopt_twin)
        for part, is_last in in_parts(seeds, _SEEDS_PER_STEP) if seeds else [([], False)]:
            self.store.patiently(partial(frontier.seed, part, self.limits, extent, is_last))
            if part and not is_last:
                self.show_life()

    def _ended(self) -> DcrawlError:
        return DcrawlError(f"crawl {self.entry.name!r} ended before it was fully submitted")


def in_parts(items: Sequence[T], size: int) -> Iterator[tuple[Sequence[T], bool]]:
    """Each part, and whether it is the last."""
    for start in range(0, len(items), size):
        yield items[start : start + size], start + size >= len(items)
