"""Fetch settings from the environment: proxies, trusted certificates and the open-file limit.

libcurl and requests would each read these variables differently, so they are read here once and
passed to both.
"""

import contextlib
import functools
import ipaddress
import os
import resource
import ssl
from urllib.parse import urlsplit

from dcrawl._web.urls import hostname_of

_MAX_KEPT_CONNECTIONS = 2048

# These variants leave it to the proxy to resolve a site's name.
_REMOTE_DNS_SCHEMES = {"socks4": "socks4a", "socks5": "socks5h"}


class Environment:
    def __init__(self) -> None:
        self.trusted_roots = _trusted_roots()  # a PEM file, or a directory in OpenSSL's layout
        self.kept_connections = _kept_connections()
        self._http_proxy = _setting("http_proxy") or _setting("all_proxy")
        self._https_proxy = _setting("https_proxy") or _setting("all_proxy")
        self.has_proxy = bool(self._http_proxy or self._https_proxy)
        self._no_proxy = _setting("no_proxy").lower().replace(",", " ").split()

    def proxy_for(self, url: str) -> str | None:
        proxy = self._https_proxy if url.startswith("https:") else self._http_proxy
        if not proxy:
            return None
        authority = url.split("/", 3)[2]
        return None if any(_exempts(rule, authority) for rule in self._no_proxy) else proxy


@functools.lru_cache(maxsize=64)
def normalize_proxy(proxy: str) -> str:
    """Fill in curl's default scheme and port. Raises ValueError if the proxy URL is unusable."""
    parts = urlsplit(proxy if "://" in proxy else f"http://{proxy}")
    scheme = _REMOTE_DNS_SCHEMES.get(parts.scheme, parts.scheme)
    if scheme not in ("http", "https", "socks4a", "socks5h"):
        raise ValueError("unknown kind of proxy")
    if not (parts.hostname and proxy.isascii() and proxy.isprintable()):
        raise ValueError("malformed proxy URL")
    if parts.port is None:
        return f"{scheme}://{parts.netloc.rstrip(':')}:{443 if scheme == 'https' else 1080}"
    return f"{scheme}://{parts.netloc}"


def _setting(name: str) -> str:
    return os.environ.get(name) or os.environ.get(name.upper(), "")


@functools.lru_cache(maxsize=4096)
def _exempts(rule: str, authority: str) -> bool:
    """Whether a `no_proxy` rule matches: `*`, a network, or a domain with an optional port."""
    host = hostname_of(f"http://{authority}/")
    with contextlib.suppress(ValueError):
        network = ipaddress.ip_network(rule.strip("[]"), strict=False)
        return ipaddress.ip_address(host.strip("[]")) in network
    suffix = "." + rule.lstrip("*.")
    return rule == "*" or f".{host}".endswith(suffix) or f".{authority}".endswith(suffix)


def named_roots() -> str | None:
    """Return the path of the certificates that the environment says to trust, if it names any."""
    names = "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"
    return next(filter(None, map(os.environ.get, names)), None)


def _trusted_roots() -> str:
    if path := named_roots():
        return path
    if system_bundle := ssl.get_default_verify_paths().cafile:
        return system_bundle
    import certifi  # slow to import, and seldom needed

    return certifi.where()


def _kept_connections() -> int:
    """Return how many idle connections to keep, leaving file descriptors for the busy ones."""
    allowed, _ = resource.getrlimit(resource.RLIMIT_NOFILE)
    if allowed == resource.RLIM_INFINITY:
        return _MAX_KEPT_CONNECTIONS
    return min(_MAX_KEPT_CONNECTIONS, allowed // 2)
