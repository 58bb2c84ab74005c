"""Settings for a process that is all dcrawl's. As a library it leaves them alone."""

import contextlib
import ctypes
import gc
import resource
import sys

_FILES_WANTED = 65_536
_OBJECTS_BETWEEN_COLLECTIONS = 20_000  # a crawl makes next to no cycles

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3
_HEAP_TO_SPARE = 16 * 1024 * 1024


def prepare_for_crawling() -> None:
    _allow_more_sockets()
    _keep_freed_memory()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def _allow_more_sockets() -> None:
    """The usual soft limit, 256 or 1,024 files, is less than a worker's connections may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _keep_freed_memory() -> None:
    """glibc would give each page's tree back to the kernel, and fault it in again for the next."""
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TOP_PAD, _HEAP_TO_SPARE)
        mallopt(_M_MMAP_THRESHOLD, _HEAP_TO_SPARE)
