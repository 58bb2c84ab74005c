"""`dcrawl report`."""

import sys
from pathlib import Path

import click

from dcrawl._cli import params
from dcrawl._cli.console import Exit, print_lines, print_stderr
from dcrawl._model.errors import DcrawlError, InvalidInput

_SECTIONS = {"broken": "broken", "fragments": "broken_fragments"}


@click.command()
@click.argument("source")
@click.option(
    "-o",
    "--output",
    metavar="FILE",
    callback=lambda context, _, given: given and params.local_result(context, given),
    help="Also write the full report, as one HTML page.",
)
@click.option("--json", "as_json", is_flag=True, help="Print everything as JSON.")
@click.option(
    "--fail-on",
    type=click.Choice(list(_SECTIONS)),
    multiple=True,
    help="Exit with 3 if there are broken links, or broken fragments. Repeatable.",
)
@params.redis
def report(
    source: str, output: Path | None, as_json: bool, fail_on: tuple[str, ...], redis_url: str
) -> Exit:
    """Audit a site from a crawl, or from a result file.

    SOURCE is a crawl's name or a result file.
    """
    from dcrawl._analysis.report.as_html import render_html
    from dcrawl._analysis.report.as_json import json_pieces
    from dcrawl._analysis.report.as_text import text_lines
    from dcrawl._analysis.report.report import audit
    from dcrawl._results.files import replacing
    from dcrawl._sources import open_source

    # An earlier report is replaced without asking, so refuse what could be a result file.
    if output and output.suffix.lower() not in (".html", ".htm"):
        raise InvalidInput(f"cannot write {output}: -o takes an .html file, and --json prints JSON")
    audited = audit(open_source(source, redis_url))
    fatal = [audited.findings[_SECTIONS[name]] for name in dict.fromkeys(fail_on)]
    if any(finding.rows is None for finding in fatal):
        raise InvalidInput("--fail-on fragments needs a crawl with --audit")

    if output:
        with replacing(output) as file:
            render_html(audited, file)
        print_stderr(f"Wrote {output}.")
    if as_json:
        sys.stdout.writelines(json_pieces(audited))
    else:
        print_lines(text_lines(audited))
    if fatal and not audited.url_count:
        raise DcrawlError(f"{audited.source} has no records, so --fail-on has nothing to check")
    return Exit.FINDINGS if any(finding.count for finding in fatal) else Exit.OK
