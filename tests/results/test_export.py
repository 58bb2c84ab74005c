"""Each file format, read back by a reader of its own."""

import csv
import gzip
import os
import sqlite3
import sys
import threading
import tracemalloc
from contextlib import closing
from xml.etree import ElementTree

import pyarrow.parquet as pq
import pytest

from dcrawl import DcrawlError, InvalidInput, Page
from dcrawl._model.page import Audit
from dcrawl._model.status import SiteStatus
from dcrawl._results.export import export_to
from dcrawl._results.formats import parquet, sitemap
from dcrawl._results.jsonl import read_pages, to_lines
from dcrawl._results.source import FileSource
from dcrawl._results.target import Folder
from dcrawl._sources import open_source
from tests.results.sources import HOME, Given, metadata, snapshot

HOSTILE = "=1+1\x00\x1b[31m\x85\"'); DROP TABLE pages; --</loc>&\n"
PAGES = [
    Page(
        HOME,
        200,
        title="Café",
        content_type="text/html",
        links=[f"{HOME}a?x=1&y='2'", "https://other.test/"],
        nofollow=["https://other.test/"],
        last_modified="Wed, 21 Oct 2015 09:28:00 +0200",
        audit=Audit(h1=["One", "Two"], words=7, anchors=[(HOME, "home")]),
        extracted={"price": ["9.50", "12"], "Title": ["mine"], "order": []},
        markdown="# Café",
    ),
    Page(f"{HOME}a?x=1&y='2'", 200, title=HOSTILE, last_modified=HOSTILE, markdown=HOSTILE),
    Page(f"{HOME}gone", 404),
    Page(f"{HOME}slow", error="timeout"),
    Page("https://other.test/", 200, checked_as="external"),
]
NAMES = ["out.jsonl", "out.jsonl.gz", "out.csv", "out.sqlite", "out.parquet", "out.xml", "out.txt"]
NAMES += ["out.xlsx"]


@pytest.fixture
def export(tmp_path):
    def run(name, pages=PAGES, described=None):
        export_to(Given(pages, described), tmp_path / name)
        return tmp_path / name

    return run


def as_typed(folder, name):
    return Folder(folder / name) if name.endswith("/") else folder / name


def csv_rows(path):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def query(path, sql):
    with closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


def in_sitemap(path, tag="loc"):
    found = ElementTree.parse(path).iter(f"{{http://www.sitemaps.org/schemas/sitemap/0.9}}{tag}")
    return [element.text for element in found]


def numbered(count):
    return [Page(f"{HOME}{n}", 200) for n in range(count)]


@pytest.mark.parametrize("name", ["out.jsonl", "out.JSONL.GZ", "out.ndjson", "out"])
def test_json_lines_read_back_as_they_were(export, name):
    path = export(name)
    assert list(read_pages(path)) == PAGES
    assert path.read_bytes().startswith(b"\x1f\x8b" if name.endswith("GZ") else b"{")


@pytest.mark.parametrize("damage", [lambda data: data[:-20], lambda data: data[:-8] + bytes(8)])
def test_a_damaged_gzip_file_is_named(tmp_path, damage):
    (tmp_path / "in.gz").write_bytes(damage(gzip.compress(to_lines(PAGES))))
    with pytest.raises(InvalidInput, match=r"in\.gz is damaged"):
        list(read_pages(tmp_path / "in.gz"))


def test_lines_that_end_in_cr_are_not_taken_for_one_torn_record(tmp_path):
    (tmp_path / "in.jsonl").write_bytes(to_lines(PAGES).replace(b"\n", b"\r"))
    with pytest.raises(InvalidInput, match="CR alone"):
        list(read_pages(tmp_path / "in.jsonl"))


@pytest.mark.parametrize("name", NAMES[2:])
def test_other_exports_are_no_sources(export, name):
    with pytest.raises(InvalidInput, match=r"only \.jsonl and \.jsonl\.gz are read back"):
        list(read_pages(export(name)))


def test_csv_has_a_column_for_each_field(export):
    home, hostile, _, failed, _ = csv_rows(export("out.csv"))
    expected = {"title": "Café", "price": "9.50\n12", "extracted_Title": "mine", "words": "7"}
    assert expected.items() <= home.items()
    assert (home["links"].split(), home["rendered"]) == (PAGES[0].links, "false")
    assert (failed["status"], failed["error"], "html" in failed) == ("", "timeout", False)
    assert hostile["title"].startswith("'=1+1\ufffd\ufffd[31m\ufffd")


@pytest.mark.parametrize("text", ["=A1", "+1", "-1", "@SUM(1)", "\tx", "\rx", " =1", "\uff1d1"])
def test_no_cell_is_a_formula(export, text):
    [row] = csv_rows(export("out.csv", [Page(text, title=text, extracted={"-x": [text]})]))
    assert row["url"] == row["title"] == row["'-x"] == f"'{text}"


def test_the_options_give_columns_that_no_record_fills(export):
    described = metadata(content=["text"], extract=["price=.price"])
    [row] = csv_rows(export("out.csv", numbered(1), described))
    assert list(row)[-7:] == [
        "price",
        "text",
        "error_detail",
        "declared",
        "is_sitemap",
        "site",
        "meta",
    ]


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out.csv", lambda path: list(csv_rows(path)[0].values())),
        ("out.sqlite", lambda path: query(path, "SELECT * FROM pages")[0]),
        ("out.parquet", lambda path: list(pq.read_table(path).to_pylist()[0].values())),
    ],
)
def test_a_field_that_follows_the_content_moves_no_column(export, name, read):
    page = Page(HOME, error="unreadable", html="<p>", error_detail="KeyError: 'a'")
    assert list(read(export(name, [page])))[-6:-4] == ["<p>", "KeyError: 'a'"]


def test_sqlite_has_pages_links_and_sites(export):
    described = metadata()
    described.sites = [SiteStatus(site="site.test", verdict="cut", skipped={"max_pages": 2})]
    path = export("out.sqlite", described=described)
    assert query(path, "SELECT url, status, title FROM pages") == [
        (page.url, page.status, page.title) for page in PAGES
    ]
    assert query(path, 'SELECT price, "order", anchors FROM pages LIMIT 1') == [
        ("9.50\n12", None, f'[["{HOME}","home"]]')
    ]
    assert query(path, "SELECT * FROM links") == [
        (HOME, PAGES[1].url, 0),
        (HOME, "https://other.test/", 1),
    ]
    assert query(path, "SELECT site, verdict, skipped FROM sites") == [
        ("site.test", "cut", '{"max_pages":2}')
    ]


def test_a_field_of_any_name_is_only_a_column(export):
    path = export("out.db", [Page(HOME, extracted={HOSTILE: ["1"], "a b": ["2"], "A_b": ["3"]})])
    assert query(path, "SELECT * FROM pages")[0][-8:-5] == ("1", "2", "3")


def test_the_journal_of_an_earlier_database_is_not_replayed(export):
    path = export("out.sqlite")
    with closing(sqlite3.connect(path)) as earlier:
        earlier.executescript("PRAGMA journal_mode = WAL; DELETE FROM pages")
        assert query(export("out.sqlite", numbered(3)), "SELECT count(*) FROM pages") == [(3,)]


def test_parquet_keeps_types_and_lists(export):
    home, hostile, _, failed, _ = pq.read_table(export("out.parquet")).to_pylist()
    assert (home["links"], home["price"], home["words"]) == (PAGES[0].links, ["9.50", "12"], 7)
    assert (hostile["title"], failed["status"], failed["rendered"]) == (HOSTILE, None, False)


def test_parquet_is_written_in_row_groups(export, monkeypatch):
    monkeypatch.setattr(parquet, "_BYTES_PER_GROUP", 1)
    written = pq.ParquetFile(export("out.parquet", numbered(250))).metadata
    assert (written.num_rows, written.num_row_groups) == (250, 3)


def test_parquet_names_its_extra(export, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(DcrawlError, match=r"pip install '\.\[parquet\]'"):
        export("out.parquet")


def test_a_list_of_urls_leaves_out_what_was_only_checked(export):
    lines = export("out.txt", [*PAGES, Page(f"{HOME}\n\x1b")]).read_text().splitlines()
    assert lines == [page.url for page in PAGES[:4]] + [f"{HOME}%0A%1B"]


def test_a_sitemap_lists_the_real_pages(export):
    unfit = [
        Page(f"{HOME}moved", 301, redirect_to=HOME),
        Page(f"{HOME}logo", 200, content_type="image/png"),
        Page(f"{HOME}hidden", 200, audit=Audit(robots=["noindex"])),
        Page(f"{HOME}?print", 200, audit=Audit(canonical=HOME)),
        Page(HOME + "x" * 2048, 200),
    ]
    mirrored = Page(f"{HOME}\x00<", 200, audit=Audit(canonical="https://live.test/"))
    path = export("out.xml", [*PAGES, *unfit, mirrored])
    assert in_sitemap(path) == [HOME, PAGES[1].url, f"{HOME}%00%3C"]
    assert in_sitemap(path, "lastmod") == ["2015-10-21T07:28:00+00:00"]


def test_a_sitemap_is_split_after_50000_urls(export, tmp_path):
    assert in_sitemap(export("map.xml", numbered(50_001))) == [
        f"{HOME}map-1.xml",
        f"{HOME}map-2.xml",
    ]
    assert in_sitemap(tmp_path / "map-2.xml") == [f"{HOME}50000"]


def test_a_sitemap_is_split_by_size_and_loses_its_stale_parts(export, tmp_path, monkeypatch):
    monkeypatch.setattr(sitemap, "MOST_BYTES", 1000)
    (tmp_path / "map-7.xml").write_text("mine")
    for count, parts in (100, 6), (30, 2), (3, 0):
        index = export("map.xml", numbered(count))
        files = [tmp_path / f"map-{n + 1}.xml" for n in range(parts)]
        assert set(tmp_path.iterdir()) == {index, tmp_path / "map-7.xml", *files}
        assert all(file.stat().st_size <= 1000 for file in files)
        listed = [url for file in files or [index] for url in in_sitemap(file)]
        assert listed == [page.url for page in numbered(count)]
    with pytest.raises(DcrawlError, match=r"map-7\.xml is in the way"):
        export("map.xml", numbered(200))
    assert len(in_sitemap(index)) == 3


@pytest.mark.parametrize("name", NAMES)
def test_no_records_make_a_file_too(export, name):
    assert export(name, []).is_file()


@pytest.mark.parametrize("name", [*NAMES, "out/"])
def test_a_failed_export_leaves_the_earlier_one_whole(tmp_path, monkeypatch, name):
    monkeypatch.setattr(sitemap, "MOST_URLS", 1)
    path = as_typed(tmp_path, name)
    export_to(Given(PAGES), path)
    before = snapshot(tmp_path)

    class Failing(Given):
        def batches(self, content=True):
            yield [Page(HOME, 200, markdown="new"), *numbered(5)]
            if len(list(tmp_path.rglob("*"))) > paths_before:  # once writing has begun
                raise OSError(28, "no room")

    paths_before = len(list(tmp_path.rglob("*")))
    with pytest.raises(DcrawlError, match=r"cannot write .*out.*: no space left on device"):
        export_to(Failing([]), path)
    assert snapshot(tmp_path) == before


def test_a_replaced_file_stays_private(export):
    export("out.csv").chmod(0o600)
    assert export("out.csv").stat().st_mode & 0o777 == 0o600


def test_a_pipe_is_a_source_for_a_table_too(tmp_path):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[to_lines(PAGES)], daemon=True).start()
    assert export_to(FileSource(pipe), tmp_path / "out.csv") == len(PAGES)
    assert csv_rows(tmp_path / "out.csv")[0]["price"] == "9.50\n12"


@pytest.mark.parametrize("name", ["out.html", "out.xls", "out.csv.gz", "out.tsv", "a.jsonl.zst"])
def test_a_format_that_is_not_offered_is_refused(export, name):
    with pytest.raises(InvalidInput, match=r"the formats are \.jsonl, "):
        export(name)


@pytest.mark.parametrize("name", ["out.jsonl.gz", "out.csv", "out.sqlite", "out.xml", "out/"])
def test_records_are_not_held_in_memory(tmp_path, name):
    class Large(Given):
        def batches(self, content=True):
            for n in range(100):
                yield [Page(f"{HOME}{n}", 200, markdown=f"{n:50000}")]

    tracemalloc.start()
    try:
        export_to(Large([]), as_typed(tmp_path, name))
        assert tracemalloc.get_traced_memory()[1] < 2_000_000
    finally:
        tracemalloc.stop()


def test_a_warc_file_is_not_an_export(export):
    with pytest.raises(InvalidInput, match="--warc DIR"):
        export("out.warc")


def test_a_folder_of_pages_is_no_source(tmp_path):
    with pytest.raises(InvalidInput, match=r"is a folder: only \.jsonl"):
        open_source(f"{tmp_path}/", "")


def test_large_records_come_in_small_batches(tmp_path):
    path = tmp_path / "large.jsonl"
    path.write_bytes(to_lines([Page(f"{HOME}{n}", 200, text="a" * 2**20) for n in range(10)]))
    assert [len(batch) for batch in FileSource(path).batches()] == [4, 4, 2]
