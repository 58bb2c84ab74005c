"""What a crawl was asked to do, and what it learnt of its sites, as its metadata file tells."""

from collections.abc import Iterator

import msgspec

from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import Options
from dcrawl._model.status import SiteFacts, SiteStatus, Status
from dcrawl._results.metadata import Metadata
from dcrawl._web.params import ParamFilter
from dcrawl._web.robots import Robots
from dcrawl._web.scope import Scope, group_into_sites, twin_of
from dcrawl._web.urls import hostname_of
from dcrawl._zstd import zstd

_LIMITS = ("max_pages", "max_depth", "max_time", "endless")


class Setup:
    """A site goes by its hostname here, as in the metadata file."""

    def __init__(self, metadata: Metadata) -> None:
        try:
            self.options = msgspec.convert(metadata.options, Options)
        except msgspec.ValidationError as error:
            raise InvalidInput(f"the crawl's saved options are damaged: {error}") from None
        self.status = metadata.status
        self.tidy = ParamFilter(self.options.ignore_param)
        self.seeds = dict.fromkeys(map(self.tidy, metadata.seeds))
        self._sites = {s.hostname: s for s in group_into_sites(self.seeds, self.options.scope)}
        self._rows = {row.site: row for row in metadata.sites}
        self._facts = facts = metadata.site_info
        self._twins = {twin_of(name): name for name in facts if facts[name].has_twin}
        self._robots_files = {o: body for f in facts.values() for o, body in f.robots.items()}
        self.unavailable_robots = {
            origin: status
            for f in facts.values()
            for origin, status in f.unavailable_robots.items()
        }
        self._robots: dict[str, Robots] = {}
        self._scopes: dict[str, Scope] = {}

    def site_of(self, url: str) -> str | None:
        name = hostname_of(url)
        if self.options.scope == "subdomains":
            while name and name not in self._sites:
                name = name.partition(".")[2]
        site = name if name in self._sites else self._twins.get(name)
        return site if site in self._sites else None

    def scope(self, site: str) -> Scope:
        if site not in self._scopes:
            seeded = self._sites[site]
            scope = Scope(site, seeded.roots, seeded.may_adopt_twin, self.options)
            if self.facts(site).has_twin:
                scope.adopt_twin()
            self._scopes[site] = scope
        return self._scopes[site]

    def roots(self, site: str) -> list[str]:
        return self._sites[site].roots

    def facts(self, site: str) -> SiteFacts:
        return self._facts.get(site) or SiteFacts()

    def skipped(self, site: str) -> dict[str, int]:
        counts = self._counts(site)
        return counts.skipped if counts else {}

    def limits_reached(self, site: str) -> list[str]:
        return [code for code in _LIMITS if self.skipped(site).get(code)]

    def is_unfinished(self, site: str) -> bool:
        counts = self._counts(site)
        return counts is None or counts.queued + counts.in_flight > 0

    def _counts(self, site: str) -> SiteStatus | Status | None:
        """The site's own, or else the whole crawl's. None if the crawl was killed."""
        return self._rows.get(site) or self.status

    def robots(self, origin: str) -> Robots | None:
        """Of many sites, only those files are saved that kept something out."""
        if origin not in self._robots and origin in self._robots_files:
            self._robots[origin] = Robots(self._robots_files[origin], self.options.user_agent)
        return self._robots.get(origin)

    def sitemaps(self) -> Iterator[tuple[str, str, list[str]]]:
        """Each sitemap's site, its URL, and the pages that it lists."""
        for site, facts in self._facts.items():
            for url, packed in facts.sitemaps.items():
                try:
                    yield site, url, zstd.decompress(packed).decode().split()
                except (zstd.ZstdError, UnicodeDecodeError):
                    raise InvalidInput(f"the saved copy of {url} is damaged") from None
