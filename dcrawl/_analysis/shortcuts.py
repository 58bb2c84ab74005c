"""Finds the records to which added seeds have opened a shorter path than the one that they name."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from dcrawl._analysis.graph import UNREACHED, LinkGraph, Node, id_of
from dcrawl._model.page import Page, key_of


class Shortcuts:
    """Give it the records of one site or several, and close it after use."""

    def __init__(self, follows_links: bool, skips_duplicates: bool) -> None:
        self._follows_links = follows_links
        self._skips_duplicates = skips_duplicates
        self._graph = LinkGraph(())

    def close(self) -> None:
        self._graph.close()

    def add(self, pages: Iterable[Page]) -> None:
        self._graph.extend(replace(page, url=key_of(page)) for page in pages if not page.checked_as)

    def from_seeds(self, seeds: Iterable[str]) -> Iterator[Page]:
        """Yield those records, with their key as `url` and their new `depth` and `parent`."""
        graph = self._graph
        starts = [n for n in map(graph.numbers.get, map(id_of, seeds)) if n is not None]
        clicks, previous = graph.shortest_paths(
            starts,
            self._links_of,
            lambda one, other: graph[one].page.site == graph[other].page.site,
        )
        for number in graph.numbers.values():
            if (depth := clicks[number]) == UNREACHED:
                continue
            page, is_seed = graph[number].page, previous[number] == UNREACHED
            if depth < page.depth or (is_seed and page.parent):
                parent = None if is_seed else graph[previous[number]].page.url
                yield replace(page, depth=depth, parent=parent)

    def _links_of(self, node: Node) -> Iterable[int]:
        if not self._follows_links or (self._skips_duplicates and node.page.duplicate_of):
            return node.follows
        marked = set(node.nofollow)
        return [*node.follows, *(id for id in node.links_and_declared if id not in marked)]
