import os
import signal
import sys
from datetime import datetime, timedelta

import pytest

import dcrawl
from tests.faults.support import pid_of
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import html

NOISE = """
import logging, os, threading, warnings
from dcrawl._cli.logs import make_all_of_stderr_json

make_all_of_stderr_json()
logging.getLogger("dcrawl").info("two\\nlines \\x1b[2J\\x9b", extra={"crawl": "docs", "path": os})
logging.getLogger("library").warning("from a library")
warnings.warn("a warning")
os.write(2, b'from C \\xff\\n{"time": torn\\n')
thread = threading.Thread(target=lambda: 1 / 0)
thread.start()
thread.join()
raise KeyError("crash")
"""


def test_a_plain_log_tells_of_crawls_only_when_asked(fleet, real_redis, serve):
    url = serve({"/": html()}).url()
    logs = {}
    for name, flags in ("quiet", []), ("verbose", ["-v"]):
        dcrawl.Coordinator(real_redis.url).submit(url, name=name)
        logs[name] = fleet("worker", "--burst", *flags).stderr

    started, stopped = logs["quiet"].splitlines()
    assert "started" in started
    assert "stopped" in stopped
    assert "joined crawl verbose" in logs["verbose"]


def test_children_log_as_json_each_under_its_id(fleet, real_redis, serve):
    coordinator = dcrawl.Coordinator(real_redis.url)
    coordinator.submit(serve({"/": html("/a")}).url(), name="slow", rate=0.001)
    fleet.env["DCRAWL_LOG_FORMAT"] = "json"
    pool = fleet.start("worker", "--processes", 2)
    eventually(lambda: pool.log.read_text().count("joined") == 2)
    eventually(lambda: len(coordinator.workers()) == 2)
    victim, survivor = (worker.id for worker in coordinator.workers())

    os.kill(pid_of(victim), signal.SIGKILL)
    eventually(lambda: pool.log.read_text().count("joined") == 3)
    pool.terminate()

    assert pool.wait() == 0
    entries = records_in(pool.log.read_text())
    started, joined, *_, stopped = (entry for entry in entries if entry["worker"] == survivor)
    assert (started["level"], stopped["message"]) == ("info", f"worker {survivor} stopped")
    assert (joined["level"], joined["crawl"]) == ("debug", "slow")
    assert datetime.fromisoformat(started["time"]).utcoffset() == timedelta(0)
    [of_the_parent] = [entry for entry in entries if entry["worker"] is None]
    assert "starting another" in of_the_parent["message"]


@pytest.mark.parametrize(
    ("argument", "code", "words"),
    [("--slots=0", 2, "--slots"), ("--nonsense", 2, "no such"), ("--burst", 1, "cannot reach")],
)
def test_a_fatal_error_is_json(dcrawl_cli, argument, code, words):
    dcrawl_cli.env["DCRAWL_REDIS_URL"] = f"unix://{dcrawl_cli.folder}/absent"

    [entry] = records_in(dcrawl_cli("worker", argument, "--log-format", "json", code=code).stderr)

    assert entry["level"] == "error"
    assert entry["message"].startswith(words)


def test_nothing_gets_past_the_json(dcrawl_cli):
    process = dcrawl_cli.start("-c", NOISE, program=sys.executable)

    assert process.wait() == 1
    text = process.log.read_text()
    assert text.isascii()
    assert "\x1b" not in text
    entries = {entry["message"].split()[0]: entry for entry in records_in(text)}
    assert len(records_in(text)) == 7
    assert entries["two"]["crawl"] == "docs"
    assert entries["KeyError:"]["level"] == "critical"
    assert "<lambda>" in entries["ZeroDivisionError:"]["traceback"]
