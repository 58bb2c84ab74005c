"""A TCP proxy on loopback, to stand between dcrawl and a Redis and fail on demand."""

import contextlib
import select
import socket
import socketserver
import threading
import time


class Relay(socketserver.ThreadingTCPServer):
    """If `loses_reply_to(request)`, Redis runs the request, but its sender is hung up on."""

    daemon_threads = True
    request_queue_size = 128

    def __init__(self, redis_port):
        super().__init__(("127.0.0.1", 0), socketserver.BaseRequestHandler)
        self.url = f"redis://127.0.0.1:{self.server_address[1]}/0"
        self.loses_reply_to = lambda request: False
        self.bytes_per_second = None
        self.replies_lost = 0
        self.scripts_run = 0
        self.redis_port = redis_port  # for new connections
        self._clients = set()
        self._is_down = False
        self._lock = threading.Lock()
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()

    def cut(self):
        """Drop every connection, whatever is on its way."""
        with self._lock:
            for client in self._clients:
                with contextlib.suppress(OSError):
                    client.shutdown(socket.SHUT_RDWR)
            self._clients.clear()

    @contextlib.contextmanager
    def down(self):
        """Drop every connection, and each new one too."""
        self._is_down = True
        self.cut()
        try:
            yield
        finally:
            self._is_down = False

    @contextlib.contextmanager
    def paused(self):
        """Hold back all requests, and keep the connections."""
        with self._lock:
            yield

    def close(self):
        self.shutdown()
        self.cut()
        self.server_close()

    def finish_request(self, request, client_address):
        with self._lock:
            if self._is_down:
                return
            self._clients.add(request)
        address = "127.0.0.1", self.redis_port
        with contextlib.suppress(OSError), socket.create_connection(address) as redis:
            self._carry(request, redis)
        with self._lock:
            self._clients.discard(request)

    def _carry(self, client, redis):
        for end in client, redis:
            end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        request = b""
        while True:
            source = select.select([client, redis], [], [])[0][0]
            if not (data := source.recv(65536)):
                return
            if self.bytes_per_second:
                time.sleep(len(data) / self.bytes_per_second)
            if source is client:
                request += data
                with self._lock:
                    if client not in self._clients:  # or it could reach Redis after its own repeat
                        return
                    redis.sendall(data)
                continue
            if request and not data.startswith(b"-NOSCRIPT"):
                self.scripts_run += b"EVAL" in request
                if self.loses_reply_to(request):
                    self.replies_lost += 1
                    return
            request = b""
            client.sendall(data)
