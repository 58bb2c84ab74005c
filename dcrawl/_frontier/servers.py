"""Connects to a Redis by URL, or provides one: in this process, or as a private server."""

import contextlib
import shutil
import ssl
import subprocess
import tempfile
import threading
import time
from collections.abc import Iterator
from concurrent.futures import Future
from pathlib import Path
from typing import Any
from urllib.parse import SplitResult, parse_qsl, urlsplit

import redis
from redis import exceptions

from dcrawl._model.errors import DcrawlError, InvalidInput, hide_password

_TIMEOUT_SECONDS = 5
_NODE_TIMEOUT = 2  # on a Cluster, where the other nodes' sites wait this long for a frozen one
_LONGEST_SOCKET_PATH = 100
_START_UP_SECONDS = 10.0

# Runs the server until the shell's input closes, which it does however this process ends. Only the
# server holds the shell's output open, so that closes when the server dies.
_SUPERVISOR_SCRIPT = """
folder=$1; shift
"$@" 3>&1 >"$folder/log" 2>&1 </dev/null & server=$!
exec >/dev/null
trap '' INT TERM HUP
read -r _
kill -9 "$server"; wait "$server"; rm -rf "$folder"
"""


class _ClusterClient(redis.RedisCluster):
    def command(self: Any) -> Any:  # type: ignore[override]
        """Read the table of commands from any primary. redis-py would insist on the first."""
        *others, last = self.get_primaries()
        for node in others:
            with contextlib.suppress(exceptions.ConnectionError, exceptions.TimeoutError):
                return self.execute_command("COMMAND", target_nodes=node)
        return self.execute_command("COMMAND", target_nodes=last)


def connect(url: str) -> "redis.Redis | redis.RedisCluster":
    settings: dict[str, Any] = {
        "socket_timeout": _TIMEOUT_SECONDS,
        "socket_connect_timeout": _TIMEOUT_SECONDS,
        "driver_info": None,  # to tell Redis its version, redis-py would search for its metadata
    }
    try:
        parts = urlsplit(url)
        _check_password_is_escaped(parts)
        if parts.scheme.startswith("rediss"):
            _check_tls_files(dict(parse_qsl(parts.query)))
            settings["ssl_password"] = ""  # with none, OpenSSL would prompt on the terminal
        if is_cluster_url(url):
            settings |= dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _NODE_TIMEOUT)
            plain = url.replace("+cluster", "", 1)
            return _ClusterClient.from_url(plain, require_full_coverage=False, **settings)
        if is_sentinel_url(url):
            from dcrawl._frontier.sentinel import Sentinels

            client = Sentinels(url, settings).primary()
        else:
            client = redis.Redis.from_url(url, **settings)
        # Build a connection, without connecting, so that a bad setting in the query fails here.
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


def is_cluster_url(url: object) -> bool:
    return isinstance(url, str) and url.startswith(("redis+cluster://", "rediss+cluster://"))


def is_sentinel_url(url: str) -> bool:
    return url.startswith(("redis+sentinel://", "rediss+sentinel://"))


def _check_password_is_escaped(parts: SplitResult) -> None:
    """Refuse an unescaped / ? or # in the password, part of which would be read as the host."""
    beyond_host = parts.path + parts.query.partition("=")[0] + parts.fragment
    if parts.scheme.startswith("redis") and "@" in beyond_host:
        raise InvalidInput(
            f"{hide_password(parts.geturl())!r} is not a Redis URL:"
            " in a password, write / as %2F, ? as %3F and # as %23"
        )


def _check_tls_files(query: dict[str, str]) -> None:
    """Load the URL's TLS files. redis-py would report a bad one as an outage, and not name it."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    try:
        files = ["ssl_ca_certs"]
        if "ssl_ca_certs" in query:
            context.load_verify_locations(query["ssl_ca_certs"])
        files = ["ssl_certfile", "ssl_keyfile"]
        certificate, key = map(query.get, files)
        if certificate or key:
            context.load_cert_chain(certificate or "", key, query.get("ssl_password", ""))
    except OSError as error:
        named = " with ".join(f"{name}={query.get(name, '')}" for name in files)
        hint = "; an encrypted key needs ssl_password" if "PEM lib" in str(error) else ""
        raise InvalidInput(
            f"in the Redis URL, cannot load {named}: {error.strerror}{hint}"
        ) from None


def in_process_redis() -> redis.Redis:
    from dcrawl._frontier.in_process import InProcessRedis  # fakeredis is slow to load

    return InProcessRedis()


@contextlib.contextmanager
def private_redis(ended: Future[None]) -> Iterator[str]:
    """Yield the URL of a new server that only this user can reach. It ends with this process.

    `ended` gets its result as soon as the server is gone, for whatever reason.
    """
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
    supervisor = subprocess.Popen(
        ["/bin/sh", "-c", _SUPERVISOR_SCRIPT, "dcrawl-redis", str(folder), program, *settings],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        start_new_session=True,  # Ctrl-C is for the crawl, which needs Redis to wind down
    )

    def watch() -> None:
        assert supervisor.stdout
        with supervisor.stdout:
            supervisor.stdout.read()
        ended.set_result(None)

    threading.Thread(target=watch, name="dcrawl redis", daemon=True).start()
    try:
        _wait_until_up(f"unix://{socket}", program)
        yield f"unix://{socket}"
    finally:
        assert supervisor.stdin
        supervisor.stdin.close()
        supervisor.wait()


def _wait_until_up(url: str, program: str) -> None:
    deadline = time.monotonic() + _START_UP_SECONDS
    with connect(url) as client:
        while time.monotonic() < deadline:
            with contextlib.suppress(exceptions.ConnectionError):
                client.ping()
                return
            time.sleep(0.001)
    raise DcrawlError(f"{program} did not start")
