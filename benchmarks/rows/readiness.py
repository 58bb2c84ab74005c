"""What dcrawl costs when it has nothing to do, and how soon it gets going."""

import time
from statistics import median

from benchmarks import sites
from benchmarks.bench import Bench
from benchmarks.crawler import DCRAWL, waiting_workers
from benchmarks.nginx import Server, serving
from benchmarks.processes import run
from benchmarks.redis_server import RedisServer, fresh_redis
from benchmarks.table import Line

_IDLE_SECONDS = 20  # CPU time comes in ticks of 10 ms
_LEAST_RUNS = 5  # these are short and noisy


def idle(bench: Bench) -> list[Line]:
    """An idle worker's CPU, and how soon it starts on new work."""
    site, seconds = sites.plain(20), bench.scaled(_IDLE_SECONDS, least=3)
    with (
        serving(bench, site) as server,
        fresh_redis(bench) as redis,
        waiting_workers(redis, 1) as [worker],
    ):
        before = worker.cpu_seconds()
        time.sleep(seconds)
        share = (worker.cpu_seconds() - before) / seconds
        delays = [
            _time_to_first_request(redis, server, server.url(site), f"wake-up-{number}")
            for number in range(max(bench.runs, _LEAST_RUNS))
        ]
    return [
        Line(f"An idle worker, over {seconds} s", f"{share:.2%} of a core", "< 1%", share < 0.01),
        Line(
            f"from `submit` reaching Redis to the first request ({len(delays)} runs)",
            f"{median(delays) * 1000:.0f} ms (at worst {max(delays) * 1000:.0f})",
            "≤ 100 ms",
            median(delays) <= 0.1,
        ),
    ]


def help_time(bench: Bench) -> list[Line]:
    """dcrawl --help."""
    runs = max(bench.runs, _LEAST_RUNS)
    seconds = median(run([DCRAWL, "--help"]).seconds for _ in range(runs))
    return [Line(f"`dcrawl --help` ({runs} runs)", f"{seconds:.3f} s", "< 0.3 s", seconds < 0.3)]


def _time_to_first_request(redis: RedisServer, server: Server, url: str, name: str) -> float:
    """From the first command that names the crawl: Python's start-up is not the worker's delay."""
    time.sleep(1)  # for the worker to fall idle again
    with redis.client.monitor() as monitor:
        run([DCRAWL, "submit", url, "--name", name, "--wait", "--redis", redis.url])
        submitted = next(seen["time"] for seen in monitor.listen() if name in seen["command"])
    return min(request.start for request in server.take_requests()) - submitted
