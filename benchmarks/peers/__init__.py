"""The other programs that dcrawl is compared with, and how each is run.

The crawlers have no delay and quiet logs. None reads robots.txt, though dcrawl does.
"""

from functools import partial
from pathlib import Path
from typing import Literal

from benchmarks.bench import CONCURRENCY, Bench
from benchmarks.contest import Contender
from benchmarks.peers import installed
from benchmarks.processes import Command, Usage, program, run
from benchmarks.redis_server import fresh_redis
from benchmarks.sites import Site
from benchmarks.workload import Run, Workload, check_records

Peer = Literal["Scrapy", "scrapy-redis", "Crawlee", "spider-rs", "wget2"]

_HERE = Path(__file__).parent
_WGET2_OPTIONS = [
    "--no-config",
    "--quiet",
    "--recursive",
    "--level=0",  # no limit
    "--max-threads=8",
    "--robots=off",
    # Pages only, like the others. It would also ask for each image, font and script.
    "--ignore-tags=img,link,script",
    "--filter-urls",
    "--accept=*.html",
]
_WGET2_MET_A_BROKEN_LINK = 8  # an exit status


def crawler(bench: Bench, peer: Peer, work: Workload) -> Contender:
    def crawl() -> Run:
        with bench.folder() as folder:
            records = folder / "pages.jsonl"
            done = work.checked(peer, _launch(bench, peer, work.write_seeds(folder), records))
            if peer != "wget2":  # which saves the pages instead
                check_records(peer, records, done.pages, len(done.requests))
        return done

    return Contender(peer, crawl, partial(installed.version, peer))


def trafilatura(bench: Bench, site: Site) -> Contender:
    """Takes the main text from each of the site's files, with no crawl."""

    def extract() -> Run:
        files = [site.root / path.lstrip("/") for path in sorted(site.paths or ())]
        with bench.folder() as folder:
            records = folder / "texts.jsonl"
            usage = run([installed.python(), _HERE / "with_trafilatura.py", records, *files])
            check_records("Trafilatura", records, len(files), len(files))
        return Run(len(files), usage).reported("Trafilatura")

    return Contender("Trafilatura", extract, partial(installed.version, "Trafilatura"))


def rendering_command(url: str, chromium: str, at_once: int, records: Path) -> Command:
    return [installed.python(), _HERE / "with_crawlee_browser.py", url, records, chromium, at_once]


def _launch(bench: Bench, peer: Peer, seeds: Path, records: Path) -> Usage:
    folder = records.parent
    if peer == "wget2":
        command = [program("wget2", "wget2"), *_WGET2_OPTIONS, "--input-file", seeds]
        return run(command, folder, good_statuses=(0, _WGET2_MET_A_BROKEN_LINK))
    if peer == "spider-rs":
        command = [program("node", "nodejs"), _HERE / "with_spider.cjs", seeds, records]
        return run(command, folder, {"NODE_PATH": installed.node_modules()})
    script = _HERE / ("with_crawlee.py" if peer == "Crawlee" else "with_scrapy.py")
    command = [installed.python(), script, seeds, records, CONCURRENCY]
    if peer == "scrapy-redis":
        with fresh_redis(bench) as redis:
            return run([*command, redis.url], folder)
    return run(command, folder)
