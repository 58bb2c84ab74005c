"""The `worker` command."""

import signal
from typing import Any

import click

from dcrawl._checks import number
from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._options import DEFAULT_LEASE_TIMEOUT, DEFAULT_SLOTS


@click.command()
@params.processes
@params.slots(DEFAULT_SLOTS, str(DEFAULT_SLOTS))
@click.option("--burst", is_flag=True, help="Exit once no crawl is running.")
@click.option(
    "--lease-timeout",
    type=float,
    default=DEFAULT_LEASE_TIMEOUT,
    metavar="S",
    callback=params.checking(number(0.1)),
    help=f"Seconds of silence before others take its URLs.  [default: {DEFAULT_LEASE_TIMEOUT:g}]",
)
@click.option("--public-only", is_flag=True, help="Request nothing from a private address.")
@params.redis
def worker(processes: int, burst: bool, redis_url: str, **settings: Any) -> Exit:
    """Work on every running crawl."""
    from dcrawl._cli.workers import make_workers, stop_on_signals

    workers = make_workers(redis_url, processes, **settings)
    interruption = stop_on_signals(workers, grace=5)
    workers.run(burst=burst)
    return Exit.INTERRUPTED if interruption.signal == signal.SIGINT else Exit.OK
