"""The shortest way from a seed or sitemap to each record, and on to URLs that have none."""

from array import array
from collections import deque
from collections.abc import Collection, Iterator

from msgspec import Struct

from dcrawl._analysis.graph import Graph, Node, id_of
from dcrawl._analysis.setup import Setup
from dcrawl._analysis.skips import Link, Obstacle, Via
from dcrawl._model.page import Page

_FAR = 2**31 - 1
_NOBODY = -1


class Step(Struct):
    url: str
    via: Via | None  # how the step before leads here. None for a sitemap, with which a path begins.
    status: int | None = None


class Routes:
    """A record's own `parent` is whoever found it first, which need not be the shortest way."""

    def __init__(self, graph: Graph, setup: Setup | None) -> None:
        self._graph, self._setup = graph, setup
        self._skips_duplicates = bool(setup and setup.options.skip_duplicates)
        self._depths = array("i", [_FAR]) * len(graph)
        self._before = array("i", [_NOBODY]) * len(graph)
        self._sites = array("q", [0]) * len(graph)
        self.starts: dict[int, str | None] = {}  # by number, the sitemap, or None for a seed
        self._find_starts()
        self._spread()

    def path_to(self, link: Link) -> list[Step]:
        """From a seed or sitemap, unless records on the way are missing."""
        steps = []
        way: Link | None = link
        while way:
            node = self._graph.get(way.url)
            steps.append(Step(way.url, way.via, node.page.status if node else None))
            if way.via == "sitemap" and way.source:
                steps.append(Step(way.source, None))
                break
            before = self._graph.get(way.source)
            way = self.link_to(before.page) if before else None
        return steps[::-1]

    def link_to(self, page: Page) -> Link:
        """The last link of the shortest way to a page. It has no source if there is no way."""
        number = self._graph.numbers[id_of(page.url)]
        if number in self.starts:
            sitemap = self.starts[number]
            return Link(page.url, "sitemap" if sitemap else "seed", sitemap, 0)
        if self._before[number] == _NOBODY:
            return Link(page.url)
        before = self._graph[self._before[number]].page
        via: Via = "redirect" if before.redirect_to else "link"
        return Link(page.url, via, before.url, self._depths[number])

    def links_to(self, urls: Collection[str]) -> Iterator[Link]:
        """Every way in which the crawl came to know of these URLs."""
        wanted = {id_of(url): url for url in urls}
        if setup := self._setup:
            for seed in setup.seeds:
                if id_of(seed) in wanted:
                    yield Link(seed, "seed", None, 0, is_seeded=True)
            for site, sitemap, listed in setup.sitemaps():
                for url in listed:
                    if id_of(url) in wanted:
                        is_own = setup.site_of(url) == site
                        yield Link(
                            url, "sitemap", sitemap, 0, False, None if is_own else "off_site"
                        )
        for node in self._graph:
            page = node.page
            if page.redirect_to and not page.checked_as and id_of(page.redirect_to) in wanted:
                yield self._redirect(page, page.redirect_to)
            if targets := wanted.keys() & node.links:
                marked, depth = set(node.nofollow), self._depth(page) + 1
                for target in targets:
                    obstacle = self._obstacle(page, wanted[target], target in marked)
                    yield Link(wanted[target], "link", page.url, depth, False, obstacle)
            for target in wanted.keys() & node.assets:
                yield Link(wanted[target], "asset", page.url, self._depth(page) + 1)

    def _depth(self, page: Page) -> int:
        depth = self._depths[self._graph.numbers[id_of(page.url)]]
        return page.depth if depth == _FAR else depth

    def _redirect(self, page: Page, target: str) -> Link:
        first, earlier = page, {page.url}
        while (node := self._graph.get(first.parent)) and node.page.redirect_to == first.url:
            if node.page.url in earlier:
                break
            first = node.page
            earlier.add(first.url)
        obstacle = self._obstacle(page, target, is_marked=False)
        if self._setup and len(earlier) > self._setup.options.max_redirects:
            obstacle = "max_redirects"
        return Link(target, "redirect", page.url, self._depth(page), not first.parent, obstacle)

    def _obstacle(self, page: Page, url: str, is_marked: bool) -> Obstacle | None:
        if self._site(page.url) != self._site(url):
            return "off_site"
        if self._skips_duplicates and page.duplicate_of:
            return "skip_duplicates"
        return "nofollow" if is_marked else None

    def _site(self, url: str) -> int:
        return hash(self._setup.site_of(url)) if self._setup else 0

    def _find_starts(self) -> None:
        graph = self._graph
        for number in graph.numbers.values():
            page = graph[number].page
            if page.checked_as:
                self._sites[number] = _NOBODY  # no path leads through it
                continue
            self._sites[number] = self._site(page.url)
            if page.depth == 0:
                parent = graph.get(page.parent)
                if parent is None or parent.page.redirect_to != page.url:
                    self.starts[number] = page.parent
        # A link may have found a page before its sitemap did.
        for site, sitemap, listed in self._setup.sitemaps() if self._setup else ():
            for listed_number in map(graph.number_of, listed):
                if listed_number is not None and self._sites[listed_number] == hash(site):
                    self.starts.setdefault(listed_number, sitemap)

    def _spread(self) -> None:
        """Breadth first. A redirect adds no depth, so its target goes to the front."""
        depths, sites, numbers = self._depths, self._sites, self._graph.numbers
        queue = deque(sorted(self.starts, key=lambda number: self.starts[number] is not None))
        for number in queue:
            depths[number] = 0
        while queue:
            number = queue.popleft()
            node = self._graph[number]
            clicks, enqueue = (0, queue.appendleft) if node.page.redirect_to else (1, queue.append)
            depth = depths[number] + clicks
            for target in map(numbers.get, self._followed(node)):
                if target is not None and depth < depths[target] and sites[target] == sites[number]:
                    depths[target], self._before[target] = depth, number
                    enqueue(target)

    def _followed(self, node: Node) -> Collection[int]:
        if node.page.redirect_to:
            return [id_of(node.page.redirect_to)]
        if self._skips_duplicates and node.page.duplicate_of:
            return ()
        if marked := set(node.nofollow):
            return [link for link in node.links if link not in marked]
        return node.links


def promise_of(link: Link) -> tuple[bool, bool, bool, int, bool]:
    """Of the links to one URL, the least by this key came nearest to having it crawled."""
    return (
        link.via == "asset",
        link.obstacle == "off_site",
        link.obstacle is not None,
        link.depth or 0,
        not link.is_seeded,
    )
