import signal
import sys
import threading
from pathlib import Path

import pytest

import dcrawl
from tests.support.waiting import eventually
from tests.support.website import html

SCRIPT = Path(__file__).parents[1] / "examples/coordinator.py"


@pytest.fixture
def coordinator(fleet):
    fleet.start("worker")
    return lambda *arguments: fleet.start(SCRIPT, *arguments, program=sys.executable)


def test_the_coordinator_writes_the_records_and_clears_up(coordinator, fleet, serve, real_redis):
    site = serve({"/": html("/a", "/b"), "/a": html("/too-deep"), "/b": html("/")})

    script = coordinator(site.url(), "--max-depth", 1, "-o", "site.jsonl")

    assert script.wait() == 0, script.log.read_text()
    assert "3 of 3 URLs: done" in script.log.read_text()
    urls = sorted(record["url"] for record in fleet.records("site.jsonl"))
    assert urls == [site.url(), site.url("/a"), site.url("/b")]
    assert dcrawl.Coordinator(real_redis.url).crawls() == []


def test_an_interrupted_coordinator_writes_what_there_is(coordinator, fleet, serve):
    site = serve({"/": html("/slow"), "/slow": html(until=threading.Event())})
    script = coordinator(site.url())
    eventually(lambda: "1 of 2 URLs" in script.log.read_text())

    script.send_signal(signal.SIGINT)

    assert script.wait() == 1
    assert "cancelled" in script.log.read_text()
    assert [record["url"] for record in fleet.records("pages.jsonl")] == [site.url()]


def test_the_coordinator_keeps_an_earlier_result(coordinator, serve, tmp_path):
    (tmp_path / "pages.jsonl").write_text("earlier")

    assert coordinator(serve({}).url()).wait() == 2
    assert (tmp_path / "pages.jsonl").read_text() == "earlier"
