"""Removes expired crawls from a thread of its own, since a large one takes a while."""

import contextlib
import threading

from dcrawl._frontier.store import Store
from dcrawl._model.errors import DcrawlError

_LONGEST_WAIT_AT_EXIT = 3.0  # seconds; another worker finishes what this one leaves


class ExpiryThread:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._thread: threading.Thread | None = None

    def start_unless_running(self) -> None:
        if not (self._thread and self._thread.is_alive()):
            self._thread = threading.Thread(target=self._remove, daemon=True)
            self._thread.start()

    def join(self) -> None:
        if self._thread:
            self._thread.join(_LONGEST_WAIT_AT_EXIT)

    def _remove(self) -> None:
        from dcrawl._coordinator.expiry import remove_expired

        with contextlib.suppress(DcrawlError):  # a later heartbeat finds them due again
            remove_expired(self._store)
