"""A fresh redis-server in stock configuration, less persistence, and what it says of its costs."""

import contextlib
from collections.abc import Iterator

import redis

from benchmarks.bench import Bench
from benchmarks.processes import free_port, program, started


class RedisServer:
    def __init__(self, port: int) -> None:
        self.url = f"redis://127.0.0.1:{port}/0"
        self.client = redis.Redis.from_url(self.url, socket_timeout=60)

    def is_up(self) -> bool:
        try:
            return bool(self.client.ping())
        except redis.ConnectionError:
            return False

    def cpu_seconds(self) -> float:
        """Of the whole server, so reading and writing sockets counts too."""
        cpu = self.client.info("cpu")
        return cpu["used_cpu_user"] + cpu["used_cpu_sys"]

    def script_seconds(self) -> float:
        stats = self.client.info("commandstats")
        return sum(stat["usec"] for name, stat in stats.items() if "_eval" in name) / 1e6

    def memory(self) -> int:
        """`used_memory`, once the statistics and cached scripts are dropped: they do not grow."""
        self.client.slowlog_reset()
        self.client.config_resetstat()
        self.client.script_flush("SYNC")
        return self.client.info("memory")["used_memory"]

    def log_slow_commands(self) -> None:
        # The stock log starts at 10 ms, and keeps only the latest 128.
        self.client.config_set("slowlog-log-slower-than", 1_000)
        self.client.config_set("slowlog-max-len", 1_000_000)

    def slowest(self) -> str:
        entries = self.client.slowlog_get(-1)
        if not entries:
            return "under 1 ms"
        worst = max(entries, key=lambda entry: entry["duration"])
        long = sum(entry["duration"] > 10_000 for entry in entries)
        command = worst["command"].split()[0].decode()
        return f"{worst['duration'] / 1000:.1f} ms ({command}); {long:,} over 10 ms"


@contextlib.contextmanager
def fresh_redis(bench: Bench) -> Iterator[RedisServer]:
    port = free_port()
    command = [program("redis-server", "redis-server"), "--bind", "127.0.0.1", "--port", port]
    with bench.folder() as folder, started([*command, "--save", ""], folder) as child:
        server = RedisServer(port)
        with server.client:
            child.wait_until(server.is_up)
            yield server
