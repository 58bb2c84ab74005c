"""`-o` in formats that are converted at the end, `export --follow` run again, and `--sites`."""

import csv
import json
import random
import resource
import shlex
import signal
import sqlite3
import threading
from contextlib import closing

import pytest

from dcrawl import Coordinator, Page, Worker
from dcrawl._results.jsonl import read_pages, to_lines
from dcrawl._results.metadata import Metadata
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn


def held_site(serve, release):
    """Two of its three pages can be had before `release` is set."""
    return serve({"/": html("/a", "/held"), "/a": html(title="A"), "/held": html(until=release)})


def wait_for_lines(path, count):
    eventually(lambda: path.exists() and path.read_bytes().count(b"\n") >= count)


def csv_rows(path):
    csv.field_size_limit(10**7)
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def results_in(folder):
    return sorted(path.name for path in folder.iterdir() if path.suffix != ".log")


def test_ctrl_c_converts_and_the_printed_command_goes_on(fleet, serve, tmp_path):
    site = held_site(serve, release := threading.Event())
    process = fleet.start("crawl", site.url(), "-o", "out.csv")
    wait_for_lines(tmp_path / "out.csv.partial.jsonl", 2)
    eventually(lambda: site.page_hits()["/held"])
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert len(csv_rows(tmp_path / "out.csv")) == 2
    assert [site.verdict for site in Metadata.read(tmp_path / "out.csv").sites] == ["unfinished"]

    release.set()
    command = shlex.split(process.log.read_text().splitlines()[-1].removeprefix("To go on: "))
    assert command == ["dcrawl", "crawl", "-o", "out.csv", "--resume"]
    for _ in range(2):
        assert "was crawled completely." in fleet(*command[1:]).stderr
    assert len(csv_rows(tmp_path / "out.csv")) == 3
    assert site.page_hits() == {"/": 1, "/a": 1, "/held": 2}
    assert results_in(tmp_path) == ["out.csv", "out.csv.dcrawl.json"]


def test_a_disk_that_fills_while_converting_loses_nothing(dcrawl_cli, serve, tmp_path):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    # Python would keep a .pyc that the limit has cut short, and fail on it ever after.
    dcrawl_cli.env["PYTHONDONTWRITEBYTECODE"] = "1"
    site = serve({"/": html("/a"), "/a": html()})
    done = dcrawl_cli("crawl", site.url(), "-o", "out.sqlite", code=1, preexec_fn=small_disk)
    assert "cannot write out.sqlite" in done.stderr
    dcrawl_cli("crawl", "-o", "out.sqlite", "--resume")
    assert site.page_hits() == {"/": 1, "/a": 1}
    with closing(sqlite3.connect(tmp_path / "out.sqlite")) as database:
        assert database.execute("SELECT verdict, finished FROM sites").fetchall() == [
            ("complete", 2)
        ]


def test_a_folder_survives_kill_9_and_follows_its_site(dcrawl_cli, serve, tmp_path):
    site = held_site(serve, release := threading.Event())
    crawl = "crawl", site.url(), "--content", "markdown", "-o", "docs/"
    process = dcrawl_cli.start(*crawl)
    wait_for_lines(tmp_path / "docs/.dcrawl/pages.partial.jsonl", 2)
    process.kill()
    process.wait()
    release.set()
    assert "3 new" in dcrawl_cli(*crawl, "--resume").stderr
    site.routes["/"] = html("/a")
    dcrawl_cli(*crawl)
    assert sorted(path.name for path in tmp_path.glob("docs/127*/*")) == ["a.md", "index.md"]


def test_a_folder_that_keeps_a_vanished_site_fails_strict(dcrawl_cli, serve):
    site = serve({"/": html("/a", "/b"), "/a": html(), "/b": html()})
    crawl = "crawl", site.url(), "--content", "markdown", "-o", "docs/"
    dcrawl_cli(*crawl)
    site.routes["/"] = html()
    assert "crawled completely" not in dcrawl_cli(*crawl, "--strict", code=3).stderr
    assert "not up to date" in dcrawl_cli(*crawl).stderr
    assert "crawled completely" in dcrawl_cli(*crawl, "--strict", "--prune").stderr


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("-o docs/", 2, "--content markdown"),
        ("-o no/such/folder.parquet", 1, "cannot write no/such/folder.parquet"),
        ("-o old.jsonl --since ./old.jsonl --overwrite", 2, "-o must name another file"),
    ],
)
def test_what_cannot_be_written_is_refused_before_crawling(
    dcrawl_cli, serve, tmp_path, arguments, code, cause
):
    site = serve({})
    (tmp_path / "old.jsonl").write_bytes(old := to_lines([Page(site.url())]))
    [line] = dcrawl_cli("crawl", site.url(), *arguments.split(), code=code).stderr.splitlines()
    assert cause in line
    assert (site.log, results_in(tmp_path)) == ([], ["old.jsonl"])
    assert (tmp_path / "old.jsonl").read_bytes() == old


def test_the_table_of_sites_comes_from_a_crawl_or_from_its_file(fleet, real_redis, serve, tmp_path):
    seeds = serve({"/": html()}).url(), serve({"/": html("/a")}, address="127.0.0.2").url()
    Coordinator(real_redis.url).submit(seeds, name="two", max_pages=1)
    Worker(real_redis.url).run(burst=True)
    rows = map(json.loads, fleet("export", "two", "--sites").stdout.splitlines())
    verdicts = {"127.0.0.1": "complete", "127.0.0.2": "cut"}
    assert {row["site"]: row["verdict"] for row in rows} == verdicts
    fleet("export", "two", "-o", "out.jsonl.gz")
    fleet("export", "out.jsonl.gz", "--sites", "-o", "sites.csv")
    assert {row["site"]: row["verdict"] for row in csv_rows(tmp_path / "sites.csv")} == verdicts


def test_a_follower_goes_on_with_its_file_and_takes_in_what_was_retried(fleet, real_redis, serve):
    site = serve({"/": html("/a"), "/a": in_turn(Answer(status=500), html())})
    crawl = Coordinator(real_redis.url).submit(site.url(), name="docs", retries=0)
    for statuses in [200, 500], [200, 200]:
        Worker(real_redis.url).run(burst=True)
        fleet("export", "docs", "--follow", "-o", "out.jsonl.gz")
        assert [page.status for page in read_pages(fleet.folder / "out.jsonl.gz")] == statuses
        crawl.retry()
    assert results_in(fleet.folder) == ["out.jsonl.gz", "out.jsonl.gz.dcrawl.json"]


def test_drained_content_is_never_lost(fleet, real_redis, serve, tmp_path):
    def long_page(hit):
        return Answer(f"<p>{random.Random(hit.target).randbytes(150_000).hex()}")

    release, paths = threading.Event(), [f"/{n}" for n in range(8)]
    site = serve({"/": html(*paths, "/held"), "/held": html(until=release), "*": long_page})
    crawl = Coordinator(real_redis.url).submit(
        site.url(), name="docs", content=["text"], content_limit=1
    )
    fleet.start("worker", "--burst")
    follow = "export", "docs", "--follow", "-o", "out.csv"
    follower = fleet.start(*follow)
    eventually(lambda: crawl.status().drained)
    follower.send_signal(signal.SIGINT)
    assert follower.wait() == 130
    assert csv_rows(tmp_path / "out.csv")

    release.set()
    assert "kept in out.csv.partial.jsonl" in fleet(*follow, "--overwrite").stderr
    assert "another file" in fleet("export", "docs", "-o", "out.csv", "--overwrite", code=2).stderr
    rows = csv_rows(tmp_path / "out.csv")
    assert (len(rows), sum(len(row["text"]) >= 300_000 for row in rows)) == (10, 8)
    lacking = f"content is missing from {crawl.status().drained} record"
    assert lacking in fleet("export", "docs", "-o", "other.jsonl").stderr
