"""Listens for the scripts' wake-ups. One can be lost, so a listener must also poll."""

import contextlib
import threading
from collections.abc import Callable

from dcrawl._frontier.keys import WAKE_CHANNEL
from dcrawl._frontier.store import Store
from dcrawl._model.errors import DcrawlError

_PAUSE = 0.5


def listen(store: Store, worker: str, hear: Callable[[str], None], stop: threading.Event) -> None:
    """Call `hear` with the id of a site that has room, or with "" when a crawl changes state."""
    while not stop.is_set():
        reconnections = store.reconnections
        with (
            contextlib.suppress(DcrawlError),
            store.plain_errors(),
            contextlib.closing(store.client.pubsub()) as channels,
        ):
            channels.subscribe(WAKE_CHANNEL, WAKE_CHANNEL + worker)
            while not stop.is_set() and store.reconnections == reconnections:
                if message := channels.get_message(timeout=_PAUSE):
                    hear(_text(message["data"]))
        stop.wait(_PAUSE)


def _text(data: bytes | str | int) -> str:
    if isinstance(data, int):
        return ""  # a subscription has begun, and anything may have happened before it
    return data.decode() if isinstance(data, bytes) else data
