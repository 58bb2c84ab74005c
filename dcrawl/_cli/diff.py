"""`dcrawl diff`."""

import json
from collections.abc import Iterator
from typing import TYPE_CHECKING

import click
import msgspec

from dcrawl._cli import params
from dcrawl._cli.console import print_json, print_lines, printable

if TYPE_CHECKING:
    from dcrawl._analysis.diff import Diff
    from dcrawl._analysis.diff.patches import Patch

_MAX_SHOWN = 5


@click.command()
@click.argument("old")
@click.argument("new")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@click.option("--patch", is_flag=True, help="Show what changed in the content, as a unified diff.")
@params.redis
def diff(old: str, new: str, as_json: bool, patch: bool, redis_url: str) -> None:
    """List the pages added, changed and removed, and links newly broken.

    OLD and NEW are each a crawl's name or a result file.
    """
    from dcrawl._analysis.diff import compare
    from dcrawl._sources import open_source

    sources = open_source(old, redis_url), open_source(new, redis_url)
    names = {"old": old, "new": new}
    if patch:
        from dcrawl._analysis.diff.patches import compare_with_patches

        with compare_with_patches(*sources) as (found, patches):
            if as_json:
                _print_json_with_patches(found, patches)
            else:
                _print_patches(patches)
                print_lines(_lines(found, names))
    elif as_json:
        print_json(compare(*sources))
    else:
        print_lines(_lines(compare(*sources), names))


def _print_patches(patches: Iterator["Patch"]) -> None:
    for patch in patches:
        lines = ("\t".join(map(printable, line.split("\t"))) for line in patch.lines)
        click.echo("\n".join(lines) + "\n")


def _print_json_with_patches(found: "Diff", patches: Iterator["Patch"]) -> None:
    """Print one object, with only one patch in memory at a time."""
    start = json.dumps(msgspec.to_builtins(found), indent=2).removesuffix("\n}")
    click.echo(f'{start},\n  "patches": {{', nl=False)
    for number, (url, lines) in enumerate(patches):
        text = json.dumps("\n".join(lines) + "\n")
        click.echo(f"{',' if number else ''}\n    {json.dumps(url)}: {text}", nl=False)
    click.echo("\n  }\n}")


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
