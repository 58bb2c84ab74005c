"""Connects to the primary that Redis Sentinel names, and follows it through a failover."""

import time
from collections.abc import Mapping
from typing import Any
from urllib.parse import SplitResult, unquote, urlsplit

import redis
from redis import exceptions
from redis.connection import parse_url
from redis.sentinel import MasterNotFoundError, Sentinel, SentinelConnectionPool

from dcrawl._model.errors import DcrawlError, InvalidInput, hide_password

_DEFAULT_PORT = 26379
_LOGIN = "username", "password"

# In seconds.
_SENTINEL_TIMEOUT = 2.0
_CHECK_INTERVAL = 1.0
_CHECK_INTERVAL_WITHOUT_SENTINELS = 30.0


class Sentinels(Sentinel):
    """The sentinels of a URL. Unlike redis-py's, they say why they name no primary."""

    def __init__(self, url: str, defaults: Mapping[str, Any]) -> None:
        parts = urlsplit(url)
        login, at, hosts = parts.netloc.rpartition("@")
        service, _, database = parts.path.strip("/").partition("/")
        try:
            self.addresses = [_address_of(urlsplit(f"//{host}")) for host in hosts.split(",")]
            if not service or int(database or 0) < 0:
                raise ValueError
        except ValueError:
            raise InvalidInput(
                f"{hide_password(url)!r} is not a Sentinel URL, such as"
                " redis+sentinel://host1:26379,host2:26379/SERVICE/0"
            ) from None
        self.service = unquote(service)

        given = parse_url(f"redis://{login}{at}/{database}?{parts.query}")  # type: ignore[no-untyped-call]
        settings = {**defaults, **given, "ssl": parts.scheme.startswith("rediss")}
        own_login = {name: settings.pop(f"sentinel_{name}", None) for name in _LOGIN}
        # Sentinels without a login of their own get the primary's, but only if they ask for one.
        self._spare_login = None if own_login["password"] else {n: given.get(n) for n in _LOGIN}
        shared = {k: v for k, v in settings.items() if k.startswith(("ssl", "driver_info"))}
        timeouts = dict.fromkeys(("socket_timeout", "socket_connect_timeout"), _SENTINEL_TIMEOUT)
        super().__init__(self.addresses, sentinel_kwargs=shared | timeouts | own_login, **settings)

    def primary(self) -> redis.Redis:
        client: redis.Redis = self.master_for(self.service, connection_pool_class=_FollowingPool)
        return client

    def discover_master(self, service_name: str) -> tuple[str, int]:
        known: set[str] = set()
        failures: list[exceptions.RedisError] = []
        for sentinel in list(self.sentinels):
            try:
                services = self._services_of(sentinel)
            except exceptions.RedisError as error:
                failures.append(error)
                continue
            known |= services.keys()
            state = services.get(service_name)
            if state and not (state["is_sdown"] or state["is_odown"]):
                self.sentinels = sorted(self.sentinels, key=lambda other: other is not sentinel)
                return state["ip"], state["port"]
        raise _why_no_primary(service_name, known, failures, len(self.sentinels))

    def _services_of(self, sentinel: Any) -> dict[str, Any]:
        try:
            return dict(sentinel.sentinel_masters())
        except exceptions.AuthenticationError:
            if not (self._spare_login and self._spare_login["password"]):
                raise
        self.sentinel_kwargs.update(self._spare_login)
        sentinel.connection_pool.connection_kwargs.update(self._spare_login)
        sentinel.connection_pool.reset()
        return dict(sentinel.sentinel_masters())


class _FollowingPool(SentinelConnectionPool):
    """Asks for the primary now and then, and not only when a connection has failed.

    An old primary that was frozen or cut off takes writes until the sentinels demote it, and then
    loses them. A crawl could seem to end there.
    """

    _check_at = 0.0

    def get_connection(self, *args: Any, **options: Any) -> Any:
        if self.master_address and time.monotonic() >= self._check_at:
            self._check_at = time.monotonic() + _CHECK_INTERVAL
            try:  # if the address has changed, this drops the connections to the old one
                self.proxy.get_master_address()  # type: ignore[no-untyped-call]
            except MasterNotFoundError:  # a failover is under way, and may end at any moment
                self._check_at = 0.0
                raise
            except (exceptions.ConnectionError, DcrawlError):
                self._check_at = time.monotonic() + _CHECK_INTERVAL_WITHOUT_SENTINELS
        return super().get_connection(*args, **options)


def _address_of(host: SplitResult) -> tuple[str, int]:
    if not host.hostname:
        raise ValueError
    return host.hostname, host.port or _DEFAULT_PORT


def _why_no_primary(
    service: str, known: set[str], failures: list[exceptions.RedisError], asked: int
) -> Exception:
    """Return a DcrawlError for a mistake, and a ConnectionError if waiting may help."""
    if service in known:
        return MasterNotFoundError(f"the primary of {service!r} is down, and has no successor yet")
    if len(failures) < asked:
        others = ", ".join(sorted(known)) or "none"
        words = f"the sentinels know no service named {service!r} (they know {others})"
        return exceptions.ConnectionError(words) if failures else DcrawlError(words)
    if all(isinstance(error, exceptions.AuthenticationError) for error in failures):
        return DcrawlError(
            "the sentinels need a password, or refused the one given: add ?sentinel_password=…"
        )
    if all(isinstance(error, exceptions.ResponseError) for error in failures):
        return DcrawlError(f"the Redis URL must name sentinels, but one answered: {failures[0]}")
    return exceptions.ConnectionError(f"no sentinel answers ({str(failures[-1]).rstrip('.')})")
