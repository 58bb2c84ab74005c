"""A worker's log: plain lines for people, or JSON Lines for a log collector."""

import atexit
import contextlib
import json
import logging
import os
import sys
import threading
from datetime import UTC, datetime
from types import TracebackType
from typing import NamedTuple

from dcrawl._cli.console import traceback_of

log = logging.getLogger("dcrawl")

_STDERR = 2
_ENTRY_START = b'{"time": '
_FLUSH_TIMEOUT = 2.0  # seconds, at exit: a stray process may hold the pipe open
# Whatever else a record has was given as `extra`.
_BUILT_IN = {*vars(logging.makeLogRecord({})), "message", "asctime"}

_worker_id: str | None = None


class Logs(NamedTuple):
    """What the `worker` command was asked for, to be passed on to its children."""

    as_json: bool
    verbose: bool


def log_as_worker(worker_id: str) -> None:
    global _worker_id
    _worker_id = worker_id


def log_in_detail() -> None:
    log.setLevel(logging.DEBUG)


def log_as_json(descriptor: int = _STDERR) -> "_JsonLines":
    """Log as JSON Lines, including libraries' logs, warnings and uncaught exceptions."""
    handler = _JsonLines(descriptor)
    log.handlers.clear()
    logging.root.addHandler(handler)
    logging.captureWarnings(True)
    sys.excepthook = _log_crash
    threading.excepthook = lambda crash: _log_crash(*crash[:3])
    log_in_detail()
    return handler


def make_all_of_stderr_json() -> None:
    """Log as JSON, and through a pipe also convert what C libraries and child processes write."""
    real_stderr = os.dup(_STDERR)
    handler = log_as_json(real_stderr)
    outlet, inlet = os.pipe()
    os.dup2(inlet, _STDERR)
    os.close(inlet)
    relay = threading.Thread(target=_relay, args=(outlet, handler), daemon=True)
    relay.start()

    @atexit.register
    def drain() -> None:
        os.dup2(real_stderr, _STDERR)
        relay.join(_FLUSH_TIMEOUT)


def _relay(outlet: int, handler: "_JsonLines") -> None:
    with os.fdopen(outlet, "rb") as lines:
        for line in lines:
            if line.startswith(_ENTRY_START) and _is_json(line):  # a child's log entry
                handler.write(line)
            elif text := line.decode(errors="replace").rstrip():
                log.error("%s", text.removeprefix("dcrawl: "))


def _is_json(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return False
    return True


def _log_crash(
    kind: type[BaseException], error: BaseException | None, _: TracebackType | None
) -> None:
    if kind is not SystemExit:  # the quiet end of a thread
        log.critical("%s: %s", kind.__name__, error, exc_info=error)


class _JsonLines(logging.Handler):
    def __init__(self, descriptor: int) -> None:
        super().__init__()
        self._descriptor = descriptor
        self._writing = threading.RLock()

    def emit(self, record: logging.LogRecord) -> None:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage().rstrip(),
            "worker": _worker_id,
        }
        entry |= {name: value for name, value in vars(record).items() if name not in _BUILT_IN}
        if trace := traceback_of(record):
            entry["traceback"] = trace
        # In ASCII, so that no crawled text can command a terminal that shows the log.
        self.write(json.dumps(entry, default=str).encode() + b"\n")

    def write(self, line: bytes) -> None:
        with self._writing, contextlib.suppress(OSError):  # work goes on when nobody reads
            while line:
                line = line[os.write(self._descriptor, line) :]
