"""A cached value, shared by the requests that ask for it at about the same time."""

import threading
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class _Cached(NamedTuple, Generic[T]):
    value: T
    version: object
    until: float


class CachedValue(Generic[T]):
    """Keeps a value `cost_factor` times as long as it took to compute, within two bounds."""

    def __init__(
        self, shortest: float = 0.25, longest: float = 5.0, cost_factor: float = 20
    ) -> None:
        self._shortest = shortest
        self._longest = longest
        self._cost_factor = cost_factor
        self._lock = threading.Lock()
        self._cached: _Cached[T] | None = None

    def get(self, compute: Callable[[], T], version: object = None) -> T:
        """Return the value of this `version`. While one thread renews it, others get the old."""
        cached = self._of_version(version)
        if cached and self._lock.locked() and time.monotonic() < cached.until + self._longest:
            return cached.value
        with self._lock:
            began = time.monotonic()
            if (cached := self._of_version(version)) and began < cached.until:
                return cached.value
            value = compute()
            now = time.monotonic()
            life = min(max(self._cost_factor * (now - began), self._shortest), self._longest)
            self._cached = _Cached(value, version, now + life)
            return value

    def _of_version(self, version: object) -> _Cached[T] | None:
        cached = self._cached
        return cached if cached and cached.version == version else None
