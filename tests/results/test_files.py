"""Result files as people really save them, through `dcrawl export`."""

import json

import pytest

from dcrawl import Page
from dcrawl._results.jsonl import to_lines
from tests.support.commands import records_in

PAGES = [
    Page("https://site.test/", 200, title="café \u2028\x9b", site="site.test"),
    Page("https://site.test/a", 404, site="site.test"),
]
CLEAN = to_lines(PAGES).decode()


def test_one_record_is_one_line_for_any_reader_of_lines():
    assert [record["title"] for record in records_in(CLEAN)] == [page.title for page in PAGES]


@pytest.mark.parametrize(
    "saved",
    [
        CLEAN.encode("utf-8-sig"),
        CLEAN.replace("\n", "\r\n").encode("utf-16"),
        f"\n{CLEAN}  \n\n".encode(),
        CLEAN.rstrip().encode(),
        CLEAN.encode() + b'{"url":"https://site.te',
    ],
    ids=["BOM", "UTF-16", "blank lines", "no last newline", "torn"],
)
def test_an_untidy_file_reads_like_a_clean_one(dcrawl_cli, tmp_path, saved):
    (tmp_path / "in.jsonl").write_bytes(saved)
    assert dcrawl_cli("export", "in.jsonl").stdout == CLEAN


def test_a_bad_line_is_named_and_the_earlier_export_stays_whole(dcrawl_cli, tmp_path):
    (tmp_path / "in.jsonl").write_text(f"{CLEAN}not json\n")
    (tmp_path / "out.jsonl").write_text("earlier")
    assert (
        "line 3"
        in dcrawl_cli("export", "in.jsonl", "-o", "out.jsonl", "--overwrite", code=2).stderr
    )
    assert {path.name: path.read_text() for path in tmp_path.glob("[!i]*")} == {
        "out.jsonl": "earlier"
    }


@pytest.mark.parametrize("command", ["export in.jsonl", "crawl --resume -o in.jsonl"])
def test_a_newer_format_is_refused(dcrawl_cli, tmp_path, command):
    (tmp_path / "in.jsonl").write_text(CLEAN)
    (tmp_path / "in.jsonl.dcrawl.json").write_text(json.dumps({"format": 99}))
    assert "format 99" in dcrawl_cli(*command.split(), code=1).stderr
    assert (tmp_path / "in.jsonl").read_text() == CLEAN
