"""A connection to Redis that speaks in bytes, scripts and dcrawl's own errors."""

import contextlib
import inspect
import logging
import re
import socket
import time
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any, TypeAlias, TypeVar, cast

import msgspec
import redis
from redis import exceptions

from dcrawl._frontier.keys import FORMAT_VERSION
from dcrawl._frontier.outage import Outage
from dcrawl._frontier.scripts import load_script
from dcrawl._frontier.servers import connect, is_cluster_url
from dcrawl._model.errors import (
    DcrawlError,
    InvalidInput,
    RedisFull,
    RedisUnavailable,
    hide_password,
)

log = logging.getLogger("dcrawl")

RedisLike: TypeAlias = "str | redis.Redis | redis.RedisCluster"

Call: TypeAlias = tuple[Sequence[str], object, Sequence[bytes]]  # keys, request and payloads

_Reply: TypeAlias = bytes | exceptions.ResponseError

T = TypeVar("T")

# Seconds for which a coordinator waits for a Redis that has answered it before.
PATIENCE = 300.0

_SCRIPTS_PER_TRIP = 50

# A request above this many bytes gets time to travel, on top of the client's timeout.
_LARGE_REQUEST = 16 * 1024
# The link's speed in bytes a second: what is assumed at first, and the least after timeouts.
_ASSUMED_SPEED = 128 * 1024
_LEAST_SPEED = 2 * 1024

_TRANSIENT_ERRORS = (
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.RedisClusterException,
    exceptions.TryAgainError,
    OSError,
)
_TRANSIENT_REPLIES = ("BUSY ", "MISCONF ", "NOREPLICAS ", "LOADING ", "READONLY ")
# How a server that has lost its place in a failover may answer, or fail to.
_FAILOVER_ERRORS = (exceptions.MasterDownError, exceptions.TimeoutError)


class UnknownScript(RedisUnavailable):
    pass


class SlotAway(RedisUnavailable):
    """A key's slot of a Cluster is away, and others may be there: see cluster.py."""


class Store:
    def __init__(self, server: RedisLike) -> None:
        self._name = f"Redis at {hide_password(server)}" if isinstance(server, str) else "Redis"
        self.reconnections = 0  # whoever holds a connection for long should follow suit
        self.client: Any = None  # a Cluster's client may fail as it is made
        with self.plain_errors():
            self.client = connect(server) if isinstance(server, str) else server
        if not hasattr(self.client, "execute_command"):
            raise InvalidInput(f"expected a Redis URL or client, not {type(server).__name__}")
        if inspect.iscoroutinefunction(self.client.execute_command):
            raise InvalidInput(
                "an asyncio Redis client will not do: pass its URL, or a blocking redis.Redis"
            )
        # `run_all` goes to the connection itself, but not behind a cluster's or a user's client.
        is_plain = isinstance(server, str) and not self.is_cluster
        self._pool = getattr(self.client, "connection_pool", None) if is_plain else None
        self._load_script = getattr(self.client, "load_script", load_script)  # see in_process.py
        self._speed = _ASSUMED_SPEED
        self._has_warned = False
        self._retries_are_off = False

    def call(self, *command: str | bytes | int) -> Any:
        """Run one command. The reply is bytes, even from a client that decodes its responses."""
        with self.plain_errors():
            return self.client.execute_command(*command, NEVER_DECODE=True)

    def run(
        self, name: str, keys: Sequence[str], request: object, payloads: Sequence[bytes] = ()
    ) -> bytes:
        script = self._load_script(name)
        arguments = _arguments(keys, request, payloads)
        call = partial(self._call_large, keys[0]) if _is_large(arguments) else self.call
        try:
            reply: bytes = call(*script.if_known, *arguments)
        except UnknownScript:
            reply = call(*script.in_full, *arguments)
        return reply

    def _call_large(self, key: str, *command: Any) -> Any:
        """Like `call`, but on a connection itself, since a client has no timeout per command."""
        client = self.client
        if self.is_cluster:
            self.call("EXISTS", key)  # so that the client finds out where the key is
            with self.plain_errors():
                client = client.get_redis_connection(client.get_node_from_key(key))
        [reply] = self._pipeline(client.connection_pool, [command])
        if isinstance(reply, exceptions.AskError) and self.is_cluster:  # the key is being moved
            return self.call(*command)
        return self._unless_refused(reply)

    def transact(self, commands: Sequence[Sequence[Any]]) -> None:
        """Run all of the commands or none, however large they are. Not for a Cluster."""
        for reply in self._pipeline(self.client.connection_pool, [["MULTI"], *commands, ["EXEC"]]):
            self._unless_refused(reply)

    def run_all(
        self, name: str, calls: Sequence[Call], meanwhile: Callable[[], bool] = lambda: False
    ) -> Iterator[bytes]:
        """Run one script many times, in few round trips.

        While Redis works, `meanwhile` may be called until it returns False or a reply has come.
        If this raises, the calls that it has not answered may have run all the same.
        """
        if self._pool is None:
            yield from (self.run(name, *call) for call in calls)
            return
        script = self._load_script(name)
        for start in range(0, len(calls), _SCRIPTS_PER_TRIP):
            some = calls[start : start + _SCRIPTS_PER_TRIP]
            commands = [(*script.if_known, *_arguments(*call)) for call in some]
            replies = self._pipeline(self._pool, commands, meanwhile)
            for call, reply in zip(some, replies, strict=True):
                if isinstance(reply, exceptions.NoScriptError):
                    yield self.run(name, *call)
                else:
                    yield self._unless_refused(reply)

    def _unless_refused(self, reply: _Reply) -> bytes:
        if isinstance(reply, exceptions.ResponseError):
            with self.plain_errors():
                raise reply
        return reply

    def _pipeline(
        self, pool: Any, commands: Sequence[Any], meanwhile: Callable[[], bool] = lambda: False
    ) -> list[_Reply]:
        """Send the commands together. The client's own pipeline could not call `meanwhile`."""
        with self.plain_errors():
            connection = pool.get_connection()
        try:
            packed = connection.pack_commands(commands)
            with self._time_to_send(connection, sum(map(len, packed))):
                with self.plain_errors():
                    connection.send_packed_command(packed)
                return [self._next_reply(connection, meanwhile) for _ in commands]
        except BaseException:
            connection.disconnect()  # or its next user would read these replies
            raise
        finally:
            pool.release(connection)

    @contextlib.contextmanager
    def _time_to_send(self, connection: Any, size: int) -> Iterator[None]:
        """Lengthen the timeout for a large request, and further each time that one times out.

        That holds for the reply too, as buffers on the way hide how much of a request has arrived.
        A large reply needs no such help: the timeout starts over with each part of it.
        """
        usual = connection.socket_timeout if size > _LARGE_REQUEST else None
        # fakeredis has a timeout, but no socket to change it on.
        if not usual or not isinstance(connection._get_socket(), socket.socket):  # noqa: SLF001
            yield
            return
        connection.update_current_socket_timeout(usual + size / self._speed)
        try:
            yield
        except RedisUnavailable as error:
            if isinstance(error.__cause__, exceptions.TimeoutError):
                self._speed = max(self._speed // 4, _LEAST_SPEED)
            raise
        finally:
            connection.update_current_socket_timeout(usual)

    def _next_reply(self, connection: Any, meanwhile: Callable[[], bool]) -> _Reply:
        while not self._has_reply(connection) and meanwhile():
            pass
        with self.plain_errors():
            try:
                return cast(bytes, connection.read_response(disable_decoding=True))
            except exceptions.ResponseError as refusal:
                return refusal

    def _has_reply(self, connection: Any) -> bool:
        with self.plain_errors():
            return bool(connection.can_read())

    def retrying(self, action: Callable[[], T], patience: float = PATIENCE) -> T:
        """Repeat an action that is safe to repeat, until Redis answers or the seconds are over."""
        outage = Outage()
        while True:
            try:
                result = action()
            except RedisUnavailable as error:
                if (
                    isinstance(error, RedisFull)
                    or self._retries_are_off
                    or outage.duration >= patience
                ):
                    raise
                time.sleep(outage.failed(error))
            else:
                outage.succeeded()
                return result

    @property
    def is_cluster(self) -> bool:
        return isinstance(self.client, redis.RedisCluster)

    def was_just_away(self, key: str) -> bool:
        """Whether the key was out of reach a moment ago, though the rest of Redis was not."""
        return False

    def stop_retrying(self) -> None:
        """Make `retrying` give up at the first failure, as it should after Ctrl-C."""
        self._retries_are_off = True

    def memory(self) -> dict[str, Any]:
        """Return the fields of `INFO memory`, or none if the server does not let its users ask."""
        try:
            with self.plain_errors():
                return dict(self.client.info("memory"))
        except RedisUnavailable:
            raise
        except DcrawlError:
            return {}

    def full_error(self) -> RedisFull:
        return RedisFull(f"{self._name} is full: raise its maxmemory, or delete a crawl")

    def eviction_warning(self) -> str | None:
        memory = self.memory()
        policy = memory.get("maxmemory_policy", "noeviction")
        if not memory.get("maxmemory") or policy == "noeviction":
            return None
        return (
            f"{self._name} may drop a crawl's keys when it is full: change its maxmemory-policy"
            f" from {policy} to noeviction"
        )

    def warn_of_eviction(self) -> None:
        if (warning := self.eviction_warning()) and not self._has_warned:
            self._has_warned = True
            log.warning("%s", warning)

    @contextlib.contextmanager
    def plain_errors(self) -> Iterator[None]:
        """Turn redis-py's errors into dcrawl's."""
        try:
            yield
        except exceptions.AuthenticationError:
            raise DcrawlError(f"{self._name} needs a password, or refused the one given") from None
        except DcrawlError:
            raise
        except _TRANSIENT_ERRORS as error:
            if isinstance(error, _FAILOVER_ERRORS):
                self._reconnect()
            raise RedisUnavailable(f"cannot reach {self._name}: {_cause(error)}") from error
        except exceptions.RedisError as error:
            raise self._explain(error) from error

    def _explain(self, error: exceptions.RedisError) -> DcrawlError:
        text = str(error)
        if isinstance(error, exceptions.NoScriptError):
            return UnknownScript(f"{self._name} has forgotten a script")
        if isinstance(error, exceptions.OutOfMemoryError) or "OOM command" in text:
            return self.full_error()
        if isinstance(error, exceptions.MovedError) and not self.is_cluster:
            return DcrawlError(f"{self._name} is a Cluster: begin its URL with redis+cluster://")
        if "max number of clients" in text:  # redis-py does not know a Cluster's words for it
            return RedisUnavailable(f"cannot reach {self._name}: {text}")
        if isinstance(error, exceptions.ReadOnlyError) or any(
            word in text for word in _TRANSIENT_REPLIES
        ):
            self._reconnect()
            return RedisUnavailable(f"{self._name} takes no writes: {text}")
        if newer := re.search(r"NEWERFORMAT (\d+)", text):
            return DcrawlError(
                f"{self._name} holds crawls in format {newer[1]}, and this dcrawl reads"
                f" format {FORMAT_VERSION}: upgrade dcrawl"
            )
        return DcrawlError(f"{self._name} refused a command: {text}")

    def _reconnect(self) -> None:
        """Have the next commands connect anew, since the address may lead to a new primary.

        A connection in use is left alone: its user meets the same error. A Cluster's client has no
        pool of its own, and finds new primaries by itself.
        """
        self.reconnections += 1
        if pool := getattr(self.client, "connection_pool", None):
            pool.disconnect(inuse_connections=False)
        if only_connection := getattr(self.client, "connection", None):
            only_connection.mark_for_reconnect()


def store_for_worker(server: RedisLike) -> Store:
    if not (is_cluster_url(server) or isinstance(server, redis.RedisCluster)):
        return Store(server)
    from dcrawl._frontier.cluster import ClusterStore

    return ClusterStore(server)


def _arguments(keys: Sequence[str], request: object, payloads: Sequence[bytes]) -> tuple[Any, ...]:
    return len(keys), *keys, msgspec.json.encode(request), *payloads


def _is_large(arguments: Sequence[Any]) -> bool:
    return sum(len(part) for part in arguments if isinstance(part, bytes)) > _LARGE_REQUEST


def _cause(error: BaseException) -> str:
    """Return the system's message if there is one, since the library's repeats the address."""
    beneath = error.__context__
    if isinstance(beneath, OSError) and beneath.strerror:
        return beneath.strerror.lower()
    return str(error).rstrip(".")
