"""Ctrl-C and SIGTERM: the first stops the command in good order, and the second at once."""

import contextlib
import os
import signal
import threading
from collections.abc import Callable, Iterator

from dcrawl._cli.console import Exit

_SECONDS_TO_CLEAN_UP = 0.5


class _Terminated(KeyboardInterrupt):
    pass


@contextlib.contextmanager
def unwinding_on_sigterm() -> Iterator[None]:
    """Let SIGTERM end the process only after the block has cleaned up, as it does for Ctrl-C."""

    def unwind(*_: object) -> None:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        raise _Terminated

    before = signal.signal(signal.SIGTERM, unwind)
    try:
        yield
    except _Terminated:
        signal.signal(signal.SIGTERM, signal.SIG_DFL)
        signal.raise_signal(signal.SIGTERM)
        raise  # process 1 of a container is still alive here
    finally:
        if signal.getsignal(signal.SIGTERM) is unwind:
            signal.signal(signal.SIGTERM, before)


class Interruption:
    def __init__(
        self,
        stop: Callable[[], None],
        kill: Callable[[], None] | None = None,
        *,
        writes_files: bool = True,
    ) -> None:
        self._writes_files = writes_files
        self._stop = stop
        self._kill = kill
        self.signal: int | None = None
        signal.signal(signal.SIGINT, self._handle)
        signal.signal(signal.SIGTERM, self._handle)

    def _handle(self, number: int, _: object) -> None:
        if self.signal is None:
            self.signal = number
            self._stop()
            return
        if self._kill:
            self._kill()
        if not self._writes_files:
            os._exit(Exit.INTERRUPTED)
        # Unwinding removes the drafts of files, but it must not wait for anything.
        deadline = threading.Timer(_SECONDS_TO_CLEAN_UP, os._exit, [Exit.INTERRUPTED])
        deadline.daemon = True
        deadline.start()
        raise KeyboardInterrupt
