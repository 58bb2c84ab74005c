"""Ctrl-C and SIGTERM: the first stops the command in good order, and the second at once."""

import os
import signal
from collections.abc import Callable

from dcrawl._cli.console import Exit


class Interruption:
    def __init__(self, stop: Callable[[], None], kill: Callable[[], None] | None = None) -> None:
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
        os._exit(Exit.INTERRUPTED)
