"""A slow name server on loopback, and a network of its own for it to serve.

It gives 127-1-2-3.test the address 127.1.2.3, after 50 to 200 ms. Other names get no answer.
"""

import asyncio
import random
import re
import socket
from pathlib import Path

from benchmarks.processes import Command, program

_SHORTEST_DELAY, _LONGEST_DELAY = 0.05, 0.2

_SETTINGS = {"resolv.conf": "nameserver 127.0.0.1\n", "nsswitch.conf": "hosts: files dns\n"}
_OPEN_PORT_53 = "echo 53 > /proc/sys/net/ipv4/ip_unprivileged_port_start"  # of that network alone
_QUESTION = re.compile(rb".(127-\d+-\d+-\d+)\x04test\0(..)\0\x01", re.DOTALL)
_HEADER_BYTES = 12


def name_of(address: str) -> str:
    return address.replace(".", "-") + ".test"


def isolated(folder: Path, command: Command) -> Command:
    """Wraps a command so that it has only loopback, and asks only this server for names."""
    steps = [f"{program('ip', 'iproute2')} link set lo up", _OPEN_PORT_53]
    for name, text in _SETTINGS.items():
        (folder / name).write_text(text)
        steps.append(f'mount --bind "$0/{name}" /etc/{name}')
    # Mounting needs the namespace's root, but nginx fails as a root that has no other users.
    script = " && ".join([*steps, 'exec unshare --map-user=1 --map-group=1 "$@"'])
    unshare = [program("unshare", "util-linux"), "--map-root-user", "--mount", "--net"]
    return [*unshare, "sh", "-c", script, folder, *command]


def _reply_to(query: bytes, question: re.Match[bytes]) -> bytes:
    is_for_ipv4 = question[2] == b"\0\x01"
    reply = query[:2] + b"\x81\x80\0\x01\0%c\0\0\0\0" % is_for_ipv4 + question[0]
    if is_for_ipv4:  # a record for the name in the question, to be kept for a minute
        reply += b"\xc0\x0c\0\x01\0\x01\0\0\0\x3c\0\x04" + bytes(map(int, question[1].split(b"-")))
    return reply


async def _serve() -> None:
    loop, listener = asyncio.get_running_loop(), socket.socket(type=socket.SOCK_DGRAM)
    listener.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 4 * 1024 * 1024)
    listener.setblocking(False)
    listener.bind(("127.0.0.1", 53))
    while True:
        query, client = await loop.sock_recvfrom(listener, 512)
        if question := _QUESTION.match(query, _HEADER_BYTES):
            delay = random.Random(question[1]).uniform(_SHORTEST_DELAY, _LONGEST_DELAY)
            loop.call_later(delay, listener.sendto, _reply_to(query, question), client)


if __name__ == "__main__":
    asyncio.run(_serve())
