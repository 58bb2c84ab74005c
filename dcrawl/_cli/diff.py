"""`dcrawl diff`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dcrawl._cli import params
from dcrawl._cli.console import print_json, print_lines

if TYPE_CHECKING:
    from dcrawl._analysis.diff import Diff

_MAX_SHOWN = 5


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@params.redis
def diff(old: str, new: str, as_json: bool, redis_url: str) -> None:
    """List the pages added, changed and removed, and links newly broken.

    OLD and NEW are each a crawl's name or a result file.
    """
    from dcrawl._analysis.diff import compare
    from dcrawl._sources import open_source

    found = compare(open_source(old, redis_url), open_source(new, redis_url))
    if as_json:
        print_json(found)
    else:
        print_lines(_lines(found, {"old": old, "new": new}))


def _lines(found: "Diff", names: dict[str, str]) -> Iterator[str]:
    broken = [
        line
        for link in found.broken
        for line in [f"{link.url}  {link.sentence}", *_some([f"on {url}" for url in link.sources])]
    ]
    by_cause: dict[str, list[str]] = {}
    for entry in found.not_compared:
        by_cause.setdefault(f"In {names[entry.missing_in]}: {entry.sentence}", []).append(entry.url)
    sections = {
        "Added": found.added,
        "Changed": [f"{url}  ({found.details[url]})" for url in found.changed],
        "Removed": [f"{url}  ({found.details[url]})" for url in found.removed],
        "Newly broken links": broken,
        "Not compared": [line for why, urls in by_cause.items() for line in [why, *_some(urls)]],
    }
    for title, lines in sections.items():
        if lines:
            yield from (f"{title}:", *(f"  {line}" for line in lines), "")
    yield from found.notes
    yield (
        f"{len(found.added):,} added, {len(found.changed):,} changed,"
        f" {len(found.removed):,} removed, {found.unchanged:,} unchanged,"
        f" {len(found.not_compared):,} not compared; {len(found.broken):,} newly broken."
    )


def _some(lines: list[str]) -> Iterator[str]:
    yield from (f"  {line}" for line in lines[:_MAX_SHOWN])
    if len(lines) > _MAX_SHOWN:
        yield f"  and {len(lines) - _MAX_SHOWN:,} more, which --json lists"
