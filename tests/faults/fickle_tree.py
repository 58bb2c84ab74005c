"""A Tree that has outages, and is light enough to serve a million pages."""

import contextlib
import socket
import threading

from tests.faults.tree import Tree
from tests.support.website import Answer, Hit

REFUSED = "refused"
OUTAGES = 503, REFUSED, 502


class FickleTree(Tree):
    """In place of a log, it counts how often it has served each page.

    An outage never spoils an answer that has been counted: it meets only the requests that come
    later, or were still held back.
    """

    def __init__(self, size, allowed):
        self.served = [0] * size  # by the page's number
        self.outage = None  # one of OUTAGES
        super().__init__(size, allowed)

    def begin_outage(self, kind):
        """Answer everything with that status, or else refuse connections and drop the open ones."""
        self.outage = kind
        if kind == REFUSED:
            self.shutdown()
            self.socket.close()
            self.socket = socket.socket()
            self.server_bind()  # keeps the port from others, without listening

    def end_outage(self):
        if self.outage == REFUSED:
            self.server_activate()
            threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        self.outage = None

    def finish_request(self, request, client_address):
        """Serve one connection. The standard handler would take longer than the crawler does."""
        with contextlib.suppress(OSError), request.makefile("rb") as lines:
            while first_line := lines.readline():
                while lines.readline().strip():
                    pass
                if (answer := self._answer(first_line.split()[1].decode())) is None:
                    return
                head = f"HTTP/1.1 {answer.status} \r\nContent-Type: text/html\r\n"
                head += f"Content-Length: {len(answer.body)}\r\n\r\n"
                request.sendall((head + answer.body).encode())

    def _answer(self, target):
        is_page = target != "/robots.txt"
        answer = Answer("", 404)
        if is_page and not self.outage:
            answer = self._answer_when_allowed(Hit(target, headers=None, connection=0, time=0))
        if outage := self.outage:
            return None if outage == REFUSED else Answer("", outage)
        if is_page:
            with self.lock:
                self.served[int(target[1:])] += 1
        return answer
