"""The transport on requests, through the user's Session or a blank one.

`Session.send` is not used. It reads a redirect's whole body and parses its Location even when told
not to follow it, and it writes to the session's cookies.
"""

import logging
import mmap
import threading
from collections.abc import Iterable, Iterator
from typing import Any, Literal

import requests
import urllib3
from requests import exceptions
from requests.hooks import dispatch_hook
from requests.structures import CaseInsensitiveDict
from requests.utils import default_headers, get_netrc_auth, select_proxy

from dcrawl._transport.cookies import merge_cookies
from dcrawl._transport.environment import Environment
from dcrawl._transport.heads import DEFAULT_HEADERS, Fields, combine
from dcrawl._transport.messages import Failure, Headers, Request, Trust
from dcrawl._transport.recording import RecordedTransfer
from dcrawl._transport.requests.adapters import Adapters
from dcrawl._transport.requests.connections import PrivateAddress, current
from dcrawl._transport.requests.failures import failure_of
from dcrawl._transport.threads import Canceller
from dcrawl._transport.transfer import Chunk, Transfer

_log = logging.getLogger("dcrawl")

_CHUNK_BYTES = 64 * 1024
_BLOCK_BYTES = 1024 * 1024
_REQUESTS_DEFAULT_HEADERS = default_headers()

# Sockets refuse an infinite or very distant timeout.
_MAX_SOCKET_TIMEOUT = 86_400.0


class RequestsTransport:
    def __init__(self, environment: Environment, session: requests.Session | None) -> None:
        self._environment = environment
        self._is_users_session = session is not None
        self._session = requests.Session() if session is None else session
        self._adapters = Adapters(environment.kept_connections, self._default_trust)

    def proxy_for(self, url: str) -> str | None:
        session = self._session
        chosen = select_proxy(url, session.proxies) if session.proxies else None
        if chosen is None and session.trust_env:
            return self._environment.proxy_for(url)
        return chosen

    def fetch(
        self,
        transfer: Transfer,
        fields: Fields,
        proxy: str | None,
        trust: Trust,
        canceller: Canceller,
    ) -> Failure | None:
        """Run a transfer, blocking until it ends. The fetcher cancels it when its time is up."""
        request = transfer.request
        current.begin(transfer, canceller, trust)
        try:
            prepare = _prepare_anonymous if request.anonymous else self._prepare
            prepared = prepare(request, fields)
            response = self._send(transfer, prepared, proxy, trust)
            try:
                if isinstance(transfer, RecordedTransfer):
                    _record_heads(prepared, response, transfer)
                _receive(response, transfer, canceller)
            finally:
                _close(response)
        except Exception as error:
            if not isinstance(error, OSError | urllib3.exceptions.HTTPError):
                # Not the network, so most likely the user's hook, auth or adapter.
                _log.warning("fetching %s raised %r", request.url, error)
            return failure_of(error, proxy)
        finally:
            current.end()
        return None

    def close(self) -> None:
        self._adapters.close()

    def _default_trust(self) -> str | Literal[False]:
        verify = self._session.verify
        return self._environment.trusted_roots if verify is True else verify or False

    def _prepare(self, request: Request, fields: Fields) -> requests.PreparedRequest:
        session, url, headers = self._session, request.url, self._headers(fields)
        # Auth is held back until the URL is final, because it may sign the URL.
        prepared = session.prepare_request(
            requests.Request(request.method, url, headers, data=request.body, auth=lambda r: r)
        )
        if headers.get("Cookie") is not None:
            self._add_session_cookies(prepared)
        if not session.params:
            prepared.url = url
        if any(name.lower() == "authorization" for name, _ in fields):
            return prepared
        if session.auth:
            prepared.prepare_auth(session.auth)
        elif (
            self._is_users_session and session.trust_env and "Authorization" not in prepared.headers
        ):
            prepared.prepare_auth(get_netrc_auth(url))
        return prepared

    def _add_session_cookies(self, prepared: requests.PreparedRequest) -> None:
        """Merge the cookies of the jar, the session and the request. requests sends only one."""
        ours = prepared.headers.pop("Cookie", None)
        prepared.prepare_cookies(prepared._cookies)  # type: ignore[attr-defined]
        layers = (prepared.headers.get("Cookie"), self._session.headers.get("Cookie"), ours)
        prepared.headers["Cookie"] = merge_cookies(
            *(
                layer if isinstance(layer, str) else layer.decode("latin-1")
                for layer in layers
                if layer
            )
        )

    def _headers(self, fields: Fields) -> CaseInsensitiveDict[Any]:
        """Merge our defaults, the session's headers and the request's. The later ones win."""
        users = CaseInsensitiveDict(
            (name, value)
            for name, value in self._session.headers.items()
            if value != _REQUESTS_DEFAULT_HEADERS.get(name)
        )
        headers: CaseInsensitiveDict[Any] = CaseInsensitiveDict(DEFAULT_HEADERS)
        headers.update(users)
        headers.update(fields)
        if users.get("User-Agent") and str(headers["User-Agent"]).startswith("dcrawl/"):
            headers["User-Agent"] = users["User-Agent"]
        return headers

    def _send(
        self,
        transfer: Transfer,
        prepared: requests.PreparedRequest,
        proxy: str | None,
        trust: Trust,
    ) -> requests.Response:
        session = self._session
        options: dict[str, Any] = {
            "stream": True,
            "timeout": min(transfer.request.timeout, _MAX_SOCKET_TIMEOUT),
            "verify": self._default_trust() if trust is None else trust,
            "cert": None if transfer.request.anonymous else session.cert,
            "proxies": {"http": proxy, "https": proxy} if proxy else {},
        }
        mounted = session.get_adapter(str(prepared.url))
        adapter = self._adapters.stand_in_for(mounted)
        # An adapter with connections of its own hides the site's address, as a proxy does.
        if adapter is mounted and not transfer.mark_indirect():
            raise PrivateAddress
        response: requests.Response = adapter.send(prepared, **options)
        if adapter is mounted:
            transfer.on_hidden_peer()
        try:
            response = dispatch_hook("response", prepared.hooks, response, **options)  # type: ignore[no-untyped-call]
        except exceptions.HTTPError:
            pass  # a hook called `raise_for_status`, but a crawler records a 404 like any response
        except BaseException:
            _close(response)
            raise
        return response


def _prepare_anonymous(request: Request, fields: Fields) -> requests.PreparedRequest:
    headers = {**DEFAULT_HEADERS, **dict(fields)}
    prepared = requests.Request(request.method, request.url, headers, data=request.body).prepare()
    prepared.url = request.url
    return prepared


def _receive(response: requests.Response, transfer: Transfer, canceller: Canceller) -> None:
    raw = response.raw
    # A hook may have read the body already, and an adapter may have made one up.
    is_unread = raw is not None and not isinstance(response._content, bytes)
    is_on_the_wire = is_unread and isinstance(raw, urllib3.HTTPResponse)
    headers = _response_headers(response)
    if not transfer.on_head(response.status_code, headers, already_decoded=not is_on_the_wire):
        return
    chunks: Iterable[bytes]
    if is_on_the_wire:
        chunks = iter(lambda: raw.read1(_CHUNK_BYTES, decode_content=False) or b"", b"")
    elif is_unread:
        chunks = response.iter_content(_CHUNK_BYTES)
    else:
        chunks = [response.content or b""]
    resumed = threading.Semaphore(0)
    for chunk in _off_the_heap(chunks, transfer):
        while not transfer.has_room_for(len(chunk), resumed.release):
            resumed.acquire()
        if canceller.is_cancelled or not transfer.on_data(chunk):
            return


def _off_the_heap(chunks: Iterable[bytes], transfer: Transfer) -> Iterator[Chunk]:
    """Copy a large body into mapped blocks, which go back to the system when they are freed.

    malloc gives threads heaps of their own, and each would stay as large as its largest body.
    """
    block = memoryview(b"")
    for chunk in chunks:
        if not (transfer.is_large and 0 < len(chunk) <= _BLOCK_BYTES):
            yield chunk
            continue
        if len(chunk) > len(block):
            block = memoryview(mmap.mmap(-1, _BLOCK_BYTES, flags=mmap.MAP_PRIVATE))
        copy, block = block[: len(chunk)], block[len(chunk) :]
        copy[:] = chunk
        yield copy


def _record_heads(
    prepared: requests.PreparedRequest, response: requests.Response, recording: RecordedTransfer
) -> None:
    """Record the raw response head, or rebuild both heads if the adapter hides the bytes."""
    if head := getattr(getattr(response.raw, "_original_response", None), "head", None):
        recording.head = bytes(head)
        return
    fields = {"Host": str(prepared.url).split("/")[2], **prepared.headers}
    request_line = f"{prepared.method} {prepared.path_url} HTTP/1.1"
    recording.on_sent(_format_head(request_line, fields.items()))
    received = response.raw if isinstance(response.raw, urllib3.HTTPResponse) else response
    status_line = f"HTTP/1.1 {response.status_code} {response.reason or ''}"
    recording.head = _format_head(status_line, received.headers.items())


def _format_head(first_line: str, fields: Iterable[tuple[str, object]]) -> bytes:
    lines = [first_line, *(f"{name}: {value!s}" for name, value in fields), "", ""]
    return "\r\n".join(lines).encode("latin-1", "replace")


def _response_headers(response: requests.Response) -> Headers:
    raw = response.raw
    fields: list[tuple[str, str]] = []
    for name, joined in response.headers.items():
        # requests has joined all repeats with commas.
        values = raw.headers.getlist(name) if isinstance(raw, urllib3.HTTPResponse) else []
        fields += [(name.lower(), str(value)) for value in (values if values[1:] else [joined])]
    return combine(fields)


def _close(response: requests.Response) -> None:
    """Close the response, and its connection too unless the body was read to its end."""
    if response.raw is not None:
        response.close()
