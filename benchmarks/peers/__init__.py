"""Times other crawlers on the same sites, and remembers their figures."""

import hashlib
import json
from collections.abc import Set
from dataclasses import asdict, dataclass
from datetime import date
from statistics import median

from benchmarks import checks
from benchmarks.bench import WORK, Bench, say
from benchmarks.nginx import Server
from benchmarks.peers.commands import Peer, launch, version
from benchmarks.sites import Site

_STORE = WORK / "peers.json"


@dataclass
class Figure:
    rate: float  # pages a second, the median of whole processes
    runs: int
    version: str
    day: str
    is_reused: bool = False

    def __str__(self) -> str:
        origin = f"**reused from {self.day}**, " if self.is_reused else ""
        return f"{self.rate:,.0f} pages/s ({origin}{self.runs} run{'s' * (self.runs > 1)})"


def figure_of(
    bench: Bench, peer: Peer, server: Server, site: Site, paths: Set[str]
) -> Figure | None:
    """The peer must find `paths`, as dcrawl did. It is timed once for all rows of a run."""
    # With the pages in the key, a stored figure is reused only for the very same work.
    digest = hashlib.sha256("\n".join(sorted(paths)).encode()).hexdigest()[:8]
    key = f"{peer} {site.name} {digest}"
    stored = json.loads(_STORE.read_text()) if _STORE.exists() else {}
    if bench.peer_runs and key not in bench.peers_timed:
        runs = 1 if peer in bench.peers_run_once else bench.peer_runs
        rate = median(_time(bench, peer, server, site, paths) for _ in range(runs))
        stored[key] = asdict(Figure(rate, runs, version(peer), str(date.today())))
        _STORE.parent.mkdir(exist_ok=True)
        _STORE.write_text(json.dumps(stored, indent=2))
        bench.peers_timed.add(key)
    if key not in stored:
        return None
    figure = Figure(**stored[key] | {"is_reused": key not in bench.peers_timed})
    bench.peer_versions.add(f"{peer} {figure.version}")
    return figure


def _time(bench: Bench, peer: Peer, server: Server, site: Site, paths: Set[str]) -> float:
    server.take_requests()
    with bench.folder() as folder:
        records = folder / "pages.jsonl"
        seconds = launch(bench, peer, server.url(site), records).seconds
        requests = server.take_pages()
        checks.same_pages(peer, requests, paths)
        if peer != "wget2":
            checks.all_recorded(peer, records, len(paths))
    say(f"{peer}: {len(paths):,} pages ({len(requests):,} requests) in {seconds:.2f} s")
    return len(paths) / seconds
