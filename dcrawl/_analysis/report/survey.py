"""A crawl's result with its records in memory, and the questions that the sections ask of it."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Set
from functools import cached_property
from itertools import chain
from operator import attrgetter
from sys import intern
from typing import NamedTuple

from dcrawl._analysis.graph import UNREACHED, Node, id_of, origin_if_url
from dcrawl._analysis.health import LinkHealth, health_of
from dcrawl._analysis.report.nested_assets import AssetChains
from dcrawl._analysis.result import CrawlResult
from dcrawl._model.outcomes import is_ok
from dcrawl._model.page import Audit, Page, followed_keys, links_and_declared, predates_declared
from dcrawl._results.source import Source
from dcrawl._web.challenges import is_title_of_a_wall
from dcrawl._web.error_pages import says_not_found
from dcrawl._web.hash_routes import with_route, without_route
from dcrawl._web.mime import PAGE_TYPES


class Anchors(NamedTuple):
    """A page's anchors, as parallel tuples: a list of pairs takes four times the memory."""

    hrefs: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()


class Survey(CrawlResult):
    """The records here lack their links, which only `graph` has, and their anchors."""

    def __init__(self, source: Source) -> None:
        self.records: dict[str, Page] = {}
        self.anchors: dict[str, Anchors] = {}
        self._linked_urls: set[str] = set()  # to turn the graph's ids back into URLs
        self._naming_assets: set[str] = set()  # style sheets and the like
        super().__init__(source)

        self.crawled = [page for page in self.records.values() if not page.checked_as]
        self.crawled.sort(key=attrgetter("url"))  # so that the order of answers does not matter
        self.pages = [page for page in self.crawled if is_ok(page) and _is_web_page(page)]
        self.audits: dict[str, Audit] = {page.url: page.audit for page in self.pages if page.audit}
        self.origins = Counter(origin_if_url(page.url) for page in self.crawled)

    def _read(self, source: Source) -> Iterator[Page]:
        for batch in source.batches():
            for page in batch:
                if not (page.checked_as or page.audit) or predates_declared(page):
                    # Its worker has not looked for that, so the title is all there is to go by.
                    page.soft_404 = page.status == 200 and says_not_found(page.title or "")
                yield page
                self._keep(page)  # only after the graph has taken its links

    def _keep(self, page: Page) -> None:
        self._linked_urls.update(links_and_declared(page), followed_keys(page), page.assets or ())
        self._naming_assets.discard(page.url)
        if page.assets and (page.checked_as or not _is_web_page(page)):
            self._naming_assets.add(page.url)
        page.links, page.nofollow, page.asset_roles = [], [], None
        page.declared = page.assets = page.extracted = page.markdown = page.text = page.html = None
        page.meta = page.follows = page.items = page.item_types = None
        if audit := page.audit:
            if self.setup:
                audit.anchors = [(self._tidy(href), text) for href, text in audit.anchors]
            columns = zip(*audit.anchors, strict=True)
            self.anchors[page.url] = Anchors(*(tuple(map(intern, column)) for column in columns))
            audit.anchors, audit.ids = [], list(map(intern, audit.ids))
        self.records[page.url] = page

    def _tidy(self, href: str) -> str:
        """Take off the session ids and ignored parameters, as the crawl did."""
        if "=" not in href and not self.was_given("ignore_param"):
            return href
        url, mark, fragment = href.partition("#")
        return self.setup.tidy(url) + mark + fragment if self.setup and origin_if_url(url) else href

    def was_given(self, option: str) -> bool:
        return bool(self.setup and getattr(self.setup.options, option))

    def has_checked(self, kind: str) -> bool:
        return any(page.checked_as == kind for page in self.records.values())

    def health_of(self, url: str) -> LinkHealth:
        return health_of(self.graph, url)

    def sources(self, urls: Set[str]) -> dict[str, list[str]]:
        """Return where each of the URLs is named.

        That is in style sheets and the like, on the pages that link to it or load it, also through
        those files, and in its sitemap.
        """
        chains = self._asset_chains
        sources = {target: [*chains.named_in.get(target, ())] for target in map(id_of, urls)}
        wanted, loaded_with = set(sources), defaultdict(list)
        for target in wanted:
            for file in chains.leading_to(target):
                loaded_with[file].append(target)
        for node in self._page_nodes() if wanted else ():
            targets = wanted.intersection(node.targets)
            targets.update(*(loaded_with[file] for file in node.assets if file in loaded_with))
            for target in targets:
                sources[target].append(node.page.url)
        for url in self.sitemap_of.keys() & urls:
            sources[id_of(url)].append(self.sitemap_of[url])
        return {url: sources[id_of(url)] for url in urls}

    def link_texts(self, urls: Set[str]) -> dict[str, dict[str, str]]:
        """Return, for each of the URLs and by page, the first text that a link to it has there."""
        forms = ((href, without_route(href)) for href in self.hrefs)
        if self.was_given("hash_routes"):
            forms = ((href, with_route(url, href)) for href, url in forms)
        wanted = {href: url for href, url in forms if url in urls}
        texts: dict[str, dict[str, str]] = defaultdict(dict)
        for source, href, text in self.anchors_to(wanted.keys()):
            if text:
                texts[wanted[href]].setdefault(source, text)
        return texts

    def anchors_to(self, hrefs: Set[str]) -> Iterator[tuple[str, str, str]]:
        """Yield the page, the href and the text of each anchor that has one of the hrefs."""
        for source, anchors in self.anchors.items():
            if not hrefs.isdisjoint(anchors.hrefs):
                yield from (
                    (source, *pair) for pair in zip(*anchors, strict=True) if pair[0] in hrefs
                )

    @cached_property
    def has_real_page(self) -> bool:
        return not all(page.soft_404 or is_title_of_a_wall(page.title) for page in self.pages)

    @cached_property
    def hrefs(self) -> set[str]:
        return set(chain.from_iterable(anchors.hrefs for anchors in self.anchors.values()))

    @cached_property
    def inlinks(self) -> Counter[str]:
        """How many other pages link to each URL, or load it."""
        links: Counter[int] = Counter()
        assets: Counter[int] = Counter()
        for node in chain(self._page_nodes(), self._nodes(self._naming_assets)):
            links.update(node.links_and_declared)
            if node.follows:
                links.update({*node.follows} - {*node.links_and_declared})
            assets.update(node.assets)
            if (own := id_of(node.page.url)) in node.links:
                links[own] -= 1
        links.update(assets)
        url_of = {id_of(url): url for url in self._linked_urls}
        return Counter({url_of[target]: count for target, count in links.items()})

    @cached_property
    def clicks(self) -> dict[str, int]:
        """The fewest clicks that a visitor needs from a seed to each record that can be reached."""
        number_of = self.graph.number_of
        seeds = (number_of(page.url) for page in self.crawled if page.parent is None)
        clicks = self.graph.shortest_paths(seeds).clicks
        return {url: n for url in self.records if (n := clicks[number_of(url)]) != UNREACHED}

    @cached_property
    def sitemap_of(self) -> dict[str, str]:
        """For each URL that is known to be in a sitemap, that sitemap."""
        sitemaps = self.setup.sitemaps() if self.setup else ()
        listed = {url: sitemap for _, sitemap, urls in sitemaps for url in urls}
        for page in self.crawled:
            if page.parent and self.graph.is_start(page):
                listed.setdefault(page.url, page.parent)
        return listed

    @cached_property
    def knows_sitemaps(self) -> bool:
        """Whether the sitemaps were saved. Records show only entries that no link found first."""
        return self.setup is not None and any(self.setup.sitemaps())

    @cached_property
    def _asset_chains(self) -> AssetChains:
        return AssetChains(self._nodes(sorted(self._naming_assets)), self.records.values())

    def _page_nodes(self) -> Iterator[Node]:
        return self._nodes(page.url for page in self.crawled if page.url not in self._naming_assets)

    def _nodes(self, urls: Iterable[str]) -> Iterator[Node]:
        return (self.graph[self.graph.number_of(url)] for url in urls)


def _is_web_page(page: Page) -> bool:
    """Whether it is HTML that a visitor or a search engine can ask for, unlike a POST's answer."""
    return not page.request_hash and (bool(page.encoding) or page.content_type in PAGE_TYPES)
