"""`dcrawl worker`."""

import signal
from typing import Any

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._cli.logs import Logs, log_in_detail, make_all_of_stderr_json
from dcrawl._inputs.spider_list import spiders_in_environment
from dcrawl._model.options import DEFAULT_LEASE_TIMEOUT, DEFAULT_SLOTS
from dcrawl._model.validators import number, short_name

_log_format = click.option(
    "--log-format",
    type=click.Choice(["text", "json"]),
    default="text",
    envvar="DCRAWL_LOG_FORMAT",
    help="With json, each line of the log is an object.  [default: $DCRAWL_LOG_FORMAT, else text]",
)


class _LogFormatFirst(click.Command):
    """Applies --log-format first, so that errors in the other arguments are in that format."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        preview = _log_format(click.Command(None)).make_context(
            None, list(args), ignore_unknown_options=True, resilient_parsing=True
        )
        if preview.params["log_format"] == "json":
            make_all_of_stderr_json()
        return super().parse_args(ctx, args)


@click.command(cls=_LogFormatFirst)
@params.processes
@params.slots(DEFAULT_SLOTS, str(DEFAULT_SLOTS))
@click.option("--burst", is_flag=True, help="Exit once no crawl is running.")
@click.option(
    "--lease-timeout",
    type=float,
    default=DEFAULT_LEASE_TIMEOUT,
    metavar="S",
    callback=params.checking(number(0.1)),
    help=f"Reassign its URLs if it is silent for this long.  [default: {DEFAULT_LEASE_TIMEOUT:g}]",
)
@click.option(
    "--spider",
    "spiders",
    metavar="FILE_OR_MODULE",
    multiple=True,
    default=spiders_in_environment,
    help="Also take the crawls of this spider. Repeatable.  [default: $DCRAWL_SPIDER]",
)
@click.option(
    "--pool",
    metavar="NAME",
    callback=params.checking(short_name),
    help="Take only the crawls of this pool.",
)
@click.option("--public-only", is_flag=True, help="Request nothing from a private address.")
@_log_format
@click.option("-v", "--verbose", is_flag=True, help="Log each crawl that it joins or leaves.")
@params.redis
def worker(
    processes: int,
    burst: bool,
    log_format: str,
    verbose: bool,
    spiders: tuple[str, ...],
    redis_url: str,
    **settings: Any,
) -> Exit:
    """Run a worker, which fetches pages for every running crawl."""
    from dcrawl._cli.workers import logging_start_and_stop, make_workers, stop_on_signals

    if verbose:
        log_in_detail()
    if spiders:
        from dcrawl._spider.loading import load_spiders

        load_spiders(spiders)  # here too, or every child of --processes would fail on a broken one
        settings["spider"] = spiders
    workers = make_workers(redis_url, processes, Logs(log_format == "json", verbose), **settings)
    interruption = stop_on_signals(workers, grace=5, writes_files=False)
    with logging_start_and_stop(workers):
        workers.run(burst=burst)
    return Exit.INTERRUPTED if interruption.signal == signal.SIGINT else Exit.OK
