"""A crawl's seeds and options, and what it learnt of its sites, from its metadata file."""

from collections.abc import Iterator

import msgspec

from dcrawl._analysis.graph import origin_if_url
from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import Options
from dcrawl._model.outcomes import SKIP_REASONS
from dcrawl._model.status import SiteInfo, SiteStatus, Status
from dcrawl._results.metadata import Metadata
from dcrawl._web.robots import Robots
from dcrawl._web.scope import Scope, group_into_sites, site_of_host
from dcrawl._web.sessions import tidier_for
from dcrawl._web.sitemaps import unpack_listing
from dcrawl._web.urls import hostname_of
from dcrawl._zstd import zstd


class Setup:
    """A site is named by its hostname, as in the metadata file."""

    def __init__(self, metadata: Metadata) -> None:
        try:
            self.options = msgspec.convert(metadata.options, Options)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"the crawl's saved options are damaged: {error}") from None
        self.status = metadata.status
        self.names_a_login = not {"user", "cookies"}.isdisjoint(metadata.secrets)
        self.tidy = tidier_for(self.options)
        self.seeds = dict.fromkeys(map(self.tidy, metadata.all_seeds))
        self._sites = {s.hostname: s for s in group_into_sites(self.seeds, self.options.scope)}
        self._rows = {row.site: row for row in metadata.sites}
        self._info = metadata.site_info
        self.ignores_links = any(info.ignores_links for info in self._info.values())
        self._robots_files: dict[str, bytes] = {}
        self.unavailable_robots: dict[str, int] = {}  # by origin, the status of its robots.txt
        for info in self._info.values():
            self._robots_files |= info.robots
            self.unavailable_robots |= info.unavailable_robots
        self._robots: dict[str, Robots] = {}
        self._scopes: dict[str, Scope] = {}
        self._sites_by_origin: dict[str, str | None] = {"": None}

    def site_of(self, url: str) -> str | None:
        """Return the site whose hosts include the URL's, if the crawl has one."""
        origin = origin_if_url(url)
        if origin not in self._sites_by_origin:
            site = site_of_host(hostname_of(url), self._sites, self.options.scope)
            # A `www.` twin belongs to the site only if a seed redirected there.
            is_own = site is not None and self.scope(site).has_host(url)
            self._sites_by_origin[origin] = site if is_own else None
        return self._sites_by_origin[origin]

    def scope(self, site: str) -> Scope:
        if site not in self._scopes:
            seeded = self._sites[site]
            scope = Scope(site, seeded.roots, seeded.may_adopt_twin, self.options)
            if self.info(site).has_twin:
                scope.adopt_twin()
            self._scopes[site] = scope
        return self._scopes[site]

    def roots(self, site: str) -> list[str]:
        return self._sites[site].roots

    def info(self, site: str) -> SiteInfo:
        return self._info.get(site) or SiteInfo()

    def skipped(self, site: str) -> dict[str, int]:
        counts = self._counts(site)
        return counts.skipped if counts else {}

    def limits_reached(self, site: str) -> list[str]:
        skipped = self.skipped(site)
        return [c for c, kind in SKIP_REASONS.items() if kind.effect == "limit" and skipped.get(c)]

    def is_unfinished(self, site: str) -> bool:
        counts = self._counts(site)
        return counts is None or counts.queued + counts.in_flight > 0

    def _counts(self, site: str) -> SiteStatus | Status | None:
        """Return the site's counts, or else the whole crawl's. None if the crawl was killed."""
        return self._rows.get(site) or self.status

    def robots(self, origin: str) -> Robots | None:
        """Return the saved robots.txt. A crawl of many sites saves only those that skipped URLs."""
        if origin not in self._robots and origin in self._robots_files:
            self._robots[origin] = Robots(self._robots_files[origin], self.options.user_agent)
        return self._robots.get(origin)

    def sitemaps(self) -> Iterator[tuple[str, str, list[str]]]:
        """Yield each sitemap's site, its URL, and the pages that it names."""
        for site, url, pages, translations in self._listings():
            yield site, url, pages + translations

    def translations(self) -> set[str]:
        """Return the pages that sitemaps name only as translations of their entries."""
        named = {url for *_, translations in self._listings() for url in translations}
        return named.difference(*(pages for _, _, pages, _ in self._listings())) if named else named

    def _listings(self) -> Iterator[tuple[str, str, list[str], list[str]]]:
        for site, info in self._info.items():
            for url, packed in info.sitemaps.items():
                try:
                    yield site, url, *unpack_listing(packed)
                except (zstd.ZstdError, UnicodeDecodeError):
                    raise InvalidInput(f"the saved copy of {url} is damaged") from None
