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
    "outputs",
    metavar="FILE",
    multiple=True,
    callback=lambda context, _, given: [params.local_result(context, one) for one in given if one],
    help="Also write the full report: .html, .csv, .xlsx or .xml (JUnit). Repeatable.",
)
@params.overwrite
@click.option(
    "--ignore",
    metavar="RE",
    multiple=True,
    help="Do not count the findings whose URL matches this regular expression. Repeatable.",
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
    source: str,
    outputs: list[Path],
    overwrite: bool,
    ignore: tuple[str, ...],
    as_json: bool,
    fail_on: tuple[str, ...],
    redis_url: str,
) -> Exit:
    """Audit a site from a crawl, or from a result file.

    SOURCE is a crawl's name or a result file.
    """
    from dcrawl._analysis.report.as_json import json_pieces
    from dcrawl._analysis.report.as_text import text_lines
    from dcrawl._analysis.report.files import check_output, write_report
    from dcrawl._analysis.report.ignoring import without_ignored
    from dcrawl._analysis.report.report import audit
    from dcrawl._model.validators import checked, patterns
    from dcrawl._sources import open_source

    if "" in checked("ignore", ignore, patterns):
        raise InvalidInput("an empty --ignore would match every finding")
    for output in outputs:
        check_output(output, overwrite)
    audited = audit(open_source(source, redis_url))
    if ignore:
        audited = without_ignored(audited, ignore)
    fatal = [audited.findings[_SECTIONS[name]] for name in dict.fromkeys(fail_on)]
    if any(finding.rows is None for finding in fatal):
        raise InvalidInput("--fail-on fragments needs a crawl with --audit")

    for output in outputs:
        write_report(audited, output)
        print_stderr(f"Wrote {output}.")
    if as_json:
        sys.stdout.writelines(json_pieces(audited))
    else:
        print_lines(text_lines(audited))
    if any(finding.count for finding in fatal):
        return Exit.FINDINGS
    if fatal and not audited.has_audited_a_page:
        lack = "no page that could be audited" if audited.url_count else "no records"
        raise DcrawlError(f"{audited.source} has {lack}, so --fail-on has nothing to check")
    return Exit.OK
