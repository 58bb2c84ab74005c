"""Random link graphs, a parser that serves one with delays, and the plain search to judge by."""

import time
from collections import deque
from dataclasses import dataclass, field
from random import Random

from hypothesis import strategies as st

HOME = "https://site.test/"
OFF_SITE = ["https://other.test/", "https://blog.site.test/"]


@dataclass
class Graph:
    """Every URL is normalised. Off-site pages have links too, which no crawl should see."""

    links: dict[str, list[str]]
    delays: dict[str, float] = field(default_factory=dict)
    broken: set[str] = field(default_factory=set)  # pages whose look-up raises
    start: str = HOME


class GraphParser:
    """An `html_parser` for a Graph. `calls` lists the URLs that it was asked for."""

    def __init__(self, graph):
        self.graph = graph
        self.calls = []

    def get_urls(self, url):
        self.calls.append(url)
        if delay := self.graph.delays.get(url):
            time.sleep(delay)
        if url in self.graph.broken:
            raise ConnectionError(f"{url} is broken")
        return list(self.graph.links.get(url, []))


def breadth_first(graph, max_depth=None, seed=None):
    """From each URL that a crawl must schedule to its least depth, in breadth-first order."""
    depths = {seed or graph.start: 0}
    queue = deque(depths)
    while queue:
        url = queue.popleft()
        if url in graph.broken or depths[url] == max_depth:
            continue
        for link in graph.links.get(url, []):
            if link.startswith(HOME) and link not in depths:
                depths[link] = depths[url] + 1
                queue.append(link)
    return depths


@st.composite
def graphs(draw, max_size=30, max_delay=0.004):
    """Graphs with cycles, repeated links, off-site links, and slow and broken pages."""
    # Hypothesis's own draws lean to tiny, uniform graphs, where threads have nothing to race for.
    random = Random(draw(st.integers(0, 2**32)))
    pages = [HOME, *(f"{HOME}{n}" for n in range(1, random.randint(1, max_size)))]
    urls = pages + OFF_SITE
    links = {url: random.choices(urls, k=random.randint(0, 2)) for url in urls}
    # Long paths, which the random links cut short: that is where depth limits go wrong.
    for n in range(1, len(pages)):
        links[random.choice(pages[:n][-3:])].append(pages[n])
    delays = {url: random.choice([0, 0, 0, max_delay / 4, max_delay]) for url in pages}
    broken = {url for url in pages[1:] if random.random() < 0.05}
    return Graph(links, delays, broken)
