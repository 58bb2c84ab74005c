"""Whatever needs forgotten records reads the parts, or refuses."""

import json
from unittest import mock

import pyarrow.parquet as pq
import pytest
from fsspec.implementations.local import LocalFileSystem

import dcrawl
from dcrawl import RecordsForgotten
from tests.parts.support import rows_by_part, rows_in, urls_in
from tests.support.commands import records_in


def by_url(pages):
    return sorted(pages, key=lambda page: page.url)


@pytest.mark.parametrize("format", ["parquet", "jsonl.gz"])
def test_records_come_back_whole_from_the_parts_and_from_redis(tree, tmp_path, format):
    tree = tree(
        content=["markdown", "html"],
        audit=True,
        metadata=True,
        extract=["url=title", "site=a@href"],
    )
    tree.broken = {20}
    tree.run(12)
    first = by_url(tree.crawl.pages())
    tree.crawl.export(tmp_path / f"part-{{n}}.{format}", rows=5, forget=True)
    assert (tree.in_redis(), tree.in_redis("contents")) == (0, 0)
    assert (tree.crawl.status().content_bytes, tree.crawl.status().drained) == (0, 0)
    assert by_url(tree.crawl.pages()) == first
    assert (len(first[0].audit.anchors), first[0].extracted["url"]) == (2, ["Page 0"])

    tree.run()
    assert [page.url for page in by_url(tree.crawl.pages())] == tree.urls


def test_commands_give_the_same_answers_before_and_after(tree, fleet):
    tree = tree(10)
    tree.broken = {7}
    tree.run()
    fleet("export", "tree", "-o", "before.jsonl")

    def answers(source):
        report = json.loads(fleet("report", source, "--json").stdout)
        return (
            fleet("why", source, tree.site.url("/8")).stdout,
            {name: part for name, part in report.items() if name != "source"},
            records_in(fleet("export", source).stdout),
            fleet("export", source, "--seeds").stdout,
            fleet("diff", "before.jsonl", source).stdout,
        )

    before = answers("tree")
    fleet("export", "tree", "-o", "out/part-{n}.parquet", "--forget", "--rows", 4)
    for source in "tree", "out", "out/part-{n}.parquet":
        assert answers(source) == before


def test_a_recrawl_reuses_forgotten_records(tree, tmp_path):
    tree = tree(3)
    tree.run()
    tree.crawl.export(tmp_path / "part-{n}.parquet", forget=True)
    for since in "tree", str(tmp_path):
        tree.crawl = tree.coordinator.submit(tree.site.url("/0"), since=since, ignore_robots=True)
        tree.run()
        assert [hit.headers["If-None-Match"] for hit in tree.site.log[-3:]] == ['"1"'] * 3


def test_no_answer_is_given_from_some_of_the_records(tree, fleet, tmp_path):
    tree = tree(10)
    tree.run()
    fleet("export", "tree", "-o", "out/part-{n}.jsonl", "--forget", "--rows", 4)
    second = tmp_path / "out/part-000002.jsonl"
    second.write_text(second.read_text().partition("\n")[2])
    assert "has 3 records in place of 4" in fleet("report", "tree", code=1).stderr
    second.unlink()
    assert "part-000002.jsonl is missing" in fleet("report", "out", code=1).stderr
    (tmp_path / "out").rename(tmp_path / "away")
    refusal = fleet("export", "tree", "-o", "all.csv", code=1).stderr
    assert "forgotten 10 records" in refusal
    assert f"use {tmp_path}/out" in refusal
    assert not (tmp_path / "all.csv").exists()
    with pytest.raises(RecordsForgotten):
        next(tree.crawl.pages(follow=True))


def test_parts_of_csv_are_not_read_back(tree, fleet):
    tree(3).run()
    fleet("export", "tree", "-o", "out/part-{n}.csv", "--forget")
    assert "only JSON Lines and Parquet" in fleet("report", "out", code=2).stderr
    assert "no parts of whole records" in fleet("report", "tree", code=1).stderr


def test_a_file_is_split_into_parts(tree, fleet, tmp_path):
    tree = tree(10)
    tree.run()
    fleet("export", "tree", "-o", "pages.jsonl")
    command = "export", "pages.jsonl", "-o", "out/part-{n}.parquet"
    fleet(*command, "--rows", 3)
    assert "--overwrite" in fleet(*command, code=2).stderr
    fleet(*command, "--rows", 6, "--overwrite")
    assert [len(rows) for rows in rows_by_part(tmp_path / "out")] == [6, 4]
    assert "is being read" in fleet("export", "out", *command[2:], "--overwrite", code=2).stderr
    assert urls_in(tmp_path / "out") == tree.urls


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("--forget", "--forget needs numbered parts"),
        ("--follow --forget -o memory://a/pages.jsonl", "--forget needs numbered parts"),
        ("--rows 5 -o pages.csv", "--rows needs numbered parts"),
        ("--rows 0 -o {n}.csv", "--rows must be"),
        ("-o {n}/pages.csv", "in the file's name"),
        ("-o {n}.sqlite", "the formats for parts are"),
        ("--sites -o {n}.csv", "writes one file"),
        ("--items --item-type A --forget -o {n}.csv", "would lose the items of other types"),
        ("--remove-consumer nobody", "has no consumer 'nobody'"),
    ],
)
def test_wrong_arguments(tree, fleet, tmp_path, monkeypatch, arguments, words):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    tree(1)
    assert words in fleet("export", "tree", *arguments.split(), code=2).stderr


def test_items_keep_the_first_parts_columns_and_lose_no_value(tree, tmp_path):
    spider = dcrawl.Spider("numbers")

    @spider.on_response()
    def page(response):
        n = int(response.url.rpartition("/")[2])
        yield {"n": n, "size": "large" if n == 5 else n, "tags": [{"a": n}]}
        yield {"n": n, "late": True} if n == 6 else {"n": n}

    tree = tree(7, spider=spider, concurrency=1)
    tree.broken = {4}
    tree.run()
    export = lambda: tree.crawl.export(tmp_path / "out/part-{n}.parquet", **how)  # noqa: E731
    how = {"items": True, "forget": True, "rows": 5}
    assert export() == 12
    tree.broken = set()
    tree.crawl.retry()
    tree.run()
    assert export() == 14
    assert [len(rows) for rows in rows_by_part(tmp_path / "out")] == [4, 4, 4, 2]
    assert len({pq.read_schema(path) for path in tmp_path.glob("out/part-*")}) == 1
    others = [(row["n"], row["other_fields"]) for row in rows_in(tmp_path / "out")]
    assert [one for one in others if one[1]] == [(5, '{"size":"large"}'), (6, '{"late":true}')]


def test_parts_and_files_in_a_bucket(tree, fleet, bucket, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tree = tree(7)
    tree.broken = {5}
    tree.run()
    fleet("export", "tree", "-o", f"{bucket}/a/part-{{n}}.parquet", "--forget", "--rows", 4)
    tree.broken = set()
    tree.crawl.retry()
    tree.run()
    fleet("export", "tree", "-o", f"{bucket}/a/part-{{n}}.parquet", "--forget")

    file = f"{bucket}/b/all.jsonl"
    assert f"Wrote 7 records to {file}." in fleet("export", "tree", "-o", file).stderr
    for source in f"{bucket}/a", file:
        assert [record["status"] for record in records_in(fleet("export", source).stdout)] == [
            200
        ] * 7
    fleet("export", "tree", "--sites", "-o", f"{bucket}/b/sites.csv")
    refusal = fleet("export", "tree", "--sites", "-o", f"{bucket}/b/sites.csv", code=2).stderr
    assert f"{bucket}/b/sites.csv exists" in refusal
    assert not any((tmp_path / "cache/dcrawl").iterdir())
    assert "cannot write" in fleet("export", "tree", "-o", f"{bucket}x/a.csv", code=1).stderr


def test_a_result_stays_in_the_cache_until_its_upload_succeeds(tree, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    tree = tree(3)
    tree.run()
    failing = mock.patch.object(LocalFileSystem, "put_file", side_effect=OSError("away"))
    with failing, pytest.raises(dcrawl.DcrawlError, match="is kept in"):
        tree.crawl.export(f"file://{tmp_path}/out/part-1.csv")
    assert urls_in(next(tmp_path.glob("cache/dcrawl/*/files"))) == tree.urls
    tree.crawl.export(f"file://{tmp_path}/out/part-1.csv")
    assert urls_in(tmp_path / "out") == tree.urls
