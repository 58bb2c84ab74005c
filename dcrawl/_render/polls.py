"""Tells a page's long polls, which it need not wait for, from requests that are merely slow.

On the wire the two look alike. So a request is awaited to its end unless its URL is that of a poll,
or the page has shown it to be one, by asking again as soon as the host has held it.
"""

import re
import time
from collections import Counter, deque
from typing import NamedTuple

from dcrawl._render.messages import Answer, Ask, Wanted

PATIENCE = 2  # seconds for which a poll is awaited, as its first answers may bring the content
PATIENCE_IF_UNSURE = 10
_HELD = 1  # seconds; a request that took longer was held by its host
_MOST_AWAITED_ROUNDS = 3
_SHORT_ANSWER = 256  # bytes, such as "nothing new" and a cursor

_POLL = re.compile(
    r"long[-_]?poll|[/_.=-]poll(?:ing)?(?:\.\w+|/)?(?:$|[?&])|/cometd?\b|/xhr_streaming|/signalr/"
    r"|/listen/channel",
    re.IGNORECASE,
)
_LIKELY_POLL = re.compile(
    r"[/_-](?:changes|events|listen|live|notifications|stream|subscribe|sync|updates|wait|watch"
    r"|xhr)/?(?:$|\?)|[?&](?:timeout|wait|watch)=",
    re.IGNORECASE,
)
_CURSOR = re.compile(r"(?<==)[^&]*\d[^&]*")

Endpoint = tuple[str, bytes | None]  # a URL without the numbers in its query, and a body


class _Held(NamedTuple):
    url: str
    is_short: bool
    ended_at: float


class OpenRequests:
    """Passes on one page's requests, and knows which of them the page is still waiting for."""

    def __init__(self, ask: Ask, known_polls: deque[Endpoint]) -> None:
        self.urls: set[str] = set()  # all that it has asked for, except polls
        self._ask = ask
        self._known_polls = known_polls  # those that earlier pages have shown
        self._open: dict[Wanted, float | None] = {}  # each with its patience, if it is a poll
        self._held: dict[Endpoint, _Held] = {}
        self._rounds: Counter[Endpoint] = Counter()
        self._repeated: dict[Endpoint, _Held] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    @property
    def has_only_idle_polls(self) -> bool:
        return all(_is_idle(wanted, patience) for wanted, patience in self._open.items())

    def has(self, url: str) -> bool:
        return any(wanted.url == url for wanted in self._open)

    async def ask(self, wanted: Wanted) -> Answer | None:
        endpoint = _endpoint_of(wanted)
        self._open[wanted] = patience = self._patience_for(wanted, endpoint)
        if patience is None or patience == PATIENCE_IF_UNSURE:
            self.urls.add(wanted.url)
        try:
            answer = await self._ask(wanted)
        finally:
            del self._open[wanted]
        if answer and answer.status < 400 and _is_idle(wanted, _HELD):
            is_short = len(answer.body) <= _SHORT_ANSWER
            self._held[endpoint] = _Held(wanted.url, is_short, time.monotonic())
        return answer

    def remember_polls(self, last_change: float) -> None:
        """Let later pages know the polls whose answers have not changed this page."""
        for endpoint, first in self._repeated.items():
            if first.is_short and last_change < first.ended_at:
                self._known_polls.append(endpoint)

    def _patience_for(self, wanted: Wanted, endpoint: Endpoint) -> float | None:
        held = self._held.get(endpoint)
        if held and (held.is_short or held.url == wanted.url):
            self._repeated.setdefault(endpoint, held)
        if _POLL.search(wanted.url) or endpoint in self._repeated or endpoint in self._known_polls:
            self._rounds[endpoint] += 1
            return PATIENCE if self._rounds[endpoint] <= _MOST_AWAITED_ROUNDS else 0
        return PATIENCE_IF_UNSURE if _LIKELY_POLL.search(wanted.url) else None


def _endpoint_of(wanted: Wanted) -> Endpoint:
    return _CURSOR.sub("", wanted.url), wanted.body


def _is_idle(wanted: Wanted, patience: float | None) -> bool:
    if patience is None or wanted.sent_at is None:
        return False
    return time.monotonic() - wanted.sent_at >= patience
