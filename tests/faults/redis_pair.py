"""A primary Redis and its replica behind one address, for restarts and failovers."""

import contextlib
import os

from tests.faults.relay import Relay
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually

_SETTINGS = (
    *("--appendonly", "yes", "--auto-aof-rewrite-percentage", "0"),
    *("--repl-diskless-sync-delay", "0"),
)


class RedisPair:
    """Clients connect to `relay`. `count_records(server)` measures what is `forgotten`."""

    def __init__(self, folder, count_records, stack):
        self._count_records = count_records
        self.forgotten = 0
        self.primary = _start(folder / "redis-1", stack)
        self.replica = _start(folder / "redis-2", stack)
        self.relay = Relay(self.primary.port)
        stack.callback(self.relay.close)
        self._replicate()

    def rewrite_log(self):
        """Fold the primary's log into a snapshot, which keeps it small and quick to load."""
        client = self.primary.client

        def is_rewriting():
            info = client.info("persistence")
            return info["aof_rewrite_in_progress"] or info["aof_rewrite_scheduled"]

        eventually(lambda: not is_rewriting())
        client.bgrewriteaof()
        eventually(lambda: not is_rewriting())

    def restart(self, loses_log):
        """Kill the primary and start it again. Without its log, it is as at `rewrite_log`."""
        # With the relay down, only the restart changes the count of records.
        with self.relay.down():
            records = self._count_records(self.primary)
            self.primary.kill()
            if loses_log:
                [log] = self.primary.folder.glob("appendonlydir/*.incr.aof")
                os.truncate(log, 0)
            self.primary.start()
            self.forgotten += max(0, records - self._count_records(self.primary))

    def wait_until_replicating(self):
        """Until then, the replica's state need not be one that the primary has been in."""
        written = self.primary.client.role()[1]

        def has_caught_up():
            *_, link, offset = self.replica.client.role()
            return link == b"connected" and offset >= written

        eventually(has_caught_up)

    @contextlib.contextmanager
    def failing_over(self):
        """Promote the replica. On leaving, demote the old primary and move the address.

        What the old primary is sent in between is forgotten. Its connections stay open.
        """
        with self.relay.paused():
            self.replica.client.replicaof("NO", "ONE")
            kept = self._count_records(self.replica)
        yield
        with self.relay.paused():
            self.forgotten += self._count_records(self.primary) - kept
            self.primary, self.replica = self.replica, self.primary
            self._replicate()
            self.relay.redis_port = self.primary.port

    def _replicate(self):
        self.replica.client.replicaof("127.0.0.1", self.primary.port)


def _start(folder, stack):
    folder.mkdir()
    server = RedisServer(folder, *_SETTINGS)
    stack.callback(server.kill)
    return server
