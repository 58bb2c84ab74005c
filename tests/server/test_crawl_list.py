from datetime import timedelta

import pytest

from dcrawl._server import cache, crawl_list
from dcrawl._server import fleet as server_fleet
from tests.support.website import html

SEED = "http://127.0.0.1:9/"


def names(api, **query):
    return [crawl["name"] for crawl in api.get("/api/summary", **query)["crawls"]]


@pytest.fixture
def mixed(coordinator, serve, work):
    site = serve({"/": html("/a"), "/a": html()}, address="127.0.0.2")
    coordinator.submit(SEED, name="waiting", pool="eu")
    coordinator.submit([site.url(), SEED], name="half", retries=0)
    coordinator.submit(site.url(), name="Café")
    coordinator.submit(SEED, name="dropped").cancel()
    work()
    return site


def test_the_live_come_first_then_fresh_trouble_then_the_newest(api, mixed, monkeypatch):
    assert names(api) == ["waiting", "half", "dropped", "Café"]
    assert names(api, offset=1, limit=2) == ["half", "dropped"]
    monkeypatch.setattr(crawl_list, "_FRESH_TROUBLE", timedelta(0))
    assert names(api) == ["waiting", "dropped", "Café", "half"]


def test_crawls_are_searched_and_filtered_and_the_totals_stay(api, mixed):
    assert names(api, search="cafe\u0301\u00a0") == names(api, verdict="complete") == ["Café"]
    assert names(api, search=mixed.url("/a")) == names(api, verdict="done") == ["half", "Café"]
    assert names(api, verdict="troubled") == ["waiting", "half"]
    assert names(api, verdict="unreachable", pool="(none)") == ["half"]
    assert names(api, pool="eu") == ["waiting"]
    answer = api.get("/api/summary", verdict="done", limit=1)
    totals = answer["totals"]
    assert (answer["total"], totals["crawls"], totals["running"]) == (2, 4, 1)
    assert totals["pools"] == {"(none)": 3, "eu": 1}
    assert totals["verdicts"] == {
        each: len(names(api, verdict=each)) for each in totals["verdicts"]
    }
    assert api.get("/api/summary", verdict="fine", code=422)["field"] == "verdict"


def test_ended_crawls_cost_no_round_trip_until_they_change(
    api, coordinator, real_redis, work, monkeypatch
):
    now = [0.0]
    for module in cache, server_fleet:
        monkeypatch.setattr(module, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(server_fleet, "_SETTLING_MS", -1)
    crawls = [coordinator.submit(SEED, name=f"c{number}") for number in range(40)]
    for crawl in crawls:
        crawl.cancel()
    names(api)

    now[0] += 15
    real_redis.client.config_resetstat()
    assert len(names(api)) == 40
    assert real_redis.client.info("commandstats")["cmdstat_evalsha"]["calls"] < 10

    crawls[0].delete()
    coordinator.submit(SEED, name="c0", retries=0)
    work()
    now[0] += 1
    assert names(api, verdict="failed") == ["c0"]

    coordinator.get("c0").retry()
    assert names(api, verdict="running") == ["c0"]
