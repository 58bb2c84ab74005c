"""Stand-ins for a session's adapters, so that we choose the connections and it stays as it is.

A stand-in is of the adapter's own class and shares its attributes, so a subclass's methods and
state work as ever. Only the connection pools are the stand-in's own.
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

# The path of the roots to trust, or False to trust anyone.
_Verify = str | Literal[False]


class Adapters:
    """The stand-ins of one transport, and what they share."""

    def __init__(self, kept_connections: int, usual_trust: Callable[[], _Verify]) -> None:
        self.usual_trust = usual_trust
        self.lock = threading.RLock()
        self._kept_connections = kept_connections
        self._idle = IdleConnections(kept_connections)
        self._stand_ins: dict[BaseAdapter, BaseAdapter] = {}
        self._tls_contexts: dict[_Verify, ssl.SSLContext] = {}

    def stand_in_for(self, adapter: BaseAdapter) -> BaseAdapter:
        """An adapter that has no urllib3 pools is used as it is."""
        if not (isinstance(adapter, HTTPAdapter) and hasattr(adapter, "poolmanager")):
            return adapter
        with self.lock:
            if adapter not in self._stand_ins:
                self._stand_ins[adapter] = _StandIn.of(adapter, self)
            return self._stand_ins[adapter]

    def with_crawling_pools(self, original: PoolManager) -> PoolManager:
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
        # We come between a subclass and HTTPAdapter, so that whatever it overrides still wins.
        kind = type(adapter)
        bases = (cls,) if kind is HTTPAdapter else (kind, cls)
        stand_in: _StandIn = object.__new__(type(kind.__name__, bases, {}))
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
        """requests takes the URL apart, and loses a last `?` or `;` in putting it together."""
        url = str(request.url)
        is_forwarded = not super().request_url(request, proxies).startswith("/")
        return url if is_forwarded else "/" + url.split("/", 3)[3]

    def cert_verify(self, conn: Any, url: str, verify: Any, cert: Any) -> None:
        """Share a TLS context where we may: urllib3 would parse the roots for each connection."""
        has_own_tls = cert or self.poolmanager.connection_pool_kw.keys() - {"maxsize", "block"}
        has_tls_proxy = conn.proxy and conn.proxy.scheme == "https"
        # requests keeps a pool for each value of `verify`, so no other request meets these changes.
        if current.trust is not None and has_tls_proxy and conn.proxy_config.ssl_context is None:
            # What a request trusts is for its site. The proxy is verified as ever.
            context = self._adapters.tls_context(self._adapters.usual_trust())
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
            # urllib3 would write this request's trust into the adapter's own context, for good.
            conn.conn_kw["ssl_context"] = None
        # requests goes by the URL's scheme, and would not verify an https proxy for http URLs.
        super().cert_verify(conn, f"{conn.scheme}://", verify, cert)  # type: ignore[no-untyped-call]


def _tls_context(trusted_roots: _Verify) -> ssl.SSLContext:
    if trusted_roots is False:
        return create_urllib3_context(cert_reqs=ssl.CERT_NONE)
    # libcurl's flags. urllib3's own depend on the version of Python.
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
