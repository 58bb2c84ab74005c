"""Bounds the bytes of the bodies that a fetcher holds, by making large transfers wait.

Large bodies share some room. Once that is full, only a few go on, each in a *lane* in which it may
grow to its own limit. Those few always end, so the others cannot wait for ever.
"""

from __future__ import annotations

import threading
from collections.abc import Callable
from itertools import islice
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from dcrawl._transport.transfer import Transfer

# So much of each body is not counted, so that a small page neither waits nor pays for the budget.
FREE_BYTES = 256 * 1024
SHARED_BYTES = 64 * 1024 * 1024
LANES = 4


class BodyBudget:
    """Any thread may call `take`. The rest is for the fetcher's own."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._room = SHARED_BYTES
        self._shares: dict[Transfer, int] = {}  # of every large transfer, oldest first
        self._lanes: set[Transfer] = set()
        self._waiting: dict[Transfer, Callable[[], None]] = {}

    @property
    def has_waiters(self) -> bool:
        return bool(self._waiting)

    def take(self, transfer: Transfer, size: int, resume: Callable[[], None]) -> bool:
        """Take room for `size` bytes. If there is none, call `resume` when there may be."""
        with self._lock:
            if transfer in self._lanes or transfer.is_abandoned:
                return True
            transfer.is_large = True
            self._shares.setdefault(transfer, 0)
            if size <= self._room:
                self._room -= size
                self._shares[transfer] += size
            elif len(self._lanes) < LANES:
                self._lanes.add(transfer)
            else:
                transfer.stop_clock()
                self._waiting[transfer] = resume
                return False
            return True

    def release(self, transfer: Transfer) -> None:
        """Give back a transfer's room. Its lane goes to the oldest of those that wait."""
        with self._lock:
            if transfer not in self._shares:
                return
            self._room += self._shares.pop(transfer)
            self._lanes.discard(transfer)
            waiting, self._waiting = self._waiting, {}
            in_line = (other for other in self._shares if other in waiting)
            self._lanes.update(islice(in_line, LANES - len(self._lanes)))
        for other, resume in waiting.items():
            other.start_clock()
            resume()
