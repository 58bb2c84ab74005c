"""`dcrawl why`."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import click

from dcrawl._cli import params
from dcrawl._cli.console import print_json, print_lines

if TYPE_CHECKING:
    from dcrawl._analysis.why import Explanation


@click.command()
@click.argument("source")
@click.argument("url")
@click.option("--json", "as_json", is_flag=True, help="Print JSON.")
@params.redis
def why(source: str, url: str, as_json: bool, redis_url: str) -> None:
    """Show how a URL was reached, or which rule kept it out.

    SOURCE is a crawl's name or a result file. URL may be just a path, such as /about.
    """
    from dcrawl._analysis.why import explain
    from dcrawl._sources import open_source

    explanation = explain(open_source(source, redis_url), url)
    if as_json:
        print_json(explanation)
    else:
        print_lines(_lines(explanation))


def _lines(explanation: "Explanation") -> Iterator[str]:
    yield explanation.url
    yield explanation.sentence
    yield from explanation.notes
    if explanation.path:
        holders = f" (pages that link to it: {explanation.linked_from:,})"
        yield ""
        yield f"The shortest path{holders if explanation.linked_from else ''}:"
        for step in explanation.path:
            yield f"  {step.via or '':8}  {step.status or '-':>3}  {step.url}"
    if explanation.near:
        yield ""
        yield "Crawled under a near spelling:"
        yield from (f"  {url}" for url in explanation.near)
