"""`dcrawl export`."""

from pathlib import Path

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit


@click.command()
@click.argument("source")
@params.output
@click.option("--follow", is_flag=True, help="Write records as they come, until the crawl ends.")
@params.overwrite
@params.redis
def export(source: str, output: Path | None, follow: bool, overwrite: bool, redis_url: str) -> Exit:
    """Write the records of a crawl, or of a result file."""
    from dcrawl._cli.exporting import export_source

    return export_source(source, output, redis_url, follow=follow, overwrite=overwrite)
