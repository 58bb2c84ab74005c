"""`dcrawl export`."""

from pathlib import Path

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._model.errors import InvalidInput


@click.command()
@click.argument("source")
@params.output
@click.option("--follow", is_flag=True, help="Write records as they come, until the crawl ends.")
@click.option("--sites", is_flag=True, help="Write each site's verdict instead: .csv or .jsonl.")
@params.overwrite
@params.prune
@params.redis
def export(
    source: str,
    output: Path | None,
    follow: bool,
    sites: bool,
    overwrite: bool,
    prune: bool,
    redis_url: str,
) -> Exit:
    """Write the records of a crawl, or of a result file.

    SOURCE is a crawl's name or a result file.
    """
    from dcrawl._cli import exporting
    from dcrawl._results.target import Target
    from dcrawl._sources import CrawlSource, open_source

    if follow and sites:
        raise InvalidInput("give --follow or --sites, not both")
    target = Target.of(output, prune) if output else None
    opened = open_source(source, redis_url)
    if follow:
        if not isinstance(opened, CrawlSource):
            raise InvalidInput("--follow needs a crawl's name, not a file")
        from dcrawl._cli import following

        return following.follow(opened.crawl, target, overwrite)
    (exporting.export_sites if sites else exporting.export_records)(opened, target, overwrite)
    return Exit.OK
