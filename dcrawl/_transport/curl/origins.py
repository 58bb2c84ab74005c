"""Remembers how to speak to each https origin, and steps down from HTTP/2 where that fails.

A request that may have failed because of HTTP/2 is sent again in a plainer mode, and the caller
sees only the last answer. So a broken HTTP/2 server, a refused stream or the loss of a shared
connection costs no page a try, and only what also fails over HTTP/1.1 counts against a site.
"""

import enum
from dataclasses import dataclass

# An origin that has had no request for so long, or at most twice that, starts afresh.
_MEMORY_SECONDS = 120.0


class Mode(enum.IntEnum):
    """From the best to the plainest."""

    SHARED = 0  # offer HTTP/2, and wait for a connection that another request is opening
    EAGER = 1  # offer HTTP/2, but open a connection unless one is ready and has a free stream
    HTTP1 = 2


@dataclass(slots=True)
class Origin:
    mode: Mode = Mode.SHARED
    answered_at: float | None = None  # when a response last came over HTTP/2

    def step_down(self, mode: Mode) -> None:
        self.mode = max(self.mode, mode)


class Origins:
    def __init__(self) -> None:
        self._recent: dict[str, Origin] = {}
        self._older: dict[str, Origin] = {}
        self._forget_at = 0.0

    def __getitem__(self, name: str) -> Origin:
        origin = self._recent.get(name)
        if origin is None:
            origin = self._recent[name] = self._older.pop(name, Origin())
        return origin

    def forget_unused(self, now: float) -> None:
        if now >= self._forget_at:
            is_all_stale = now >= self._forget_at + _MEMORY_SECONDS
            self._older, self._recent = {} if is_all_stale else self._recent, {}
            self._forget_at = now + _MEMORY_SECONDS
