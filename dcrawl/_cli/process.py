"""Settings for a process that is all dcrawl's. As a library it leaves them alone."""

import contextlib
import gc
import resource
import sys

_FILES_WANTED = 65_536
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3
_HEAP_TO_SPARE = 16 * 1024 * 1024


def collect_seldom() -> None:
    """Imports and crawls make many objects, and next to no garbage in cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def skip_last_collection() -> None:
    """Unless a user's handler may have run here, and left a file for that collection to close."""
    if "dcrawl._handlers" not in sys.modules:
        gc.freeze()


def prepare_for_crawling() -> None:
    _allow_more_sockets()
    _keep_freed_memory()


def _allow_more_sockets() -> None:
    """The usual soft limit, 256 or 1,024 files, is less than a worker's connections may need."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _keep_freed_memory() -> None:
    """glibc would give each page's tree back to the kernel, and fault it in again for the next."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TOP_PAD, _HEAP_TO_SPARE)
        mallopt(_M_MMAP_THRESHOLD, _HEAP_TO_SPARE)
