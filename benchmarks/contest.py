"""Times contenders in turns, so that a drift in the machine's speed falls on all of them alike."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass
from datetime import date
from statistics import median

from benchmarks.bench import WORK, Bench
from benchmarks.table import Line
from benchmarks.workload import Run

_PEER_FIGURES = WORK / "peer-figures.json"


@dataclass
class Contender:
    name: str
    run: Callable[[], Run]
    version: Callable[[], str] | None = None  # only a peer has this


@dataclass
class Figure:
    """The runs of one contender."""

    name: str
    pages: int
    rates: list[float]  # pages a second
    cpu_seconds: list[float]
    version: str
    day: str
    is_reused: bool = False
    pss: float = 0  # the median of the runs' peaks, in bytes

    @property
    def rate(self) -> float:
        return median(self.rates)

    @property
    def cpu(self) -> float:
        return median(self.cpu_seconds)

    @property
    def origin(self) -> str:
        runs = f"{len(self.rates)} run{'s' * (len(self.rates) > 1)}"
        return f"**reused from {self.day}**, {runs}" if self.is_reused else runs

    def __str__(self) -> str:
        form = ",.1f" if self.rate < 20 else ",.0f"
        spread = f", {min(self.rates):{form}} to {max(self.rates):{form}}" * (len(self.rates) > 1)
        return f"{self.rate:{form}} pages/s ({self.origin}{spread}; CPU {self.cpu:.1f} s)"


def take_turns(bench: Bench, work: str, contenders: Sequence[Contender]) -> dict[str, Figure]:
    """Returns each contender's figure by name.

    Peers' figures are stored under `work`, which must name the very pages that were crawled.
    With `--no-peers` the stored ones are returned, and a peer that has none is left out.
    """
    runs: dict[str, list[Run]] = {contender.name: [] for contender in contenders}
    for turn in range(max(bench.runs, bench.peer_runs)):
        for contender in contenders:
            if turn < _turns_of(bench, contender):
                runs[contender.name].append(contender.run())

    stored = json.loads(_PEER_FIGURES.read_text()) if _PEER_FIGURES.exists() else {}
    figures = {}
    for contender in contenders:
        name, key = contender.name, f"{contender.name} on {work}"
        if runs[name]:
            figures[name] = _figure(contender, runs[name])
            if contender.version:
                stored[key] = asdict(figures[name])
        elif key in stored:
            figures[name] = Figure(**stored[key] | {"is_reused": True})
    WORK.mkdir(exist_ok=True)
    _PEER_FIGURES.write_text(json.dumps(stored, indent=2))
    bench.peer_versions |= {f"{f.name} {f.version}" for f in figures.values() if f.version}
    return figures


def against(ours: Figure, name: str, theirs: Figure | None, least: float | None) -> Line:
    """The line that gives the ratio of two rates, which should be `least` or more."""
    line = Line(f"against {name}", "not measured", f"≥ {least:g}x" if least else "")
    if theirs:
        line.figure = f"{ours.rate / theirs.rate:.2f}x its {theirs}"
        line.met = ours.rate / theirs.rate >= least if least else None
    return line


def _turns_of(bench: Bench, contender: Contender) -> int:
    if not contender.version:
        return bench.runs
    return min(bench.peer_runs, 1) if contender.name in bench.peers_run_once else bench.peer_runs


def _figure(contender: Contender, runs: Sequence[Run]) -> Figure:
    return Figure(
        name=contender.name,
        pages=runs[0].pages,
        rates=[run.rate for run in runs],
        cpu_seconds=[run.usage.cpu_seconds for run in runs],
        version=contender.version() if contender.version else "",
        day=str(date.today()),
        pss=median(run.usage.peak_pss for run in runs),
    )
