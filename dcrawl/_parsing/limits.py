"""Limits that the child process puts on itself. They hold even in the middle of a call to C."""

import os
import resource
import signal
import sys
import threading
import time
from pathlib import Path
from typing import NoReturn

from dcrawl._parsing.messages import ParseJob

# Exit statuses.
OUT_OF_MEMORY = 3
RETIRED = 4  # between two jobs

_MB = 1024 * 1024
# The memory of a large tree often stays with the process, and would count against later pages.
MOST_BYTES_BETWEEN_JOBS = 128 * _MB
SECONDS_FOR_DOCUMENT = 20
SECONDS_FOR_ASSET = 6
_WATCH_INTERVAL = 0.01
_STATM = Path("/proc/self/statm")


def seconds_for(job: ParseJob, size: int) -> tuple[float, float]:
    """Return the CPU time from a job's start until its links are due, and until its content is.

    Ordinary pages take milliseconds. A page that passes a limit gets one more job, for less.
    """
    for_tree = 2 + size / (32 * _MB)
    if job.flat:  # this takes linear time, and is the last chance for the links
        return 4 * for_tree, 4
    return for_tree, for_tree if job.content_only else max(6, 2 * for_tree)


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

    def __init__(self) -> None:
        self._statm = os.open(_STATM, os.O_RDONLY)
        # Some systems map hundreds of megabytes that take no memory, such as a file of all locales.
        mapped, resident = self._sizes()
        self._unused = mapped - resident

    def used(self) -> int:
        return self._sizes()[0] - self._unused

    def set(self, limit: int) -> None:
        limit += self._unused
        _, hard = resource.getrlimit(resource.RLIMIT_AS)
        soft = limit if hard == resource.RLIM_INFINITY else min(limit, hard)
        resource.setrlimit(resource.RLIMIT_AS, (soft, hard))

    def _sizes(self) -> list[int]:
        pages = os.pread(self._statm, 100, 0).split()[:2]
        return [int(count) * resource.getpagesize() for count in pages]


class MemoryWatch:
    """Ends the process once it has passed the limit.

    This is for macOS, where a process's address space says nothing about its memory. The parser
    releases the GIL, so this thread runs while a tree grows.
    """

    def __init__(self) -> None:
        self._limit = bytes_for_page(0)
        threading.Thread(target=self._watch, daemon=True).start()

    def used(self) -> int:
        """Return the peak so far, which is all that the system tells."""
        unit = 1 if sys.platform == "darwin" else 1024
        return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * unit

    def set(self, limit: int) -> None:
        self._limit = limit

    def _watch(self) -> NoReturn:
        while self.used() <= self._limit:
            time.sleep(_WATCH_INTERVAL)
        os._exit(OUT_OF_MEMORY)


def memory_limit() -> AddressSpaceLimit | MemoryWatch:
    return AddressSpaceLimit() if sys.platform == "linux" and _STATM.exists() else MemoryWatch()
