"""An answer that all who ask at about the same time share."""

import threading
import time
from collections.abc import Callable
from typing import Generic, NamedTuple, TypeVar

T = TypeVar("T")


class _Kept(NamedTuple, Generic[T]):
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
        self._kept: _Kept[T] | None = None

    def get(self, compute: Callable[[], T], version: object = None) -> T:
        """A value of another `version` is never given. One that is being renewed may be."""
        kept = self._of(version)
        if kept and self._lock.locked() and time.monotonic() < kept.until + self._longest:
            return kept.value
        with self._lock:
            began = time.monotonic()
            if (kept := self._of(version)) and began < kept.until:
                return kept.value
            value = compute()
            now = time.monotonic()
            life = min(max(self._cost_factor * (now - began), self._shortest), self._longest)
            self._kept = _Kept(value, version, now + life)
            return value

    def _of(self, version: object) -> _Kept[T] | None:
        kept = self._kept
        return kept if kept and kept.version == version else None
