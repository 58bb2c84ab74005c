"""Printing. Messages, logs and a live line of progress must share standard error."""

import contextlib
import enum
import json
import logging
import os
import re
import sys
import threading
from collections.abc import Iterable, Iterator

import click
import msgspec

_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069]")
_ERASE_LINE = "\r\x1b[K"

_lock = threading.RLock()
_live_line = ""
_shown_as: dict[str, str] = {}


class Exit(enum.IntEnum):
    OK = 0
    FAILED = 1
    USAGE = 2
    FINDINGS = 3  # of the kinds that --fail-on names, or under --strict any gap
    INTERRUPTED = 130


def printable(text: str) -> str:
    """Escape control characters, so that text from a site cannot command the terminal."""
    return _CONTROL.sub(lambda control: ascii(control[0])[1:-1], text)


def is_terminal() -> bool:
    return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"


def print_lines(lines: Iterable[str]) -> None:
    click.echo("\n".join(map(printable, lines)))


def print_json(value: object) -> None:
    click.echo(json.dumps(msgspec.to_builtins(value), indent=2))


def show_as(folder: str, url: str) -> None:
    """Make messages name a URL in place of the local folder that stands for it."""
    _shown_as[folder] = url


def print_stderr(*lines: str) -> None:
    for folder, url in _shown_as.items():
        lines = tuple(line.replace(folder, url) for line in lines)
    with above_live_line():
        _write("".join(f"{printable(line)}\n" for line in lines))


def show_live(line: str) -> None:
    """Replace the line at the bottom of the terminal. An empty one removes it."""
    global _live_line
    columns = os.get_terminal_size(sys.stderr.fileno()).columns or 80
    with _lock:
        _live_line = printable(line)[: columns - 1]  # a line that wraps cannot be erased
        _write(_ERASE_LINE + _live_line)


@contextlib.contextmanager
def above_live_line() -> Iterator[None]:
    """Take the live line away while the block writes to the terminal."""
    with _lock:
        if _live_line:
            _write(_ERASE_LINE)
        yield
        _write(_live_line)


def _write(text: str) -> None:
    if text:
        with contextlib.suppress(OSError):  # a crawl does not end because nobody reads its log
            sys.stderr.write(text)
            sys.stderr.flush()


class _LogToConsole(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        trace = (f"  {line}" for line in traceback_of(record).splitlines())
        print_stderr(f"dcrawl: {record.getMessage()}", *trace)


def traceback_of(record: logging.LogRecord) -> str:
    if record.exc_info:
        return logging.Formatter().formatException(record.exc_info)
    return record.exc_text or ""


def start_logging() -> None:
    log = logging.getLogger("dcrawl")
    log.addHandler(_LogToConsole())
    log.setLevel(logging.INFO)
