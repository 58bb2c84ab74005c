"""`dcrawl status`."""

import contextlib
from collections.abc import Sequence

import click
import msgspec

from dcrawl._cli.console import printable
from dcrawl._cli.summary import FAILURES, duration, hindrances, listed
from dcrawl._coordinator import Coordinator
from dcrawl._errors import UnknownCrawl
from dcrawl._status import Status


def print_crawl(status: Status, as_json: bool) -> None:
    if as_json:
        _print_json(status)
        return
    rows = [
        ("name", status.name),
        ("state", f"{status.state}: {FAILURES[status.reason]}" if status.reason else status.state),
        ("elapsed", duration(status.elapsed)),
        ("sites", f"{status.sites - status.unfinished_sites:,} of {status.sites:,} finished"),
        ("workers", f"{status.workers:,}"),
        ("scheduled", f"{status.scheduled:,}"),
        ("queued", f"{status.queued:,}"),
        ("in flight", f"{status.in_flight:,}"),
        ("finished", f"{status.finished:,}"),
        ("statuses", listed(status.statuses)),
        ("errors", listed(status.errors)),
        ("skipped", listed(status.skipped)),
        ("cut short", listed(status.cut)),
        ("sitemaps", listed(status.sitemaps)),
        *(("held back", hindrance) for hindrance in hindrances(status)),
        *(("note", note) for note in status.notes),
    ]
    _print_table([row for row in rows if row[1]])


def print_fleet(coordinator: Coordinator, as_json: bool) -> None:
    crawls = []
    for crawl in coordinator.crawls():
        with contextlib.suppress(UnknownCrawl):  # deleted meanwhile
            crawls.append(crawl.status())
    workers = coordinator.workers()
    if as_json:
        _print_json({"crawls": crawls, "workers": workers})
        return

    heading = "CRAWL", "STATE", "FINISHED", "QUEUED", "IN FLIGHT", "ELAPSED"
    rows = [
        (c.name, c.state, c.finished, c.queued, c.in_flight, duration(c.elapsed)) for c in crawls
    ]
    _print_table([heading, *rows] if rows else [["No crawls."]])
    click.echo()
    fleet = [(worker.id, worker.finished, worker.open, worker.slots) for worker in workers]
    _print_table([("WORKER", "FINISHED", "OPEN", "SLOTS"), *fleet] if fleet else [["No workers."]])


def _print_json(value: object) -> None:
    click.echo(msgspec.json.format(msgspec.json.encode(value)))


def _print_table(rows: Sequence[Sequence[str | int]]) -> None:
    cells = [[f"{c:,}" if isinstance(c, int) else printable(c) for c in row] for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    for row in cells:
        click.echo("  ".join(map(str.ljust, row, widths)).rstrip())
