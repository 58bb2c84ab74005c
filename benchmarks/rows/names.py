"""A broad crawl through a slow name server, in a network namespace."""

import json
import socket
import sys
from collections.abc import Sequence
from pathlib import Path

from benchmarks import sites
from benchmarks.bench import Bench, Failure
from benchmarks.crawler import DCRAWL
from benchmarks.name_server import isolated, name_of
from benchmarks.nginx import loopback_addresses, serving_hosts, span
from benchmarks.processes import Command, run, started
from benchmarks.redis_server import fresh_redis
from benchmarks.table import Line

_SITES = 2_000
_PAGES = 5
_DEAD_EVERY = 20

_CASES = {
    "addresses": "by address",
    "names": "by name, each answered in 50 to 200 ms",
    "dead": "the same, with 5% more names that get no answer",
}


def measure(bench: Bench) -> list[Line]:
    """2,000 sites whose names are slow to resolve, or never do. Runs once."""
    count, lines = bench.scaled(_SITES, least=20), []
    for case, how in _CASES.items():
        with bench.folder() as folder:
            python = [sys.executable, "-c", f"from {__name__} import main; main()"]
            run(isolated(folder, [*python, folder, count, case, DCRAWL]))
            rate, pages = json.loads((folder / "figures.json").read_text())
        if pages != count * _PAGES:
            raise Failure(f"dcrawl got {pages:,} of {count * _PAGES:,} pages {how}")
        lines.append(Line(f"{count:,} sites of {_PAGES} pages {how}", f"{rate:,.0f} pages/s"))
    return lines


def main() -> None:
    """Runs inside the namespace. Any arguments after dcrawl's path are options for it."""
    folder, count, case, *dcrawl = sys.argv[1:]
    _crawl(Path(folder), int(count), case, dcrawl)


def _crawl(folder: Path, count: int, case: str, dcrawl: Command) -> None:
    """Writes the pages that nginx has logged, and their rate from the first to the last."""
    bench = Bench(folder, scale=1, runs=1, peer_runs=0, peers_run_once=[], pages=None)
    site, addresses = sites.plain(_PAGES), loopback_addresses(count)
    seeds, records = folder / "seeds.txt", folder / "pages.jsonl"
    with (
        started([sys.executable, "-m", "benchmarks.name_server"]) as name_server,
        serving_hosts(bench, {site: addresses}) as server,
        fresh_redis(bench) as redis,
    ):
        name_server.wait_until(lambda: _resolves(name_of(addresses[0])))
        seeds.write_text("".join(f"{server.url(site, h)}\n" for h in _hosts(addresses, case)))
        run([dcrawl[0], "crawl", "-i", seeds, "-o", records, "--redis", redis.url, *dcrawl[1:]])
        pages = server.take_pages()
    (folder / "figures.json").write_text(json.dumps([len(pages) / span(pages), len(pages)]))


def _hosts(addresses: Sequence[str], case: str) -> list[str]:
    hosts = []
    for number, address in enumerate(addresses):
        if case == "dead" and number % _DEAD_EVERY == 0:
            hosts.append(f"dead-{number}.test")
        hosts.append(address if case == "addresses" else name_of(address))
    return hosts


def _resolves(name: str) -> bool:
    try:
        return bool(socket.getaddrinfo(name, None))
    except OSError:
        return False
