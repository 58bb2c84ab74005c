"""Each row measures one thing, and returns its lines of the table."""

from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.rows import (
    flowing,
    items,
    latency,
    many_sites,
    markdown,
    million,
    names,
    readiness,
    rendering,
    speed,
    tls,
    visited,
)
from benchmarks.table import Line

Row = Callable[[Bench], list[Line]]

# The rows that the name `speed` stands for.
SPEED_ROWS: dict[str, Row] = {
    "real": speed.real,
    "real-processes": speed.real_two_processes,
    "redis": speed.on_redis,
    "processes": speed.two_processes,
    "inprocess": speed.in_process,
    "delayed": latency.delayed,
    "markdown": markdown.measure,
    "tls": tls.measure,
}
ROWS: dict[str, Row] = {
    **SPEED_ROWS,
    "items": items.measure,
    "render": rendering.measure,
    "manual": speed.manual,
    "libraries": speed.other_libraries,
    "workers": latency.workers,
    "visited": visited.measure,
    "million": million.measure,
    "flowing": flowing.measure,
    "sites": many_sites.measure,
    "names": names.measure,
    "idle": readiness.idle,
    "help": readiness.help_time,
}
