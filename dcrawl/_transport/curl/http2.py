"""Decides how to speak to each https origin, and steps down from HTTP/2 where that fails.

A request that may have failed because of HTTP/2 is sent again in a plainer mode, and the caller
sees only the last answer. So a broken HTTP/2 server, a refused stream or the loss of a shared
connection costs no page a try, and only what also fails over HTTP/1.1 counts against a site.
"""

from dataclasses import dataclass

import pycurl

from dcrawl._transport.curl.handles import Handle, Mode
from dcrawl._transport.messages import Failure

# An origin that has had no request for so long, or at most twice that, starts afresh.
_MEMORY_SECONDS = 120.0


@dataclass(slots=True)
class _Origin:
    mode: Mode = Mode.SHARED
    answered_at: float | None = None  # when a response last came over HTTP/2


class Http2Policy:
    def __init__(self) -> None:
        self._recent: dict[str, _Origin] = {}
        self._older: dict[str, _Origin] = {}
        self._forget_at = 0.0

    def mode_for(self, handle: Handle, now: float) -> Mode:
        # An archive must hold the bytes that crossed the network, and its format is HTTP/1.1.
        if handle.transfer.request.keeps_wire or not handle.origin.startswith("https:"):
            return Mode.HTTP1
        if now >= self._forget_at:
            self._older = self._recent if now < self._forget_at + _MEMORY_SECONDS else {}
            self._recent, self._forget_at = {}, now + _MEMORY_SECONDS
        return self._origin_of(handle).mode

    def excuses_end(self, handle: Handle, code: int, failure: Failure | None, now: float) -> bool:
        """Note how an offer of HTTP/2 has ended. Return True if the request should go again."""
        origin = self._origin_of(handle)
        if not handle.may_have_stream:
            origin.mode = Mode.HTTP1
        elif failure is None or handle.transfer.has_all_it_wants:
            origin.answered_at = now
        elif failure.code == "protocol" or code == pycurl.E_SSL_CONNECT_ERROR:
            # Requests that have waited for a connection rush at it before its server has said how
            # many streams it allows. If they are refused again and again, they should not wait.
            was_refused = handle.sends > 1 and not handle.transfer.is_stream
            origin.mode = max(origin.mode, Mode(handle.mode + 1)) if was_refused else Mode.HTTP1
            return True
        return False

    def excuses_timeout(self, handle: Handle, now: float) -> bool:
        """Note that a request is overdue. Return True if it should go again.

        Resetting a stream leaves its connection in use, even a dead one. So if the origin has gone
        silent, it gets HTTP/1.1 from here on. Of the requests that were lost with the connection,
        only the first counts as a timeout, and not even that one if HTTP/2 has never worked.
        """
        transfer = handle.transfer
        if not (handle.sends and handle.may_have_stream) or transfer.has_all_it_wants:
            return False
        origin = self._origin_of(handle)
        if origin.answered_at and now - origin.answered_at < transfer.request.timeout / 2:
            return False
        is_first, origin.mode = origin.mode is not Mode.HTTP1, Mode.HTTP1
        return not (is_first and (origin.answered_at or transfer.is_stream))

    def _origin_of(self, handle: Handle) -> _Origin:
        if handle.origin not in self._recent:
            self._recent[handle.origin] = self._older.pop(handle.origin, _Origin())
        return self._recent[handle.origin]
