"""What Markdown costs: the CPU time of a crawl that keeps it, less that of one that does not."""

from functools import partial

from benchmarks import peers, sites
from benchmarks.bench import CONCURRENCY, Bench
from benchmarks.contest import Contender, take_turns
from benchmarks.crawler import crawl_on_redis
from benchmarks.table import Line
from benchmarks.workload import one_site

_SHARE = 1 / 3  # of the real pages, since Trafilatura takes most of a minute for them all


def measure(bench: Bench) -> list[Line]:
    """The CPU time of a real page's Markdown, against Trafilatura's text."""
    site = sites.real(bench, _SHARE)
    with one_site(bench, site) as work:
        crawl = partial(crawl_on_redis, bench, work, "--concurrency", CONCURRENCY)
        contenders = [
            Contender("plain", crawl),
            Contender("markdown", partial(crawl, "--content", "markdown")),
            peers.trafilatura(bench, site),
        ]
        figures = take_turns(bench, site.name, contenders)
    pages = figures["plain"].pages
    ms = {name: figure.cpu / pages * 1000 for name, figure in figures.items()}
    added = ms["markdown"] - ms["plain"]
    comparison = Line("against Trafilatura's text", "not measured", "≤ 0.167x (a sixth)")
    if theirs := ms.get("Trafilatura"):
        origin = figures["Trafilatura"].origin
        comparison.figure = f"{added / theirs:.3f}x its {theirs:.1f} ms ({origin})"
        comparison.met = added / theirs <= 1 / 6
    return [
        Line(
            f"{pages:,} real pages, CPU of `--content markdown`",
            f"{added:.1f} ms a page, on top of the crawl's {ms['plain']:.1f}",
        ),
        comparison,
    ]
