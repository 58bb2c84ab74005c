"""Opening the port, and serving on it until a signal comes."""

import logging
import signal
import socket
import sys
from ipaddress import ip_address

import uvicorn

from dcrawl._model.errors import DcrawlError, InvalidOption, RedisUnavailable
from dcrawl._server.app import create_app
from dcrawl._server.fleet import Fleet
from dcrawl._server.settings import Settings

log = logging.getLogger("dcrawl")

_GRACE = 5  # seconds for open requests, after a signal


def run(settings: Settings, port: int) -> None:
    with listen(settings, port) as listener:
        _try_redis(settings.redis_url)
        server = make_server(settings)
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        # uvicorn winds down, and then raises the signal again.
        signal.signal(signal.SIGTERM, lambda *_: sys.exit())
        log.info("serving on http://%s:%d/", host, listener.getsockname()[1])
        server.run([listener])


def _try_redis(url: str) -> None:
    """Raise for a wrong URL or password. Only warn if Redis cannot be reached."""
    try:
        Fleet(url).check()
    except RedisUnavailable as error:
        log.warning("%s; serving all the same", error)


def listen(settings: Settings, port: int) -> socket.socket:
    try:
        found = socket.getaddrinfo(settings.host, port, type=socket.SOCK_STREAM)
    except (OSError, ValueError):
        problem = f"must be an address or a name of this machine, not {settings.host!r}"
        raise InvalidOption("host", problem) from None
    family, kind, protocol, _, address = min(found, key=lambda each: each[0] != socket.AF_INET)
    if not settings.token and not ip_address(address[0]).is_loopback:
        problem = f"{settings.host} would let anyone in: set DCRAWL_TOKEN, or stay on loopback"
        raise InvalidOption("host", problem)
    try:
        listener = socket.create_server(address, family=family)
    except OSError as error:
        cause = str(error.strerror).partition(" (")[0].lower()
        raise DcrawlError(f"cannot listen on {settings.host}, port {port}: {cause}") from None
    # asyncio turns Nagle's algorithm off only for sockets that name their protocol.
    return socket.socket(family, kind, protocol, listener.detach())


def make_server(settings: Settings) -> uvicorn.Server:
    config = uvicorn.Config(
        create_app(settings),
        ws="none",
        lifespan="off",
        log_level="warning",
        proxy_headers=False,
        server_header=False,
        timeout_graceful_shutdown=_GRACE,
    )
    return uvicorn.Server(config)
