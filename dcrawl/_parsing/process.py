"""The worker's end of the child process. No call here waits for the child to parse."""

import contextlib
import socket
import subprocess
from collections import deque
from collections.abc import Iterator

from dcrawl._interpreter import command_for, environment
from dcrawl._parsing.messages import FRAME_LENGTH

_BUFFER_BYTES = 1024 * 1024  # so that the next page is there when the child has finished one

# Without this, glibc hands each tree's memory back to the kernel, and the next page has to get it
# again, which takes half as long as to parse it.
_KEEP_FREED_MEMORY = {"MALLOC_TOP_PAD_": str(16 * 1024 * 1024)}


class ParserProcess:
    def __init__(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._child = subprocess.Popen(
                command_for("dcrawl._parsing.child"),
                stdin=theirs.fileno(),
                stdout=subprocess.DEVNULL,
                env=environment(**_KEEP_FREED_MEMORY),
                start_new_session=True,  # Ctrl-C is for the worker, which then finishes its pages
            )
        self._socket.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, _BUFFER_BYTES)
        self._socket.setblocking(False)
        self._unsent: deque[memoryview] = deque()
        self._received = bytearray()

    def fileno(self) -> int:
        return self._socket.fileno()

    @property
    def has_unsent(self) -> bool:
        return bool(self._unsent)

    def send(self, *frames: bytes) -> None:
        for frame in frames:
            self._unsent += map(memoryview, (FRAME_LENGTH.pack(len(frame)), frame))
        self.flush()

    def flush(self) -> None:
        """Send as much as the socket takes. If the child has ended, `receive` tells."""
        with contextlib.suppress(BlockingIOError, ConnectionError):
            while self._unsent:
                sent = self._socket.sendmsg(self._unsent)
                while self._unsent and sent >= len(self._unsent[0]):
                    sent -= len(self._unsent.popleft())
                if sent:
                    self._unsent[0] = self._unsent[0][sent:]
                    return

    def receive(self) -> Iterator[bytearray]:
        """Yield the frames that have come whole. Raise EOFError if the child has ended."""
        try:
            data = self._socket.recv(64 * 1024)
        except BlockingIOError:
            return
        except ConnectionError:
            raise EOFError from None
        if not data:
            raise EOFError
        received = self._received
        received += data
        while len(received) >= FRAME_LENGTH.size:
            end = FRAME_LENGTH.size + FRAME_LENGTH.unpack_from(received)[0]
            if len(received) < end:
                return
            frame = received[FRAME_LENGTH.size : end]
            del received[:end]
            yield frame

    def close(self) -> int:
        """End the child if it still runs, and return its exit status."""
        self._socket.close()
        self._child.kill()
        return self._child.wait()
