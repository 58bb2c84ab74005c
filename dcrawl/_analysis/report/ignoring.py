"""`--ignore`: taking out the findings that are not to count."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from urllib.parse import unquote

from dcrawl._analysis.report.report import Finding, Report
from dcrawl._analysis.report.section import MEMBERS, URL, Row
from dcrawl._web.patterns import UrlPatterns


def without_ignored(report: Report, patterns: Sequence[str]) -> Report:
    """Return the report less the findings in whose URL one of the patterns is found."""
    ignored = UrlPatterns(patterns)
    return replace(
        report, findings={key: _without(found, ignored) for key, found in report.findings.items()}
    )


def _without(finding: Finding, ignored: UrlPatterns) -> Finding:
    if not finding.rows or finding.section.level == "listing":
        return finding
    rows = list(_kept_rows(finding, ignored))
    count = finding.section.count(rows)
    return replace(finding, rows=rows, count=count, ignored=finding.count - count)


def _kept_rows(finding: Finding, ignored: UrlPatterns) -> Iterator[Row]:
    def is_kept(url: str) -> bool:
        return not (ignored.match(url) or ignored.match(unquote(url)))

    section = finding.section
    place = section.columns.index(MEMBERS if section.has_groups else URL)
    for row in finding.rows or ():
        if not section.has_groups:
            if is_kept(row[place]):
                yield row
        elif len(members := list(filter(is_kept, row[place]))) > 1:
            yield (*row[:place], members, *row[place + 1 :])
