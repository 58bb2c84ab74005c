"""The local site that `dcrawl demo` crawls. It has a redirect, a 404 and a robots.txt."""

import contextlib
import threading
from collections.abc import Iterator
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

_PAGES = {
    "/": ("The Lighthouse Almanac", ["/lights/", "/about", "/news", "/private/log"]),
    "/about": ("About", ["/", "/about#contact", "https://example.com/"]),
    "/lights/": ("Lights", ["north", "south", "harbour", "../"]),
    "/lights/north": ("North Point", ["south", "./"]),
    "/lights/south": ("South Point", ["north", "./"]),
    "/lights/harbour": ("Harbour Light", ["old-harbour", "./"]),
    "/notices": ("Notices to Mariners", ["/", "/lights/north#history"]),
}
_REDIRECTS = {"/news": "/notices"}
_ROBOTS = "User-agent: *\nDisallow: /private/\n"


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self) -> None:
        if self.path in _PAGES:
            title, links = _PAGES[self.path]
            anchors = "".join(f'<p><a href="{link}">{link}</a>' for link in links)
            self._answer(200, f"<!doctype html><title>{title}</title>{anchors}")
        elif self.path in _REDIRECTS:
            self._answer(301, "", Location=_REDIRECTS[self.path])
        elif self.path == "/robots.txt":
            self._answer(200, _ROBOTS, "text/plain")
        else:
            self._answer(404, "<!doctype html><title>Not found</title>")

    def _answer(self, status: int, text: str, media: str = "text/html", **headers: str) -> None:
        self.send_response(status)
        for name, value in {"Content-Type": f"{media}; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(text.encode())

    def log_message(self, format: str, *args: object) -> None:
        pass


@contextlib.contextmanager
def demo_site() -> Iterator[str]:
    """Serve the site on loopback, and yield its URL."""
    with ThreadingHTTPServer(("127.0.0.1", 0), _Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.02,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}/"
        finally:
            server.shutdown()
