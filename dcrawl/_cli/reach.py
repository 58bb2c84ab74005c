"""What other workers must be able to reach, if they are to help `dcrawl crawl --redis`."""

import socket
from collections.abc import Collection, Sequence
from ipaddress import ip_address

from dcrawl._frontier.entries import NeededReach
from dcrawl._frontier.registry import FEW_SITES
from dcrawl._model.options import Options
from dcrawl._transport.addresses import is_public, literal_address, look_up
from dcrawl._transport.environment import Environment, named_roots
from dcrawl._web.urls import hostname_of, normalize, origin_of


def reach_of(seeds: Sequence[str], options: Options) -> NeededReach:
    environment = Environment()
    proxies = {origin: environment.proxy_for(origin) for origin in set(map(origin_of, seeds))}
    peers = set(map(_as_origin, options.proxies)) or {
        _as_origin(proxy) if proxy else origin for origin, proxy in proxies.items()
    }
    addresses, are_all_known = _addresses_of(peers)
    is_local = any(ip.is_loopback or ip.is_unspecified for ip in map(ip_address, addresses))
    is_all_public = are_all_known and all(map(is_public, addresses))
    has_https = any(origin.startswith("https:") for origin in proxies)
    return NeededReach(
        private_addresses=not (is_all_public or options.public_only),
        machine=socket.gethostname() if is_local else None,
        proxy=not options.proxy and any(proxies.values()),
        roots=has_https and bool(named_roots()) and not (options.cacert or options.insecure),
    )


def _as_origin(proxy: str) -> str:
    """Return "" for a proxy that cannot be used, which each request then reports."""
    url = normalize(f"http://{proxy.rpartition('://')[2].rpartition('@')[2]}")
    return origin_of(url) if url else ""


def _addresses_of(origins: Collection[str]) -> tuple[list[str], bool]:
    """Return their addresses, and whether those are all: many names are not looked up."""
    literals = {hostname_of(f"{origin}/"): literal_address(origin) for origin in origins if origin}
    addresses = [address for address in literals.values() if address]
    names = {host for host, address in literals.items() if not address}
    if len(names) > FEW_SITES:
        return addresses, False
    return [*addresses, *(address for found in look_up(names).values() for address in found)], True
