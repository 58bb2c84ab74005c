"""Restores from a result's records the sites that --follow-seed-redirects has started.

A kill may have come between any two sites' records, so a site can have records while the redirect
that led there has none.
"""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.scope import SeededSite, names_of_site, roots_of, twin_of
from dcrawl._web.urls import hostname_of

_FIELDS = "url", "site", "parent", "redirect_to", "error", "meta"  # all that is needed of a record


class RecordedRedirects:
    def __init__(self, options: Options) -> None:
        self._options = options
        self._redirects: dict[str, Page] = {}  # by URL, those that a seed may have led to
        self._firsts: dict[str, Page] = {}  # by site
        self.arrivals: list[Page] = []  # those that another site has redirected to
        self.answered: set[str] = set()  # sites

    def note(self, page: Page) -> None:
        if page.checked_as or not (site := page.site):
            return
        if page.status:
            self.answered.add(site)
        if page.depth and site in self._firsts:
            return
        page = Page(**{name: getattr(page, name) for name in _FIELDS})
        self._firsts.setdefault(site, page)
        if page.redirect_to:
            self._redirects[page.url] = page
        if page.parent and site not in self._names_for(page.parent):
            self.arrivals.append(page)

    def further_sites(self, seeded: Sequence[SeededSite]) -> list[SeededSite]:
        """Return the sites that have records and no seeds, and set the extent of all sites."""
        scope, sites = self._options.scope, {site.hostname: site for site in seeded}
        further: dict[str, SeededSite] = {}
        for name, first in self._firsts.items():
            own, _, *parents = names_of_site(name, scope)
            if sites.keys().isdisjoint([own, *parents]):
                further[name] = SeededSite(
                    name, meta=first.meta, led_from=first.parent or first.url
                )
        sites |= further

        # A page whose parent is on no site was listed by a sitemap on another host.
        from_sites = (p for p in self.arrivals if sites.keys() & self._names_for(str(p.parent)))
        self.arrivals = [*(self._firsts[name] for name in further), *from_sites]
        arrived = defaultdict(list)
        for page in self.arrivals:
            arrived[page.site].append(page.url)
        for name, site in sites.items():
            site.seeds = site.seeds or list(dict.fromkeys(arrived[name]))
            site.may_adopt_twin = twin_of(name) not in sites
            site.roots = roots_of([*site.seeds, *arrived[name]], scope)
        return list(further.values())

    def _names_for(self, url: str) -> list[str]:
        return names_of_site(hostname_of(url), self._options.scope)

    def steps(self, seeded: Sequence[SeededSite]) -> Iterator[tuple[Page, int]]:
        """Yield each redirect of a seed once, after those that led to it, with their number."""
        starts = [(url, 0) for site in seeded if not site.led_from for url in site.seeds]
        for url, first_hop in *starts, *((page.url, 1) for page in self.arrivals):
            for hops in range(first_hop, self._options.max_redirects):
                if not (page := self._redirects.pop(url, None)):
                    break
                yield page, hops
                url = str(page.redirect_to)
