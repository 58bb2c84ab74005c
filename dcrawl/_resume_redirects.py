"""Restores from a result's records the sites that --follow-seed-redirects has started.

A kill may have come between any two sites' records, so a site can have records while the redirect
that led there has none.
"""

from collections.abc import Iterator, Sequence

from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.scope import SeededSite, names_of_site, roots_of, twin_of
from dcrawl._web.urls import hostname_of


class RecordedRedirects:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._redirects: dict[str, Page] = {}  # by URL, those that a seed may have led to
        self._firsts: dict[str, Page] = {}  # by site
        self.arrivals: list[Page] = []  # those that another site has redirected to
        self.answered: set[str] = set()  # sites

    def note(self, page: Page) -> None:
        if page.checked_as or not page.site:
            return
        self._firsts.setdefault(page.site, page)
        if page.status:
            self.answered.add(page.site)
        if page.depth == 0 and page.redirect_to:
            self._redirects[page.url] = page
        if page.depth == 0 and page.parent and self._is_from_another_site(page, page.parent):
            self.arrivals.append(page)

    def _is_from_another_site(self, page: Page, parent: str) -> bool:
        return page.site not in names_of_site(hostname_of(parent), self._options.scope)

    def further_sites(self, seeded: Sequence[SeededSite]) -> list[SeededSite]:
        """Return the sites that have records and no seeds. A seeded twin of one stays apart."""
        scope, names = self._options.scope, {site.hostname for site in seeded}
        sites = {}
        for name, first in self._firsts.items():
            own, _, *parents = names_of_site(name, scope)
            if names.isdisjoint([own, *parents]):
                led_from = first.parent or first.url
                sites[name] = SeededSite(name, [first.url], meta=first.meta, led_from=led_from)
        self.arrivals = [*self.arrivals, *(self._firsts[name] for name in sites)]
        for page in self.arrivals:
            if (site := sites.get(page.site or "")) and page.url not in site.seeds:
                site.seeds.append(page.url)
        names.update(sites)
        for site in *seeded, *sites.values():
            site.may_adopt_twin = twin_of(site.hostname) not in names
            site.roots = roots_of(site.seeds, scope)
        return list(sites.values())

    def steps(self, seeded: Sequence[SeededSite]) -> Iterator[tuple[Page, int]]:
        """Yield each redirect of a seed once, after those that led to it, with their number."""
        starts = [(url, 0) for site in seeded if not site.led_from for url in site.seeds]
        for url, first_hop in *starts, *((page.url, 1) for page in self.arrivals):
            for hops in range(first_hop, self._options.max_redirects):
                if not (page := self._redirects.pop(url, None)):
                    break
                yield page, hops
                url = str(page.redirect_to)
