"""Of the URLs that one crawl has and the other lacks, those that the other could not have seen."""

from collections.abc import Iterator

from dcrawl._analysis.answers import kind_of
from dcrawl._analysis.graph import Node, id_of
from dcrawl._analysis.result import Survey
from dcrawl._analysis.skips import Link, Refusal
from dcrawl._model.page import Page, is_empty_shell

_PARTLY_READ = {"malformed", "too_large", "too_many_urls", "too_complex"}
_STOPS_SITEMAPS = {"max_pages", "max_time", "robots_unavailable"}


class Absences:
    """`meet` is given each record of `having`, with what `lacking` has for that URL."""

    def __init__(self, having: Survey, lacking: Survey) -> None:
        self._having, self._lacking = having, lacking
        self._missing: dict[int, str] = {}  # by id; redirects too, since paths lead through them
        self._screens: list[str] = []  # pages whose links `lacking` did not get to see

    def meet(self, node: Node, other: Node | None) -> None:
        if other is None:
            self._missing[id_of(node.page.url)] = node.page.url
        elif self._hides_links(other.page, node.page):
            self._screens.append(node.page.url)

    def pages(self) -> Iterator[tuple[str, Refusal | None]]:
        """Each missing page, and its excuse. Without one, nothing links to it in `lacking`."""
        excuses = dict(self._kept_out())
        self._excuse_all_behind([*self._screens, *excuses], excuses)
        for url in self._missing.values():
            if (node := self._having.graph.get(url)) and kind_of(node.page) == "page":
                yield url, excuses.get(url)

    def _hides_links(self, page: Page, seen_as: Page) -> bool:
        last = self._lacking.graph.end_of_redirects(page)
        if last.redirect_to:  # to a page that was kept out, or in a loop
            return last.redirect_to != seen_as.redirect_to
        if kind_of(last) == "gone":
            return False
        has_become_shell = is_empty_shell(last) and not is_empty_shell(seen_as)
        lacks_script = has_become_shell or (seen_as.rendered and not self._renders())
        return kind_of(last) == "unread" or last.cut is not None or lacks_script

    def _renders(self) -> bool:
        setup = self._lacking.setup
        return setup is not None and setup.options.render != "never"

    def _kept_out(self) -> Iterator[tuple[str, Refusal]]:
        links = self._lacking.best_links(self._missing.values())
        for url in self._missing.values():
            if (link := links.get(url)) and link.via != "asset":
                yield url, self._lacking.refusal(link)
            elif excuse := self._by_rule(url) or self._as_start(url):
                yield url, excuse

    def _by_rule(self, url: str) -> Refusal | None:
        kept_out = self._lacking.kept_out
        if kept_out and kept_out.setup.tidy(url) != url:
            return Refusal("ignore_param", "It has a parameter that --ignore-param takes off.")
        return kept_out.rule_against(url) if kept_out else None

    def _as_start(self, url: str) -> Refusal | None:
        node = self._having.graph.get(url)
        link = self._having.routes.link_to(node.page) if node else Link(url)
        if link.via == "seed":
            return Refusal("seed", "It is not a seed.")
        if link.via == "sitemap" and not self._has_read_sitemap(link):
            return Refusal("sitemaps", "The sitemap that lists it may not have been read.")
        return None

    def _has_read_sitemap(self, entry: Link) -> bool:
        setup = self._lacking.setup
        if not (setup and setup.status and setup.status.state == "done"):
            return False
        site, verdicts = setup.site_of(entry.url) or "", setup.status.sitemaps.keys()
        if entry.source in setup.facts(site).sitemaps:
            return _PARTLY_READ.isdisjoint(verdicts)
        # The site has given up that file, unless something kept the crawl from it.
        return verdicts == {"read"} and _STOPS_SITEMAPS.isdisjoint(setup.skipped(site))

    def _excuse_all_behind(self, screens: list[str], excuses: dict[str, Refusal]) -> None:
        for screen in screens:
            behind = Refusal("behind", f"It lies behind {screen}, whose links were not seen.")
            to_visit = [screen]
            while to_visit and (node := self._having.graph.get(to_visit.pop())):
                targets = [id_of(node.page.redirect_to)] if node.page.redirect_to else node.links
                for url in map(self._missing.get, targets):
                    if url and url not in excuses:
                        excuses[url] = behind
                        to_visit.append(url)
