"""The shortest path from a seed or sitemap to each record, and the links to URLs that have none."""

from array import array
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Literal

from msgspec import Struct

from dcrawl._analysis.graph import UNREACHED, LinkGraph, Node, id_of
from dcrawl._analysis.setup import Setup
from dcrawl._model.page import Page

Via = Literal["seed", "sitemap", "link", "follow", "redirect", "asset"]
# Why one link is not followed, though another link to the same URL may be.
Obstacle = Literal["nofollow", "max_redirects", "skip_duplicates", "off_site", "follow_links"]

_NO_SITE = -1  # no hash has this value


class Link(Struct, frozen=True):
    """One way in which a crawl came to know of a URL."""

    url: str
    via: Via = "link"
    source: str | None = None  # the page or sitemap that holds it
    depth: int | None = None  # the URL's depth by this link
    is_seeded: bool = False  # the URL is a seed, or a seed's redirects lead to it
    obstacle: Obstacle | None = None
    is_of_check: bool = False  # it is a check's redirect

    def rank(self) -> tuple[bool, bool, bool, int, bool]:
        """Of the links to one URL, the one with the lowest rank came nearest to being followed."""
        return (
            self.via == "asset" or self.is_of_check,
            self.obstacle == "off_site",
            self.obstacle is not None,
            self.depth or 0,
            not self.is_seeded,
        )


class Step(Struct):
    url: str
    via: Via | None  # how the step before leads here. None for a sitemap, with which a path begins.
    status: int | None = None


class Routes:
    """Paths over the links that the crawl follows.

    They can be shorter than the chain of `parent` fields, which name whatever found a URL first.
    """

    def __init__(self, graph: LinkGraph, setup: Setup | None) -> None:
        self._graph, self._setup = graph, setup
        self._skips_duplicates = bool(setup and setup.options.skip_duplicates)
        self._ignores_links = bool(setup and setup.ignores_links)
        self._sites = sites = array("q", [_NO_SITE]) * len(graph)  # a hash of each node's site
        self._starts: dict[int, str | None] = {}  # by node number, its sitemap; None for a seed
        self._find_sites_and_starts()
        seeds_first = sorted(self._starts, key=lambda number: self._starts[number] is not None)
        self._clicks, self._previous = graph.shortest_paths(
            seeds_first, self._followed, lambda source, target: sites[source] == sites[target]
        )

    def path_to(self, link: Link) -> list[Step]:
        """Return the path to the link, from a seed or a sitemap unless records are missing."""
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
        """Return the last link of the shortest path to a page. Without a path it has no source."""
        number = self._graph.number_of(page.url)
        if number in self._starts:
            sitemap = self._starts[number]
            return Link(page.url, "sitemap" if sitemap else "seed", sitemap, 0)
        if page.checked_as:
            via_page: Via = "asset" if page.checked_as == "asset" else "link"
            return Link(page.url, via_page, page.parent, page.depth)
        if self._previous[number] == UNREACHED:
            return Link(page.url)
        before = self._graph[self._previous[number]]
        via: Via = "follow" if id_of(page.url) in before.follows else "link"
        via = "redirect" if before.page.redirect_to == page.url else via
        return Link(page.url, via, before.page.url, self._clicks[number])

    def links_to(self, urls: Collection[str]) -> Iterator[Link]:
        """Yield every way in which the crawl came to know of these URLs."""
        wanted = {id_of(url): url for url in urls}
        if setup := self._setup:
            for seed in setup.seeds:
                if id_of(seed) in wanted:
                    yield Link(seed, "seed", None, 0, is_seeded=True)
            for site, sitemap, listed in setup.sitemaps():
                for url in listed:
                    if id_of(url) in wanted:
                        away: Obstacle | None = None if setup.site_of(url) == site else "off_site"
                        yield Link(url, "sitemap", sitemap, 0, obstacle=away)
        for node in self._graph:
            page = node.page
            if page.redirect_to and id_of(page.redirect_to) in wanted:
                redirect = self._redirect_of_check if page.checked_as else self._redirect
                yield redirect(page, page.redirect_to)
            if targets := wanted.keys() & node.links_and_declared:
                marked, depth = set(node.nofollow), self._depth(page) + 1
                for target in targets:
                    obstacle = self._obstacle(page, wanted[target], target in marked)
                    obstacle = obstacle or ("follow_links" if self._ignores_links else None)
                    yield Link(wanted[target], "link", page.url, depth, False, obstacle)
            for url in map(wanted.__getitem__, wanted.keys() & node.follows):
                obstacle = "off_site" if self._site(page.url) != self._site(url) else None
                depth = self._depth(page) + (0 if page.redirect_to else 1)
                yield Link(url, "follow", page.url, depth, False, obstacle)
            for target in wanted.keys() & node.assets:
                yield Link(wanted[target], "asset", page.url, self._depth(page) + 1)

    def _depth(self, page: Page) -> int:
        depth = self._clicks[self._graph.number_of(page.url)]
        return page.depth if depth == UNREACHED else depth

    def _redirect(self, page: Page, target: str) -> Link:
        """Return the link that a redirect is. The redirects before it count towards the limit."""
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

    def _redirect_of_check(self, page: Page, target: str) -> Link:
        passed, url, hops = set(), page.url, 0
        while url not in passed and (node := self._graph.get(url)):
            passed.add(url)
            hops += 1 + len(node.page.redirect_chain or ())
            url = self._redirecting_checks.get((url, page.parent), url)
        is_too_far = self._setup and hops > self._setup.options.max_redirects
        obstacle: Obstacle | None = "max_redirects" if is_too_far else None
        return Link(target, "redirect", page.url, page.depth, False, obstacle, is_of_check=True)

    @cached_property
    def _redirecting_checks(self) -> dict[tuple[str | None, str | None], str]:
        """By their target and their parent, which is the same all along a chain."""
        checks = (node.page for node in self._graph if node.page.checked_as)
        return {(page.redirect_to, page.parent): page.url for page in checks if page.redirect_to}

    def _obstacle(self, page: Page, url: str, is_marked: bool) -> Obstacle | None:
        if self._site(page.url) != self._site(url):
            return "off_site"
        if self._skips_duplicates and page.duplicate_of:
            return "skip_duplicates"
        return "nofollow" if is_marked else None

    def _site(self, url: str) -> int:
        return hash(self._setup.site_of(url)) if self._setup else 0

    def _find_sites_and_starts(self) -> None:
        graph = self._graph
        for number in graph.numbers.values():
            page = graph[number].page
            if not page.checked_as:  # no path leads to a URL that was only checked
                self._sites[number] = self._site(page.url)
            if graph.is_start(page):
                self._starts[number] = page.parent
            elif self._setup and page.url in self._setup.seeds and not page.checked_as:
                self._starts[number] = None  # it was added later, or another site's seed led to it
        # A page that a link found first does not have its sitemap as its parent.
        for site, sitemap, listed in self._setup.sitemaps() if self._setup else ():
            for entry in map(graph.numbers.get, map(id_of, listed)):
                if entry is not None and self._sites[entry] == hash(site):
                    self._starts.setdefault(entry, sitemap)

    def _followed(self, node: Node) -> Collection[int]:
        if self._skips_duplicates and node.page.duplicate_of:
            return node.follows
        if self._ignores_links and not node.page.redirect_to:
            return node.follows
        if marked := set(node.nofollow).difference(node.follows):
            return [link for link in node.next_pages if link not in marked]
        return node.next_pages
