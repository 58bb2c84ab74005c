"""One worker as the fleet knows it."""

import os
import secrets
import socket
from dataclasses import dataclass

from dcrawl._frontier.store import Store


@dataclass(frozen=True)
class Member:
    store: Store
    id: str
    slots: int
    lease_ms: int
    crawls: list[str] | None  # the only ones that it works on
    speaks_http: bool  # not with an `html_parser`


def new_worker_id() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}"
