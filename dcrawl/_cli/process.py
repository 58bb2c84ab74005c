"""Process-wide settings for the `dcrawl` command. The library leaves them alone."""

import contextlib
import gc
import resource
import sys
from dataclasses import dataclass

_FILES_WANTED = 65_536
_OBJECTS_BETWEEN_COLLECTIONS = 20_000

_M_TOP_PAD, _M_MMAP_THRESHOLD = -2, -3
_HEAP_TO_SPARE = 16 * 1024 * 1024


@dataclass
class Process:
    """What a command reports back to `main`, through click's context."""

    may_run_handlers: bool = False  # which may leave files for the last collection to close


def collect_seldom() -> None:
    """Collect garbage less often: imports and crawls make many objects, and few cycles."""
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)


def skip_last_collection() -> None:
    """Exit sooner, by keeping the interpreter from collecting garbage as it shuts down."""
    gc.freeze()


def prepare_for_crawling() -> None:
    _allow_more_sockets()
    _keep_freed_memory()


def _allow_more_sockets() -> None:
    """Raise the limit on open files, since the usual 256 or 1,024 is too few for a worker."""
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = _FILES_WANTED if hard == resource.RLIM_INFINITY else min(hard, _FILES_WANTED)
    if 0 <= soft < wanted:
        with contextlib.suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_NOFILE, (wanted, hard))


def _keep_freed_memory() -> None:
    """Keep glibc from returning each page's memory to the kernel, only to ask for it again."""
    import ctypes

    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_TOP_PAD, _HEAP_TO_SPARE)
        mallopt(_M_MMAP_THRESHOLD, _HEAP_TO_SPARE)
