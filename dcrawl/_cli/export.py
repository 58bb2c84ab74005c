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
@click.option(
    "--seeds", is_flag=True, help="Write each row of the input instead, with its site and verdict."
)
@params.items
@click.option("--item-type", metavar="NAME", help="With --items, only those of this dataclass.")
@params.overwrite
@params.prune
@params.redis
def export(
    source: str,
    output: Path | None,
    follow: bool,
    sites: bool,
    seeds: bool,
    items: bool,
    item_type: str | None,
    overwrite: bool,
    prune: bool,
    redis_url: str,
) -> Exit:
    """Write the records of a crawl, or of a result file.

    SOURCE is a crawl's name or a result file.
    """
    from dcrawl._cli import exporting
    from dcrawl._results.metadata import ItemChoice
    from dcrawl._results.target import Target
    from dcrawl._sources import CrawlSource, open_source

    flags = {"--follow": follow, "--items": items, "--sites": sites, "--seeds": seeds}
    given = [flag for flag, is_on in flags.items() if is_on]
    if (sites or seeds) and len(given) > 1:
        raise InvalidInput(f"give {given[0]} or {given[-1]}, not both")
    if item_type is not None and not items:
        raise InvalidInput("--item-type needs --items")
    choice = ItemChoice(item_type) if items else None
    target = Target.of(output, prune, choice) if output else None
    opened = open_source(source, redis_url)
    if follow:
        if not isinstance(opened, CrawlSource):
            raise InvalidInput("--follow needs a crawl's name, not a file")
        from dcrawl._cli import following

        return following.follow(opened.crawl, target, overwrite, choice)
    if choice:
        exporting.export_items(opened, target, overwrite, choice)
    elif seeds:
        exporting.export_seeds(opened, target, overwrite)
    else:
        (exporting.export_sites if sites else exporting.export_records)(opened, target, overwrite)
    return Exit.OK
