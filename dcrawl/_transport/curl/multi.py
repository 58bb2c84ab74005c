"""Runs transfers with libcurl's multi interface, on the fetcher's poller."""

import math
import threading
from collections.abc import Callable
from time import monotonic

import pycurl

from dcrawl._transport.curl.handles import Handle, Mode
from dcrawl._transport.curl.http2 import Http2Policy
from dcrawl._transport.curl.resolver import Resolver
from dcrawl._transport.environment import Environment
from dcrawl._transport.heads import Fields
from dcrawl._transport.messages import SEND_AGAIN, Trust
from dcrawl._transport.poller import READ, WRITE, Poller
from dcrawl._transport.transfer import OnDone, Transfer

_EVENTS = {pycurl.POLL_IN: READ, pycurl.POLL_OUT: WRITE, pycurl.POLL_INOUT: READ | WRITE}
_CURL_EVENTS = {READ: pycurl.CSELECT_IN, WRITE: pycurl.CSELECT_OUT}

_CLOSE_SECONDS = 0.2

# Connections are kept for the most requests that have been open at once, and so many more. Past
# that, the one that has been idle longest is closed. With TLS and HTTP/2, each takes 150 KB.
_SPARE_CONNECTIONS = 512

# A request waits so long for another's handshake, and then opens a connection of its own.
_LONGEST_QUEUE_SECONDS = 1.0

# To remove old addresses, libcurl scans its whole DNS cache. It would do so after every request,
# which is slow with many sites.
_DNS_SCAN_SECONDS = 1.0


class CurlTransport:
    def __init__(
        self, environment: Environment, poller: Poller, on_done: OnDone, wake: Callable[[], None]
    ) -> None:
        self._trusted_roots = environment.trusted_roots
        self._most_connections = environment.kept_connections
        self._poller = poller
        self._on_done = on_done
        self._handles: dict[pycurl.Curl, Handle] = {}
        self._busy: dict[Transfer, Handle] = {}
        self._spare: list[Handle] = []
        self._resolver = Resolver[Handle](wake)
        self._http2 = Http2Policy()
        self._scan_dns_at = 0.0
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)

    def start(self, transfer: Transfer, fields: Fields, proxy: str | None, trust: Trust) -> None:
        handle = self._spare.pop() if self._spare else self._new_handle()
        handle.load(transfer, fields, proxy, trust)
        now = monotonic()
        handle.set_expires_addresses(now >= self._scan_dns_at)
        handle.set_mode(self._http2.mode_for(handle, now))
        self._busy[transfer] = handle
        self._add(handle)

    def run_timers(self) -> float:
        """Do libcurl's due work, such as sending new requests. Return seconds until more is due."""
        milliseconds = self._multi.timeout()
        if milliseconds == 0:
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self.report_ended()
            milliseconds = self._multi.timeout()
        return math.inf if milliseconds < 0 else milliseconds / 1000

    def discount_unsent(self, driven_until: float, now: float) -> None:
        """Give back their time so far to the transfers that were added after libcurl last ran."""
        for transfer, handle in self._busy.items():
            if handle.added_at > driven_until:
                transfer.discount(now - handle.added_at)

    def on_ready(self, fd: int, events: int) -> None:
        # For any other events, such as an error or a hang-up, let libcurl try both directions.
        both = pycurl.CSELECT_IN | pycurl.CSELECT_OUT
        self._multi.socket_action(fd, _CURL_EVENTS.get(events, both))

    def report_ended(self) -> None:
        _, succeeded, failed = self._multi.info_read()
        for easy in succeeded:
            self._end(self._handles[easy], pycurl.E_OK, "")
        for easy, code, message in failed:
            handle = self._handles[easy]
            if handle.unknown_host:
                self._multi.remove_handle(easy)
                self._resolver.ask(handle.unknown_host, handle)
            else:
                self._end(handle, code, message)
        for handle, addresses in self._resolver.answers():
            self._on_resolved(handle, addresses)

    def sweep(self, now: float) -> None:
        """See to the requests that are waiting for a name or for another's handshake."""
        self._resolver.sweep(now)
        for handle in self._busy.values():
            if handle.is_queued:
                handle.discount_queue_time(now - handle.added_at)
                if handle.queue_time >= _LONGEST_QUEUE_SECONDS:
                    self._multi.remove_handle(handle.easy)
                    handle.set_mode(Mode.EAGER)
                    self._add(handle)

    def excuses_timeout(self, transfer: Transfer, now: float) -> bool:
        """Whether an overdue request should be sent again, because HTTP/2 may be at fault."""
        return transfer in self._busy and self._http2.excuses_timeout(self._busy[transfer], now)

    def cancel(self, transfer: Transfer) -> None:
        """Remove a transfer. If it is unfinished, libcurl closes its connection or its stream."""
        if handle := self._busy.pop(transfer, None):
            if handle.unknown_host:
                self._resolver.withdraw(handle.unknown_host, handle)
            if handle.easy in self._multi:
                self._multi.remove_handle(handle.easy)
            handle.unload()
            self._spare.append(handle)

    def close(self) -> None:
        """Release libcurl's handles. Every transfer must have ended or been cancelled."""
        self._resolver.close()
        for easy in self._handles:
            easy.close()
        # Close on a thread: libcurl waits for any look-up of its own, and a resolver can hang.
        closing = threading.Thread(target=self._multi.close, name="dcrawl-close", daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)

    def _new_handle(self) -> Handle:
        handle = Handle(self._trusted_roots)
        self._handles[handle.easy] = handle
        kept = min(len(self._handles) + _SPARE_CONNECTIONS, self._most_connections)
        self._multi.setopt(pycurl.M_MAXCONNECTS, kept)
        return handle

    def _add(self, handle: Handle) -> None:
        handle.added_at, handle.queue_time = monotonic(), 0.0
        self._multi.add_handle(handle.easy)

    def _on_resolved(self, handle: Handle, addresses: list[str]) -> None:
        handle.unknown_host = None
        if addresses:
            handle.give_addresses(addresses)
            self._add(handle)
        else:
            self._on_done(handle.transfer, handle.lookup_failure())
            self.cancel(handle.transfer)

    def _end(self, handle: Handle, code: int, message: str) -> None:
        transfer = handle.transfer
        if handle.expires_addresses and code == pycurl.E_OK:
            self._scan_dns_at = monotonic() + _DNS_SCAN_SECONDS
        failure = handle.failure(code, message)
        if handle.mode is not Mode.HTTP1:
            handle.discount_queue_time(handle.easy.getinfo(pycurl.QUEUE_TIME_T) / 1e6)
            if self._http2.excuses_end(handle, code, failure, monotonic()):
                failure = SEND_AGAIN
        self._on_done(transfer, failure)
        self.cancel(transfer)

    def _watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        self._poller.watch(fd, _EVENTS.get(what, 0))
