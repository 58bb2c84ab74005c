"""Which seeds make up a site, and which URLs belong to it."""

import re
from collections.abc import Container, Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from dcrawl._model.options import Options
from dcrawl._model.seed_row import SeedRow
from dcrawl._web.hash_routes import without_route
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.urls import hostname_of, origin_of


def twin_of(hostname: str) -> str:
    """Return the hostname with `www.` added or removed."""
    return hostname.removeprefix("www.") if hostname.startswith("www.") else f"www.{hostname}"


def site_of_host(hostname: str, sites: Container[str], scope: str) -> str | None:
    """Return the one of `sites` that this host belongs to, if there is one."""
    return next(filter(sites.__contains__, names_of_site(hostname, scope)), None)


def names_of_site(hostname: str, scope: str) -> list[str]:
    """Return the names that this host's site may have. The first that a crawl has is its site."""
    labels = hostname.split(".") if scope == "subdomains" else []
    parents = (".".join(labels[start:]) for start in range(1, len(labels)))
    return [hostname, twin_of(hostname), *parents]


@dataclass(slots=True)
class SeededSite:
    hostname: str
    seeds: list[str] = field(default_factory=list)
    # URL prefixes, for the scopes `origin` and `prefix`.
    roots: list[str] = field(default_factory=list)
    may_adopt_twin: bool = False
    meta: dict[str, Any] | None = None
    seed_metas: dict[str, dict[str, Any]] | None = None  # only under --follow-seed-redirects
    led_from: str | None = None  # the URL that redirects here, if no user gave its seeds


def group_into_sites(
    seeds: Iterable[str], scope: str, rows: Iterable[SeedRow] = ()
) -> list[SeededSite]:
    """Group seeds into sites that do not overlap, so that no URL is fetched twice.

    Each site gets the `meta` of the first of its `rows` that has any.
    """
    hostnames = {seed: hostname_of(seed) for seed in seeds}
    if scope == "subdomains":
        domains = {hostname.removeprefix("www.") for hostname in hostnames.values()}
        hostnames = {seed: _widest(hostname, domains) for seed, hostname in hostnames.items()}

    sites: dict[str, SeededSite] = {}
    for seed, hostname in hostnames.items():
        sites.setdefault(hostname, SeededSite(hostname)).seeds.append(seed)
    for site in sites.values():
        site.may_adopt_twin = twin_of(site.hostname) not in sites
        site.roots = roots_of(site.seeds, scope)
    for row in rows:
        if row.meta and row.seed and (name := site_of_host(hostname_of(row.seed), sites, scope)):
            sites[name].meta = sites[name].meta or row.meta
    return list(sites.values())


def roots_of(seeds: Iterable[str], scope: str) -> list[str]:
    return sorted({_root(seed, scope) for seed in seeds}) if scope in ("origin", "prefix") else []


def may_widen(options: Options) -> bool:
    """Whether a redirect can widen a site's scope, so that the site needs its records again."""
    return options.follow_seed_redirects and options.scope in ("origin", "prefix")


def _widest(hostname: str, domains: set[str]) -> str:
    labels = hostname.split(".")
    suffixes = (".".join(labels[start:]) for start in reversed(range(len(labels))))
    return next(suffix for suffix in suffixes if suffix in domains)


def _root(seed: str, scope: str) -> str:
    if scope == "origin":
        return origin_of(seed) + "/"
    folder, _, last = seed.partition("?")[0].rpartition("/")
    # `/docs` names a folder, as people type it; `/docs/index.html` names a file in one.
    return f"{folder}/{last}/" if last and "." not in last else f"{folder}/"


class Scope:
    """Decides, for one site, which links are followed."""

    def __init__(
        self, hostname: str, roots: Sequence[str], may_adopt_twin: bool, options: Options
    ) -> None:
        self._kind = options.scope
        self._hostname = hostname
        self._suffix = f".{hostname}"
        self._twin = twin_of(hostname)
        self._include = UrlPatterns(options.include)
        self.exclusions = UrlPatterns(options.exclude)
        self.set_extent(roots, may_adopt_twin)

    def set_extent(self, roots: Sequence[str], may_adopt_twin: bool) -> None:
        """Start over from what the site's seeds make of it, without its twin."""
        self._hostnames = {self._hostname}
        self._roots = {self._comparable(root) for root in roots}
        self._may_adopt_twin = may_adopt_twin

    def has_host_or_twin(self, url: str) -> bool:
        """Whether `url` is on the site or its `www.` twin, to which robots.txt often redirects."""
        return self.has_host(url) or hostname_of(url) == self._twin

    def is_in_twin_site(self, url: str) -> bool:
        """Whether `url` is on the `www.` twin, and that is a separate site of this crawl."""
        return not self._may_adopt_twin and hostname_of(url) == self._twin

    def twin_that_has(self, urls: Sequence[str]) -> str | None:
        """Return the `www.` twin's origin if the URLs lie there, in no site of the crawl."""
        if not self._may_adopt_twin or any(map(self.has_host, urls)):
            return None
        return next((origin_of(url) for url in urls if hostname_of(url) == self._twin), None)

    def adopt_twin(self) -> None:
        self._hostnames.add(self._twin)

    def adopt_if_twin(self, seed_target: str) -> bool:
        """Add the `www.` twin to the site if a seed redirects there. Return whether it did."""
        adopts = self._may_adopt_twin and hostname_of(seed_target) == self._twin
        if adopts:
            self.adopt_twin()
        return adopts

    def has_host(self, url: str) -> bool:
        hostname = hostname_of(url)
        return hostname in self._hostnames or (
            self._kind == "subdomains" and hostname.endswith(self._suffix)
        )

    def reason_to_skip(self, url: str, is_seed: bool = False) -> str | None:
        """Return the reason to skip `url`, or None if it is in scope."""
        if not self.has_host(url):
            return "off_site"
        if self._roots and not self.has_root(url):
            return "scope"
        if is_seed:
            return None
        if self.exclusions and url in self.exclusions:
            return "exclude"
        if self._include and url not in self._include:
            return "include"
        return None

    def has_root(self, url: str) -> bool:
        path = self._comparable(url).partition("?")[0] + "/"
        is_under = any(path[: slash.end()] in self._roots for slash in re.finditer("/", path))
        return is_under or ("#" in url and self.has_root(without_route(url)))

    def _comparable(self, url: str) -> str:
        """Strip the hostname, which may be the twin's, and for `prefix` the scheme and port too."""
        origin = origin_of(url)
        path = url[len(origin) :]
        return path if self._kind == "prefix" else origin.replace(hostname_of(url), "", 1) + path
