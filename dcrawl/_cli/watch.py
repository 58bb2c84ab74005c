"""`dcrawl status --watch`: a screen on a terminal, and elsewhere a line a second."""

import os
import signal
import sys
import time
from collections.abc import Callable
from typing import TypeVar

import click
import msgspec

from dcrawl._cli.console import Exit, print_stderr, printable
from dcrawl._cli.progress import progress_line
from dcrawl._cli.status_tables import fleet_line
from dcrawl._cli.status_views import CrawlView, CrawlWatcher, FleetWatcher
from dcrawl._cli.summary import exit_status, summary
from dcrawl._coordinator.client import Client
from dcrawl._frontier.outage import Outage
from dcrawl._model.errors import RedisUnavailable
from dcrawl._model.status import Overview, Status

View = TypeVar("View")
Drawn = TypeVar("Drawn", CrawlView, Overview)
Listed = TypeVar("Listed", Status, Overview)

_INTERVAL = 1.0
_PAUSE_FACTOR = 4  # the pause after a poll is at least this many times as long as the poll


def watch_status(client: Client, name: str | None, as_json: bool) -> Exit:
    has_screen = not as_json and sys.stdout.isatty() and os.environ.get("TERM") != "dumb"
    if name is None:
        fleet = FleetWatcher(client).poll
        if has_screen:
            _on_screen(fleet)
        else:
            _in_lines(fleet, as_json)
        return Exit.OK
    crawl = client.get(name)
    if has_screen:
        last = _on_screen(CrawlWatcher(client, crawl).poll).status
    else:
        last = _in_lines(crawl.status, as_json)
    print_stderr(*summary(last, name))
    return exit_status(last)


def _watch(
    poll: Callable[[], View],
    show: Callable[[View], None],
    warn: Callable[[RedisUnavailable], object],
) -> View:
    """Poll until the crawl ends. Only the first poll raises an outage: the URL may be wrong."""
    view, took = poll(), 0.0
    show(view)
    while not _has_ended(view):
        time.sleep(max(_INTERVAL - took, _PAUSE_FACTOR * took))
        began = time.monotonic()
        try:
            view = poll()
        except RedisUnavailable as error:
            took = 0.0
            warn(error)
        else:
            took = time.monotonic() - began
            show(view)
    return view


def _has_ended(view: object) -> bool:
    status = view.status if isinstance(view, CrawlView) else view
    return isinstance(status, Status) and status.has_ended


def _on_screen(poll: Callable[[], Drawn]) -> Drawn:
    from dcrawl._cli.watch_screen import Screen

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that it too restores the screen
    with Screen() as screen:
        return _watch(poll, screen.show, screen.warn)


def _in_lines(poll: Callable[[], Listed], as_json: bool) -> Listed:
    outage = Outage()

    def show(view: Listed) -> None:
        outage.succeeded()
        click.echo(msgspec.json.encode(view) if as_json else printable(_line(view)))

    return _watch(poll, show, outage.failed)


def _line(view: Status | Overview) -> str:
    words = progress_line(view, view.rate) if isinstance(view, Status) else fleet_line(view)
    return f"{time.strftime('%H:%M:%S')}  {words}"
