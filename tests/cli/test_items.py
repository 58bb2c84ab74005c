"""`--items`: what it refuses, what it may replace, and a crawl that writes nothing else."""

import csv
import shlex
import signal
import threading

import pytest

from dcrawl import Page
from tests.explain.support import result, url
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn

SPIDER = """
import dcrawl

spider = dcrawl.Spider("shop")

@spider.on_response()
def page(response):
    yield {"url": response.url, "status": response.status}
"""
ITEMS = [{"url": url("/1"), "title": "Tea"}, {"url": url("/2"), "title": "Jam"}]


@pytest.fixture
def saved(tmp_path):
    def save(**settings):
        pages = [Page(url("/"), 200, items=ITEMS, item_types=["Product", None])]
        result(tmp_path / "pages.jsonl", pages, **{"spider": "shop@1"} | settings)

    (tmp_path / "shop.py").write_text(SPIDER)
    save()
    return save


def test_items_go_to_standard_output(dcrawl_cli, saved):
    export = "export", "pages.jsonl", "--items"
    assert records_in(dcrawl_cli(*export).stdout) == ITEMS
    assert "the types are Product: 1" in dcrawl_cli(*export, "--item-type", "X", code=2).stderr
    saved(status={"state": "running"})
    assert "Wrote 2 items; the crawl is not complete." in dcrawl_cli(*export).stderr
    saved(status={"items": 5})
    assert "hold 2 of the crawl's 5 items" in dcrawl_cli(*export).stderr


@pytest.mark.parametrize(
    ("settings", "name", "message"),
    [
        ({"spider": None}, "out.csv", "ran without --spider"),
        ({"status": {"drained": 3}}, "out.csv", "the items of 3 records are missing"),
        ({}, "out.xml", "the formats for --items are"),
        ({}, "pages.jsonl", "holds this crawl's records"),
    ],
)
def test_what_is_refused_writes_nothing(dcrawl_cli, saved, tmp_path, settings, name, message):
    saved(**settings)
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    done = dcrawl_cli("export", "pages.jsonl", "--items", "-o", name, "--overwrite", code=2)
    assert message in done.stderr
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_only_the_same_untouched_items_are_replaced_unasked(dcrawl_cli, saved, tmp_path):
    export = "export", "pages.jsonl", "-o", "out.jsonl"
    for _ in range(2):
        assert "Wrote 2 items to out.jsonl" in dcrawl_cli(*export, "--items").stderr
    for other in [], ["--items", "--item-type", "Product"]:
        assert "holds other rows" in dcrawl_cli(*export, *other, code=2).stderr
    (tmp_path / "out.jsonl").write_text("{}\n")
    assert "may have changed" in dcrawl_cli(*export, "--items", code=2).stderr
    dcrawl_cli(*export, "--overwrite")
    assert dcrawl_cli.records("out.jsonl")[0]["items"] == ITEMS


def test_an_items_file_does_not_pass_for_a_result(dcrawl_cli, saved, tmp_path):
    dcrawl_cli("export", "pages.jsonl", "--items", "-o", "out.jsonl")
    assert "items, not its records" in dcrawl_cli("report", "out.jsonl", code=2).stderr
    (tmp_path / "out.jsonl.dcrawl.json").unlink()
    assert "not a crawl's records" in dcrawl_cli("why", "out.jsonl", "/1", code=2).stderr


def test_a_crawl_writes_each_item_once_across_ctrl_c_and_retry(fleet, serve, saved, tmp_path):
    release, flaky = threading.Event(), in_turn(Answer(status=500), html())
    site = serve({"/": html("/flaky", "/held"), "/flaky": flaky, "/held": html(until=release)})

    def statuses():
        with (tmp_path / "shop.csv").open(encoding="utf-8", newline="") as file:
            return sorted(row["status"] for row in csv.DictReader(file))

    options = "--spider", "shop.py", "--retries", 0
    process = fleet.start("crawl", site.url(), *options, "--items", "-o", "shop.csv")
    working = tmp_path / "shop.csv.partial.jsonl"
    eventually(lambda: working.exists() and working.read_bytes().count(b"\n") == 2)
    process.send_signal(signal.SIGINT)
    assert (process.wait(), statuses()) == (130, ["200"])

    release.set()
    command = shlex.split(process.log.read_text().splitlines()[-1].removeprefix("To go on: "))
    assert "Scraped 2 items." in fleet(*command[1:]).stderr
    assert "Scraped 3 items." in fleet("retry", "shop.csv", "--spider", "shop.py").stderr
    assert (statuses(), working.exists()) == (["200"] * 3, False)


def test_a_follower_writes_the_items_of_a_crawl_in_redis(fleet, serve, saved):
    site = serve({"/": html("/a"), "/a": html()})
    fleet("submit", site.url(), "--name", "shop", "--spider", "shop.py")
    fleet.start("worker", "--burst", "--spider", "shop.py")
    done = fleet("export", "shop", "--items", "--follow", "-o", "out.jsonl")
    assert "Wrote 2 items to out.jsonl." in done.stderr
    assert fleet.records("out.jsonl") == [{"url": site.url(p), "status": 200} for p in ("/", "/a")]
    for follow in [], ["--follow"]:
        streamed = fleet("export", "shop", "--items", *follow).stdout
        assert records_in(streamed) == fleet.records("out.jsonl")
    assert fleet.status("shop")["items"] == 2
