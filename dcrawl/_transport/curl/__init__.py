"""The default transport, on libcurl."""

from dcrawl._transport.curl.multi import CurlTransport

__all__ = ["CurlTransport"]
