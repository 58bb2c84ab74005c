"""A React app in the same Chromium, rendered by dcrawl and by Crawlee's PlaywrightCrawler."""

import json
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path

from benchmarks.bench import WORK, Bench, Failure
from benchmarks.contest import Contender, against, take_turns
from benchmarks.crawler import DCRAWL
from benchmarks.peers import installed, rendering_command
from benchmarks.processes import Command, program, run
from benchmarks.table import Line
from benchmarks.workload import Run
from dcrawl._render import AT_ONCE
from dcrawl._render.installed import chromium_programs
from tests.render.apps.building import build, serving

_PAGES = 60
_MIB = 1 << 20


def measure(bench: Bench) -> list[Line]:
    """Rendered pages a second and peak memory, against Crawlee's PlaywrightCrawler."""
    program("npm", "npm")
    chromium = next(filter(None, chromium_programs()), None) or program("chromium", "chromium")
    pages, tools = bench.scaled(_PAGES, least=12), WORK / "apps"
    texts: dict[str, list[str]] = {}  # of the first run, which all others must match

    def crawl(who: str, command: Callable[[Path], Command]) -> Run:
        with bench.folder() as folder:
            records = folder / "pages.jsonl"
            usage = run(command(records), folder, {"DCRAWL_CHROMIUM": chromium}, weighs_tree=True)
            found = dict(map(_url_and_words, records.read_bytes().splitlines()))
        texts.update(texts or found)
        if len(found) != pages or found != texts:
            raise Failure(f"{who} gave other text, on {len(found):,} of {pages:,} pages")
        return Run(pages, usage).reported(f"{who}, {usage.peak_pss // _MIB:,} MiB")

    with serving(build("react", tools), tools, teas=pages - 1) as url:
        options = "--render", "always", "--content", "text", "--content-selector", "main"
        ours = partial(crawl, "dcrawl", lambda out: [DCRAWL, "crawl", url, *options, "-o", out])
        theirs = partial(crawl, "Crawlee", partial(rendering_command, url, chromium, AT_ONCE))
        contenders = [
            Contender("dcrawl", ours),
            Contender("Crawlee", theirs, partial(installed.version, "Crawlee")),
        ]
        figures = take_turns(bench, f"{pages} pages in {Path(chromium).name}", contenders)

    dcrawl, crawlee = figures["dcrawl"], figures.get("Crawlee")
    memory = Line("against PlaywrightCrawler's memory", "not measured", "≤ 1x")
    if crawlee:
        memory.figure = f"{dcrawl.pss / crawlee.pss:.2f}x its {crawlee.pss / _MIB:,.0f} MiB"
        memory.met = dcrawl.pss <= crawlee.pss
    return [
        Line(f"{pages} pages of a React app, in `{Path(chromium).name}`", str(dcrawl)),
        against(dcrawl, "Crawlee's PlaywrightCrawler", crawlee, 1),
        Line("peak memory of all processes (PSS)", f"{dcrawl.pss / _MIB:,.0f} MiB"),
        memory,
    ]


def _url_and_words(line: bytes) -> tuple[str, list[str]]:
    record = json.loads(line)
    return record["url"], re.findall(r"\w+", record.get("text") or "")
