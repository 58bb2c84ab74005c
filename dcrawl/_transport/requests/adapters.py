"""Stand-ins for a session's adapters, which use our connections and leave the session unchanged.

A stand-in shares the adapter's attributes and runs its overridden methods. Only the connection
pools are its own.
"""

import copy
import ssl
import threading
from collections.abc import Callable
from pathlib import Path
from typing import Any, Literal

from requests import PreparedRequest
from requests.adapters import BaseAdapter, HTTPAdapter
from requests.exceptions import SSLError
from urllib3 import PoolManager
from urllib3.util import create_urllib3_context

from dcrawl._transport.requests.connections import IdleConnections, crawling_pool, current

# The path of the CA certificates to trust, or False to skip verification.
_Verify = str | Literal[False]


class Adapters:
    """The stand-ins of one transport, and what they share."""

    def __init__(self, kept_connections: int, default_trust: Callable[[], _Verify]) -> None:
        self.default_trust = default_trust
        self.lock = threading.RLock()
        self._kept_connections = kept_connections
        self._idle = IdleConnections(kept_connections)
        self._stand_ins: dict[BaseAdapter, BaseAdapter] = {}
        self._tls_contexts: dict[_Verify, ssl.SSLContext] = {}

    def stand_in_for(self, adapter: BaseAdapter) -> BaseAdapter:
        """Return the adapter's stand-in, or the adapter itself if it has no urllib3 pools."""
        if not (isinstance(adapter, HTTPAdapter) and hasattr(adapter, "poolmanager")):
            return adapter
        with self.lock:
            if adapter not in self._stand_ins:
                self._stand_ins[adapter] = _StandIn.of(adapter, self)
            return self._stand_ins[adapter]

    def with_crawling_pools(self, original: PoolManager) -> PoolManager:
        """Return a copy of a pool manager that makes our pools and connections."""
        manager = copy.copy(original)
        manager.pools = PoolManager(num_pools=self._kept_connections).pools
        # No limit for one host: the caller limits busy connections, and `_idle` the rest.
        manager.connection_pool_kw = original.connection_pool_kw | {"maxsize": 0, "block": False}
        manager.pool_classes_by_scheme = {
            scheme: crawling_pool(pool, self._idle)
            for scheme, pool in original.pool_classes_by_scheme.items()
        }
        return manager

    def tls_context(self, verify: _Verify) -> ssl.SSLContext:
        with self.lock:
            if verify not in self._tls_contexts:
                self._tls_contexts[verify] = _tls_context(verify)
            return self._tls_contexts[verify]

    def close(self) -> None:
        self._idle.close()


class _StandIn(HTTPAdapter):
    # Slots take precedence over the shared `__dict__`, which keeps these three apart from it.
    __slots__ = ("_adapters", "poolmanager", "proxy_manager")

    _adapters: Adapters

    @classmethod
    def of(cls, adapter: HTTPAdapter, adapters: Adapters) -> "_StandIn":
        kind = type(adapter)
        # A user's subclass needs a class made at run time. Its `send` ends in `super().send`,
        # which a wrapper cannot reach into, and patching the adapter would change the session.
        # Ours comes after it in the bases, so that its overrides still win.
        mixed = cls if kind is HTTPAdapter else type(kind.__name__, (kind, cls), {})
        stand_in: _StandIn = object.__new__(mixed)
        stand_in.__dict__ = adapter.__dict__
        stand_in._adapters = adapters
        stand_in.poolmanager = adapters.with_crawling_pools(adapter.poolmanager)
        stand_in.proxy_manager = {}
        return stand_in

    def proxy_manager_for(self, proxy: str, **proxy_kwargs: Any) -> Any:
        with self._adapters.lock:
            if proxy not in self.proxy_manager:
                manager = super().proxy_manager_for(proxy, **proxy_kwargs)
                self.proxy_manager[proxy] = self._adapters.with_crawling_pools(manager)
            return self.proxy_manager[proxy]

    def request_url(self, request: PreparedRequest, proxies: Any) -> str:
        """Return the request target unchanged. requests would drop a trailing `?` or `;`."""
        url = str(request.url)
        is_forwarded = not super().request_url(request, proxies).startswith("/")
        return url if is_forwarded else "/" + url.split("/", 3)[3]

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Share a TLS context if possible, or urllib3 parses the roots for each connection."""
        has_own_tls = cert or self.poolmanager.connection_pool_kw.keys() - {"maxsize", "block"}
        has_tls_proxy = conn.proxy and conn.proxy.scheme == "https"
        # requests keeps a pool for each value of `verify`, so these changes affect no other
        # request.
        if current.trust is not None and has_tls_proxy and conn.proxy_config.ssl_context is None:
            # A request's own certificates apply to its site. Verify the proxy with the defaults.
            context = self._adapters.tls_context(self._adapters.default_trust())
            conn.conn_kw["proxy_config"] = conn.proxy_config._replace(ssl_context=context)
        if (
            conn.scheme == "https"
            and (isinstance(verify, str) or verify is False)
            and not (has_own_tls or has_tls_proxy)
        ):
            conn.conn_kw["ssl_context"] = self._adapters.tls_context(verify)
            conn.ca_certs = conn.ca_cert_dir = None
            return
        if current.trust is not None:
            # Otherwise urllib3 would add this request's certificates to the adapter's own context.
            conn.conn_kw["ssl_context"] = None
        # requests goes by the URL's scheme, and would not verify an https proxy for http URLs.
        super().cert_verify(conn, f"{conn.scheme}://", verify, cert)  # type: ignore[no-untyped-call]


def _tls_context(trusted_roots: _Verify) -> ssl.SSLContext:
    if trusted_roots is False:
        return create_urllib3_context(cert_reqs=ssl.CERT_NONE)
    # Use the same flags as libcurl. urllib3's own depend on the version of Python.
    flags = ssl.VERIFY_X509_TRUSTED_FIRST | ssl.VERIFY_X509_PARTIAL_CHAIN
    context = create_urllib3_context(verify_flags=flags)
    try:
        if Path(trusted_roots).is_dir():
            context.load_verify_locations(capath=trusted_roots)
        else:
            context.load_verify_locations(cafile=trusted_roots)
    except OSError as error:
        raise SSLError(f"cannot read {trusted_roots}") from error
    return context
