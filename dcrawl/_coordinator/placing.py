"""Leaves further seeds with the sites of a crawl that has begun, and creates the sites it lacks.

The seeds lie idle there until their sites are reopened: see reopening.py.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from dataclasses import replace as changed
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from dcrawl._coordinator.seeding import SEEDS_PER_STEP, cookies_for, in_parts, seed_part, spec_of
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import SiteSpec
from dcrawl._frontier.registry import Placement, Registry, SiteClaim
from dcrawl._frontier.seeds import leave_seeds_all, leaving_call
from dcrawl._frontier.site import SiteFrontier, erase_all
from dcrawl._frontier.store import Call, Store
from dcrawl._model.errors import InvalidInput, RecordsForgotten, UnknownCrawl
from dcrawl._web.cookies import Cookie
from dcrawl._web.scope import Scope, SeededSite, names_of_site, twin_of


class Arrival(NamedTuple):
    """How seeds have come to the crawl, beyond what their sites say."""

    cookies: Sequence[Cookie] = ()
    must_be_public: bool = False
    hops: int = 0  # redirects
    keeps_roots: bool = False  # of a site that has the login: a seed outside them is refused


@dataclass
class PlacedSeeds:
    site: SeededSite  # under the name that it has in the crawl
    is_new: bool  # the crawl has had no seeds for it
    was_listed: bool  # before this, if only by an add that was cut short
    is_wider: bool = False  # its scope has grown
    stored_spec: bytes | None = None


class SeedPlacer:
    """Each method asks Redis once, and is safe to repeat."""

    def __init__(self, store: Store, entry: CrawlEntry) -> None:
        self._store = store
        self._registry = Registry(store)
        self._entry = entry
        self._options, self._limits = entry.options(), entry.limits()
        self._hosts_under: defaultdict[str, list[str]] = defaultdict(list)  # by domain
        self._hosts_read = 0

    def find_sites(self, sites: Sequence[SeededSite]) -> list[PlacedSeeds]:
        """Return where these seeds belong. Raise InvalidInput if two sites would overlap."""
        if self._options.scope == "subdomains":
            self._read_new_hosts()
        placements = self._list([self._claim(site.hostname) for site in sites])
        return [self._settle(*pair) for pair in zip(sites, placements, strict=True)]

    def leave_seeds(self, placed: Sequence[PlacedSeeds], arrival: Arrival) -> None:
        pending = placed
        while pending:  # a site that exists answers with its spec, and gets a second try
            calls = [(one, call) for one in pending for call in self._calls(one, arrival)]
            replies = leave_seeds_all(self._store, [call for _, call in calls])
            turned_down = {}
            for (one, _), stored_spec in zip(calls, replies, strict=True):
                if stored_spec:
                    one.stored_spec, turned_down[id(one)] = stored_spec, one
            pending = list(turned_down.values())
        try:
            self._list([])
        except UnknownCrawl:  # its delete may have come before these keys
            erase_all(self._store, [self._frontier(one.site.hostname) for one in placed])
            raise

    def _list(self, claims: Sequence[SiteClaim]) -> list[Placement]:
        placements = self._registry.list_added_sites(self._entry, claims)
        if placements is None:
            raise UnknownCrawl(f"crawl {self._entry.name!r} has been deleted")
        return placements

    def _read_new_hosts(self) -> None:
        entry = self._registry.get(self._entry.name, self._entry.id)
        for host in self._registry.sites(entry, self._hosts_read):
            for domain in names_of_site(host, "subdomains")[2:]:
                self._hosts_under[domain].append(host)
        self._hosts_read = entry.sites

    def _claim(self, hostname: str) -> SiteClaim:
        own, twin, *parents = names_of_site(hostname, self._options.scope)
        return SiteClaim([own, *parents], twin, self._hosts_under.get(hostname, []))

    def _settle(self, site: SeededSite, placement: Placement) -> PlacedSeeds:
        if placement.inner:
            raise InvalidInput(
                f"under --scope subdomains, {site.hostname} would take in {placement.inner},"
                " which is a site of the crawl already: give it a crawl of its own"
            )
        if placement.twin and not self._frontier(placement.twin).give_up_twin():
            return PlacedSeeds(changed(site, hostname=twin_of(placement.site)), False, True)
        may_adopt_twin = site.may_adopt_twin and not placement.twin
        site = changed(site, hostname=placement.site, may_adopt_twin=may_adopt_twin)
        return PlacedSeeds(site, placement.is_new, placement.was_listed)

    def _calls(self, placed: PlacedSeeds, arrival: Arrival) -> Iterator[Call]:
        site, spec = placed.site, spec_of(placed.site, self._options)
        frontier = self._frontier(site.hostname)
        if placed.stored_spec:
            before = json.decode(placed.stored_spec, type=SiteSpec)
            spec = _joined(before, spec)
            scope = Scope(site.hostname, before.roots, False, self._options)
            is_wider = bool(before.roots) and not all(map(scope.has_root, site.roots))
            if is_wider and arrival.keeps_roots and not before.is_anonymous:
                raise InvalidInput(f"it would take the login of {site.hostname} to another origin")
            if is_wider and not site.led_from and frontier.forgotten():
                raise RecordsForgotten(
                    f"{site.seeds[0]} would widen the scope of {site.hostname}, whose links have"
                    " left Redis with its records: give it a crawl of its own"
                )
            placed.is_wider |= is_wider
        cookies = cookies_for(site.hostname, arrival.cookies) if placed.is_new else {}
        for urls, _ in in_parts(site.seeds, SEEDS_PER_STEP):
            part = seed_part(site, urls, self._limits)
            part.must_be_public, part.hops = arrival.must_be_public, arrival.hops
            part.widens = placed.is_wider
            yield leaving_call(frontier, part, placed.stored_spec, spec, cookies, placed.is_new)

    def _frontier(self, hostname: str) -> SiteFrontier:
        return SiteFrontier(self._store, self._entry.id, hostname)


def _joined(old: SiteSpec, new: SiteSpec) -> SiteSpec:
    """Return the spec for the seeds of both. Only a user's seed decides who gets the login."""
    if old.is_foreign:
        return new
    roots = sorted({*old.roots, *new.roots})
    if new.is_anonymous:
        return replace(old, roots=roots)
    if old.is_anonymous:
        return replace(
            new, roots=roots, may_adopt_twin=old.may_adopt_twin, meta=new.meta or old.meta
        )
    is_secure = old.is_secure and new.is_secure
    return replace(old, roots=roots, is_secure=is_secure, meta=old.meta or new.meta)
