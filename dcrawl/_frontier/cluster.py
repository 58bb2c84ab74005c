"""A worker's connection to a Redis Cluster, on which a node that is away holds up no other.

Only the first call to such a node waits for its timeout. Further ones fail at once, while a thread
finds out whether the node, or a replica in its place, answers again.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Iterator
from typing import Any

from redis import exceptions

from dcrawl._frontier.store import RedisLike, SlotAway, Store, UnknownScript
from dcrawl._model.errors import DcrawlError, RedisFull, RedisUnavailable

log = logging.getLogger("dcrawl")

_TIME_TO_RENEW = 5.0  # seconds in which every live worker's heartbeat finds a slot back


class ClusterStore(Store):
    def __init__(self, server: RedisLike) -> None:
        super().__init__(server)
        self._probes: dict[str, threading.Thread] = {}  # by the name of each node that is away
        self._failed_at: dict[int, float] = {}  # by slot

    def call(self, *command: str | bytes | int) -> Any:
        key = command[3] if command[0] in ("EVAL", "EVALSHA") else command[1]
        with self._node_of(str(key)) as node, self.plain_errors():
            # Given the node, the client does not try again by itself.
            return self.client.execute_command(*command, NEVER_DECODE=True, target_nodes=node)

    def _call_large(self, key: str, *command: Any) -> Any:
        with self._node_of(key):
            return super()._call_large(key, *command)

    def was_just_away(self, key: str) -> bool:
        failed_at = self._failed_at.get(self.client.keyslot(key))
        return failed_at is not None and time.monotonic() < failed_at + _TIME_TO_RENEW

    @contextlib.contextmanager
    def _node_of(self, key: str) -> Iterator[Any]:
        """Yield the node that has the key. Raise SlotAway if it is away, or fails in the block."""
        name = "(none)"
        try:
            with self.plain_errors():
                node = self.client.get_node_from_key(key)
            name = node.name
            if name in self._probes:
                raise RedisUnavailable(f"cannot reach the node {name} of {self._name}")
            yield node
        except (RedisFull, UnknownScript, SlotAway):
            raise
        except RedisUnavailable as error:
            self._failed_at[self.client.keyslot(key)] = time.monotonic()
            is_slot_moving = type(error.__cause__) is exceptions.ClusterError
            if not is_slot_moving:
                self._start_probe(name, key, error)
            raise SlotAway(str(error)) from error

    def _start_probe(self, name: str, key: str, error: RedisUnavailable) -> None:
        earlier = self._probes.get(name)
        if earlier is None:
            log.warning("%s; the sites on the node %s wait for it", error, name)
        if earlier is None or not earlier.is_alive():
            probe = threading.Thread(target=self._probe, args=(name, key), daemon=True)
            self._probes[name] = probe
            probe.start()

    def _probe(self, name: str, key: str) -> None:
        try:
            super().call("EXISTS", key)  # the client tries again, and follows a failover
        except RedisUnavailable:
            return
        except DcrawlError:  # a refusal is an answer, and the next caller will report it
            pass
        if self._probes.pop(name, None):
            log.info("the slots of the node %s are back", name)
