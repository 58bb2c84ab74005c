"""Times and interrupts users' code, and describes how it has failed."""

import ctypes
import re
import sys
import sysconfig
import threading
import time
import traceback
from dataclasses import dataclass
from pathlib import Path
from traceback import FrameSummary

import dcrawl
from dcrawl._spider import LoginExpired, Retry
from dcrawl._transport.details import tidy

_OUR_CODE = str(Path(dcrawl.__file__).with_name("_"))  # the start of each private module's path
_STANDARD_LIBRARY = sysconfig.get_path("stdlib")
_INSTALLED = re.compile(r"/(site|dist)-packages/")
_YIELDED_AT = re.compile(r'^Yielded in "(.+)", line (\d+)$', re.MULTILINE)
_LONGEST_MESSAGE = 300

INTERRUPT_INTERVAL = 0.5  # seconds, in which `finally` blocks can run
_MOST_INTERRUPTS = 3


class Stopwatch:
    def __init__(self) -> None:
        self._read_at = time.monotonic()

    def lap(self) -> float:
        """Return the seconds since the last lap, but at most one: the process may have frozen."""
        before, self._read_at = self._read_at, time.monotonic()
        return min(self._read_at - before, 1.0)


class HandlerTimeout(BaseException):
    """Raised inside code that has run out of time. `except Exception` does not catch it.

    A bare `except` in a loop does, and could then use up a core for ever. So a thread that has
    caught it several times in one call is put to sleep for good.
    """

    _raised = threading.local()

    def __init__(self) -> None:  # Python calls this on the interrupted thread
        self._raised.count = getattr(self._raised, "count", 0) + 1
        if self._raised.count > _MOST_INTERRUPTS:
            threading.Event().wait()

    @classmethod
    def reset(cls) -> None:
        """Start the count anew for this thread's next call."""
        cls._raised.count = 0


def interrupt(thread_id: int) -> None:
    """Raise HandlerTimeout in a thread, as soon as it next runs Python code."""
    arguments = ctypes.c_ulong(thread_id), ctypes.py_object(HandlerTimeout)
    ctypes.pythonapi.PyThreadState_SetAsyncExc(*arguments)


@dataclass(frozen=True)
class Crash:
    """A call that gave no result. It holds only text, so that it keeps no page alive."""

    exception: str | None = None  # the name of its class; None if the call ran out of time
    message: str = ""
    line: str | None = None  # of the user's code, as in "shop.py, line 12"
    trace: str = ""
    signal: Retry | LoginExpired | None = None  # the exception, if it is one of these

    @classmethod
    def of_error(cls, error: BaseException) -> "Crash":
        if isinstance(error, HandlerTimeout):
            return cls.of_timeout(traceback.extract_tb(error.__traceback__))
        report = traceback.TracebackException.from_exception(error)
        report.stack[:] = _from_users_code(report.stack)
        trace = "".join(report.format()).rstrip()
        # An item is checked after its `yield`, so no frame of the handler is in that traceback.
        yields = [FrameSummary(file, int(line), "") for file, line in _YIELDED_AT.findall(trace)]
        message = tidy(str(report))
        if len(message) > _LONGEST_MESSAGE:  # a secret that was cut short could not be masked
            message = message[:_LONGEST_MESSAGE].rpartition(" ")[0]
        signal = error.with_traceback(None) if isinstance(error, Retry | LoginExpired) else None
        return cls(type(error).__name__, message, _line(report.stack or yields), trace, signal)

    @classmethod
    def of_timeout(cls, stack: list[FrameSummary]) -> "Crash":
        stack = _from_users_code(stack)
        lines = ["It was here (most recent call last):\n", *traceback.format_list(stack)]
        return cls(line=_line(stack), trace="".join(lines).rstrip() if stack else "")

    @classmethod
    def of_stuck_thread(cls, thread_id: int | None) -> "Crash":
        frame = sys._current_frames().get(thread_id or 0)  # noqa: SLF001 - it is documented
        return cls.of_timeout(traceback.extract_stack(frame) if frame else [])


def _from_users_code(stack: list[FrameSummary]) -> list[FrameSummary]:
    """Leave out the frames that lead up to the user's function."""
    is_ours = [frame.filename.startswith(_OUR_CODE) for frame in stack]
    starts = (i for i in range(1, len(stack)) if is_ours[i - 1] and not is_ours[i])
    return next((stack[i:] for i in starts if not _is_plumbing(stack[i])), [])


def _is_plumbing(frame: FrameSummary) -> bool:
    return Path(frame.filename).parent.name == "asyncio"


def _is_in_library(file: str) -> bool:
    """Compiled and generated code counts too, such as lxml's `parser.pxi` or `<string>`."""
    is_installed = file.startswith((_OUR_CODE, _STANDARD_LIBRARY)) or _INSTALLED.search(file)
    return bool(is_installed) or not file.endswith(".py")


def _line(stack: list[FrameSummary]) -> str | None:
    """Name the innermost line that the user wrote. An installed spider looks like a library."""
    own = [frame for frame in stack if not _is_in_library(frame.filename)]
    frames = own or [frame for frame in stack if frame.filename == stack[0].filename]
    return tidy(f"{Path(frames[-1].filename).name}, line {frames[-1].lineno}") if frames else None
