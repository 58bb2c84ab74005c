"""`dcrawl status`."""

import click

from dcrawl._cli import params


@click.command()
@click.argument("name", required=False)
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@params.redis
def status(name: str | None, as_json: bool, redis_url: str) -> None:
    """Show one crawl in detail, or all crawls and workers."""
    from dcrawl._cli.status_tables import print_crawl, print_fleet
    from dcrawl._coordinator import Coordinator

    if name is None:
        print_fleet(Coordinator(redis_url), as_json)
    else:
        print_crawl(Coordinator(redis_url).get(name).status(), as_json)
