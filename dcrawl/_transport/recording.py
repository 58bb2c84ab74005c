"""A transfer that also keeps the raw request and response, for an archive."""

from datetime import UTC, datetime
from typing import Literal

from dcrawl._transport.budget import BodyBudget
from dcrawl._transport.heads import Fields
from dcrawl._transport.messages import Failure, FetchResult, Headers, Request, Wire
from dcrawl._transport.transfer import Chunk, Transfer


def for_replay(fields: Fields) -> Fields:
    """Ask only for codings that every WARC reader can decode, unless `fields` choose their own."""
    return (("Accept-Encoding", "gzip, deflate"), *fields)


class RecordedTransfer(Transfer):
    """Reads every body up to `max_bytes`. Transports set `head` before they call `on_head`."""

    def __init__(self, request: Request, budget: BodyBudget) -> None:
        super().__init__(request, budget)
        self.head = b""
        self._date = datetime.now(UTC)
        self._address: str | None = None
        self._sent = b""
        self._received: list[Chunk] = []
        self._received_bytes = 0
        self._is_decoded = False

    def on_connected(self, address: str) -> bool:
        self._address = address if address and self.is_direct else None
        return super().on_connected(address)

    def on_sent(self, data: bytes) -> None:
        """Keep the head of the last request sent. A CONNECT or a failed try may precede it."""
        self._sent = data if self._sent.endswith(b"\r\n\r\n") else self._sent + data

    def on_head(self, status: int, headers: Headers, *, already_decoded: bool = False) -> bool:
        self._is_decoded = already_decoded
        super().on_head(status, headers, already_decoded=already_decoded)
        return True

    def on_data(self, chunk: Chunk) -> bool:
        super().on_data(chunk)
        self._received.append(chunk[: self.request.max_bytes - self._received_bytes])
        self._received_bytes += len(chunk)
        return self._received_bytes <= self.request.max_bytes

    def finish(self, failure: Failure | None) -> FetchResult:
        response = super().finish(failure)
        if response.status is None:
            return response
        truncated = self._why_truncated(failure)
        if failure and truncated != "length" and not response.failure:
            # The archive needed the whole body.
            response.failure, response.detail = failure.code, failure.detail
        body = b"".join(self._received)
        response.size += len(body)
        response.wire = Wire(
            self._date, self._address, self._sent, self.head, body, self._is_decoded, truncated
        )
        return response

    def _on_unwanted_body(self, length: int | None) -> bool:
        return True

    def _why_truncated(
        self, failure: Failure | None
    ) -> Literal["length", "time", "disconnect"] | None:
        if self._received_bytes > self.request.max_bytes:
            return "length"
        if failure is None:
            return None
        return "time" if failure.code == "timeout" else "disconnect"
