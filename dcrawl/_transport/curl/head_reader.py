"""Gathers a response's head from the lines that libcurl reports, and gives it to the transfer."""

from dcrawl._transport.heads import (
    HEAD_TOO_LARGE,
    MAX_HEAD_BYTES,
    NOT_HTTP,
    combine,
    parse_fields,
    parse_status,
)
from dcrawl._transport.messages import Failure
from dcrawl._transport.recording import RecordedTransfer
from dcrawl._transport.transfer import Transfer

# What a callback returns to end its transfer. None means to go on.
ABORT = 0

# A server may answer "Misdirected Request" or "HTTP Version Not Supported" to HTTP/2 alone.
_REFUSALS_OF_HTTP2 = (421, 505)


class HeadReader:
    transfer: Transfer  # only while its handle is loaded

    def __init__(self) -> None:
        self._head = bytearray()
        self.reset()

    def reset(self) -> None:
        self._head.clear()
        self._room = MAX_HEAD_BYTES
        self.is_http1 = False
        self.is_complete = False  # the final head has come, after any interim ones
        self.failure: Failure | None = None

    def on_line(self, line: bytes) -> int | None:
        head = self._head
        head += line
        if len(line) > 2 and len(head) <= self._room:
            return None
        if self.is_complete:
            head.clear()  # trailers
            return None
        if len(head) > self._room:
            return self._refuse(HEAD_TOO_LARGE)
        return self._on_head(head) if line in (b"\r\n", b"\n") else None

    def _on_head(self, head: bytearray) -> int | None:
        transfer = self.transfer
        transfer.is_stream = head.startswith(b"HTTP/2 ")  # libcurl itself writes that status line
        self.is_http1 = not transfer.is_stream
        status = int(head[7:10]) if transfer.is_stream else parse_status(head)
        if status is None or (transfer.is_stream and status in _REFUSALS_OF_HTTP2):
            return self._refuse(Failure("protocol", NOT_HTTP))
        if status < 200:
            self._room -= len(head)
            head.clear()
            return None
        try:
            headers = combine(parse_fields(head))
        except ValueError as error:
            return self._refuse(Failure("protocol", str(error)))
        self.is_complete = True
        if isinstance(transfer, RecordedTransfer):
            transfer.head = bytes(head)
        return None if transfer.on_head(status, headers) else ABORT

    def _refuse(self, failure: Failure) -> int:
        self.failure = failure
        return ABORT
