"""The pages that one crawl has and the other lacks, and whether the other could have seen them."""

from collections.abc import Iterator

from dcrawl._analysis.graph import Node, id_of
from dcrawl._analysis.result import CrawlResult
from dcrawl._analysis.routes import Link
from dcrawl._analysis.skips import Cause
from dcrawl._model.outcomes import sitemap_effect_of
from dcrawl._model.page import Page, is_empty_shell, predates_declared
from dcrawl._results.absence import may_hide_links, presence_of
from dcrawl._web.hash_routes import has_route

# After a skip for one of these reasons, a sitemap may not have been requested either.
_STOPS_SITEMAPS = {"max_pages", "max_time", "robots_unavailable"}
_DECLARED = Cause("declared", "The site only declares it, and dcrawl 0.1.0 followed only links.")


class Absences:
    """Call `add` for each record of the crawl `having`, and then `pages`."""

    def __init__(self, having: CrawlResult, lacking: CrawlResult) -> None:
        self._having, self._lacking = having, lacking
        self._missing: dict[int, str] = {}  # by id; redirects too, since paths lead through them
        self._links_unseen: list[str] = []  # pages whose links `lacking` did not get to see
        self._lacks_declared = False  # dcrawl 0.1.0 made records of `lacking`
        self._has_unnoticed_sitemap = False  # one of them is of a sitemap
        self._declared_unseen: set[int] = set()  # by id, what those pages declare

    def add(self, node: Node, other: Node | None) -> None:
        """Note a record of `having`, with the one that `lacking` has for the same URL."""
        if other is None:
            self._missing[id_of(node.page.url)] = node.page.url
        elif self._hides_links(other.page, node.page):
            self._links_unseen.append(node.page.url)
        if other and predates_declared(other.page):
            self._lacks_declared = True
            self._has_unnoticed_sitemap |= node.page.is_sitemap
            self._declared_unseen.update(node.declared)

    def pages(self) -> Iterator[tuple[str, Cause | None]]:
        """Yield each missing page with the reason why it was missed, or None if it is not there."""
        reasons = dict.fromkeys(self._only_declared(), _DECLARED) | dict(self._skipped())
        self._add_pages_behind([*self._links_unseen, *reasons], reasons)
        for url in self._missing.values():
            if (node := self._having.graph.get(url)) and presence_of(node.page) == "page":
                yield url, reasons.get(url)

    def _only_declared(self) -> Iterator[str]:
        """Yield the missing pages that are named where `lacking` did not look."""
        setup = self._having.setup
        translations = setup.translations() if setup and self._lacks_declared else set()
        for url_id, url in self._missing.items():
            if url_id in self._declared_unseen or url in translations:
                yield url

    def _hides_links(self, page: Page, seen_as: Page) -> bool:
        """Whether `lacking`, whose record is `page`, may have missed links that `seen_as` has."""
        last = self._lacking.graph.end_of_redirects(page)
        if last.redirect_to:  # to a URL that was skipped, or in a loop
            return last.redirect_to != seen_as.redirect_to
        if presence_of(last) == "gone":
            return False
        had_content = not (is_empty_shell(last) and is_empty_shell(seen_as))
        return may_hide_links(last, had_content) or (seen_as.rendered and not self._renders())

    def _renders(self) -> bool:
        setup = self._lacking.setup
        return setup is not None and setup.options.render != "never"

    def _skipped(self) -> Iterator[tuple[str, Cause]]:
        links = self._lacking.best_links(self._missing.values())
        for url in self._missing.values():
            if (link := links.get(url)) and link.via != "asset":
                yield url, self._lacking.why_skipped(link)
            elif reason := self._by_rule(url) or self._as_start(url):
                yield url, reason

    def _by_rule(self, url: str) -> Cause | None:
        setup = self._lacking.setup
        if setup and has_route(url) and not setup.options.hash_routes:
            return Cause("hash_routes", "It is a route, which only --hash-routes follows.")
        if setup and setup.tidy(url) != url:
            return Cause("ignore_param", "It has a parameter that --ignore-param takes off.")
        return self._lacking.rule_against(url)

    def _as_start(self, url: str) -> Cause | None:
        """Return a reason if the page came from a seed or sitemap that `lacking` did not have."""
        node = self._having.graph.get(url)
        link = self._having.routes.link_to(node.page) if node else Link(url)
        if link.via == "seed":
            return Cause("seed", "It is not a seed.")
        if link.via == "sitemap" and not self._has_read_sitemap(link):
            return Cause("sitemaps", "The sitemap that lists it may not have been read.")
        return None

    def _has_read_sitemap(self, entry: Link) -> bool:
        setup, status = self._lacking.setup, self._lacking.status
        if not (setup and status and status.state == "done"):
            return False
        site, effects = setup.site_of(entry.url) or "", set(map(sitemap_effect_of, status.sitemaps))
        if entry.source in setup.info(site).sitemaps:
            return "partial" not in effects
        if self._has_unnoticed_sitemap:  # it may be this one, or its index
            return False
        # The site has withdrawn that sitemap, unless something kept the crawl from requesting it.
        return effects == {"read"} and _STOPS_SITEMAPS.isdisjoint(setup.skipped(site))

    def _add_pages_behind(self, unseen: list[str], reasons: dict[str, Cause]) -> None:
        """Give a reason to each missing page that `having` reaches from one of the `unseen`."""
        for start in unseen:
            behind = Cause("behind", f"It lies behind {start}, whose links were not seen.")
            to_visit = [start]
            while to_visit and (node := self._having.graph.get(to_visit.pop())):
                redirect = node.page.redirect_to
                targets = [id_of(redirect), *node.follows] if redirect else node.next_pages
                for url in map(self._missing.get, targets):
                    if url and url not in reasons:
                        reasons[url] = behind
                        to_visit.append(url)
