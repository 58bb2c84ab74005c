"""`dcrawl status`."""

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._model.errors import InvalidInput


@click.command()
@click.argument("name", required=False)
@click.option("--sites", is_flag=True, help="List the crawl's sites, each with its verdict.")
@click.option("--watch", is_flag=True, help="Keep refreshing, until the named crawl ends.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON; with --watch, a line a second.")
@params.redis
def status(name: str | None, sites: bool, watch: bool, as_json: bool, redis_url: str) -> Exit:
    """Show one crawl in detail, or all crawls and workers."""
    from dcrawl._cli.status_tables import print_crawl, print_fleet, print_sites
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
        print_fleet(FleetWatcher(client).poll(), as_json)
    elif sites:
        print_sites(client.get(name).sites(), as_json)
    else:
        print_crawl(client.get(name).status(), as_json)
    return Exit.OK
