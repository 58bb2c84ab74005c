"""Turns an exception of requests, urllib3 or the user's session into an error code and words."""

import http.client
import re
import socket
import ssl
from collections.abc import Iterator

import socks  # type: ignore[import-untyped]
import urllib3
from requests import exceptions

from dcrawl._transport.details import describe, tidy
from dcrawl._transport.heads import HEAD_TOO_LARGE
from dcrawl._transport.messages import (
    BODY_UNFINISHED,
    PRIVATE_ADDRESS,
    TIMEOUT,
    ErrorCode,
    Failure,
    no_connection,
    proxy_refusal,
)
from dcrawl._transport.requests.connections import HeadTooLarge, PrivateAddress, current

_REFUSED_TUNNEL = re.compile(r"Tunnel connection failed: (\d+)")


def failure_of(error: Exception, proxy: str | None) -> Failure:
    causes = list(_causes(error))

    def caused_by(*kinds: type[BaseException]) -> bool:
        return any(isinstance(cause, kinds) for cause in causes)

    if caused_by(PrivateAddress):
        return PRIVATE_ADDRESS
    if caused_by(HeadTooLarge):
        return HEAD_TOO_LARGE
    if caused_by(TimeoutError, exceptions.Timeout):
        return TIMEOUT
    if caused_by(http.client.IncompleteRead, urllib3.exceptions.IncompleteRead):
        return BODY_UNFINISHED
    # The libraries wrap a network error in several of their own, which add only noise.
    is_wrapped = isinstance(error, exceptions.RequestException | urllib3.exceptions.HTTPError)
    words = _in_words(causes[-1] if is_wrapped else error)
    if caused_by(socket.gaierror, urllib3.exceptions.LocationValueError, exceptions.InvalidURL):
        return no_connection(words, proxy) if proxy else Failure("dns", words)
    if refusal := _REFUSED_TUNNEL.match(words):
        return proxy_refusal(int(refusal[1]))
    is_socks = proxy and proxy.startswith("socks")
    if is_socks and current.failure_on_error == "connect" and not _is_socks_proxy_fault(causes):
        return Failure("proxy", f"the proxy made no connection to the site: {words}")
    if current.failure_on_error == "connect":
        return no_connection(words, proxy)
    return Failure(current.failure_on_error or _code_by_type(error, proxy), words)


def _is_socks_proxy_fault(causes: list[BaseException]) -> bool:
    faults = socks.ProxyConnectionError, socks.SOCKS5AuthError
    return any(isinstance(cause, faults) for cause in causes)


def _code_by_type(error: Exception, proxy: str | None) -> ErrorCode:
    """Return the code for an error that was raised before any of our connections was reached."""
    if isinstance(error, exceptions.SSLError):
        return "tls"
    if proxy and isinstance(error, exceptions.ProxyError):
        return "proxy"
    return "connect" if isinstance(error, exceptions.ConnectionError) else "protocol"


def _in_words(error: BaseException) -> str:
    if isinstance(error, exceptions.InvalidHeader) or str(error).startswith("Invalid header"):
        return "a header of the session cannot be sent"  # the message would quote its value
    if isinstance(error, ssl.SSLCertVerificationError):
        return tidy(f"the certificate was refused: {getattr(error, 'verify_message', error)}")
    if isinstance(error, OSError | http.client.HTTPException) and str(error):
        return tidy(str(getattr(error, "strerror", None) or error))
    return describe(error)


def _causes(error: BaseException | None) -> Iterator[BaseException]:
    while error is not None:
        yield error
        error = error.__context__
