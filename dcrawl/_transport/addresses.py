"""Which addresses are public, by IANA's registries of special-purpose addresses.

`ipaddress.is_global` would not do: its answers vary with the version of Python, and it passes
multicast addresses and private ones behind NAT64.
"""

import functools
import socket
from concurrent.futures import ThreadPoolExecutor, wait
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

from dcrawl._web.urls import hostname_of, normalize, origin_of

_LOOK_UP_TIME = 5.0  # seconds, for all names of one call
_LOOK_UPS_AT_ONCE = 32

_NAT64 = ip_network("64:ff9b::/96")
_GLOBAL_UNICAST = ip_network("2000::/3")
_NOT_PUBLIC = [
    ip_network(network)
    for network in (
        "0.0.0.0/8",  # this host
        "10.0.0.0/8",
        "100.64.0.0/10",  # carrier-grade NAT
        "127.0.0.0/8",
        "169.254.0.0/16",  # link-local
        "172.16.0.0/12",
        "192.0.0.0/24",  # protocol assignments
        "192.0.2.0/24",  # documentation
        "192.88.99.0/24",  # 6to4 relays
        "192.168.0.0/16",
        "198.18.0.0/15",  # benchmarking
        "198.51.100.0/24",  # documentation
        "203.0.113.0/24",  # documentation
        "224.0.0.0/3",  # multicast, reserved and broadcast
        "2001::/23",  # protocol assignments, Teredo among them
        "2001:db8::/32",  # documentation
        "3fff::/20",  # documentation
    )
]


@functools.lru_cache(maxsize=4096)
def is_public(address: str) -> bool:
    """Whether `address` is a public IP address. False for text that is not an address."""
    try:
        ip = ip_address(address)
    except ValueError:
        return False
    if isinstance(ip, IPv6Address):
        translated = IPv4Address(ip.packed[-4:]) if ip in _NAT64 else None
        ip = ip.ipv4_mapped or ip.sixtofour or translated or ip
    is_unicast = ip.version == 4 or ip in _GLOBAL_UNICAST
    return is_unicast and not any(ip in network for network in _NOT_PUBLIC)


def has_private_host(url: str) -> bool:
    """Whether the URL's host is a localhost name or a non-public address. Makes no DNS look-up."""
    address = literal_address(origin_of(url))
    return address is not None and not is_public(address)


@functools.lru_cache(maxsize=4096)
def literal_address(origin: str) -> str | None:
    # Normalise the host as a browser does, since a proxy may read `0x7f.1` as an address.
    host = hostname_of(normalize(origin) or origin).rstrip(".")
    if f".{host}".endswith(".localhost"):
        return "127.0.0.1"
    try:
        return str(ip_address(host.strip("[]")))
    except ValueError:
        return None


def look_up(hosts: set[str]) -> dict[str, list[str]]:
    """Return the addresses of the hosts that resolve in time."""
    threads = ThreadPoolExecutor(_LOOK_UPS_AT_ONCE)
    asked = {threads.submit(socket.getaddrinfo, host.strip("[]"), None): host for host in hosts}
    answered, _ = wait(asked, _LOOK_UP_TIME)
    threads.shutdown(wait=False, cancel_futures=True)
    return {
        asked[answer]: [str(address[0]) for *_, address in answer.result()]
        for answer in answered
        if not answer.exception()
    }
