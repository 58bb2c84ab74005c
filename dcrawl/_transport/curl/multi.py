"""Runs transfers with libcurl's multi interface, on the fetcher's poller."""

import math
import threading

import pycurl

from dcrawl._transport.curl.handles import Handle
from dcrawl._transport.environment import Environment
from dcrawl._transport.heads import Fields
from dcrawl._transport.messages import Trust
from dcrawl._transport.poller import READ, WRITE, Poller
from dcrawl._transport.transfer import OnDone, Transfer

_EVENTS = {pycurl.POLL_IN: READ, pycurl.POLL_OUT: WRITE, pycurl.POLL_INOUT: READ | WRITE}
_CURL_EVENTS = {READ: pycurl.CSELECT_IN, WRITE: pycurl.CSELECT_OUT}

_CLOSE_SECONDS = 0.2


class CurlTransport:
    def __init__(self, environment: Environment, poller: Poller, on_done: OnDone) -> None:
        self._trusted_roots = environment.trusted_roots
        self._poller = poller
        self._on_done = on_done
        self._handles: dict[pycurl.Curl, Handle] = {}
        self._busy: dict[Transfer, Handle] = {}
        self._spare: list[Handle] = []
        self._unknown_hosts: list[str] = []
        self._multi = pycurl.CurlMulti()
        self._multi.setopt(pycurl.M_SOCKETFUNCTION, self._watch)
        self._multi.setopt(pycurl.M_MAXCONNECTS, environment.kept_connections)

    def start(self, transfer: Transfer, fields: Fields, proxy: str | None, trust: Trust) -> None:
        handle = self._spare.pop() if self._spare else self._new_handle()
        handle.load(transfer, fields, proxy, trust)
        if self._unknown_hosts:
            handle.forget_hosts(self._unknown_hosts)
            self._unknown_hosts = []
        self._busy[transfer] = handle
        self._multi.add_handle(handle.easy)

    def run_timers(self) -> float:
        """Do libcurl's due work, such as sending new requests. Return seconds until more is due."""
        milliseconds = self._multi.timeout()
        if milliseconds == 0:
            self._multi.socket_action(pycurl.SOCKET_TIMEOUT, 0)
            self.report_ended()
            milliseconds = self._multi.timeout()
        return math.inf if milliseconds < 0 else milliseconds / 1000

    def on_ready(self, fd: int, events: int) -> None:
        # For any other events, such as an error or a hang-up, let libcurl try both directions.
        both = pycurl.CSELECT_IN | pycurl.CSELECT_OUT
        self._multi.socket_action(fd, _CURL_EVENTS.get(events, both))

    def report_ended(self) -> None:
        _, succeeded, failed = self._multi.info_read()
        for easy in succeeded:
            self._end(self._handles[easy], pycurl.E_OK, "")
        for easy, code, message in failed:
            self._end(self._handles[easy], code, message)

    def cancel(self, transfer: Transfer) -> None:
        """Remove a transfer. If it is unfinished, libcurl closes its connection."""
        if handle := self._busy.pop(transfer, None):
            self._multi.remove_handle(handle.easy)
            handle.unload()
            self._spare.append(handle)

    def close(self) -> None:
        """Release libcurl's handles. Every transfer must have ended or been cancelled."""
        for easy in self._handles:
            easy.close()
        # Close on a thread: libcurl waits for pending DNS look-ups, and a resolver can hang.
        closing = threading.Thread(target=self._multi.close, name="dcrawl-close", daemon=True)
        closing.start()
        closing.join(_CLOSE_SECONDS)

    def _new_handle(self) -> Handle:
        handle = Handle(self._trusted_roots)
        self._handles[handle.easy] = handle
        return handle

    def _end(self, handle: Handle, code: int, message: str) -> None:
        transfer = handle.transfer
        # libcurl remembers "no such name" for longer than all the retries of a URL take.
        if code in (pycurl.E_COULDNT_RESOLVE_HOST, pycurl.E_COULDNT_RESOLVE_PROXY):
            self._unknown_hosts.append(handle.peer)
        self._on_done(transfer, handle.failure(code, message))
        self.cancel(transfer)

    def _watch(self, what: int, fd: int, _multi: object, _data: object) -> None:
        self._poller.watch(fd, _EVENTS.get(what, 0))
