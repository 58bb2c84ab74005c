"""Requests in a line, and servers that the scripted website cannot play."""

import contextlib
import select
import socket
import socketserver
import ssl
import threading
import time

from dcrawl._transport import Request
from tests.support.website import Raw

PATIENCE = 20  # seconds; only a failing test waits this long


def make_request(url, transport, **changes):
    settings = {
        "headers": {"User-Agent": "dcrawl/1"},
        "timeout": PATIENCE,
        "max_bytes": 1_000_000,
        "wants_body": lambda status, headers: True,
    }
    return Request(url, transport, **settings | changes)


def unwanted(status, headers):
    return False


def gather(fetcher, count):
    responses = []
    while len(responses) < count:
        ended = fetcher.wait(2 * PATIENCE)
        assert ended
        responses += ended
    return responses


def fetch_one(fetcher, request):
    fetcher.start(request)
    [response] = gather(fetcher, 1)
    assert response.request is request
    return response


def drive_until(fetcher, condition):
    """Keep the fetcher going until `condition()` holds. No request may end meanwhile."""
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert fetcher.wait(0.005) == []
        assert time.monotonic() < give_up


def eventually(condition):
    give_up = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < give_up
        time.sleep(0.005)


def pem_of(authority):
    return authority.cert_pem.bytes().decode()


def raw(*chunks):
    return Raw(chunks)


class Server(socketserver.ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 2048

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.address = f"127.0.0.1:{self.server_address[1]}"
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def finish_request(self, request, client_address):
        with contextlib.suppress(OSError):
            self.talk(request)

    def __exit__(self, *error):
        self.shutdown()
        self.server_close()


class Staller(Server):
    """Sends `opening`, then `drip` again and again, and counts the clients that hang up."""

    def __init__(self, opening=b"", drip=b""):
        self.opening, self.drip = opening, drip
        self.callers = []
        self.asked_again = threading.Event()
        self.hang_ups = threading.Semaphore(0)
        super().__init__()
        self.url = f"http://{self.address}/"

    def talk(self, client):
        try:
            client.recv(65536)
            client.sendall(self.opening)
            self.callers.append(client)
            client.settimeout(0.01 if self.drip else None)
            while True:
                with contextlib.suppress(TimeoutError):
                    if not client.recv(65536):
                        return
                    self.asked_again.set()
                client.sendall(self.drip)
        finally:
            self.hang_ups.release()

    def saw_hang_up(self):
        return self.hang_ups.acquire(timeout=PATIENCE)


class Tunnel(Server):
    """A CONNECT proxy that leads to one website, whatever it is asked for."""

    def __init__(self, site, reply=b"HTTP/1.1 200 Tunnel\r\nX-Tunnel: 1\r\n\r\n"):
        self.site, self.reply = site, reply
        self.asked = []
        super().__init__()
        self.url = f"http://{self.address}"

    def talk(self, client):
        if not self.greet(client):
            return
        with socket.create_connection(self.site.server_address) as server:
            other = {client: server, server: client}
            while True:
                for source in select.select(list(other), [], [])[0]:
                    if not (data := source.recv(65536)):
                        return
                    other[source].sendall(data)

    def greet(self, client):
        head = b""
        while not head.endswith(b"\r\n\r\n") and (data := client.recv(65536)):
            head += data
        self.asked.append(head.decode())
        client.sendall(self.reply)
        return b" 200 " in self.reply


class TlsTunnel(Tunnel):
    def __init__(self, site, issuer):
        self.context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        issuer.issue_cert("127.0.0.1").configure_cert(self.context)
        super().__init__(site)
        self.url = f"https://{self.address}"

    def talk(self, client):
        with self.context.wrap_socket(client, server_side=True) as secured:
            super().talk(secured)


class Socks5(Tunnel):
    def greet(self, client):
        client.recv(256)
        client.sendall(b"\5\0")
        self.asked.append(client.recv(256))
        client.sendall(b"\5\0\0\1" + bytes(6))
        return True
