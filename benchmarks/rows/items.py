"""Items a second from real pages, beside Scrapy with the same selectors. A page gives one item."""

import json
from functools import partial
from pathlib import Path
from typing import Any

from benchmarks import sites
from benchmarks.bench import CONCURRENCY, Bench, Failure
from benchmarks.contest import Contender, against, take_turns
from benchmarks.crawler import DCRAWL, checked
from benchmarks.peers import installed
from benchmarks.processes import run
from benchmarks.redis_server import fresh_redis
from benchmarks.table import Line
from benchmarks.workload import Run, Workload, one_site

_BENCHMARKS = Path(__file__).parent.parent
_IMPORTS = {"PYTHONPATH": _BENCHMARKS.parent}  # so that both spiders find page_items.py
# Of the pages. The two can build other trees from broken markup, such as text after `</html>`,
# and dcrawl gives no item for a page that is a firewall's challenge.
_MOST_DIFFERING = 0.005


class _SameItems:
    """Checks that each run gives an item for each page, and the same items as the first run."""

    def __init__(self, work: Workload) -> None:
        self._paths = sorted(work.paths or ())
        self._first: dict[str, Any] = {}
        self.differing: set[str] = set()  # paths

    def check(self, who: str, file: Path) -> None:
        items = {item["path"]: item for item in map(json.loads, file.read_bytes().splitlines())}
        self._first = self._first or items
        odd = {p for p in self._paths if p not in items or items[p] != self._first.get(p)}
        if len(odd) > _MOST_DIFFERING * len(self._paths):
            raise Failure(f"{who} gave other items for {len(odd):,} pages, such as {min(odd)}")
        self.differing |= odd


def measure(bench: Bench) -> list[Line]:
    """Items from real pages, one process, against Scrapy."""
    with one_site(bench, sites.real(bench)) as work:
        same = _SameItems(work)
        scrapy_version = partial(installed.version, "Scrapy")
        contenders = [
            Contender("dcrawl", partial(_with_dcrawl, bench, work, same)),
            Contender("Scrapy", partial(_with_scrapy, bench, work, same), scrapy_version),
        ]
        figures = take_turns(bench, f"items of {work.site.name}", contenders)
    ours = figures["dcrawl"]
    but = f", but for {', '.join(sorted(same.differing))}" if same.differing else ""
    compared = f"the same items{but}" if bench.peer_runs else "items not compared"
    return [
        Line(f"{ours.pages:,} real pages, an item from each, one process on Redis", str(ours)),
        against(ours, f"Scrapy ({compared})", figures.get("Scrapy"), 2),
    ]


def _with_dcrawl(bench: Bench, work: Workload, same: _SameItems) -> Run:
    with bench.folder() as folder, fresh_redis(bench) as redis:
        items = folder / "items.jsonl"
        command = [
            *(DCRAWL, "crawl", "-i", work.write_seeds(folder), "--items", "-o", items),
            *("--spider", _BENCHMARKS / "item_spider.py"),
            *("--concurrency", CONCURRENCY, "--redis", redis.url),
        ]
        before = redis.cpu_seconds()
        usage = run(command, folder, _IMPORTS)
        usage.cpu_seconds += redis.cpu_seconds() - before
        same.check("dcrawl", items)
    return checked(work, usage, "dcrawl --spider")


def _with_scrapy(bench: Bench, work: Workload, same: _SameItems) -> Run:
    with bench.folder() as folder:
        items, script = folder / "items.jsonl", _BENCHMARKS / "peers" / "with_scrapy.py"
        command = [installed.python(), script, work.write_seeds(folder), items, CONCURRENCY]
        usage = run(command, folder, _IMPORTS | {"SCRAPE_ITEMS": 1})
        same.check("Scrapy", items)
    return work.checked("Scrapy", usage)
