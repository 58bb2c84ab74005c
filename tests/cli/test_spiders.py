"""--spider and --arg on the command line."""

import shlex
import signal
import threading

import pytest

from dcrawl import InvalidInput
from dcrawl._cli.resuming import _options_after
from dcrawl._model.options import Options
from dcrawl._results.metadata import Metadata
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, html

SPIDER = """
import dcrawl

spider = dcrawl.Spider({name!r}, version={version})

@spider.on_response
def page(response):
    assert not response.url.endswith({fails_on!r})
    yield {{"version": {version}, "has_key": response.args.get("key") == "hunter" + "2"}}
"""
KEY = "--arg", "key=hunter2"


@pytest.fixture(autouse=True)
def spiders(tmp_path):
    files = {"one": ("shop", 1, "/a"), "two": ("shop", 2, "none"), "news": ("news", 1, "none")}
    for file, (name, version, fails_on) in files.items():
        text = SPIDER.format(name=name, version=version, fails_on=fails_on)
        (tmp_path / f"{file}.py").write_text(text)
    (tmp_path / "broken.py").write_text("import dcrawl\n1 / 0\n")


def versions(records):
    return {r["url"].rpartition("/")[2]: [item["version"] for item in r["items"]] for r in records}


def test_an_interrupted_crawl_needs_its_spider_and_args_and_says_so(dcrawl_cli, serve):
    may_answer = threading.Event()
    site = serve({"/": html("/b"), "/b": html(until=may_answer)})
    process = dcrawl_cli.start("crawl", site.url(), "-o", "out.jsonl", "--spider", "two.py", *KEY)
    eventually(lambda: site.page_hits()["/b"])
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    may_answer.set()

    refusal = dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", code=2).stderr
    assert "had the spider shop@2: give it with --spider FILE --arg key=..." in refusal
    printed = process.log.read_text().partition("To go on: dcrawl ")[2]
    dcrawl_cli(*shlex.split(printed.replace("...", "hunter2")), "--processes", 2)

    items = [record["items"] for record in dcrawl_cli.records("out.jsonl")]
    assert items == [[{"version": 2, "has_key": True}]] * 2
    files = [path for path in dcrawl_cli.folder.iterdir() if path.is_file()]
    assert [path for path in files if "hunter2" in path.read_text()] == []


@pytest.mark.parametrize(
    ("spider", "args", "advice"),
    [
        ("news@1", ["key=a"], "had the spider shop@2, not news@1"),
        ("shop@1", ["key=a"], "the spider is shop@1, and the first run had shop@2"),
        ("shop@2", [], "key=... must be given again"),
        ("shop@2", ["key=b"], "values of --arg are not those of the first run"),
    ],
)
def test_a_resume_with_another_spider_or_other_args_is_refused(spider, args, advice):
    first_run = Metadata.of([], Options(spider="shop@2", args=("key=a",)))

    with pytest.raises(InvalidInput, match=advice):
        _options_after(first_run, [], {"spider": spider, "args": args}, retries=False)


def test_a_file_is_retried_with_the_mended_spider(dcrawl_cli, serve):
    site = serve({"/": html("/a"), "/a": html()})
    first = dcrawl_cli.start("crawl", site.url(), "-o", "out.jsonl", "--spider", "one.py")
    assert first.wait() == 0
    assert "`dcrawl retry out.jsonl --spider one.py`" in first.log.read_text()

    dcrawl_cli("retry", "out.jsonl", "--spider", "two.py", "--strict")

    assert versions(dcrawl_cli.records("out.jsonl")) == {"": [1], "a": [2]}


def test_since_reuses_no_record_of_other_args(dcrawl_cli, serve):
    site = serve({"/": Answer("<p>", headers={"Content-Type": "text/html", "ETag": '"1"'})})
    dcrawl_cli("crawl", site.url(), "-o", "old.jsonl", "--spider", "two.py", *KEY)

    again = dcrawl_cli("crawl", site.url(), "--since", "old.jsonl", "--spider", "two.py")

    assert "give the same --spider FILE --arg key=..." in again.stderr
    assert "If-None-Match" not in site.log[-1].headers


def test_a_fleet_waits_for_its_spider_and_is_retried_with_a_new_version(fleet, serve):
    site = serve({"/": html("/a"), "/a": html()})
    fleet("submit", site.url(), "--name", "it", "--spider", "one.py", "--pool", "eu", *KEY)
    assert "`dcrawl worker --pool eu --spider FILE`" in fleet("status", "it").stdout
    fleet.env["DCRAWL_SPIDER"] = "news.py:one.py"
    assert fleet.start("worker", "--pool", "eu", "--burst").wait() == 0

    fleet("retry", "it", "--spider", "two.py")
    fleet("worker", "--pool", "eu", "--burst", "--processes", 2, "--spider", "two")

    assert versions(records_in(fleet("export", "it").stdout)) == {"": [1], "a": [2]}
    assert "hunter2" not in fleet("status", "--json").stdout


@pytest.mark.parametrize(
    "command",
    [
        ["crawl", "http://127.0.0.1:1/", "-o", "out.jsonl", "--overwrite"],
        ["submit", "http://127.0.0.1:1/"],
        ["worker", "--processes", 2],
    ],
)
def test_a_spider_that_cannot_be_loaded_changes_nothing(fleet, real_redis, command):
    (fleet.folder / "out.jsonl").write_text("kept")

    refusal = fleet(*command, "--spider", "broken.py", code=2).stderr

    assert "ZeroDivisionError" in refusal
    assert "line 2" in refusal
    assert (fleet.folder / "out.jsonl").read_text() == "kept"
    assert real_redis.client.keys() == []
