"""Looks up host names for libcurl, with a thread for each name that is pending.

libcurl's own resolver works on ten names at a time, a limit that pycurl cannot raise. That holds a
broad crawl to about a hundred sites a second, and ten names that never answer stop it altogether.
"""

import functools
import math
import socket
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from time import monotonic
from typing import Generic, TypeVar

from dcrawl._transport.threads import Threads

Waiter = TypeVar("Waiter")

# Some name servers ignore queries for IPv6 addresses, and the system then sits on the IPv4 answer
# for many seconds. So a name that has taken this long is also looked up for IPv4 alone.
_IPV6_PATIENCE_SECONDS = 1.0


def needs_lookup(host: str) -> bool:
    """Return False for an IP address or a localhost name, which libcurl knows without asking."""
    is_address = ":" in host or host.replace(".", "").isdecimal()
    return not (is_address or f".{host}".rstrip(".").endswith(".localhost"))


@dataclass
class _Lookup(Generic[Waiter]):
    host: str
    ask_for_ipv4_at: float
    waiters: dict[Waiter, None] = field(default_factory=dict)  # in order


class Resolver(Generic[Waiter]):
    """Remembers no answer: libcurl caches addresses, and a retry should ask again."""

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._threads = Threads("dcrawl-resolve")
        self._pending: dict[str, _Lookup[Waiter]] = {}
        self._answers: deque[tuple[_Lookup[Waiter], list[str]]] = deque()

    def ask(self, host: str, waiter: Waiter) -> None:
        if host not in self._pending:
            self._pending[host] = _Lookup(host, monotonic() + _IPV6_PATIENCE_SECONDS)
            self._start(self._pending[host], socket.AF_UNSPEC)
        self._pending[host].waiters[waiter] = None

    def withdraw(self, host: str, waiter: Waiter) -> None:
        """Stop waiting. The look-up cannot be interrupted, and may serve a later request."""
        if lookup := self._pending.get(host):
            lookup.waiters.pop(waiter, None)

    def answers(self) -> Iterator[tuple[Waiter, list[str]]]:
        """Yield each waiter whose look-up has ended, with the addresses. It failed if none."""
        while self._answers:
            lookup, addresses = self._answers.popleft()
            if self._pending.get(lookup.host) is lookup:
                del self._pending[lookup.host]
                yield from ((waiter, addresses) for waiter in lookup.waiters)

    def sweep(self, now: float) -> None:
        for lookup in self._pending.values():
            if now >= lookup.ask_for_ipv4_at:
                lookup.ask_for_ipv4_at = math.inf
                self._start(lookup, socket.AF_INET)

    def close(self) -> None:
        self._threads.close()

    def _start(self, lookup: _Lookup[Waiter], family: int) -> None:
        def report(addresses: list[str]) -> None:
            if addresses or family == socket.AF_UNSPEC:  # only that one's failure is final
                self._answers.append((lookup, addresses))
                self._wake()

        self._threads.run(functools.partial(_addresses_of, lookup.host, family), report)


def _addresses_of(host: str, family: int) -> list[str]:
    try:
        # As bytes, since Python would apply its own IDNA rules to text.
        found = socket.getaddrinfo(host.encode(), None, family, socket.SOCK_STREAM)
    except OSError:
        return []
    return [str(address[0]) for *_, address in found]
