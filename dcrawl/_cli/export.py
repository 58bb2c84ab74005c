"""`dcrawl export`."""

from pathlib import Path

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit
from dcrawl._model.errors import InvalidInput


@click.command()
@click.argument("source")
@params.output_or_parts
@click.option("--follow", is_flag=True, help="Write records as they come, until the crawl ends.")
@click.option("--forget", is_flag=True, help="Take records out of Redis once they are safe in -o.")
@params.rows
@click.option(
    "--part-seconds",
    type=float,
    metavar="S",
    help="With --follow, the longest that a record waits for its part.  [default: 30]",
)
@click.option(
    "--remove-consumer",
    metavar="NAME",
    help="Stop keeping records for this consumer, and write nothing.",
)
@click.option("--sites", is_flag=True, help="Write each site's verdict: .csv, .xlsx or .jsonl.")
@click.option(
    "--seeds", is_flag=True, help="Write each row of the input instead, with its site and verdict."
)
@params.items
@click.option("--item-type", metavar="NAME", help="With --items, only those of this dataclass.")
@click.option("--warc", metavar="DIR", help="For -o FILE.wacz, where the WARC files have moved to.")
@params.overwrite
@params.prune
@params.redis
def export(
    source: str,
    output: Path | str | None,
    follow: bool,
    forget: bool,
    rows: int | None,
    part_seconds: float | None,
    remove_consumer: str | None,
    sites: bool,
    seeds: bool,
    items: bool,
    item_type: str | None,
    warc: str | None,
    overwrite: bool,
    prune: bool,
    redis_url: str,
) -> Exit:
    """Write the records of a crawl, or of a result file.

    SOURCE is a crawl's name, a result file or a folder of parts. -o FILE.wacz packs the crawl's
    archive instead.
    """
    from dcrawl._cli import exporting
    from dcrawl._results.metadata import ItemChoice
    from dcrawl._results.source import Source
    from dcrawl._results.target import Target, is_wacz
    from dcrawl._sources import CrawlSource, open_source

    flags = {
        "--follow": follow,
        "--forget": forget,
        "--items": items,
        "--sites": sites,
        "--seeds": seeds,
    }
    given = [flag for flag, is_on in flags.items() if is_on]
    if (sites or seeds) and len(given) > 1:
        raise InvalidInput(f"give {given[0]} or {given[-1]}, not both")
    if item_type is not None and not items:
        raise InvalidInput("--item-type needs --items")
    choice = ItemChoice(item_type) if items else None
    if remove_consumer is not None:
        if given or output:
            raise InvalidInput("--remove-consumer exports nothing, so give it alone")
        return exporting.remove_consumer(source, redis_url, remove_consumer)

    def open_it() -> Source:
        opened = open_source(source, redis_url)
        if (follow or forget) and not isinstance(opened, CrawlSource):
            raise InvalidInput(f"{given[0]} needs a crawl's name, not a file")
        return opened

    packed = output if isinstance(output, Path) and is_wacz(output) else None
    if warc is not None and not packed:
        raise InvalidInput("--warc needs -o FILE.wacz")
    if packed and given:
        raise InvalidInput(f"a .wacz file holds a whole archive, so it cannot take {given[0]}")
    if isinstance(output, str):
        from dcrawl._cli.parts import write_parts
        from dcrawl._results.parts.target import PartsTarget

        if sites or seeds:
            raise InvalidInput(f"{given[0]} writes one file, so -o cannot have {{n}}")
        parts = PartsTarget.of(output, rows, part_seconds, choice)
        return write_parts(open_it(), parts, overwrite, follow, forget)
    params.check_is_parts(output, "--rows", rows)
    params.check_is_parts(output, "--part-seconds", part_seconds)
    if packed:
        return exporting.export_archive(open_it(), packed, overwrite, warc)
    target = Target.of(output, prune, choice) if output else None
    if forget and not (follow and target and target.is_on_disk):
        raise InvalidInput(
            "--forget needs numbered parts, as in -o 'DIR/part-{n}.parquet', or else --follow and"
            " a local file"
        )
    opened = open_it()
    if follow and isinstance(opened, CrawlSource):
        from dcrawl._cli import following

        return following.follow(opened.crawl, target, overwrite, choice, forget)
    if choice:
        exporting.export_items(opened, target, overwrite, choice)
    elif seeds:
        exporting.export_seeds(opened, target, overwrite)
    else:
        (exporting.export_sites if sites else exporting.export_records)(opened, target, overwrite)
    return Exit.OK
