"""Putting a new crawl's seeds into Redis."""

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeVar

from dcrawl._frontier.messages import SiteSpec, pack_cookie
from dcrawl._frontier.registry import CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier, seed_all
from dcrawl._frontier.store import Call, Store
from dcrawl._inputs.seed_list import parse_listed_seed
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._web.cookies import Cookie, belongs_to
from dcrawl._web.scope import SeededSite
from dcrawl._web.urls import origin_of, parse_seed

T = TypeVar("T")

_SITES_PER_STEP = 50
_SEEDS_PER_STEP = 1000
_HEARTBEAT_INTERVAL = 1.0  # seconds; the registry takes a silent submit for dead


def parse_seeds(urls: str | Iterable[str], *, are_typed: bool = False) -> list[str]:
    """Normalise seeds. A word alone is a host only if a person typed it, and in a list is junk."""
    given = list(urls) if isinstance(urls, Iterable) and not isinstance(urls, str) else [urls]
    if not given:
        raise InvalidInput("no URL to crawl was given")
    if not all(isinstance(url, str) for url in given):
        raise InvalidInput("a URL must be a string")
    parse = parse_seed if are_typed or isinstance(urls, str) else parse_listed_seed
    return list(dict.fromkeys(map(parse, given)))


class EarlierRun(Protocol):
    """What a resumed crawl starts from: first its records, then the seeds, then its links."""

    cookies: dict[str, dict[str, str]]  # that the sites have set, by hostname and key

    def restore_records(self, seeding: "Seeding") -> None: ...

    def restore_links(self, seeding: "Seeding") -> None: ...


class Seeding:
    """Fills a new crawl in steps. Workers see it only after the last, so never half of one."""

    def __init__(
        self,
        store: Store,
        entry: CrawlEntry,
        sites: Sequence[SeededSite],
        cookies: Sequence[Cookie],
    ) -> None:
        self._cookies = cookies
        self._site_cookies: dict[str, dict[str, str]] = {}
        self.store = store
        self.entry = entry
        self.sites = sites
        self._registry = Registry(store)
        self._last_heartbeat = time.monotonic()
        self.limits = entry.limits()

    def run(self, earlier: EarlierRun | None, load: Callable[["Seeding"], None] | None) -> None:
        self._site_cookies = earlier.cookies if earlier else {}
        if earlier or load:
            self._seed_all(with_seeds=False, last=False)
        if load:
            load(self)
        if earlier:
            earlier.restore_records(self)
        self._seed_all(with_seeds=True, last=not earlier)
        if earlier:
            earlier.restore_links(self)
            self._seed_all(with_seeds=False, last=True)
        started = self.store.retrying(partial(self._registry.control, self.entry, "start"))
        if started.state == "deleting" or started.reason == "submit_interrupted":
            raise self._ended()

    def send(self, step: Callable[[], None]) -> None:
        self.store.retrying(step)
        self.send_heartbeat()

    def send_heartbeat(self) -> None:
        if time.monotonic() > self._last_heartbeat + _HEARTBEAT_INTERVAL:
            self._register([])

    def _register(self, hostnames: Sequence[str]) -> None:
        entry = self.store.retrying(partial(self._registry.register_sites, self.entry, hostnames))
        self._last_heartbeat = time.monotonic()
        if entry.state != "seeding":
            raise self._ended()

    def _seed_all(self, with_seeds: bool, last: bool) -> None:
        for group, _ in in_parts(self.sites, _SITES_PER_STEP):
            self._register([site.hostname for site in group])
            calls, seeds_in_them = [], 0
            for site in group:
                for call, count in self._seed_calls(site, site.seeds if with_seeds else [], last):
                    calls.append(call)
                    seeds_in_them += count
                    if seeds_in_them >= _SEEDS_PER_STEP:
                        self.send(partial(seed_all, self.store, calls))
                        calls, seeds_in_them = [], 0
            self.send(partial(seed_all, self.store, calls))

    def _seed_calls(
        self, site: SeededSite, seeds: Sequence[str], last: bool
    ) -> Iterator[tuple[Call, int]]:
        frontier = SiteFrontier(self.store, self.entry.id, site.hostname)
        is_secure = all(seed.startswith("https:") for seed in site.seeds)
        spec = SiteSpec(site.roots, site.may_adopt_twin, is_secure)
        cookies = {c.key: pack_cookie(c) for c in self._cookies if belongs_to(c, site.hostname)}
        cookies |= self._site_cookies.get(site.hostname, {})
        for part, is_last_part in in_parts(seeds, _SEEDS_PER_STEP):
            ends, sitemaps = last and is_last_part, self._default_sitemaps(part)
            yield frontier.seeding(part, self.limits, spec, ends, sitemaps, cookies), len(part)

    def _default_sitemaps(self, seeds: Sequence[str]) -> list[str]:
        """Return the default sitemap URLs, if there will be no robots.txt to name any."""
        if not (self.limits.sitemaps and self.limits.ignore_robots):
            return []
        return [f"{origin}/sitemap.xml" for origin in dict.fromkeys(map(origin_of, seeds))]

    def _ended(self) -> DcrawlError:
        return DcrawlError(f"crawl {self.entry.name!r} ended before it was fully submitted")


def in_parts(items: Sequence[T], size: int) -> Iterator[tuple[Sequence[T], bool]]:
    """Yield each part, and whether it is the last. No items make one empty part."""
    for start in range(0, len(items) or 1, size):
        yield items[start : start + size], start + size >= len(items)
