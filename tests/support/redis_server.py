"""A real Redis of the tests' own, on a free loopback port."""

import os
import shutil
import socket
import subprocess

import redis

from tests.support.waiting import eventually

PROGRAM = shutil.which(os.environ.get("DCRAWL_TEST_REDIS_SERVER", "redis-server"))


def free_port(address="127.0.0.1"):
    """Nothing listens there. For a minute, only a server that names the port can get it."""
    with socket.create_server((address, 0)) as probe, socket.create_connection(probe.getsockname()):
        # The side that closes first stays in TIME_WAIT, which keeps the port from other tests.
        probe.accept()[0].close()
        return probe.getsockname()[1]


class RedisServer:
    """`settings` are arguments for the server. What it stores lies in `folder`."""

    def __init__(self, folder, *settings):
        self.folder = folder
        self.settings = settings
        # Another process may take the port between the probe and the start.
        for _ in range(5):
            self.port = free_port()
            self.url = f"redis://127.0.0.1:{self.port}/0"
            self.client = redis.Redis.from_url(self.url)
            if self._launch():
                return
        raise RuntimeError(f"redis-server did not start: see {folder}/redis.log")

    def start(self):
        eventually(self._launch)

    def kill(self):
        self.process.kill()
        self.process.wait()
        self.client.connection_pool.disconnect()

    def _launch(self):
        log = self.folder / "redis.log"
        log.write_text("")
        address = ["--bind", "127.0.0.1", "--port", str(self.port)]
        files = ["--dir", self.folder, "--logfile", log, "--save", ""]
        self.process = subprocess.Popen([PROGRAM, *address, *files, *self.settings])
        eventually(lambda: self.process.poll() is not None or "Ready to accept" in log.read_text())
        return self.process.poll() is None
