"""One crawl, read and ready for questions."""

import contextlib
from collections.abc import Collection, Iterator
from functools import cached_property
from typing import Self

from dcrawl._analysis.graph import Graph
from dcrawl._analysis.routes import Routes, promise_of
from dcrawl._analysis.skips import NOFOLLOW, KeptOut, Link, Refusal
from dcrawl._results.source import Source

_NO_RULE = Refusal(
    "unknown",
    "No rule that the crawl ended with keeps it out. robots.txt or --exclude may have changed"
    " while it ran, or records are missing.",
)
_NO_METADATA = Refusal(
    "unknown",
    "It is linked, but has no record. The rule cannot be named without the .dcrawl.json file that"
    " -o writes beside a result.",
)


class Survey:
    """`kept_out` and `setup` are None for a result without its metadata file."""

    def __init__(self, name: str, graph: Graph, kept_out: KeptOut | None) -> None:
        self.name = name
        self.graph = graph
        self.kept_out = kept_out
        self.setup = kept_out.setup if kept_out else None

    @classmethod
    @contextlib.contextmanager
    def of(cls, source: Source) -> Iterator[Self]:
        # In this order, a crawl that ends meanwhile is never taken for done with records unread.
        metadata = source.metadata()
        kept_out = KeptOut(metadata) if metadata else None
        with Graph(source) as graph:
            yield cls(source.name, graph, kept_out)

    @cached_property
    def routes(self) -> Routes:
        return Routes(self.graph, self.setup)

    def best_links(self, urls: Collection[str]) -> dict[str, Link]:
        """For each of the URLs that is linked at all, the link that got furthest."""
        best: dict[str, Link] = {}
        for link in self.routes.links_to(urls) if urls else ():
            best[link.url] = min(best.get(link.url, link), link, key=promise_of)
        return best

    def refusal(self, link: Link) -> Refusal:
        """Why the link led to no record."""
        if self.kept_out:
            return self.kept_out.of_link(link) or _NO_RULE
        return NOFOLLOW if link.obstacle == "nofollow" else _NO_METADATA
