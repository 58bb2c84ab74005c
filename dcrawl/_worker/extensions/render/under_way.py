"""Lets tasks wait for a download that another has begun, rather than make it again."""

import contextlib
from collections.abc import Hashable, Iterator
from functools import partial

from dcrawl._worker.runner import Mailbox, Pending


class UnderWay:
    def __init__(self, mailbox: Mailbox) -> None:
        self._mailbox = mailbox
        self._waiting: dict[Hashable, list[Pending[None]]] = {}

    def __contains__(self, key: Hashable) -> bool:
        return key in self._waiting

    async def wait(self, key: Hashable) -> None:
        """Wait until the download has ended. It may have failed, or been cancelled."""
        self._waiting[key].append(end := Pending[None]())
        await end

    @contextlib.contextmanager
    def holding(self, key: Hashable) -> Iterator[None]:
        self._waiting.setdefault(key, [])
        try:
            yield
        finally:
            for end in self._waiting.pop(key, ()):  # they go on once the result has been stored
                self._mailbox.post(partial(end.resolve, None))
