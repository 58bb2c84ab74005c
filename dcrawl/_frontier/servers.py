"""Where a Redis comes from: a URL, this process, or a private server for one command."""

import contextlib
import shutil
import subprocess
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import redis
from redis import exceptions

from dcrawl._frontier.tls import TlsConnection, check_tls_settings
from dcrawl._model.errors import DcrawlError, InvalidInput, hide_password

_TIMEOUT = 5
_LONGEST_SOCKET_PATH = 100
_START_UP = 10.0

# The shell waits for its input to close, which happens however this process ends.
_KEEPER = """
folder=$1; shift
"$@" >"$folder/log" 2>&1 </dev/null & server=$!
trap '' INT TERM HUP
read -r _
kill -9 "$server"; wait "$server"; rm -rf "$folder"
"""


def connect(url: str) -> "redis.Redis | redis.RedisCluster":
    settings: dict[str, Any] = {"socket_timeout": _TIMEOUT, "socket_connect_timeout": _TIMEOUT}
    try:
        parts = urlsplit(url)
        _check_password_is_whole(parts)
        if parts.scheme.startswith("rediss"):
            check_tls_settings(dict(parse_qsl(parts.query)))
            settings["connection_class"] = TlsConnection
        if url.startswith(("redis+cluster://", "rediss+cluster://")):
            return redis.RedisCluster.from_url(url.replace("+cluster", "", 1), **settings)
        client = redis.Redis.from_url(url, **settings)
        # The settings in its query are first looked at when a connection is made.
        pool = client.connection_pool
        pool.connection_class(**pool.connection_kwargs)
    except InvalidInput:
        raise
    except (ValueError, TypeError, exceptions.DataError):
        # The library's message may quote a piece of the password.
        raise InvalidInput(
            f"{hide_password(url)!r} is not a Redis URL, such as redis://localhost:6379/0"
        ) from None
    return client


def _check_password_is_whole(parts: SplitResult) -> None:
    """A bare / ? or # ends it early, and its first piece may then pass for a host or a port."""
    beyond_host = parts.path + parts.query.partition("=")[0] + parts.fragment
    if parts.scheme.startswith("redis") and "@" in beyond_host:
        raise InvalidInput(
            f"{hide_password(parts.geturl())!r} is not a Redis URL:"
            " in a password, write / as %2F, ? as %3F and # as %23"
        )


def in_process_redis() -> redis.Redis:
    import fakeredis

    return fakeredis.FakeRedis(server=fakeredis.FakeServer())


@contextlib.contextmanager
def private_redis() -> Iterator[str]:
    """A server that only this user can reach, and that does not outlive this process."""
    program = shutil.which("redis-server") or shutil.which("valkey-server")
    if program is None:
        raise DcrawlError(
            "several processes need a Redis to share: install redis-server or valkey-server"
            " (apt install redis-server, brew install valkey), or name one with --redis"
        )
    has_room = len(tempfile.gettempdir()) < _LONGEST_SOCKET_PATH - 30
    folder = Path(tempfile.mkdtemp(prefix="dcrawl-", dir=None if has_room else "/tmp"))
    socket = folder / "socket"
    settings = ["--port", "0", "--unixsocket", str(socket), "--save", "", "--dir", str(folder)]
    with subprocess.Popen(
        ["/bin/sh", "-c", _KEEPER, "dcrawl-redis", str(folder), program, *settings],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the crawl, which needs Redis to wind down
    ):
        _await_answer(f"unix://{socket}", program)
        yield f"unix://{socket}"


def _await_answer(url: str, program: str) -> None:
    deadline = time.monotonic() + _START_UP
    with redis.Redis.from_url(url) as client:
        while time.monotonic() < deadline:
            with contextlib.suppress(exceptions.ConnectionError):
                client.ping()
                return
            time.sleep(0.005)
    raise DcrawlError(f"{program} did not start")
