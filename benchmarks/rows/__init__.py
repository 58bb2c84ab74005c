"""Each row measures one thing, and returns its lines of the table."""

from collections.abc import Callable

from benchmarks.bench import Bench
from benchmarks.rows import latency, many_sites, million, readiness, speed, visited
from benchmarks.table import Line

ROWS: dict[str, Callable[[Bench], list[Line]]] = {
    "redis": speed.on_redis,
    "inprocess": speed.in_process,
    "processes": speed.two_processes,
    "manual": speed.manual,
    "delayed": latency.delayed,
    "workers": latency.workers,
    "visited": visited.measure,
    "million": million.measure,
    "sites": many_sites.measure,
    "idle": readiness.idle,
    "help": readiness.help_time,
}
