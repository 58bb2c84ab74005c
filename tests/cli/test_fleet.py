"""The commands that work through a Redis server."""

import json

import pytest

from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import html

PATHS = [f"/{n}" for n in range(100)]
ROUTES = {"/": html(*PATHS), **{path: html("/", *PATHS[:5], delay=0.005) for path in PATHS}}
EACH_ONCE = dict.fromkeys(ROUTES, 1)


def test_submit_work_wait_export_delete(fleet, real_redis, serve):
    site = serve(ROUTES)
    fleet.start("worker")
    eventually(lambda: json.loads(fleet("status", "--json").stdout)["workers"])
    [name] = fleet("submit", site.url()).stdout.splitlines()
    late = fleet.start("worker", "--burst", "--processes", "2")

    assert "was crawled completely." in fleet("wait", name).stderr
    assert late.wait() == 0
    assert site.page_hits() == EACH_ONCE
    expected = {"state": "done", "scheduled": 101, "queued": 0, "in_flight": 0, "finished": 101}
    assert expected.items() <= fleet.status(name).items()
    assert "200: 101" in fleet("status", name).stdout
    assert name in fleet("status").stdout

    fleet("export", name, "-o", "out.jsonl")
    assert {record["url"] for record in fleet.records("out.jsonl")} == set(map(site.url, ROUTES))
    assert records_in(fleet("export", "out.jsonl").stdout) == fleet.records("out.jsonl")
    fleet("delete", name)
    assert all(key.endswith(b":workers") for key in real_redis.client.keys())


def test_the_claim_the_queue_and_the_count_are_sadd_a_list_and_incr(fleet, real_redis, serve):
    fleet("submit", serve(ROUTES).url())
    fleet("worker", "--burst")
    calls = {name: stats["calls"] for name, stats in real_redis.client.info("commandstats").items()}
    assert calls["cmdstat_incrby"] > 0 < calls["cmdstat_decrby"]
    assert calls["cmdstat_sadd"] >= 101
    assert calls["cmdstat_lpop"] > 0


def test_export_follows_a_crawl_to_its_end(fleet, serve):
    fleet("submit", serve(ROUTES).url(), "--name", "docs")
    follower = fleet.start("export", "docs", "--follow", "-o", "out.jsonl")
    fleet("worker", "--burst")
    assert follower.wait() == 0
    assert len(fleet.records("out.jsonl")) == 101


@pytest.mark.parametrize("processes", [1, 2])
def test_crawl_on_a_redis_server_leaves_no_crawl_there_unless_named(
    fleet, real_redis, serve, processes
):
    site = serve(ROUTES)
    assert len(records_in(fleet("crawl", site.url(), "--processes", processes).stdout)) == 101
    assert (site.page_hits(), real_redis.client.keys()) == (EACH_ONCE, [])
    fleet("crawl", site.url(), "--name", "kept", "--max-pages", "1")
    assert fleet.status("kept")["finished"] == 1


def test_what_cannot_be_done_gets_one_line(fleet, serve):
    site = serve(ROUTES)
    fleet("submit", site.url(), "--name", "taken")
    assert "exists" in fleet("submit", site.url(), "--name", "taken", code=1).stderr
    assert "has not ended" in fleet("wait", "taken", "--timeout", "0.1", code=1).stderr
    for command in "wait", "status", "export", "pause", "resume", "cancel", "delete":
        assert fleet(command, "nobody", code=1).stderr == "dcrawl: no crawl is named 'nobody'\n"


def test_a_wrong_password_is_named_but_not_shown(dcrawl_cli, start_redis):
    url = start_redis("--requirepass", "right").url
    dcrawl_cli("status", "--redis", url.replace("//", "//:right@"))
    [line] = dcrawl_cli(
        "worker", "--redis", url.replace("//", "//:wrong@"), code=1
    ).stderr.splitlines()
    assert "password" in line
    assert "wrong" not in line


def test_export_replaces_only_an_earlier_export_of_the_same_crawl(fleet, serve):
    for name in "one", "two":
        fleet("submit", serve(ROUTES).url(), "--name", name)
    for _ in range(2):
        fleet("export", "one", "-o", "out.jsonl")
        fleet("worker", "--burst")
    assert "--overwrite" in fleet("export", "two", "-o", "out.jsonl", code=2).stderr
    assert len(fleet.records("out.jsonl")) == 101
