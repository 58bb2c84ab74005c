"""Fetching: requests go in and responses come out, many at a time, on one caller's thread.

fetcher       the loop that waits on every transport, and the only clock
transfer      what to do with a response as it arrives, whoever receives it
recording     a transfer that also keeps its bytes, for an archive
addresses     which addresses are public
heads         headers, going out and coming in
cookies       the one Cookie header
decoding      Content-Encoding
environment   trusted roots, proxies and limits that the process was given
bundles       trusted roots that a request brought along
curl          the transport on libcurl, with `handles` beneath it
threads       runs the blocking transports, which are
  lookup        the user's `get_urls`, and
  session       requests, with `adapters` and `connections` beneath it
"""

from dcrawl._transport.fetcher import Fetcher
from dcrawl._transport.messages import Headers, Request, Response, Wire

__all__ = ["Fetcher", "Headers", "Request", "Response", "Wire"]
