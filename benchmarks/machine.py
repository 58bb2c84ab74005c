"""The hardware and versions that the figures belong to."""

import os
import platform
import re
from datetime import date
from pathlib import Path

from benchmarks.bench import Bench, Failure
from benchmarks.crawler import DCRAWL
from benchmarks.processes import Command, output_of, program


def describe(bench: Bench, load: float) -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / 2**30
    commit = output_of(["git", "-C", Path(__file__).parent, "describe", "--always", "--dirty"])
    versions = [
        f"dcrawl {version_of([DCRAWL, '--version'])}" + (f" ({commit})" if commit else ""),
        f"Python {platform.python_version()}",
        f"Redis {_server_version('redis-server')}",
        f"nginx {_server_version('nginx')}",
        *sorted(bench.peer_versions, key=str.lower),
    ]
    lines = [
        f"{date.today()}; runs for each median: {bench.runs}, unless a line says otherwise",
        f"{len(os.sched_getaffinity(0))} cores of {model[1] if model else platform.machine()},"
        f" {memory:.0f} GiB, Linux {platform.release()}; load {load:.2f} at the start",
        ", ".join(versions),
    ]
    if bench.scale != 1:
        lines.append(f"**Scale {bench.scale:g}**: the targets are meant for scale 1")
    return "\n".join(f"- {line}." for line in lines)


def version_of(command: Command) -> str:
    found = re.search(r"\d+\.\d+[\w.]*", output_of(command))
    return found[0] if found else "unknown"


def _server_version(name: str) -> str:
    try:
        return version_of([program(name, name), "-v"])
    except Failure:
        return "missing"
