"""Links and assets that are only to be checked. Each goes to the site of its host, to pass that
host's gate: see consign.lua.
"""

from collections import defaultdict
from collections.abc import Container, Iterable, Iterator
from itertools import islice

from dcrawl._frontier.messages import Check, Kind, Reach, Task, url_id
from dcrawl._frontier.registry import LiveCrawl, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._web.scope import Scope, names_of_site
from dcrawl._web.traps import MAX_URL_LENGTH
from dcrawl._web.urls import hostname_of
from dcrawl._worker.sent import SentLinks

_PER_SCRIPT = 500


class Consignor:
    def __init__(self, store: Store, crawl: LiveCrawl, scope: Scope, options: Options) -> None:
        self._store = store
        self._registry = Registry(store)
        self._crawl = crawl
        self._scope = scope
        self._options = options
        self._seen = SentLinks(), SentLinks()  # as links, and as assets
        self._sites: dict[str, str] = {}  # by hostname, those that are down for the next round

    def forget(self) -> None:
        """Redis may have."""
        self._sites.clear()
        for seen in self._seen:
            seen.clear()

    def consign(self, pages: Iterable[Page], reach: Reach, unless: Container[str] = ()) -> None:
        """If this raises, call `forget` and then this again."""
        by_host: defaultdict[str, list[Check]] = defaultdict(list)
        for page in pages:
            for url, kind in self._new_on(page):
                if url in unless:
                    continue
                task = Task(kind, url, page.depth + 1, 0, False, 0, 0, page.url)
                check = Check(url_id(url), url_id(url, "check"), str(task), reach)
                by_host[hostname_of(url)].append(check)
        hosts = iter(by_host)
        while some := list(islice(hosts, _PER_SCRIPT)):
            self._send({host: by_host[host] for host in some})

    def _new_on(self, page: Page) -> Iterator[tuple[str, Kind]]:
        seen_links, seen_assets = self._seen
        found: list[tuple[str, Kind]] = []
        if self._options.check_external:
            links = seen_links.unsent([page.redirect_to] if page.redirect_to else page.links)
            seen_links.add(links)
            found += [(u, "page:external") for u in links if self._scope.refusal(u, is_seed=True)]
        assets = seen_assets.unsent(page.assets or [])
        seen_assets.add(assets)
        found += [(url, "page:asset") for url in assets]
        for url, kind in found:
            if len(url) <= MAX_URL_LENGTH and not self._scope.excludes(url):
                yield url, kind

    def _send(self, by_host: dict[str, list[Check]]) -> None:
        new = [host for host in by_host if host not in self._sites]
        names = [names_of_site(host, self._options.scope) for host in new]
        placings = self._registry.assign_hosts(self._crawl, names) if new else []
        if placings is None:
            return
        self._sites.update(zip(new, (placing.site for placing in placings), strict=True))
        # Any other site that is missing has been deleted or lost, and must stay so.
        to_create = {placing.site for placing in placings if not placing.has_seeds}
        for host, checks in by_host.items():
            site = self._frontier(self._sites[host])
            for start in range(0, len(checks), _PER_SCRIPT):
                site.consign(checks[start : start + _PER_SCRIPT], site.hostname in to_create)
        # Last, so that the agenda names only sites that exist.
        if new and not self._registry.add_to_next_round(
            self._crawl, [self._sites[host] for host in new]
        ):
            for name in to_create:
                self._frontier(name).erase()

    def _frontier(self, site: str) -> SiteFrontier:
        return SiteFrontier(self._store, self._crawl.id, site)
