import csv
import io
import itertools
import re

import openpyxl
import pytest
from openpyxl.utils.escape import unescape

from dcrawl._model.errors import DcrawlError
from dcrawl._model.page import Page
from dcrawl._model.status import SiteStatus
from dcrawl._results.export import export_to, records_of, write
from dcrawl._results.formats import spreadsheet, workbook
from dcrawl._results.metadata import ItemChoice
from dcrawl._results.parts import tables
from dcrawl._results.seeds import SeedTable
from dcrawl._results.sites import write_sites
from dcrawl._results.target import Format, Target
from tests.results.sources import HOME, Given, metadata


def sheets(path):
    """Each sheet's rows as dicts. No cell may be a formula."""
    found = {}
    for sheet in openpyxl.load_workbook(path):
        assert all(cell.data_type != "f" for row in sheet for cell in row)
        header, *rows = sheet.values
        found[sheet.title] = [dict(zip(header, row, strict=True)) for row in rows]
    return found


@pytest.mark.parametrize("delimiter", ",;\t")
def test_no_way_of_splitting_csv_gives_a_formula(tmp_path, delimiter):
    starts = itertools.product(["", "a", ";", "\t", "\n", "\r", '"', " "], repeat=3)
    texts = [f"{''.join(start)}{sign}1" for start in starts for sign in "=+-@"]
    spreadsheet.write_rows(["url", "title"], [(HOME, text) for text in texts], tmp_path / "a.csv")
    text = (tmp_path / "a.csv").read_bytes().decode()
    rows = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter)
    assert [cell for row in rows for cell in row if re.match(r"\s*[-=+@]", cell)] == []


@pytest.mark.parametrize("text", ["a\n- b\n'- c", " \n=1", "\t;@", "a;'b"])
def test_escaping_can_be_undone(text):
    assert spreadsheet.unescaped(spreadsheet._cell(text)) == text


def test_csv_has_no_bom_and_leaves_harmless_text_alone(tmp_path):
    spreadsheet.write_rows(["a", "b"], [("Café; x=1\n2-1", -1)], tmp_path / "a.csv")
    assert (tmp_path / "a.csv").read_bytes() == 'a,b\r\n"Café; x=1\n2-1",-1\r\n'.encode()


def test_a_record_with_an_escaped_url_can_be_taken_out_of_a_csv_part(tmp_path):
    urls = [f"{HOME};-a", f"{HOME};'-a"]
    old, new = tmp_path / "old.csv", tmp_path / "new.csv"
    export_to(Given([Page(url) for url in urls]), old)
    asked = []
    assert tables.copy(Format.CSV, old, new, lambda key: asked.append(key) or True) == 2
    assert (asked, new.read_bytes()) == (urls, old.read_bytes())


def test_a_workbook_keeps_types_and_text(tmp_path):
    titles = ["=1+1", "{=A1}", "Café 🌿", "007", " a\x00\r\n\uffff", "<r><t>a</t></r>", "mailto:a"]
    pages = [Page(HOME, 200, title=title, links=["a", "b"], elapsed=0.25) for title in titles]
    assert export_to(Given(pages), tmp_path / "a.xlsx") == len(titles)
    rows = sheets(tmp_path / "a.xlsx")["pages"]
    assert [unescape(row["title"]) for row in rows] == titles
    expected = {"status": 200, "elapsed": 0.25, "rendered": False, "links": "a\nb", "error": None}
    assert expected.items() <= rows[0].items()


@pytest.mark.parametrize("text", ["ab=" * 30_000, "🌿" * 16_384], ids=["long", "wide"])
def test_a_long_text_goes_on_in_another_sheet(tmp_path, caplog, text):
    pages = [Page(HOME, title="x" * 32_767), Page(HOME, title=text)]
    export_to(Given(pages), tmp_path / "a.xlsx")
    book = sheets(tmp_path / "a.xlsx")
    fitting, long = (row["title"] for row in book["pages"])
    first, mark, _ = long.partition(" [continued on the sheet Long texts]")
    assert (fitting, bool(mark)) == (pages[0].title, True)
    assert first + "".join(row["text"] for row in book["Long texts"]) == text
    assert {(row["sheet"], row["cell"]) for row in book["Long texts"]} == {("pages", "I3")}
    assert "too long for 1 cell" in caplog.text


def test_rows_past_the_limit_go_on_in_another_sheet(tmp_path, monkeypatch, caplog):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    export_to(Given([Page(HOME, n) for n in range(5)]), tmp_path / "a.xlsx")
    book = sheets(tmp_path / "a.xlsx")
    statuses = {name: [row["status"] for row in rows] for name, rows in book.items()}
    assert statuses == {"pages": [0, 1], "pages 2": [2, 3], "pages 3": [4]}
    assert "pages 2" in caplog.text


def test_a_workbook_is_read_back_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(workbook, "MOST_ROWS", 3)
    texts = ["ab " * 20_000, "_x000D_ \r\x00", None, "🌿" * 16_384, "=1", "\r" * 40_000]
    export_to(Given([Page(HOME, 200, title=text) for text in texts]), tmp_path / "a.xlsx")
    rows = workbook.read_table("pages", tmp_path / "a.xlsx")
    assert [(row["status"], row["title"]) for row in rows] == [(200, text) for text in texts]


def test_items_seeds_and_sites_are_workbooks_too(tmp_path):
    path = tmp_path / "a.xlsx"
    source = Given([Page(HOME, items=[{"=id": 10**15 + 1, "tags": ["a"], "price": -2.5}])])
    write(records_of(source), Target.of(path, items=ItemChoice()))
    assert sheets(path) == {"items": [{"=id": "1000000000000001", "tags": '["a"]', "price": -2.5}]}
    SeedTable(metadata()).write(Target.of(path))
    assert [row["url"] for row in sheets(path)["seeds"]] == [HOME]
    write_sites([SiteStatus(site="a.test", verdict="complete")], Target.of(path))
    assert [row["verdict"] for row in sheets(path)["sites"]] == ["complete"]


def test_a_missing_extra_is_named(tmp_path, monkeypatch):
    monkeypatch.setattr("importlib.util.find_spec", lambda _: None)
    with pytest.raises(DcrawlError, match=r"\.\[xlsx\]"):
        export_to(Given([]), tmp_path / "a.xlsx")
