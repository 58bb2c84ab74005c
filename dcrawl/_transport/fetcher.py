"""The event loop that runs the transfers of every transport and enforces their timeouts."""

from __future__ import annotations

import functools
import math
import sys
from collections import deque
from time import monotonic
from typing import TYPE_CHECKING

from dcrawl._model.parser import HtmlParser
from dcrawl._transport.budget import BodyBudget
from dcrawl._transport.ca_bundles import CaBundles
from dcrawl._transport.cookies import with_cookie
from dcrawl._transport.curl.multi import CurlTransport
from dcrawl._transport.environment import Environment, normalize_proxy
from dcrawl._transport.heads import encode_fields, without_framing
from dcrawl._transport.lookup import look_up
from dcrawl._transport.messages import (
    PRIVATE_ADDRESS,
    SEND_AGAIN,
    TIMEOUT,
    Failure,
    FetchResult,
    Request,
    Trust,
)
from dcrawl._transport.poller import READ, WRITE, Poller
from dcrawl._transport.recording import RecordedTransfer, for_replay
from dcrawl._transport.threads import ThreadedTransfers
from dcrawl._transport.transfer import Transfer
from dcrawl._transport.waker import Waker
from dcrawl._web.urls import looks_normal

if TYPE_CHECKING:
    import requests

    from dcrawl._transport.requests.session import RequestsTransport

# Deadlines are checked in one sweep this often, which costs less than a timer for each request.
_SWEEP_SECONDS = 0.05

# A caller that stays away for longer, to parse or to wait for Redis, would distort `elapsed`.
_BRIEF_ABSENCE_SECONDS = 0.05

# `poll` refuses an infinite or very distant timeout.
_LONGEST_SLEEP_SECONDS = 3600.0


class Fetcher:
    """Runs many requests at once. Each gives exactly one FetchResult, unless it is aborted.

    One thread calls everything but `wake`. The caller limits how many requests are open.
    """

    def __init__(
        self, *, session: requests.Session | None = None, html_parser: HtmlParser | None = None
    ) -> None:
        self._session = session
        self._html_parser = html_parser
        self._environment = Environment()
        self._may_have_proxy = session is not None or self._environment.has_proxy
        self._ca_bundles = CaBundles()
        self._budget = BodyBudget()
        self._open: dict[Request, Transfer] = {}
        self._ended: deque[tuple[Transfer, Failure | None]] = deque()
        self._next_sweep = 0.0
        self._driven_until = math.inf
        self.resent_at = -math.inf  # when a request last began afresh, with its whole timeout
        self._woken = False
        self._watched: int | None = None
        self._is_closed = False
        self._waker = Waker()
        self._poller = Poller()
        self._poller.watch(self._waker.fileno(), READ)
        self._curl = CurlTransport(self._environment, self._poller, self._on_done, self._waker.wake)
        self._threads = ThreadedTransfers(self._on_done_in_thread)
        self._requests: RequestsTransport | None = None

    def start(self, request: Request) -> None:
        """Start a request without blocking. One that cannot be sent ends as a failure."""
        transfer = self._open_transfer(request)
        if self._html_parser is not None:
            self._threads.start(transfer, functools.partial(look_up, self._html_parser, transfer))
        else:
            self._send(transfer)

    def wait(self, timeout: float, room: float = math.inf) -> list[FetchResult]:
        """Drive I/O until a request has ended, `wake` is called, or `timeout` seconds are up.

        Once the responses have `room` bytes of bodies, the rest stay compressed for a later call.
        """
        now = monotonic()
        give_up = now + timeout
        if now - self._driven_until > _BRIEF_ABSENCE_SECONDS:
            self._catch_up(now, room)
        while True:
            longest = self._next_sweep - now if self._open else _LONGEST_SLEEP_SECONDS
            self._poll(min(give_up - now, longest), room)
            responses = self._collect(room)
            now = self._driven_until = monotonic()
            if now >= self._next_sweep:
                responses += self._sweep(now)
            if self._woken:
                self._woken = False
                return responses
            if responses or now >= give_up:
                return responses

    @property
    def is_holding_back(self) -> bool:
        """Whether any request waits for room, either for its body or for its response."""
        return bool(self._ended) or self._budget.has_waiters

    def discount(self, seconds: float) -> None:
        """Give the open requests back time in which the caller did not drive them."""
        self._driven_until += seconds
        for transfer in self._open.values():
            if transfer.stopped_at is None:
                transfer.discount(seconds)

    def wake(self) -> None:
        """End the current `wait`, or else the next. Safe from any thread or signal handler."""
        self._woken = True
        self._waker.wake()

    def watch(self, fd: int, for_writing_too: bool) -> None:
        """End each `wait` when this one descriptor of the caller's is ready, until `unwatch`."""
        self._watched = fd
        self._poller.watch(fd, READ | WRITE if for_writing_too else READ)

    def unwatch(self, fd: int) -> None:
        self._watched = None
        self._poller.watch(fd, 0)

    def abort(self, request: Request) -> None:
        """Cancel `request` and close its connection or stream. No FetchResult will come for it."""
        if transfer := self._open.pop(request, None):
            transfer.is_abandoned = True
            self._threads.cancel(transfer)
            self._budget.release(transfer)
            self._curl.cancel(transfer)

    def close(self) -> None:
        """Abort what is open and close every connection. Leftover threads end by themselves."""
        if self._is_closed:
            return
        self._is_closed = True
        for request in list(self._open):
            self.abort(request)
        self._threads.close()
        if self._requests is not None:
            self._requests.close()
        self._curl.close()
        self._ca_bundles.close()
        self._waker.close()

    def _open_transfer(self, request: Request) -> Transfer:
        kind = RecordedTransfer if request.keeps_wire else Transfer
        transfer = self._open[request] = kind(request, self._budget)
        return transfer

    def _send_again(self, request: Request) -> None:
        self.resent_at = monotonic()
        self._send(self._open_transfer(request))

    def _send_in_lane(self, transfer: Transfer) -> None:
        """Send a request once it has a lane, so that its server is never kept waiting."""
        again = functools.partial(self._send_in_lane, transfer)
        if not transfer.is_abandoned and self._budget.take(transfer, sys.maxsize, again):
            self._send(transfer)

    def _send(self, transfer: Transfer) -> None:
        if failure := self._give_to_transport(transfer):
            self._on_done(transfer, failure)

    def _give_to_transport(self, transfer: Transfer) -> Failure | None:
        request = transfer.request
        if not looks_normal(request.url):
            return Failure("protocol", "the URL cannot be sent")
        try:
            fields = encode_fields(tuple(request.headers.items()))
            if request.cookie:
                fields = with_cookie(fields, request.cookie)
            if request.method != "GET":
                fields = without_framing(fields)
            if request.keeps_wire:
                fields = for_replay(fields)
        except ValueError as error:
            return Failure("protocol", str(error))
        try:
            proxy = self._proxy_for(request) if request.proxy or self._may_have_proxy else None
        except ValueError:  # whose message may quote the password
            return Failure("proxy", "the proxy's URL is malformed, or of an unknown kind")
        if proxy and not transfer.mark_indirect():
            return PRIVATE_ADDRESS
        try:
            trust = self._trust_for(request)
        except OSError as error:
            return Failure("tls", f"--cacert cannot be written to a file: {error.strerror}")
        if request.transport == "curl" and self._session is None:
            self._curl.start(transfer, fields, proxy, trust)
        else:
            fetch = self._requests_transport().fetch
            self._threads.start(transfer, functools.partial(fetch, transfer, fields, proxy, trust))
        return None

    def _proxy_for(self, request: Request) -> str | None:
        settings = self._environment if self._session is None else self._requests_transport()
        proxy = request.proxy or settings.proxy_for(request.url)
        return normalize_proxy(proxy) if proxy else None

    def _trust_for(self, request: Request) -> Trust:
        if request.insecure and request.url.startswith("https:"):
            return False
        if request.ca_pem is not None and request.url.startswith("https:"):
            return self._ca_bundles.path_of(request.ca_pem)
        return None

    def _requests_transport(self) -> RequestsTransport:
        if self._requests is None:
            # Imported on first use, because that takes longer than a small crawl.
            from dcrawl._transport.requests.session import RequestsTransport

            self._requests = RequestsTransport(self._environment, self._session)
        return self._requests

    def _on_done(self, transfer: Transfer, failure: Failure | None) -> None:
        transfer.stop_clock()
        self._ended.append((transfer, failure))

    def _on_done_in_thread(self, transfer: Transfer, failure: Failure | None) -> None:
        self._on_done(transfer, failure)
        self._waker.wake()

    def _catch_up(self, now: float, room: float) -> None:
        """Take the caller's absence off the time of the requests that have had to wait for it.

        Those are the ones still to be sent, and the ones whose answer has come meanwhile. A slow
        server is still at work, so its time runs on.
        """
        self._curl.discount_unsent(self._driven_until, now)
        self._poll(0, room)
        for transfer, _ in list(self._ended):  # threads may add to it
            if (transfer.stopped_at or 0) >= now:
                transfer.discount(now - self._driven_until - _BRIEF_ABSENCE_SECONDS)

    def _poll(self, timeout: float, room: float) -> None:
        timeout = min(timeout, self._curl.run_timers())
        waker = self._waker.fileno()
        for fd, events in self._poller.wait(0 if self._ended and room > 0 else timeout):
            if fd == waker:
                self._waker.clear()
            elif fd == self._watched:
                self._woken = True
            else:
                self._curl.on_ready(fd, events)
        self._curl.report_ended()

    def _collect(self, room: float) -> list[FetchResult]:
        responses = []
        while self._ended and room > 0:
            transfer, failure = self._ended.popleft()
            # A thread may still report on a transfer that was aborted or has timed out.
            if self._open.get(transfer.request) is not transfer:
                continue
            if transfer.is_large:
                self._budget.release(transfer)
            if failure is SEND_AGAIN:
                self._send_again(transfer.request)
            elif transfer.is_large and transfer.was_dropped(failure):
                self._send_in_lane(self._open_transfer(transfer.request))
            else:
                del self._open[transfer.request]
                responses.append(response := transfer.finish(failure))
                room -= response.size
        return responses

    def _sweep(self, now: float) -> list[FetchResult]:
        self._next_sweep = now + _SWEEP_SECONDS
        self._curl.sweep(now)
        overdue = [t for t in self._open.values() if t.deadline <= now and t.stopped_at is None]
        responses = []
        for transfer in overdue:
            is_excused = self._curl.excuses_timeout(transfer, now)
            self.abort(transfer.request)
            if is_excused:
                self._send_again(transfer.request)
            else:
                responses.append(transfer.finish(TIMEOUT))
        return responses
