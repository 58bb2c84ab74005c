"""The report for a terminal or a CI log: every count, and the worst of what is broken."""

from collections.abc import Iterator

from dcrawl._analysis.report.report import Finding, Report
from dcrawl._words import counted

_MOST_ROWS = 20
_MOST_SOURCES = 3


def text_lines(report: Report) -> Iterator[str]:
    """Yield the lines. The caller must escape them, as they hold crawled text."""
    pages, urls = counted(report.page_count, "page"), counted(report.url_count, "URL")
    yield f"Audit of {report.site}: {pages} among {urls}."
    yield from report.caveats
    if report.ignored:
        yield report.note_on_ignored
    yield ""
    for key, finding in report.findings.items():
        if key != "urls":
            yield _count_line(finding)
    for _, explanation, count, *_ in report.findings["skipped"].rows or ():
        yield f"{count:>33,}  {explanation}"
    yield from _worst(report.findings["broken"])
    yield from _worst(report.findings["broken_fragments"])


def _count_line(finding: Finding) -> str:
    title, options = finding.section.title, " and ".join(finding.lacks)
    if finding.rows is None:
        return f"  {title:<22}{'-':>9}  needs a crawl with {options}"
    return f"  {title:<22}{finding.count:>9,}{options and f'  {options} would check more'}"


def _worst(finding: Finding) -> Iterator[str]:
    if not finding.rows:
        return
    yield ""
    yield f"{finding.section.title}:"
    for row in finding.rows[:_MOST_ROWS]:
        cells = dict(zip((column.key for column in finding.section.columns), row, strict=True))
        hops = cells.get("redirects_to", [])
        route = " -> ".join([cells["url"], *(["...", hops[-1]] if hops[2:] else hops)])
        yield f"  {route}  ({cells['problem']})" if "problem" in cells else f"  {route}"
        yield from (f"      on {source}" for source in cells["sources"][:_MOST_SOURCES])
        if others := cells["sources"][_MOST_SOURCES:]:
            yield f"      and {counted(len(others), 'other page')}"
    if others := finding.rows[_MOST_ROWS:]:
        yield f"  and {len(others):,} more, which -o report.html and --json list"
