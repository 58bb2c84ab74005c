"""Limits that the child process puts on itself. They hold even in the middle of a call to C."""

import os
import resource
import signal
import sys
import threading
import time
from typing import NoReturn

OUT_OF_MEMORY = 3  # the exit status
_MB = 1024 * 1024
_WATCH_INTERVAL = 0.01


def seconds_for_links(size: int) -> float:
    """Return the CPU time for a page's tree and links. Ordinary pages take milliseconds."""
    return 2 + size / (16 * _MB)


def seconds_for_page(size: int) -> float:
    """Return the CPU time for all work on a page, with its content."""
    return max(6.0, 1.5 * seconds_for_links(size))


def bytes_for_page(size: int) -> int:
    """Return the memory that the process may have. It grows only with a raised --max-bytes."""
    return max(340 * _MB, 10 * size)


def limit_time(seconds: float) -> None:
    """Have the kernel end the process after so much more CPU time."""
    signal.setitimer(signal.ITIMER_PROF, max(seconds, 0.001))


def lift_time_limit() -> None:
    signal.setitimer(signal.ITIMER_PROF, 0)


class AddressSpaceLimit:
    """Makes allocations past the limit fail."""

    def set(self, limit: int) -> None:
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))


class MemoryWatch:
    """Ends the process once it has passed the limit.

    This is for macOS, where a process's address space says nothing about its memory. The parser
    releases the GIL, so this thread runs while a tree grows.
    """

    def __init__(self) -> None:
        self._limit = bytes_for_page(0)
        threading.Thread(target=self._watch, daemon=True).start()

    def set(self, limit: int) -> None:
        self._limit = max(self._limit, limit)  # since the peak that it watches never falls

    def _watch(self) -> NoReturn:
        unit = 1 if sys.platform == "darwin" else 1024
        while resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit <= self._limit:
            time.sleep(_WATCH_INTERVAL)
        os._exit(OUT_OF_MEMORY)


def memory_limit() -> AddressSpaceLimit | MemoryWatch:
    return AddressSpaceLimit() if sys.platform == "linux" else MemoryWatch()
