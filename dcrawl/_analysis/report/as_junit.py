"""The report as JUnit XML, with a test suite for each section.

Each error is a test that has failed. Lesser findings must not fail a build, so a section of them is
one skipped test that lists them.
"""

import re
from collections.abc import Iterator
from pathlib import Path
from xml.etree.ElementTree import Element, ElementTree, SubElement, indent

from dcrawl._analysis.report.flat import details_of, flat_rows, page_of, problem_of, url_of
from dcrawl._analysis.report.report import Finding, Report
from dcrawl._analysis.report.section import LINK_TEXTS, Row, Section
from dcrawl._results.files import replacing
from dcrawl._words import counted

_NAME = "dcrawl report"
_LONGEST_TEXT = 1_000_000  # characters; libxml2, which many CI systems use, refuses 10 MB
# What XML 1.0 forbids, and the control characters that it allows but that steer terminals.
_NOT_IN_XML = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ud800-\udfff\ufffe\uffff]")


def write(report: Report, path: Path) -> None:
    root = Element("testsuites", name=_NAME)
    root.extend([_crawl_suite(report), *map(_suite, report.faults)])
    for suite in root:
        _count(suite)
        suite.set("skipped", str(len(suite.findall("testcase/skipped"))))
    _count(root)
    indent(root)
    with replacing(path) as file:
        ElementTree(root).write(file, "utf-8", xml_declaration=True)


def is_report(path: Path) -> bool:
    with path.open("rb") as file:
        return f'<testsuites name="{_NAME}"'.encode() in file.read(100)


def _crawl_suite(report: Report) -> Element:
    suite = Element("testsuite", name="Crawl")
    case = _add(suite, "testcase", classname="dcrawl.crawl", name="Pages were audited")
    if not report.has_audited_a_page:
        _add(case, "error", message="No page was audited")
    pages = f"{counted(report.page_count, 'page')} of {report.site}."
    ignored = [report.note_on_ignored] if report.ignored else []
    _add(case, "system-out", "\n".join([pages, *ignored, *report.caveats]))
    return suite


def _suite(finding: Finding) -> Element:
    section, rows = finding.section, finding.rows or []
    suite = Element("testsuite", name=section.title)
    group = f"dcrawl.{section.key}"
    if rows and section.level == "error":
        for row in rows:
            case = _add(suite, "testcase", classname=group, name=url_of(section, row))
            problem = problem_of(section, next(flat_rows(section, row)))
            _add(case, "failure", "\n".join(_lines(section, row)), message=problem)
        return suite
    case = _add(suite, "testcase", classname=group, name=section.title)
    if finding.rows is None:
        _add(case, "skipped", message=finding.note_on_options)
    elif rows:
        _add(case, "skipped", message=counted(finding.count, section.level))
        _add(case, "system-out", "\n".join(line for row in rows for line in _lines(section, row)))
    return suite


def _lines(section: Section, row: Row) -> Iterator[str]:
    url = url_of(section, row)
    for place, cells in enumerate(flat_rows(section, row)):
        if place == 0:
            yield "  ".join(filter(None, [url, problem_of(section, cells), details_of(cells)]))
        if (page := page_of(cells)) not in (None, url) or cells.get(LINK_TEXTS):
            text = f"  ({cells[LINK_TEXTS]})" if cells.get(LINK_TEXTS) else ""
            yield f"  {'and' if section.has_groups else 'on'} {page}{text}"


def _add(parent: Element, tag: str, text: str = "", **attributes: str) -> Element:
    element = SubElement(parent, tag, {name: _safe(value) for name, value in attributes.items()})
    if len(text) > _LONGEST_TEXT:
        text = f"{text[:_LONGEST_TEXT]}\n... and more, which -o report.csv lists"
    element.text = _safe(text)
    return element


def _safe(text: str) -> str:
    return _NOT_IN_XML.sub("\ufffd", text)


def _count(element: Element) -> None:
    for name, tag in ("tests", "testcase"), ("failures", "failure"), ("errors", "error"):
        element.set(name, str(len(element.findall(f".//{tag}"))))
