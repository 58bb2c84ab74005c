"""urllib3's pools and connections, changed where a crawler needs them to be.

They send the request target unchanged, can be cancelled, parse heads by the same rules as the curl
transport, refuse private addresses, and share one limit on idle connections.
"""

import http.client
import io
import socket
import threading
from typing import Any

from urllib3 import BaseHTTPResponse, HTTPConnectionPool
from urllib3.connection import HTTPConnection
from urllib3.exceptions import HTTPError, MaxRetryError, ProtocolError
from urllib3.util.connection import allowed_gai_family

from dcrawl._transport.heads import (
    HEAD_UNFINISHED,
    MAX_HEAD_BYTES,
    NOT_HTTP,
    combine,
    parse_fields,
    parse_status,
)
from dcrawl._transport.messages import ErrorCode, Headers, Trust
from dcrawl._transport.recording import RecordedTransfer
from dcrawl._transport.threads import Canceller
from dcrawl._transport.transfer import Transfer


class _CurrentRequest(threading.local):
    """This thread's request. Neither requests nor urllib3 has a way to pass it down."""

    def begin(self, transfer: Transfer, canceller: Canceller, trust: Trust) -> None:
        self.transfer = transfer
        self.canceller = canceller
        self.trust = trust
        self.target = ""
        self.may_be_stale = False  # the connection is reused, and has not answered yet
        self.failure_on_error: ErrorCode | None = None  # depends on the stage reached

    def end(self) -> None:
        self.canceller.detach()
        del self.transfer  # or an idle thread would keep its last body alive


current = _CurrentRequest()


class HeadTooLarge(http.client.HTTPException):
    pass


class PrivateAddress(HTTPError):
    """The address is not public. urllib3 does not retry after this kind of error."""


class IdleConnections:
    """Every pool's idle connections, oldest first. urllib3 can limit them only host by host."""

    def __init__(self, limit: int) -> None:
        self.lock = threading.RLock()
        self._limit = limit
        self._connections: dict[HTTPConnection, None] = {}

    def add(self, connection: HTTPConnection) -> None:
        with self.lock:
            self._connections[connection] = None
            self._trim()

    def discard(self, connection: HTTPConnection) -> None:
        with self.lock:
            self._connections.pop(connection, None)

    def close(self) -> None:
        """Close them all, and from now on each that is added."""
        with self.lock:
            self._limit = 0
            self._trim()

    def _trim(self) -> None:
        while len(self._connections) > self._limit:
            oldest = next(iter(self._connections))
            del self._connections[oldest]
            oldest.close()  # it stays in its pool, and reconnects if it is used again


def crawling_pool(
    base: type[HTTPConnectionPool], idle: IdleConnections
) -> type[HTTPConnectionPool]:
    """Return a subclass of `base` with our changes mixed in.

    It is made at run time because `base` may be for HTTP, HTTPS or SOCKS, or be the user's own.
    """
    connection = type(base.ConnectionCls.__name__, (_Connection, base.ConnectionCls), {})
    return type(base.__name__, (_Pool, base), {"ConnectionCls": connection, "idle": idle})


class _LenientResponse(http.client.HTTPResponse):
    """Parses the head itself. http.client stops at 100 fields or at the first malformed one, and
    takes a 103 for the final response.
    """

    def begin(self) -> None:
        head = self.head = self._read_final_head()
        fields = parse_fields(head)
        # http.client still finds the end of the body, from a head with only the framing fields.
        try:
            framing = _framing(combine(fields))
        except ValueError as error:
            raise http.client.HTTPException(error) from error
        status_line = head[: head.index(b"\n") + 1]
        wire = self.fp
        self.fp = io.BufferedReader(io.BytesIO(status_line + framing))
        try:
            super().begin()
        finally:
            self.fp = wire
        self.headers = self.msg = http.client.HTTPMessage()
        for name, value in fields:
            self.headers[name] = value

    def _read_final_head(self) -> bytearray:
        room = MAX_HEAD_BYTES
        head = bytearray()
        while line := self.fp.readline(room + 1):
            current.may_be_stale = False
            room -= len(line)
            if room < 0:
                raise HeadTooLarge
            head += line
            status = parse_status(head)
            if status is None:
                raise http.client.BadStatusLine(NOT_HTTP)
            if line in (b"\r\n", b"\n"):
                if status >= 200:
                    return head
                head.clear()
        raise http.client.RemoteDisconnected(HEAD_UNFINISHED)

    def _get_chunk_left(self) -> Any:
        if self.chunk_left == 0:
            self.fp.readline(2)  # http.client would drop two bytes, even after a bare LF
            self.chunk_left = None
        return super()._get_chunk_left()  # type: ignore[misc]


def _framing(headers: Headers) -> bytes:
    """Return the fields that delimit the body, in the only spelling that http.client gets right."""
    lines = [f"connection: {headers.get('connection', '')}\r\n"]
    if headers.get("transfer-encoding", "").rpartition(",")[2].strip().lower() == "chunked":
        lines.append("transfer-encoding: chunked\r\n")
    elif (length := headers.get("content-length", "")).isdecimal():
        lines.append(f"content-length: {length}\r\n")
    return "".join(lines).encode("latin-1")


def _claim_socket(sock: socket.socket, peer: str) -> None:
    """Check the peer of a new or reused connection, and let the current request cancel it."""
    if not current.transfer.on_connected(peer):
        raise PrivateAddress
    current.canceller.attach(sock.fileno())


class _Connection(HTTPConnection):
    response_class = _LenientResponse
    peer = ""
    _is_sending_head = False

    def connect(self) -> None:
        current.failure_on_error = "connect"
        super().connect()
        current.failure_on_error = "protocol"

    def _new_conn(self) -> socket.socket:
        is_guarded = current.transfer.is_guarded
        sock = self._new_public_conn() if is_guarded else super()._new_conn()
        try:
            is_ip = sock.family in (socket.AF_INET, socket.AF_INET6)
            self.peer = sock.getpeername()[0] if is_ip else ""
            _claim_socket(sock, self.peer)
        except (OSError, PrivateAddress):
            sock.close()
            raise
        current.failure_on_error = "tls"
        return sock

    def _new_public_conn(self) -> socket.socket:
        """Resolve the name and connect by address, so that DNS cannot change after the check."""
        name = self._dns_host
        # As bytes, so that a malformed name fails in the look-up like any other.
        query = name.strip("[]").encode()
        found = socket.getaddrinfo(query, self.port, allowed_gai_family(), socket.SOCK_STREAM)
        failure: HTTPError = PrivateAddress()
        for address in filter(current.transfer.may_connect, (str(entry[4][0]) for entry in found)):
            self._dns_host = address
            try:
                return super()._new_conn()
            except HTTPError as error:
                failure = error
            finally:
                self._dns_host = name
        raise failure

    def _tunnel(self) -> None:
        current.failure_on_error = "proxy"
        super()._tunnel()
        current.failure_on_error = "tls"

    def putrequest(self, method: str, url: str, *args: Any, **options: Any) -> None:
        super().putrequest(method, current.target, *args, **options)

    def endheaders(self, *args: Any, **options: Any) -> None:
        self._is_sending_head = True
        try:
            super().endheaders(*args, **options)
        finally:
            self._is_sending_head = False

    def send(self, data: Any) -> None:
        super().send(data)  # which may first connect, and ask a proxy for a tunnel
        if self._is_sending_head and isinstance(current.transfer, RecordedTransfer):
            current.transfer.on_sent(data)


class _Pool(HTTPConnectionPool):
    idle: IdleConnections

    def urlopen(self, method: str, url: str, *args: Any, **options: Any) -> BaseHTTPResponse:
        current.target = url  # saved here, because urllib3 re-encodes it before `putrequest`
        try:
            return super().urlopen(method, url, *args, **options)
        except (ProtocolError, MaxRetryError):
            # A server may close an idle connection just as we use it. libcurl tries again too.
            if not current.may_be_stale or current.canceller.is_cancelled:
                raise
        return super().urlopen(method, url, *args, **options)

    def _validate_conn(self, conn: Any) -> None:
        if current.trust is not False:
            super()._validate_conn(conn)
        elif conn.is_closed:
            conn.connect()  # which is all that urllib3 does here, besides printing a warning

    def _get_conn(self, timeout: float | None = None) -> Any:
        with self.idle.lock:  # so that it is not closed for being idle while we take it
            connection: Any = super()._get_conn(timeout)
            self.idle.discard(connection)
        current.failure_on_error = "protocol"
        current.may_be_stale = connection.sock is not None
        if connection.sock is not None:
            try:
                _claim_socket(connection.sock, connection.peer)
            except (OSError, PrivateAddress):
                connection.close()
                raise
        return connection

    def _put_conn(self, conn: Any) -> None:
        current.canceller.detach()  # from here on the socket may serve another request
        if conn is not None and not conn.is_closed:
            self.idle.add(conn)
            super()._put_conn(conn)
