"""The report as a workbook: a summary, and a sheet for each section."""

import zipfile
from collections.abc import Iterator
from pathlib import Path

from dcrawl._analysis.report.flat import flat_rows
from dcrawl._analysis.report.report import Finding, Report
from dcrawl._analysis.report.section import Column, Row
from dcrawl._results.formats.workbook import new_workbook

_UNITS = {"bytes": " (bytes)", "seconds": " (s)"}
_MARK = b"dcrawl report"  # the archive's comment, which a spreadsheet drops when it saves changes


def write(report: Report, path: Path) -> None:
    with new_workbook(path) as workbook:
        workbook.add_table("Summary", ["Section", "Count", "Ignored", "Note"], _summary(report))
        for finding in report.findings.values():
            if finding.rows is not None:
                columns = [column for column in finding.section.columns if column.title]
                header = ["Group"] if finding.section.has_groups else []
                header += (f"{column.title}{_UNITS.get(column.kind, '')}" for column in columns)
                workbook.add_table(finding.section.title, header, _rows(finding, columns))
    with zipfile.ZipFile(path, "a") as archive:
        archive.comment = _MARK


def is_report(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return archive.comment == _MARK
    except zipfile.BadZipFile:
        return False


def _summary(report: Report) -> Iterator[Row]:
    site = report.site.encode(errors="replace").decode()  # it may be a file's name
    yield f"Pages of {site}", report.page_count, None, report.crawled_at
    yield from (("Warning", None, None, caveat) for caveat in report.caveats)
    for finding in report.findings.values():
        count = None if finding.rows is None else finding.count
        note = finding.note_on_options or finding.section.about
        yield finding.section.title, count, finding.ignored or None, note


def _rows(finding: Finding, columns: list[Column]) -> Iterator[Row]:
    for number, row in enumerate(finding.rows or (), 1):
        group = [number] if finding.section.has_groups else []
        for cells in flat_rows(finding.section, row):
            yield *group, *(cells[column] for column in columns)
