"""Putting a new crawl's seeds into Redis."""

import bisect
import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Container, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol, TypeVar

from msgspec import json

from dcrawl._coordinator import seed_rows
from dcrawl._frontier.commits import SitemapList
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import Limits, SeedPart, SiteSpec
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.seeds import claiming_calls, seed_all, seeding_call
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Call, Store
from dcrawl._frontier.tasks import pack_cookie, pack_links
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import Options
from dcrawl._model.seed_row import SeedRow
from dcrawl._web.cookies import Cookie, belongs_to
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.scope import SeededSite, group_into_sites, site_of_host
from dcrawl._web.sessions import tidier_for
from dcrawl._web.urls import origin_of
from dcrawl._words import counted

log = logging.getLogger("dcrawl")

T = TypeVar("T")

_FIRST_SITES = 200
_SITES_AHEAD = 500  # of the workers, in a private Redis
_SITES_PER_STEP = 50
_SITES_LISTED_PER_STEP = 1000
SEEDS_PER_STEP = 1000
_SEEDS_WORTH_CLAIMING_AHEAD = 2000  # of one site: see seed_site.lua
_SEEDS_PER_GROUP = 10_000  # of sites that workers get to see together

# In seconds.
_HEARTBEAT_INTERVAL = 1.0  # the registry takes a silent submit for dead
_PAUSE_WHEN_AHEAD = 0.1
_FIRST_REPORT_AFTER = 2.0
_REPORT_INTERVAL = 5.0


class EarlierRun(Protocol):
    """What a resumed crawl starts from: first its records, then the seeds, then its links."""

    cookies: dict[str, dict[str, str]]  # that the sites have set, by hostname and key
    hosts: set[str]  # those that it knows anything of

    @property
    def urls(self) -> Container[str]: ...

    def further_sites(self, seeded: Sequence[SeededSite]) -> list[SeededSite]: ...

    def restore_records(self, seeding: "Seeding") -> None: ...

    def restore_links(self, seeding: "Seeding") -> None: ...


class Seeding:
    """Fills a new crawl in steps: `start` adds its first sites, and `finish` all others.

    Workers see a site only once it has all its seeds, or a link could claim one of them first.
    """

    def __init__(
        self,
        store: Store,
        entry: CrawlEntry,
        sites: Sequence[SeededSite],
        cookies: Sequence[Cookie],
        *,
        is_private: bool = False,
    ) -> None:
        """A Redis that `is_private` ends with this process, so it need not watch for its death."""
        self._cookies = cookies
        self._site_cookies: dict[str, dict[str, str]] = {}
        self._recorded: Container[str] = ()
        self._claimed_ahead: set[str] = set()  # hostnames
        self._options = entry.options()
        self._is_private = is_private
        self.store = store
        self.entry = entry
        self.sites = sites
        self.first_sites = sites  # those that are there when the crawl starts
        self._listed = 0  # sites that the registry has been told of
        self._ready = 0  # sites that it counts
        self._sites_created = self._seeds_sent = 0
        self._registry = Registry(store)
        self._last_heartbeat = time.monotonic()
        self._next_report = time.monotonic() + _FIRST_REPORT_AFTER
        self.limits = entry.limits()

    @property
    def listed(self) -> Sequence[SeededSite]:
        """The sites that may have keys in Redis."""
        return self.sites[: self._listed]

    def start(
        self,
        earlier: EarlierRun | None,
        load: Callable[["Seeding"], None] | None,
        rows: Sequence[SeedRow] = (),
    ) -> None:
        if earlier:
            self._site_cookies, self._recorded = earlier.cookies, earlier.urls
        self.first_sites = sites = self.sites[: self._count_first_sites(earlier)]
        for group, _ in in_parts(sites, _SITES_LISTED_PER_STEP):
            self._register(group, ready=self._listed + len(group))
        if earlier or load:
            self._seed(sites, with_seeds=False, last=False)
        if load:
            load(self)
        if earlier:
            earlier.restore_records(self)
        self._seed(sites, with_seeds=True, last=not earlier)
        if earlier:
            earlier.restore_links(self)
            self._seed(sites, with_seeds=False, last=True)
        if not self._is_private:  # nobody can ask a private Redis for them
            for step in seed_rows.steps_to_store(self.store, self.entry, rows):
                self.send(step)
        if len(sites) < len(self.sites):
            self._hold_first_site(True)
        self._check(self.store.retrying(partial(self._registry.control, self.entry, "start")))

    def finish(self, stop: threading.Event | None = None) -> None:
        """Add the other sites, while the crawl runs. If `stop` is set, it can never end.

        A private Redis gets them as its workers come to need them, and none after --max-time.
        """
        if len(self.first_sites) == len(self.sites):
            return
        stop = stop or threading.Event()
        self._next_report = math.inf if self._is_private else self._next_report
        while self._ready < len(self.sites):
            group = _step_of(self.sites, self._listed, _SITES_PER_STEP)
            self._register(group)
            self._seed(group, with_seeds=True, last=True)
            entry = self._register(ready=self._listed)
            while self._is_ahead_of_workers(entry) and not stop.wait(_PAUSE_WHEN_AHEAD):
                entry = self._register()
            if stop.is_set():
                return
            if self._may_leave_out_the_rest(entry):
                break
        self._hold_first_site(False)
        self.store.retrying(partial(self._registry.control, self.entry, "end_submit"))

    def send(self, step: Callable[[], None]) -> None:
        self.store.retrying(step)
        self.send_heartbeat()

    def send_heartbeat(self) -> None:
        """Show the registry, and now and then the user, that the submit is going on."""
        if time.monotonic() > self._last_heartbeat + _HEARTBEAT_INTERVAL:
            self._register()
        if time.monotonic() > self._next_report:
            self._next_report = time.monotonic() + _REPORT_INTERVAL
            seeds = counted(sum(len(site.seeds) for site in self.sites), "seed")
            log.info("preparing the crawl of %s%s", seeds, self._progress())

    def _progress(self) -> str:
        if self._seeds_sent:
            return f": {self._seeds_sent:,} are queued"
        if 0 < self._sites_created < len(self.first_sites):
            return f": {self._sites_created:,} of {len(self.first_sites):,} sites are set up"
        return ""

    def _count_first_sites(self, earlier: EarlierRun | None) -> int:
        options = self._options
        # Workers may list further sites, after the seeded ones. Any site may have earlier records.
        lists_more = options.check_external or options.assets or options.follow_seed_redirects
        if lists_more or options.since:
            return len(self.sites)
        count = len(_step_of(self.sites, 0, _FIRST_SITES))
        if earlier:
            positions = {site.hostname: n for n, site in enumerate(self.sites, 1)}
            names = (site_of_host(host, positions, options.scope) for host in earlier.hosts)
            count = max([count, *(positions[name] for name in names if name)])
        return count

    def _is_ahead_of_workers(self, entry: CrawlEntry) -> bool:
        return self._is_private and entry.unvisited >= _SITES_AHEAD and entry.to_seed > 0

    def _may_leave_out_the_rest(self, entry: CrawlEntry) -> bool:
        """Only this client can count the sites that are left out. --on-done would miss them."""
        is_late = entry.now >= (self.limits.deadline or math.inf)
        return is_late and self._is_private and not entry.options().on_done

    def _hold_first_site(self, holds: bool) -> None:
        first = SiteFrontier(self.store, self.entry.id, self.sites[0].hostname)
        self.store.retrying(partial(first.hold, holds))

    def _register(self, sites: Sequence[SeededSite] = (), ready: int | None = None) -> CrawlEntry:
        first, self._listed = self._listed, self._listed + len(sites)
        self._ready = ready or self._ready
        register = partial(
            self._registry.register_sites,
            self.entry,
            [site.hostname for site in sites],
            first=first,
            ready=self._ready,
            total=len(self.sites),
            may_time_out=not self._is_private,
        )
        entry = self.store.retrying(register)
        self._last_heartbeat = time.monotonic()
        self._check(entry)
        return entry

    def _check(self, entry: CrawlEntry) -> None:
        """Raise if the crawl is past saving. A cancelled one is still given its seeds."""
        if entry.state in ("failed", "deleting"):
            raise DcrawlError(f"crawl {entry.name!r} ended before it was fully submitted")
        if entry.seeded != self._ready:
            raise DcrawlError(f"Redis lost a part of crawl {entry.name!r} as it was submitted")

    def _seed(self, sites: Sequence[SeededSite], with_seeds: bool, last: bool) -> None:
        calls: list[Call] = []
        seeds_in_them = 0
        for site in sites:
            self._sites_created += not with_seeds
            for call, count in self._seed_calls(site, with_seeds, last):
                calls.append(call)
                seeds_in_them += count
                if seeds_in_them >= SEEDS_PER_STEP or len(calls) >= _SITES_PER_STEP:
                    self.send(partial(seed_all, self.store, calls))
                    calls, seeds_in_them = [], 0
        self.send(partial(seed_all, self.store, calls))

    def _seed_calls(
        self, site: SeededSite, with_seeds: bool, last: bool
    ) -> Iterator[tuple[Call, int]]:
        frontier = SiteFrontier(self.store, self.entry.id, site.hostname)
        spec, cookies = spec_of(site, self._options), cookies_for(site.hostname, self._cookies)
        cookies |= self._site_cookies.get(site.hostname, {})
        if self._is_private and self.limits.max_depth:
            frontier.mark_private()
        few, new = self._split_off_many_new(site.seeds)
        if new and site.hostname not in self._claimed_ahead:
            self._claimed_ahead.add(site.hostname)
            for call in claiming_calls(frontier, new, self.limits, spec, cookies, SEEDS_PER_STEP):
                yield call, SEEDS_PER_STEP
        if not with_seeds:
            few = new = []

        parts: list[tuple[Sequence[str], int | None]]
        parts = [(part, None) for part, _ in in_parts(few, SEEDS_PER_STEP)]
        parts += [(new[n : n + SEEDS_PER_STEP], n) for n in range(0, len(new), SEEDS_PER_STEP)]
        for number, (part, offset) in enumerate(parts, 1):
            ends, packed = last and number == len(parts), seed_part(site, part, self.limits)
            call = seeding_call(frontier, packed, self.limits, spec, ends, cookies, offset)
            self._seeds_sent += len(part)
            yield call, SEEDS_PER_STEP if new else len(part)  # such parts must go one by one

    def _split_off_many_new(self, seeds: list[str]) -> tuple[list[str], list[str]]:
        """Return the seeds to claim one by one, and those that are worth claiming ahead."""
        if len(seeds) < _SEEDS_WORTH_CLAIMING_AHEAD:
            return seeds, []
        new = list(itertools.filterfalse(self._recorded.__contains__, seeds))
        if len(new) < _SEEDS_WORTH_CLAIMING_AHEAD:
            return seeds, []
        return list(filter(self._recorded.__contains__, seeds)), new


def sites_for(seeds: Iterable[str], options: Options, rows: Sequence[SeedRow]) -> list[SeededSite]:
    tidy = tidier_for(options)
    sites = group_into_sites(map(tidy, seeds), options.scope, rows)
    if options.follow_seed_redirects:  # two seeds of one host may lead to two other sites
        metas = {tidy(row.seed): row.meta for row in reversed(rows) if row.seed and row.meta}
        for site in sites:
            site.seed_metas = {seed: metas[seed] for seed in site.seeds if seed in metas}
    return sites


def spec_of(site: SeededSite, options: Options) -> SiteSpec:
    is_secure = all(seed.startswith("https:") for seed in site.seeds)
    spec = SiteSpec(site.roots, site.may_adopt_twin, is_secure)
    if site.meta:
        spec.meta = site.meta
    if site.led_from:
        spec.is_anonymous = True
    elif options.spider:
        spec.origin = origin_of(site.seeds[0])
    return spec


def cookies_for(hostname: str, cookies: Sequence[Cookie]) -> dict[str, str]:
    return {cookie.key: pack_cookie(cookie) for cookie in cookies if belongs_to(cookie, hostname)}


def seed_part(site: SeededSite, urls: Sequence[str], limits: Limits) -> SeedPart:
    part = SeedPart(pack_links(urls), parent=site.led_from)
    if limits.sitemaps and limits.ignore_robots:  # there will be no robots.txt to name any
        guesses = [f"{origin}/sitemap.xml" for origin in dict.fromkeys(map(origin_of, urls))]
        part.sitemaps = SitemapList(pack_links(guesses, "sitemap"))
    if preferences := UrlPatterns(limits.prefer):
        part.preferred = [url for url in urls if url in preferences]
    if metas := site.seed_metas:
        part.metas = {url: json.encode(metas[url]).decode() for url in urls if url in metas}
    return part


def _step_of(sites: Sequence[SeededSite], start: int, most: int) -> Sequence[SeededSite]:
    """Return up to `most` sites from `start` on: at least one, and few if they have many seeds."""
    group = sites[start : start + most]
    totals = list(itertools.accumulate(len(site.seeds) for site in group))
    return group[: max(1, bisect.bisect(totals, _SEEDS_PER_GROUP))]


def shared_login_warning(options: Options, sites: int) -> str | None:
    is_shared = sites > 1 and options.has_login_header
    return f"the login will be sent to all {sites} sites" if is_shared else None


def warn_of_shared_login(options: Options, sites: int) -> None:
    if warning := shared_login_warning(options, sites):
        log.warning("%s", warning)


def in_parts(items: Sequence[T], size: int) -> Iterator[tuple[Sequence[T], bool]]:
    """Yield each part, and whether it is the last. No items make one empty part."""
    for start in range(0, len(items) or 1, size):
        yield items[start : start + size], start + size >= len(items)
