"""Tells a page's long polls, which it need not wait for, from requests that are merely slow.

On the wire the two look alike. So a request is awaited for as long as its host may take, unless its
URL is that of a poll, or the page has shown it to be one, by asking again as soon as the host has
held it. The record lists each request that was given up.
"""

import math
import re
import time
from collections import Counter, deque
from typing import NamedTuple

from dcrawl._render.messages import Answer, Ask, Lack, Wanted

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
_NUMBER = re.compile(r"(?<==)[^&]*\d[^&]*")
# Unlike an id or a page's number, these differ between the rounds of a poll.
_CURSOR = re.compile(
    r"[?&](?:[_rtv]|ts|[^&=]*(?:ack|after|cursor|index|last|rand|rev|seq|since|time|token|version)"
    r"[^&=]*)=[^&]*",
    re.IGNORECASE,
)

Endpoint = tuple[str, str, bytes | None]  # a crawl, a URL without its query's numbers, and a body


class KnownEndpoints:
    """What earlier pages have shown."""

    def __init__(self) -> None:
        self.polls: deque[Endpoint] = deque(maxlen=100)
        self.silent: deque[Endpoint] = deque(maxlen=100)  # they were held past the timeout


class _Patience(NamedTuple):
    seconds: float
    lack: Lack  # what the record says if they run out


class _Held(NamedTuple):
    url: str
    body: bytes | None  # None unless it is short
    ended_at: float

    def is_repeated_by(self, url: str) -> bool:
        if self.body is None:
            return url == self.url
        is_empty = not re.search(rb"\w", self.body)
        return is_empty or _CURSOR.sub("", url) == _CURSOR.sub("", self.url)


class OpenRequests:
    """Passes on one page's requests, and knows which of them the page is still waiting for."""

    def __init__(self, ask: Ask, known: KnownEndpoints) -> None:
        self.urls: set[str] = set()  # all that it has asked for, except polls
        self._ask = ask
        self._known = known
        # Each with its patience, and with that of a page which has an empty place.
        self._open: dict[Wanted, tuple[_Patience, _Patience]] = {}
        self._given_up: dict[Wanted, Lack] = {}
        self._held: dict[Endpoint, _Held] = {}
        self._rounds: Counter[Endpoint] = Counter()
        self._repeated: dict[Endpoint, _Held] = {}

    def __bool__(self) -> bool:
        return bool(self._open)

    def has(self, url: str) -> bool:
        return any(wanted.url == url for wanted in self._open)

    def are_all_overdue(self, has_empty_place: bool) -> bool:
        return all(
            _seconds_held(wanted) >= patience[has_empty_place].seconds
            for wanted, patience in self._open.items()
        )

    def give_up(self, has_empty_place: bool) -> bool:
        """Stop waiting if all open requests are overdue, and return whether they are."""
        if not self.are_all_overdue(has_empty_place):
            return False
        self._given_up = {one: both[has_empty_place].lack for one, both in self._open.items()}
        return True

    def unanswered(self) -> list[tuple[Wanted, Lack]]:
        return [(wanted, lack) for wanted, lack in self._given_up.items() if wanted in self._open]

    async def ask(self, wanted: Wanted) -> Answer | None:
        endpoint, answer = _endpoint_of(wanted), None
        self._open[wanted] = self._patience_for(wanted, endpoint)
        if endpoint not in self._rounds:
            self.urls.add(wanted.url)
        try:
            answer = await self._ask(wanted)
        finally:  # also when the page closes
            del self._open[wanted]
            self._learn_from(wanted, endpoint, answer)
        return answer

    def remember_polls(self, last_change: float) -> None:
        """Let later pages know the polls whose answers have not changed this page."""
        for endpoint, first in self._repeated.items():
            if first.body is not None and last_change < first.ended_at:
                self._known.polls.append(endpoint)

    def _learn_from(self, wanted: Wanted, endpoint: Endpoint, answer: Answer | None) -> None:
        seconds = _seconds_held(wanted)
        if answer and answer.status < 400 and seconds >= _HELD:
            body = answer.body if len(answer.body) <= _SHORT_ANSWER else None
            self._held[endpoint] = _Held(wanted.url, body, time.monotonic())
        if endpoint in self._known.silent:
            if answer:
                self._known.silent.remove(endpoint)
        elif not answer and seconds >= wanted.job.timeout:
            self._known.silent.append(endpoint)

    def _patience_for(self, wanted: Wanted, endpoint: Endpoint) -> tuple[_Patience, _Patience]:
        def as_poll(seconds: float) -> _Patience:  # it must be given up before it times out
            return _Patience(min(seconds, 0.8 * wanted.job.timeout), "long_poll")

        if (held := self._held.get(endpoint)) and held.is_repeated_by(wanted.url):
            self._repeated.setdefault(endpoint, held)
        is_proven = endpoint in self._repeated or endpoint in self._known.polls
        if is_proven or (wanted.kind == "data" and _POLL.search(wanted.url)):
            self._rounds[endpoint] += 1
            short = as_poll(PATIENCE if self._rounds[endpoint] <= _MOST_AWAITED_ROUNDS else 0)
            return short, short if is_proven else as_poll(PATIENCE_IF_UNSURE)

        if wanted.kind != "data":
            seconds = math.inf
        elif endpoint in self._known.silent:
            seconds = min(PATIENCE_IF_UNSURE, wanted.job.timeout)
        else:
            seconds = wanted.job.timeout + PATIENCE  # time for one more try, if that is quick
        whole = _Patience(seconds, "timeout")
        may_be_poll = wanted.kind == "data" and _LIKELY_POLL.search(wanted.url)
        return as_poll(PATIENCE_IF_UNSURE) if may_be_poll else whole, whole


def _endpoint_of(wanted: Wanted) -> Endpoint:
    return wanted.job.crawl, _NUMBER.sub("", wanted.url), wanted.body


def _seconds_held(wanted: Wanted) -> float:
    return -math.inf if wanted.sent_at is None else time.monotonic() - wanted.sent_at
