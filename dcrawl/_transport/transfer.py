"""One request's progress. A transport reports what arrives, and this builds the FetchResult."""

from collections.abc import Callable
from time import monotonic

from dcrawl._transport import addresses
from dcrawl._transport.budget import FREE_BYTES, BodyBudget
from dcrawl._transport.decoding import BrokenOff, Undecodable, decode, is_coded
from dcrawl._transport.messages import (
    PRIVATE_ADDRESS,
    Failure,
    FetchResult,
    Headers,
    Request,
    proxy_refusal,
)

# An unwanted body is read to its end if that is cheaper than opening another connection.
DRAIN_BYTES = 16 * 1024
DRAIN_SECONDS = 0.25

# A server may hang up on a client that reads nothing for this long. Most wait for a minute.
_SERVER_PATIENCE_SECONDS = 25.0

Chunk = bytes | memoryview

_BROKEN_OFF = Failure("protocol", "the compressed body breaks off")


class Transfer:
    """Receives a transport's callbacks. If `on_head` or `on_data` returns False, it is ended."""

    __slots__ = (
        "_budget",
        "_chunks",
        "_content_encoding",
        "_free_bytes",
        "_from_public",
        "_headers",
        "_overflowed",
        "_room",
        "_started",
        "_status",
        "_waited",
        "deadline",
        "is_abandoned",
        "is_direct",
        "is_large",
        "is_stream",
        "links",
        "request",
        "stopped_at",
    )

    def __init__(self, request: Request, budget: BodyBudget) -> None:
        self.request = request
        self._budget = budget
        self._free_bytes = FREE_BYTES
        self._started = monotonic()
        self.deadline = self._started + request.timeout
        self.stopped_at: float | None = None  # while it waits for room, and once it has ended
        self._waited = 0.0  # in the middle of the body
        self.is_large = False  # the budget knows of it
        self.is_abandoned = False
        self.is_stream = False  # the response has come over HTTP/2
        self.links: list[str] | None = None
        self.is_direct = True  # the peer is the site, rather than a proxy
        self._from_public: bool | None = None
        self._status: int | None = None
        self._headers: Headers = {}
        self._content_encoding = ""
        self._chunks: list[Chunk] | None = None  # a list once the body is known to be wanted
        self._room = request.max_bytes
        self._overflowed = False

    def mark_indirect(self) -> bool:
        """Note that a proxy or adapter hides the site's address. Return whether to send anyway."""
        self.is_direct = False
        return not (self.request.public_only and addresses.has_private_host(self.request.url))

    @property
    def is_guarded(self) -> bool:
        return self.request.public_only and (self.is_direct or self.request.guards_proxy)

    def may_connect(self, address: str) -> bool:
        return not self.is_guarded or addresses.is_public(address)

    def on_connected(self, address: str) -> bool:
        """Note the peer of a new or reused connection. Return whether the request may use it."""
        if self.is_direct:
            self._from_public = addresses.is_public(address)
            return self._from_public or not self.request.public_only
        self.on_hidden_peer()
        return self.may_connect(address)

    def on_hidden_peer(self) -> None:
        """Go by the URL alone, since a proxy or an adapter makes the connection to the site."""
        self._from_public = False if addresses.has_private_host(self.request.url) else None

    def on_head(self, status: int, headers: Headers, *, already_decoded: bool = False) -> bool:
        request = self.request
        is_head = request.method == "HEAD"  # whose headers describe a body that is not sent
        length = 0 if is_head else _declared_length(status, headers)
        if request.wants_body(status, headers):
            self._chunks = []
            self._room = request.max_bytes  # `wants_body` may have lowered it
            if not (already_decoded or is_head):
                self._content_encoding = headers.get("content-encoding", "")
            self._overflowed = not request.truncate and (length or 0) > request.max_bytes
            read_on = not self._overflowed
        else:
            read_on = self._on_unwanted_body(length)
        # Set the status last: the fetcher may call `finish` from its own thread at any moment.
        self._headers = headers
        self._status = status
        return read_on

    @property
    def has_all_it_wants(self) -> bool:
        """Whether the rest of the response, or a failure to get it, can change nothing."""
        return self._overflowed or (self._status is not None and self._chunks is None)

    def has_room_for(self, size: int, resume: Callable[[], None]) -> bool:
        """Whether `on_data` may be given `size` bytes. If not, `resume` says when to ask again."""
        self._free_bytes -= size
        return self._free_bytes >= 0 or self._budget.take(self, size, resume)

    def stop_clock(self) -> None:
        self.stopped_at = monotonic()

    def start_clock(self) -> None:
        if self.stopped_at is not None:
            waited, self.stopped_at = monotonic() - self.stopped_at, None
            if self._status is not None:
                self._waited += waited
            self.discount(waited)

    def discount(self, seconds: float) -> None:
        """Leave time that was not the server's out of the timeout and of `elapsed`."""
        self._started += seconds
        self.deadline += seconds

    def was_dropped(self, failure: Failure | None) -> bool:
        """Whether the server may have hung up because the transfer was kept waiting."""
        if self._overflowed or not self._waited:
            return False
        if failure:
            return failure.code == "protocol"
        return self._waited >= _SERVER_PATIENCE_SECONDS and self._ends_with_connection

    def on_data(self, chunk: Chunk) -> bool:
        if self._chunks is None:
            return True
        if len(chunk) > self._room:
            self._chunks.append(chunk[: self._room])
            self._overflowed = True
            return False
        self._chunks.append(chunk)
        self._room -= len(chunk)
        return True

    def finish(self, failure: Failure | None) -> FetchResult:
        """Build the result. `failure` is ignored if all that was wanted had already arrived."""
        elapsed = (self.stopped_at or monotonic()) - self._started
        response = FetchResult(self.request, max(elapsed, 0.0))  # discounts may overlap
        if failure is not PRIVATE_ADDRESS:
            response.from_public = self._from_public
        if self._status is None:
            response.links = None if failure else self.links
        elif self._status == 407 and not self.is_direct and self.request.url.startswith("http:"):
            failure = proxy_refusal(407)  # for https, a proxy refuses the tunnel instead
        else:
            response.status, response.headers = self._status, self._headers
            if self._chunks is None:
                failure = None
            elif failure is None or self._overflowed:
                response.body, failure = self._body(self._chunks)
                response.size = len(response.body or b"")
            elif failure.code == "timeout":
                failure = Failure("timeout", "the body did not end within --timeout")
        if failure:
            response.failure, response.detail = failure.code, failure.detail
            response.is_proxy_fault = failure.is_proxy_fault and not self.request.has_own_proxy
        return response

    def _on_unwanted_body(self, length: int | None) -> bool:
        self.deadline = min(self.deadline, monotonic() + DRAIN_SECONDS)
        return length is not None and length <= DRAIN_BYTES

    def _body(self, chunks: list[Chunk]) -> tuple[bytes | None, Failure | None]:
        request, coding = self.request, self._content_encoding
        if self._overflowed and not request.truncate:
            return None, _too_large("the body", request)
        body = b"".join(chunks)
        if not coding:
            return body, None
        if not body and self._status == 200 and self._ends_with_connection and is_coded(coding):
            return None, _BROKEN_OFF
        try:
            body, overflowed = decode(body, coding, request.max_bytes, is_cut=self._overflowed)
        except BrokenOff:
            return None, _BROKEN_OFF
        except Undecodable as error:
            return None, Failure("decoding", f"the body cannot be decompressed: {error}")
        if overflowed and not request.truncate:
            return None, _too_large("the decompressed body", request)
        return body, None

    @property
    def _ends_with_connection(self) -> bool:
        """Whether nothing but the connection's end marks the end of the body."""
        framing = ("content-length", "transfer-encoding")
        return not self.is_stream and self._headers.keys().isdisjoint(framing)


# What a transport calls when a transfer has ended. Safe to call from any thread.
OnDone = Callable[[Transfer, Failure | None], None]


def _too_large(what: str, request: Request) -> Failure:
    return Failure("too_large", f"{what} is larger than --max-bytes ({request.max_bytes:,})")


def _declared_length(status: int, headers: Headers) -> int | None:
    if status in (204, 304):
        return 0
    length = headers.get("content-length", "")
    if "transfer-encoding" in headers or not length.isdecimal() or len(length) > 18:
        return None
    return int(length)
