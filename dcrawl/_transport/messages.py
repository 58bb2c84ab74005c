"""The requests that go into a Fetcher, and the responses that come out."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal, NamedTuple

# Names are in lower case. Values are the bytes as sent, read as Latin-1. Repeats of set-cookie and
# x-robots-tag are joined by "\n", and of lists such as link and vary by ", " (see heads.py). For
# other headers the last one wins.
Headers = dict[str, str]

# The certificates that a request trusts: those at a path, any (False), or the default (None).
Trust = str | Literal[False] | None

ErrorCode = Literal[
    "dns",
    "connect",
    "private_address",  # the request is `public_only`, and was not sent
    "tls",
    "proxy",
    "timeout",
    "protocol",  # not HTTP, or the connection ended before the response did
    "too_large",
    "headers_too_large",
    "decoding",  # the body is not in the Content-Encoding that it claims
    "lookup",  # the user's `get_urls` raised
]


class Failure(NamedTuple):
    code: ErrorCode
    detail: str  # the cause in words. It goes into records, so it never holds a secret.
    is_proxy_fault: bool = False  # for certain: the proxy cannot have tried to reach the site


PRIVATE_ADDRESS = Failure("private_address", "the host has no public address")
TIMEOUT = Failure("timeout", "no answer came within --timeout")
BODY_UNFINISHED = Failure("protocol", "the connection ended before the body did")

# From a transport to the fetcher, which starts the request afresh. No caller sees it.
SEND_AGAIN = Failure("protocol", "the request must be sent again")


def no_connection(reason: str, proxy: str | None) -> Failure:
    if proxy:
        return Failure("proxy", f"could not connect to the proxy: {reason}", is_proxy_fault=True)
    return Failure("connect", f"could not connect: {reason}")


def proxy_refusal(status: int) -> Failure:
    reason = ": it wants a valid login" if status == 407 else ""
    return Failure("proxy", f"the proxy answered {status}{reason}", is_proxy_fault=status == 407)


@dataclass(slots=True, eq=False)
class Request:
    """One request. Redirects are never followed. It may be sent twice, whatever its method."""

    url: str  # normalised, and sent exactly as it is
    transport: Literal["curl", "requests"]
    headers: Mapping[str, str]  # User-Agent and the user's own
    timeout: float  # seconds for the whole request, from its start to its last byte
    max_bytes: int  # of the decoded body
    wants_body: Callable[[int, Headers], bool]  # asked once, with the final status and headers
    truncate: bool = False  # at `max_bytes`, keep what there is instead of failing
    proxy: str | None = None
    has_own_proxy: bool = False  # chosen for this request alone, and so not the crawl's
    cookie: str | None = None  # the site's cookies, which override the user's and a session's
    ca_pem: str | None = None  # certificates to trust for the site, instead of the usual roots
    anonymous: bool = False  # to a third party: send none of the session's credentials
    insecure: bool = False  # accept any certificate from the site, whatever `ca_pem` says
    public_only: bool = False  # refuse to connect to a private address
    guards_proxy: bool = False  # with `public_only`, refuse a private proxy too
    keeps_wire: bool = False  # fill in `FetchResult.wire`, and so read even an unwanted body
    method: str = "GET"
    body: bytes | None = None  # not for GET or HEAD. Its Content-Type is among the `headers`.


@dataclass(slots=True, repr=False)  # the request holds secrets
class Wire:
    """A request and its response, as they crossed the network."""

    started: datetime
    address: str | None  # the site's IP address; None through a proxy
    request: bytes  # its head
    head: bytes  # of the final response, with its empty line
    body: bytes  # with chunked encoding removed, and at most `max_bytes`
    is_decoded: bool  # a session's hook or adapter has undone the body's Content-Encoding
    truncated: Literal["length", "time", "disconnect"] | None


@dataclass(slots=True)
class FetchResult:
    """The outcome of a request. If it failed in the body, status and headers are still set."""

    request: Request
    elapsed: float
    status: int | None = None
    headers: Headers = field(default_factory=dict)
    body: bytes | None = None  # decoded; None if it was not wanted, or on a failure
    failure: ErrorCode | None = None
    detail: str | None = None  # the failure's cause in words
    is_proxy_fault: bool = False  # as in Failure, unless the request `has_own_proxy`
    links: list[str] | None = None  # only from the user's `get_urls`, which has no status or body
    # Whether the site's address was public. None if that is unknown: there was no connection, or a
    # proxy hid the address and the URL does not show it to be private.
    from_public: bool | None = None
    wire: Wire | None = None  # with `keeps_wire`, whenever there is a status
    size: int = 0  # the bytes that `body` and `wire` hold
