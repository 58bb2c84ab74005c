"""A public and a private network, both on loopback, and a resolver that a test controls."""

import errno
import socket
from socketserver import TCPServer
from urllib.parse import urlsplit

import pycurl
import pytest

from dcrawl._transport import addresses
from dcrawl._transport.curl.handles import Handle
from tests.support.website import Website

PUBLIC = "127.0.0.2"
PRIVATE = "127.0.0.1"


class Network:
    """For both transports in this process, only PUBLIC is public, and no real resolver is asked."""

    def __init__(self, monkeypatch):
        self._names = {"localhost": [[PRIVATE]]}
        self._sites = []
        self._real_getaddrinfo = socket.getaddrinfo
        real_load = Handle.load

        def load(handle, transfer, fields, proxy, trust):
            real_load(handle, transfer, fields, proxy, trust)
            self._tell_libcurl(handle.easy, transfer.request.url, proxy)

        monkeypatch.setattr(addresses, "is_public", lambda address: address == PUBLIC)
        monkeypatch.setattr(socket, "getaddrinfo", self._getaddrinfo)
        monkeypatch.setattr(Handle, "load", load)

    def serve(self, routes, address=PUBLIC, port=0, tls=None):
        """A Website whose `connections` counts even those that brought no request."""
        self._sites.append(_CountingWebsite(routes, tls, address, port))
        return self._sites[-1]

    def serve_both(self, public_routes, private_routes):
        """Two Websites on one port, so that one URL can lead to either."""
        while True:
            private = self.serve(private_routes, PRIVATE)
            try:
                return self.serve(public_routes, PUBLIC, private.server_port), private
            except OSError as error:  # another test may have that port on PUBLIC
                if error.errno != errno.EADDRINUSE:
                    raise

    def point(self, name, *answers):
        """Resolve `name` to each answer in turn, and to the last from then on.

        An answer is an address or a list of them. The requests transport takes one for each new
        connection, and libcurl one for each request. A kept connection outlasts a change.
        """
        lists = [[answer] if isinstance(answer, str) else answer for answer in answers]
        assert all(_is_loopback(address) for answer in lists for address in answer)
        self._names[name] = lists

    def close(self):
        for site in self._sites:
            site.close()

    def _resolve(self, name):
        if _is_loopback(name):
            return [name]
        left = self._names.get(name, [[]])
        return left.pop(0) if len(left) > 1 else left[0]

    def _getaddrinfo(self, host, port, *query, **options):
        found = self._resolve(host.decode() if isinstance(host, bytes) else host)
        if not found:
            raise socket.gaierror(socket.EAI_NONAME, "unknown to the stub resolver")
        return [
            entry
            for address in found
            for entry in self._real_getaddrinfo(address, port, *query, **options)
        ]

    def _tell_libcurl(self, easy, url, proxy):
        """libcurl's resolver cannot be replaced, but its cache can be filled."""
        parts = urlsplit(url)
        port = parts.port or (443 if parts.scheme == "https" else 80)
        easy.unsetopt(pycurl.RESOLVE)
        easy.unsetopt(pycurl.CONNECT_TO)
        if proxy:
            assert _is_loopback(urlsplit(proxy).hostname)
        elif found := self._resolve(parts.hostname):
            easy.setopt(pycurl.RESOLVE, [f"{parts.hostname}:{port}:{','.join(found)}"])
        else:
            # libcurl fails on .onion names without asking a resolver.
            easy.setopt(pycurl.CONNECT_TO, ["::unknown.onion:"])


class _CountingWebsite(Website):
    def __init__(self, routes, tls, address, port):
        self._port = port
        self.connections = 0
        super().__init__(routes, tls, address)

    def server_bind(self):
        self.server_address = (self.server_address[0], self._port)
        TCPServer.server_bind(self)  # HTTPServer's would ask a real resolver for its own name
        self.server_port = self.server_address[1]

    def verify_request(self, request, client_address):
        self.connections += 1
        return True


def _is_loopback(address):
    return address.startswith("127.") and address.replace(".", "").isdecimal()


@pytest.fixture
def network(monkeypatch):
    with socket.socket() as probe:
        try:
            probe.bind((PUBLIC, 0))
        except OSError:
            pytest.skip(f"{PUBLIC} is not a loopback address here")
    network = Network(monkeypatch)
    yield network
    network.close()
