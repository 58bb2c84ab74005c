"""The report as one table, with a row for each finding and page."""

from collections.abc import Iterator
from pathlib import Path

from dcrawl._analysis.report.flat import details_of, flat_rows, page_of, problem_of, url_of
from dcrawl._analysis.report.report import Report
from dcrawl._analysis.report.section import LINK_TEXTS, Row
from dcrawl._results.formats import spreadsheet

_HEADER = "section", "level", "page", "url", "problem", "link_text", "details"
_ENCODING = "utf-8-sig"  # it is for people, whose Excel would garble accents without a BOM


def write(report: Report, path: Path) -> None:
    spreadsheet.write_rows(_HEADER, _rows(report), path, _ENCODING)


def is_report(path: Path) -> bool:
    start = ",".join(_HEADER).encode(_ENCODING) + b"\r\n"
    with path.open("rb") as file:
        return file.read(len(start)) == start


def _rows(report: Report) -> Iterator[Row]:
    for finding in report.faults:
        section = finding.section
        for row in finding.rows or ():
            url = url_of(section, row)
            for cells in flat_rows(section, row):
                about = problem_of(section, cells), cells.get(LINK_TEXTS), details_of(cells)
                yield section.key, section.level, page_of(cells), url, *about
