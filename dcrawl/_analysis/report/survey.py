"""A crawl's records in memory, and the questions that every section asks of them."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Set
from functools import cached_property
from itertools import chain
from operator import attrgetter
from sys import intern
from typing import NamedTuple

from dcrawl._analysis.answers import origin
from dcrawl._analysis.setup import Setup
from dcrawl._model.page import Audit, Page
from dcrawl._results.source import Source

MOST_REDIRECTS = 20  # browsers give up after as many


class Anchors(NamedTuple):
    """Two parallel tuples take a quarter of the memory of a list of pairs."""

    hrefs: tuple[str, ...] = ()
    texts: tuple[str, ...] = ()


class Survey:
    """The source is read once, so it may be a pipe. URLs are interned: a link costs 8 bytes."""

    def __init__(self, source: Source) -> None:
        self.metadata = source.metadata()  # first, since the records may lag behind a later one
        self.setup = Setup(self.metadata) if self.metadata else None
        self.records: dict[str, Page] = {}
        self.anchors: dict[str, Anchors] = {}
        for batch in source.batches():
            for page in batch:
                self._keep(page)

        self.crawled = [page for page in self.records.values() if not page.checked_as]
        self.crawled.sort(key=attrgetter("url"))  # not in the order that answers came in
        self.pages = [page for page in self.crawled if is_ok(page) and _is_html(page)]
        self.audits: dict[str, Audit] = {page.url: page.audit for page in self.pages if page.audit}
        self.seeds = [page.url for page in self.crawled if page.parent is None]
        self.origins = Counter(origin(page.url) for page in self.crawled)

    def _keep(self, page: Page) -> None:
        page.url = intern(page.url)
        page.links = list(map(intern, page.links))
        page.assets = page.assets and list(map(intern, page.assets))
        page.extracted = page.markdown = page.text = page.html = None
        if audit := page.audit:
            if self.was_given("ignore_param"):
                audit.anchors = [(self._tidy(href), text) for href, text in audit.anchors]
            columns = zip(*audit.anchors, strict=True)
            self.anchors[page.url] = Anchors(*(tuple(map(intern, column)) for column in columns))
            audit.anchors, audit.ids = [], list(map(intern, audit.ids))
        self.records[page.url] = page

    def _tidy(self, href: str) -> str:
        """Spelled as the records' URLs are."""
        url, mark, fragment = href.partition("#")
        return self.setup.tidy(url) + mark + fragment if self.setup and origin(url) else href

    def was_given(self, option: str) -> bool:
        return bool(self.setup and getattr(self.setup.options, option))

    def has_checked(self, kind: str) -> bool:
        return any(page.checked_as == kind for page in self.records.values())

    def route(self, url: str) -> list[str]:
        """The URL and those that it redirects to. A loop ends with the URL that came again."""
        route = [url]
        while (page := self.records.get(route[-1])) and page.redirect_to:
            route.append(page.redirect_to)
            if page.redirect_to in route[:-1] or len(route) > MOST_REDIRECTS + 1:
                break
        return route

    def holders(self, urls: Set[str]) -> dict[str, list[str]]:
        """For each of the URLs, the pages that link to it or load it, and then the sitemaps."""
        holders: dict[str, list[str]] = {url: [] for url in urls}
        wanted = set(urls)
        for page in self.crawled:
            for url in wanted.intersection(chain(page.links, page.assets or ())):
                holders[url].append(page.url)
        for url in wanted.intersection(self.sitemap_of):
            holders[url].append(self.sitemap_of[url])
        return holders

    def link_texts(self, urls: Set[str]) -> dict[str, dict[str, str]]:
        """For each of the URLs, by page, the first text that a link to it has there."""
        wanted = {href: url for href in self.hrefs if (url := href.partition("#")[0]) in urls}
        texts: dict[str, dict[str, str]] = defaultdict(dict)
        for holder, href, text in self.anchors_to(wanted.keys()):
            if text:
                texts[wanted[href]].setdefault(holder, text)
        return texts

    def anchors_to(self, hrefs: Set[str]) -> Iterator[tuple[str, str, str]]:
        for holder, anchors in self.anchors.items():
            if not hrefs.isdisjoint(anchors.hrefs):
                yield from (
                    (holder, *pair) for pair in zip(*anchors, strict=True) if pair[0] in hrefs
                )

    @cached_property
    def hrefs(self) -> set[str]:
        return set(chain.from_iterable(anchors.hrefs for anchors in self.anchors.values()))

    @cached_property
    def inlinks(self) -> Counter[str]:
        """How many other pages link to each URL, or load it."""
        counts = Counter(chain.from_iterable(page.links for page in self.crawled))
        counts.update(chain.from_iterable(page.assets or () for page in self.crawled))
        counts.subtract(page.url for page in self.crawled if page.url in page.links)
        return counts

    @cached_property
    def clicks(self) -> dict[str, int]:
        """The fewest clicks from a seed. A record's `depth` is that of the path first found."""
        clicks = dict.fromkeys(self.seeds, 0)
        waiting = deque(self.seeds)
        while waiting:
            page = self.records.get(waiting.popleft())
            if page is None:
                continue
            here = clicks[page.url]
            if (target := page.redirect_to) and clicks.get(target, here + 1) > here:
                clicks[target] = here
                waiting.appendleft(target)  # it costs no click, so it goes ahead of all that do
            found = [url for url in page.links if url not in clicks]
            clicks.update(dict.fromkeys(found, here + 1))
            waiting.extend(found)
        return clicks

    @cached_property
    def sitemap_of(self) -> dict[str, str]:
        """For each URL that is known to be in a sitemap, that sitemap."""
        sitemaps = self.setup.sitemaps() if self.setup else ()
        listed = {intern(url): sitemap for _, sitemap, urls in sitemaps for url in urls}
        for page in self.crawled:
            if page.depth == 0 and page.parent and not self._leads_to(page.parent, page.url):
                listed.setdefault(page.url, page.parent)
        return listed

    @cached_property
    def knows_sitemaps(self) -> bool:
        """The records alone tell only of pages that a sitemap named before any link did."""
        facts = self.metadata.site_info.values() if self.metadata else ()
        return any(site.sitemaps for site in facts)

    def _leads_to(self, parent: str, url: str) -> bool:
        page = self.records.get(parent)
        return page is not None and (page.redirect_to == url or url in page.links)


def is_ok(page: Page) -> bool:
    return page.error is None and 200 <= (page.status or 0) < 300


def _is_html(page: Page) -> bool:
    return bool(page.encoding) or page.content_type in ("text/html", "application/xhtml+xml")
