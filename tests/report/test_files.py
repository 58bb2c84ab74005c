import csv
import json
from xml.etree import ElementTree

import openpyxl
import pytest

from dcrawl._analysis.report.files import check_output, write_report
from dcrawl._analysis.report.ignoring import without_ignored
from dcrawl._analysis.report.report import audit
from dcrawl._analysis.report.section import URL
from dcrawl._model.errors import InvalidInput
from tests.report.support import Records, audited, metadata, moved, page, save, url

MENU = "/men%C3%BC"
PAGES = [
    audited("/", ("/old", "=Café\x1b\uffff<"), "/a", "/b", MENU, fields={"title": "Same"}),
    audited("/a", ("/old", "Old"), fields={"title": "Same"}),
    audited("/b", fields={"title": "Same"}),
    moved("/old", "/gone"),
    page("/gone", status=404),
    page(MENU, status=500),
]


@pytest.fixture
def report():
    return audit(Records(PAGES, metadata(audit=True)))


def test_every_finding_has_a_url_or_is_a_group(report):
    assert all(URL in found.section.columns or found.section.has_groups for found in report.faults)


def test_csv_has_a_row_for_each_finding_and_page(report, tmp_path):
    write_report(report, tmp_path / "r.csv")
    with (tmp_path / "r.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["section"], row["page"], row["url"]) for row in rows] == [
        (section, url(on), url(about))
        for section, about, pages in [
            ("broken", "/old", ["/", "/a"]),
            ("broken", MENU, ["/"]),
            ("redirects", "/old", ["/", "/a"]),
            ("repeated_titles", "/", ["/", "/a", "/b"]),
        ]
        for on in pages
    ]
    assert rows[0]["link_text"].startswith("'=Café")
    assert rows[0]["problem"] == "404 Not Found"
    assert rows[0]["details"] == f"Redirects to: {url('/gone')}"


def test_junit_fails_a_test_for_each_error(report, tmp_path):
    write_report(without_ignored(report, ["menü"]), tmp_path / "r.xml")
    root = ElementTree.parse(tmp_path / "r.xml").getroot()
    [case] = root.findall(".//testcase[failure]")
    assert (case.get("name"), case[0].get("message")) == (url("/old"), "404 Not Found")
    assert f"on {url('/')}  (=Café\ufffd\ufffd<)\n  on {url('/a')}  (Old)" in case[0].text
    assert (root.get("failures"), root.get("errors")) == ("1", "0")
    assert root.find("*[@name='Repeated titles']//skipped").get("message") == "3 warnings"
    assert "1 finding ignored" in root.find("*[@name='Crawl']//system-out").text

    write_report(audit(Records([])), tmp_path / "r.xml")
    assert ElementTree.parse(tmp_path / "r.xml").getroot().get("errors") == "1"


def test_a_workbook_has_a_sheet_for_each_section(report, tmp_path):
    write_report(without_ignored(report, ["/b$"]), tmp_path / "r.xlsx")
    book = openpyxl.load_workbook(tmp_path / "r.xlsx")
    known = [found.section.title for found in report.findings.values() if found.rows is not None]
    assert book.sheetnames == ["Summary", *known]
    assert ("Repeated titles", 2, 1) in [row[:3] for row in book["Summary"].values]
    assert list(book["Repeated titles"].values) == [
        ("Group", "Title", "Pages"),
        (1, "Same", url("/")),
        (1, "Same", url("/a")),
    ]
    broken = list(book["Broken links"].values)
    assert broken[2] == (url("/old"), url("/gone"), "404 Not Found", url("/a"), "Old")


@pytest.mark.parametrize("name", ["r.csv", "r.xml", "r.xlsx"])
def test_only_an_earlier_report_is_replaced_without_asking(report, tmp_path, name):
    path = tmp_path / name
    write_report(report, path)
    check_output(path, overwrite=False)
    if name == "r.xlsx":
        openpyxl.load_workbook(path).save(path)
    else:
        path.write_text("url\n")
    with pytest.raises(InvalidInput, match="add --overwrite"):
        check_output(path, overwrite=False)
    check_output(path, overwrite=True)


def test_ignored_findings_count_nowhere(dcrawl_cli, tmp_path):
    save(tmp_path / "p.jsonl", *PAGES, metadata=metadata(audit=True))
    command = "report", "p.jsonl", "--fail-on=broken", "--ignore=/old$"
    assert "2 findings ignored" in dcrawl_cli(*command, code=3).stdout

    done = dcrawl_cli(*command, "--ignore=/(menü|a|b)$", "--json", "-o", "r.csv", "-o", "r.html")
    printed = json.loads(done.stdout)
    assert printed["ignored"] == {"broken": 2, "redirects": 1, "repeated_titles": 3}
    assert (printed["broken"], len(printed["urls"])) == ([], len(PAGES))
    assert len((tmp_path / "r.csv").read_text().splitlines()) == 1
    assert "6 findings ignored" in (tmp_path / "r.html").read_text()
    assert "not a regular expression" in dcrawl_cli(*command, "--ignore=(", code=2).stderr
    assert "every finding" in dcrawl_cli(*command, "--ignore=", code=2).stderr
