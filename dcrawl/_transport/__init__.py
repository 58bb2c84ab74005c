"""Fetches many URLs at once, on the caller's thread, with libcurl or requests.

fetcher       the event loop: starts transfers, waits for them, and enforces timeouts
messages      Request and FetchResult
details       the cause of a failure in words, without secrets
transfer      one request's progress, and the rules for its response that all transports share
budget        the bound on the bytes of the bodies that are held
recording     a transfer that also keeps its raw bytes, for an archive
curl/         the default transport
requests/     the transport for a user's Session
lookup        the transport for a user's `get_urls`
threads       the threads for those two and for name look-ups, since they block
heads, cookies, decoding            headers, the Cookie header, and Content-Encoding
addresses, environment, ca_bundles  private addresses, proxies, and trusted certificates
poller, waker                       sleeping on sockets, and being woken
"""

from dcrawl._transport.details import describe
from dcrawl._transport.fetcher import Fetcher
from dcrawl._transport.messages import FetchResult, Headers, Request, Wire

__all__ = ["FetchResult", "Fetcher", "Headers", "Request", "Wire", "describe"]
