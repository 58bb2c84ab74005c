"""A scripted website on loopback that keeps a log. It also answers as a plain HTTP proxy."""

import contextlib
import threading
import time
from collections import Counter
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


@dataclass
class Answer:
    body: bytes | str = b""
    status: int = 200
    headers: dict = field(default_factory=lambda: {"Content-Type": "text/html"})
    delay: float = 0
    until: threading.Event | None = None  # the answer is held back until this is set


@dataclass
class Raw:
    """Bytes for the wire, status line and all. The connection closes after the last chunk."""

    chunks: object


@dataclass
class Hit:
    target: str
    headers: object
    connection: int  # the client's port
    time: float
    method: str = "GET"
    body: bytes = b""


def html(*hrefs, title="", **answer):
    anchors = "".join(f'<a href="{href}">link</a>' for href in hrefs)
    return Answer(f"<!doctype html><title>{title}</title>{anchors}", **answer)


def plain(body, **answer):
    return Answer(body, headers={"Content-Type": "text/plain"}, **answer)


def moved(location, status=301):
    return Answer(status=status, headers={"Location": location})


def in_turn(*answers):
    """One answer for each request, and the last for all that follow."""
    left = list(answers)
    return lambda hit: left.pop(0) if len(left) > 1 else left[0]


class Website(ThreadingHTTPServer):
    """`routes` maps a request target, or "*", to an Answer, a Raw or a function of the Hit."""

    daemon_threads = True
    request_queue_size = 512

    def __init__(self, routes, tls=None, address="127.0.0.1"):
        super().__init__((address, 0), _Handler)
        if tls:
            self.socket = tls.wrap_socket(
                self.socket, server_side=True, do_handshake_on_connect=False
            )
        self.routes = routes
        self.origin = f"{'https' if tls else 'http'}://{address}:{self.server_port}"
        self.log = []
        self.most_open = 0
        self.open = 0
        self.lock = threading.Lock()
        self.closing = threading.Event()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def url(self, path="/"):
        return self.origin + path

    def page_hits(self):
        """How often each target other than robots.txt was requested."""
        return Counter(hit.target for hit in self.log if not hit.target.endswith("/robots.txt"))

    def handle_error(self, request, client_address):
        pass  # clients hang up and refuse certificates, as tests tell them to

    def close(self):
        self.closing.set()
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = -1

    def do_GET(self):
        # `self.path` has had its leading slashes merged.
        target = self.requestline.split()[1]
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        port = self.client_address[1]
        hit = Hit(target, self.headers, port, time.monotonic(), self.command, sent)
        with self._counted(hit):
            answer = self._choose(hit)
        if isinstance(answer, Raw):
            self.close_connection = True
            for chunk in answer.chunks:
                if self.server.closing.is_set():
                    break
                self.wfile.write(chunk)
                self.wfile.flush()
            return
        body = answer.body.encode() if isinstance(answer.body, str) else answer.body
        self.send_response_only(answer.status)
        for name, value in {"Content-Length": len(body), **answer.headers}.items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    do_POST = do_PUT = do_PATCH = do_DELETE = do_HEAD = do_OPTIONS = do_GET

    @contextlib.contextmanager
    def _counted(self, hit):
        """A request is open until its answer begins, so the count never runs ahead of a client."""
        site = self.server
        with site.lock:
            site.log.append(hit)
            site.open += 1
            site.most_open = max(site.most_open, site.open)
        try:
            yield
        finally:
            with site.lock:
                site.open -= 1

    def _choose(self, hit):
        site = self.server
        answer = site.routes.get(hit.target) or site.routes.get("*") or Answer("missing", 404)
        if callable(answer):
            answer = answer(hit)
        if isinstance(answer, Answer):
            site.closing.wait(answer.delay)
            while answer.until and not answer.until.wait(0.02) and not site.closing.is_set():
                pass
        return answer

    def log_message(self, *args):
        pass
