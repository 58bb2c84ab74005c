"""A libcurl easy handle: sets its options for a transfer, and handles its callbacks."""

import contextlib
import enum
import os
import re
import socket
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import pycurl

from dcrawl._transport.curl.head_reader import ABORT, HeadReader
from dcrawl._transport.curl.resolver import needs_lookup
from dcrawl._transport.details import tidy
from dcrawl._transport.heads import (
    DEFAULT_HEADERS,
    HEAD_TOO_LARGE,
    HEAD_UNFINISHED,
    NOT_HTTP,
    Fields,
)
from dcrawl._transport.messages import (
    BODY_UNFINISHED,
    PRIVATE_ADDRESS,
    ErrorCode,
    Failure,
    Trust,
    no_connection,
    proxy_refusal,
)
from dcrawl._transport.recording import RecordedTransfer
from dcrawl._transport.transfer import Transfer

_HTTP_1, _HTTP_2 = pycurl.CURL_HTTP_VERSION_1_1, pycurl.CURL_HTTP_VERSION_2TLS

# libcurl has these, but pycurl has no names for them.
_SUPPRESS_CONNECT_HEADERS = 265
_E_PROXY = 97
_E_TOO_LARGE = 100

# pycurl cannot read the code that tells this from a SOCKS proxy's failure to reach the site.
_SOCKS_LOGIN_REFUSED = re.compile("User was rejected|No authentication method")

# Results that libcurl's own message explains. Any that is in neither table is a `protocol` error.
_ERROR_CODES: dict[int, ErrorCode] = {
    pycurl.E_URL_MALFORMAT: "dns",  # libcurl parses only the origin, so the host is at fault
    pycurl.E_COULDNT_RESOLVE_HOST: "dns",
    pycurl.E_COULDNT_RESOLVE_PROXY: "proxy",
    _E_PROXY: "proxy",
    pycurl.E_SSL_CONNECT_ERROR: "tls",
    pycurl.E_PEER_FAILED_VERIFICATION: "tls",
    pycurl.E_SSL_CACERT_BADFILE: "tls",
    pycurl.E_OPERATION_TIMEDOUT: "timeout",
}
_FAILURES = {
    # libcurl reports success even if the connection ends in the middle of the head.
    pycurl.E_OK: Failure("protocol", HEAD_UNFINISHED),
    pycurl.E_GOT_NOTHING: Failure("protocol", HEAD_UNFINISHED),
    pycurl.E_UNSUPPORTED_PROTOCOL: Failure("protocol", NOT_HTTP),
    pycurl.E_PARTIAL_FILE: BODY_UNFINISHED,
    _E_TOO_LARGE: HEAD_TOO_LARGE,
}

# libcurl caches only one parsed CA file. A small bundle is passed as a blob and parsed for each
# connection, since evicting the default roots would cost other crawls far more.
_SMALL_BUNDLE_CHARACTERS = 8 * 1024

_DNS_CACHE_SECONDS = 10
_FOREVER = -1

# libcurl reads so much from a socket at a time. At its default of 16 KiB, a page takes many calls.
_READ_BYTES = 128 * 1024


class Mode(enum.IntEnum):
    """How a request gets its connection, from the best way to the plainest."""

    SHARED = 0  # offer HTTP/2, and wait for a connection that another request is opening
    EAGER = 1  # offer HTTP/2, but open a connection unless one is ready and has a free stream
    HTTP1 = 2


class Handle:
    """An easy handle that is reused for many requests, and sets only the options that change.

    Not a subclass of `pycurl.Curl`, whose slow attribute look-up every callback would pay for.
    """

    transfer: Transfer  # only between `load` and `unload`

    def __init__(self, trusted_roots: str) -> None:
        self._default_roots = trusted_roots
        self._head = HeadReader()

        # The options as they were last set.
        self.origin = ""
        self.mode = Mode.HTTP1
        self.expires_addresses = False
        self._trust: Trust = None
        self._proxy: str | None = None
        self._fields: Fields | None = None
        self._is_recording = False
        self._is_guarded = False

        # The transfer's progress.
        self.added_at = 0.0  # to the multi handle
        self.queue_time = 0.0  # spent since then in waiting for another's handshake
        self.sends = 0  # libcurl sends a request again if its stream is refused
        self.unknown_host: str | None = None  # while it waits for that name's addresses
        self._was_given_addresses = False
        self._refused_an_address = False
        self._allowed_an_address = False

        self.easy = _new_easy(trusted_roots)
        self.easy.setopt(pycurl.RESOLVER_START_FUNCTION, self._before_resolving)
        self.easy.setopt(pycurl.PREREQFUNCTION, self._before_sending)
        self.easy.setopt(pycurl.HEADERFUNCTION, self._head.on_line)
        self.easy.setopt(pycurl.WRITEFUNCTION, self._on_data)

    def load(self, transfer: Transfer, fields: Fields, proxy: str | None, trust: Trust) -> None:
        self.transfer = self._head.transfer = transfer
        request = transfer.request
        url = request.url
        path_start = url.index("/", 8)
        origin = url[:path_start]
        if origin != self.origin:
            self.origin = origin
            self.easy.setopt(pycurl.URL, origin)
        if proxy != self._proxy:
            self._proxy = proxy
            self.easy.setopt(pycurl.PROXY, proxy or "")
        if trust != self._trust:
            self._set_trust(trust, request.ca_pem)
        if request.public_only != self._is_guarded:
            self._set_guard(request.public_only)
        if request.keeps_wire != self._is_recording:
            self._set_recording(request.keeps_wire)
        if request.method != "GET":
            self._set_method(request.method, request.body or b"", fields)
        elif fields is not self._fields:
            self._fields = fields
            self.easy.setopt(pycurl.HTTPHEADER, _header_lines(fields))
        # libcurl would respell the path of a URL, but sends a request target as it is.
        is_forwarded = self._has_http_proxy() and url.startswith("http:")
        self.easy.setopt(pycurl.REQUEST_TARGET, url if is_forwarded else url[path_start:])

    def set_mode(self, mode: Mode) -> None:
        if mode is not self.mode:
            self.mode = mode
            self.easy.setopt(pycurl.HTTP_VERSION, _HTTP_1 if mode is Mode.HTTP1 else _HTTP_2)
            self.easy.setopt(pycurl.PIPEWAIT, mode is Mode.SHARED)

    def set_expires_addresses(self, expires: bool) -> None:
        """Say whether the transfer ignores old addresses, and ends by removing them all."""
        if expires != self.expires_addresses:
            self.expires_addresses = expires
            self.easy.setopt(pycurl.DNS_CACHE_TIMEOUT, _DNS_CACHE_SECONDS if expires else _FOREVER)

    @property
    def may_have_stream(self) -> bool:
        """Whether it may be speaking HTTP/2. libcurl shows the version only in a response."""
        return self.mode is not Mode.HTTP1 and not self._head.is_http1

    def discount_queue_time(self, total: float) -> None:
        if total > self.queue_time:
            self.transfer.discount(total - self.queue_time)
            self.queue_time = total

    @property
    def is_queued(self) -> bool:
        """Whether it waits to learn if it can share a connection that is being opened."""
        may_wait = self.mode is Mode.SHARED and not (self.sends or self.unknown_host)
        return may_wait and self.easy.getinfo(pycurl.CONN_ID) < 0

    def give_addresses(self, addresses: list[str]) -> None:
        """Have the transfer put its peer's addresses into libcurl's DNS cache when it starts."""
        host, port = self._peer
        listed = ",".join(f"[{address}]" if ":" in address else address for address in addresses)
        self.easy.setopt(pycurl.RESOLVE, [f"+{host}:{port}:{listed}"])  # "+" lets them expire
        self._was_given_addresses = True

    def lookup_failure(self) -> Failure:
        if self._proxy:
            return Failure(
                "proxy", f"Could not resolve proxy: {self._peer[0]}", is_proxy_fault=True
            )
        return Failure("dns", f"Could not resolve host: {self._peer[0]}")

    @property
    def _peer(self) -> tuple[str, int]:
        """The host and port that it connects to."""
        url = urlsplit(self._proxy or self.origin)
        return url.hostname or "", url.port or (443 if url.scheme == "https" else 80)

    def unload(self) -> None:
        if not self.sends and self.easy.getinfo(pycurl.CONNECT_TIME_T):  # as when TLS fails
            self.transfer.on_connected(self.easy.getinfo(pycurl.PRIMARY_IP))
        if self.transfer.request.method != "GET":
            self._reset_method()
        del self.transfer, self._head.transfer  # frees the body
        self._head.reset()
        self.sends = 0
        self.unknown_host = None
        if self._was_given_addresses:
            self.easy.unsetopt(pycurl.RESOLVE)
        self._was_given_addresses = self._refused_an_address = self._allowed_an_address = False

    def failure(self, code: int, message: str) -> Failure | None:
        """Return what libcurl's result code and its message mean for the transfer."""
        if code == pycurl.E_OK and self._head.is_complete:
            return None
        if self._head.failure:
            return self._head.failure
        if code == pycurl.E_ABORTED_BY_CALLBACK or (
            self._refused_an_address and not self._allowed_an_address
        ):
            return PRIVATE_ADDRESS
        if code not in _ERROR_CODES and self._was_denied_a_tunnel():
            status = self.easy.getinfo(pycurl.HTTP_CONNECTCODE)
            return proxy_refusal(status) if status else Failure("proxy", tidy(message))
        if code == _E_PROXY and _SOCKS_LOGIN_REFUSED.search(message):
            return no_connection(tidy(message), self._proxy)
        if code == pycurl.E_COULDNT_CONNECT:
            errno = self.easy.getinfo(pycurl.OS_ERRNO)
            return no_connection(os.strerror(errno) if errno else tidy(message), self._proxy)
        return _FAILURES.get(code) or Failure(_ERROR_CODES.get(code, "protocol"), tidy(message))

    def _set_method(self, method: str, body: bytes, fields: Fields) -> None:
        if method == "HEAD":
            self.easy.setopt(pycurl.NOBODY, True)
        else:
            self.easy.setopt(pycurl.POSTFIELDS, body)  # libcurl rewinds this to send it again
            self.easy.setopt(pycurl.CUSTOMREQUEST, method)
        # libcurl would call any body a form, and wait for a 100 before it sends a large one.
        self.easy.setopt(pycurl.HTTPHEADER, _header_lines(fields, "Content-Type", "Expect"))
        self._fields = None

    def _reset_method(self) -> None:
        self.easy.setopt(pycurl.POSTFIELDS, b"")  # frees the body
        self.easy.unsetopt(pycurl.CUSTOMREQUEST)
        self.easy.setopt(pycurl.HTTPGET, True)

    def _set_trust(self, trust: Trust, pem: str | None) -> None:
        """Set what to trust. libcurl reuses a connection only if all these options match."""
        self._trust = trust
        self.easy.setopt(pycurl.SSL_VERIFYPEER, trust is not False)
        self.easy.setopt(pycurl.SSL_VERIFYHOST, 0 if trust is False else 2)
        _set_roots(self.easy, pycurl.CAINFO, pycurl.CAPATH, trust or self._default_roots)
        if trust and pem and len(pem) <= _SMALL_BUNDLE_CHARACTERS:
            self.easy.setopt(pycurl.CAINFO_BLOB, pem.encode(errors="replace"))
        else:
            self.easy.unsetopt(pycurl.CAINFO_BLOB)

    def _set_guard(self, is_guarded: bool) -> None:
        self._is_guarded = is_guarded
        if is_guarded:
            self.easy.setopt(pycurl.OPENSOCKETFUNCTION, self._open_socket)
        else:
            self.easy.unsetopt(pycurl.OPENSOCKETFUNCTION)

    def _set_recording(self, is_recording: bool) -> None:
        """Turn libcurl's debug trace on or off. It is the only way to see the bytes sent."""
        self._is_recording = is_recording
        self.easy.setopt(pycurl.DEBUGFUNCTION, self._on_trace)
        self.easy.setopt(pycurl.VERBOSE, is_recording)

    def _on_trace(self, kind: int, data: bytes) -> None:
        if kind == pycurl.INFOTYPE_HEADER_OUT and isinstance(self.transfer, RecordedTransfer):
            self.transfer.on_sent(data)

    def _before_resolving(self) -> int:
        """Stop the transfer if it needs a look-up, which is the Resolver's job.

        libcurl calls this only if it has neither a connection to reuse nor a cached address.
        """
        host, _ = self._peer
        if self._was_given_addresses or not needs_lookup(host):
            return 0
        self.unknown_host = host
        return 1

    def _open_socket(self, _purpose: int, target: Any) -> socket.socket | int:
        """Open a socket unless the address is refused. Called for each address of the host."""
        if not self.transfer.may_connect(target.addr[0]):
            self._refused_an_address = True
            return pycurl.SOCKET_BAD
        self._allowed_an_address = True
        try:
            return socket.socket(target.family, target.socktype, target.protocol)
        except OSError:
            return pycurl.SOCKET_BAD

    def _before_sending(self, address: str, _local: str, _port: int, _local_port: int) -> int:
        """Check the address again, since a reused connection may have been opened unchecked."""
        self.sends += 1
        is_allowed = self.transfer.on_connected(address)
        return pycurl.PREREQFUNC_OK if is_allowed else pycurl.PREREQFUNC_ABORT

    def _was_denied_a_tunnel(self) -> bool:
        """Whether the proxy refused CONNECT, for which libcurl has no error code."""
        if not (self._has_http_proxy() and self.origin.startswith("https:")):
            return False
        is_new_connection: bool = self.easy.getinfo(pycurl.NUM_CONNECTS) > 0
        return is_new_connection and not 200 <= self.easy.getinfo(pycurl.HTTP_CONNECTCODE) < 300

    def _has_http_proxy(self) -> bool:
        return self._proxy is not None and self._proxy.startswith("http")

    def _on_data(self, chunk: bytes) -> int | None:
        transfer = self.transfer
        if transfer.has_room_for(len(chunk), _do_nothing if transfer.is_stream else self._resume):
            return None if transfer.on_data(chunk) else ABORT
        # libcurl would go on to buffer 10 MB for a paused stream. So the stream fails instead, and
        # its request is sent again over HTTP/1.1, where a pause stops the sender.
        return ABORT if transfer.is_stream else pycurl.WRITEFUNC_PAUSE

    def _resume(self) -> None:
        with contextlib.suppress(pycurl.error):  # the multi handle reports how the transfer ends
            self.easy.pause(pycurl.PAUSE_CONT)


def _do_nothing() -> None:
    pass


def _new_easy(trusted_roots: str) -> pycurl.Curl:
    easy = pycurl.Curl()
    easy.setopt(pycurl.NOSIGNAL, True)
    easy.setopt(pycurl.PROTOCOLS, pycurl.PROTO_HTTP | pycurl.PROTO_HTTPS)
    easy.setopt(pycurl.HTTP_VERSION, _HTTP_1)
    easy.setopt(pycurl.DNS_CACHE_TIMEOUT, _FOREVER)
    easy.setopt(pycurl.BUFFERSIZE, _READ_BYTES)
    easy.setopt(_SUPPRESS_CONNECT_HEADERS, True)
    # Empty strings keep libcurl from reading the proxy variables itself.
    easy.setopt(pycurl.PROXY, "")
    easy.setopt(pycurl.NOPROXY, "")
    _set_roots(easy, pycurl.CAINFO, pycurl.CAPATH, trusted_roots)
    _set_roots(easy, pycurl.PROXY_CAINFO, pycurl.PROXY_CAPATH, trusted_roots)
    return easy


def _set_roots(easy: pycurl.Curl, file_option: int, directory_option: int, roots: str) -> None:
    # libcurl parses a bundle once for all connections, provided that no directory is set.
    is_directory = Path(roots).is_dir()
    easy.setopt(file_option, None if is_directory else os.fsencode(roots))
    easy.setopt(directory_option, os.fsencode(roots) if is_directory else None)


def _header_lines(fields: Fields, *no_default: str) -> list[bytes]:
    # To libcurl, "Name:" means to leave the header out and "Name;" to send it empty.
    lines = {name.lower(): f"{name}:" for name in no_default} | {
        name.lower(): f"{name}: {value}" if value else f"{name};"
        for name, value in (*DEFAULT_HEADERS.items(), *fields)
    }
    return [line.encode("latin-1") for line in lines.values()]
