"""`dcrawl status`."""

from collections.abc import Callable
from typing import TypeVar

import click
import msgspec

from dcrawl._cli import params
from dcrawl._cli.console import Exit, print_lines
from dcrawl._model.errors import InvalidInput

T = TypeVar("T")


@click.command()
@click.argument("name", required=False)
@click.option("--sites", is_flag=True, help="List the crawl's sites, each with its verdict.")
@click.option("--watch", is_flag=True, help="Keep refreshing, until the named crawl ends.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; with --watch, a line a second.")
@params.redis
def status(name: str | None, sites: bool, watch: bool, as_json: bool, redis_url: str) -> Exit:
    """Show one crawl in detail, or all crawls and workers."""
    from dcrawl._cli.status_tables import crawl_lines, fleet_lines, site_table
    from dcrawl._cli.status_views import FleetWatcher
    from dcrawl._coordinator.client import Client

    if sites and name is None:
        raise InvalidInput("--sites needs the name of a crawl")
    if sites and watch:
        raise InvalidInput("give --sites or --watch, not both: --watch shows the sites too")
    client = Client(redis_url, waits_for_redis=not watch)  # --watch shows an outage instead
    if watch:
        from dcrawl._cli.watch import watch_status

        return watch_status(client, name, as_json)
    if name is None:
        _print(FleetWatcher(client).poll(), fleet_lines, as_json)
    elif sites:
        _print(client.get(name).sites(), site_table, as_json)
    else:
        _print(client.get(name).status(), crawl_lines, as_json)
    return Exit.OK


def _print(value: T, lay_out: Callable[[T], list[str]], as_json: bool) -> None:
    if as_json:
        click.echo(msgspec.json.format(msgspec.json.encode(value)))
    else:
        print_lines(lay_out(value))
