import re
import signal
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from click.testing import CliRunner
from prometheus_client.parser import text_string_to_metric_families

from dcrawl import DcrawlError
from dcrawl._cli.serve import serve as serve_command
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._server import cache
from dcrawl._server import fleet as server_fleet
from tests.support.waiting import eventually
from tests.support.workers import working

SEED = "http://127.0.0.1:9/"  # never requested: the crawls that have it meet no worker


def scrape(api):
    families = text_string_to_metric_families(api("GET", "/metrics").text)
    samples = [sample for family in families for sample in family.samples]
    return {(sample.name, *sample.labels.values()): sample.value for sample in samples}


def test_metrics_tell_the_queue_and_name_no_url(api, crawled, coordinator):
    coordinator.submit([f"{SEED}{n}" for n in range(5)], name="waiting")
    coordinator.submit(SEED, name="held").pause()
    figures = scrape(api)
    assert figures["dcrawl_queue_depth",] == 5
    assert figures["dcrawl_crawls", "paused"] == 1
    assert figures["dcrawl_crawl_queued", "held"] == 1
    assert figures["dcrawl_crawl_responses_total", "shop", "2xx"] == 33
    assert figures["dcrawl_crawl_errors_total", "shop", "protocol"] == 1
    assert figures["dcrawl_crawl_limited", "no_workers", "waiting"] == 1
    assert all(key[0].startswith("dcrawl_") and "127.0" not in str(key) for key in figures)


def test_metrics_give_verdicts_times_and_the_workers_that_are_wanted(api, crawled, coordinator):
    coordinator.submit([f"{SEED}{n}" for n in range(900)], name="slow", rate=1, pool="eu")
    figures = scrape(api)
    assert figures["dcrawl_workers_wanted", ""] == 0
    assert figures["dcrawl_workers_wanted", "eu"] == 1
    assert figures["dcrawl_crawl_sites", "shop", "partial"] == 1
    assert figures["dcrawl_crawl_sites", "shop", "complete"] == 0
    assert figures["dcrawl_crawl_sites", "slow", "unfinished"] == 1
    assert figures["dcrawl_crawl_state", "slow", "running"] == 1
    names = [f"dcrawl_crawl_{n}_timestamp_seconds" for n in ("created", "last_progress", "ended")]
    created, progressed, ended = (figures[name, "shop"] for name in names)
    assert created < progressed <= ended <= time.time()
    assert [(name, "slow") in figures for name in names] == [True, False, False]


def test_a_retry_shows_in_the_queue_depth_before_any_worker_is_back(api, crawled):
    assert scrape(api)["dcrawl_queue_depth",] == 0
    assert crawled.retry() == 1
    assert scrape(api)["dcrawl_queue_depth",] == 1


def test_workers_are_listed_while_they_live(api, real_redis):
    with working(real_redis.url, slots=7):
        (worker,) = eventually(lambda: api.get("/api/workers")["workers"])
        assert worker["slots"] == scrape(api)["dcrawl_worker_slots",] == 7
    eventually(lambda: scrape(api)["dcrawl_workers",] == 0)


def test_all_watchers_share_one_count(api, coordinator, monkeypatch):
    counts, status, now = [], CrawlClient.status, [0.0]
    monkeypatch.setattr(
        CrawlClient, "status", lambda crawl: counts.append(crawl.name) or status(crawl)
    )
    monkeypatch.setattr(cache, "time", type("Clock", (), {"monotonic": lambda: now[0]}))
    monkeypatch.setattr(server_fleet, "_SETTLING_MS", -1)
    # A slow start for each crawl's count, so that the first requests overlap in it.
    monkeypatch.setattr(server_fleet, "Paginator", lambda _: time.sleep(0.1))
    coordinator.submit(SEED, name="live")
    coordinator.submit(SEED, name="over").cancel()
    paths = ["/api/crawls", "/api/crawls/live", "/api/crawls/over", "/metrics"] * 5
    with ThreadPoolExecutor(8) as threads:
        for _ in range(3):
            list(threads.map(lambda path: api("GET", path), paths))
            now[0] += 1
    assert (counts.count("live"), counts.count("over")) == (3, 1)


def test_it_starts_without_redis_says_so_and_recovers(start_server, real_redis):
    real_redis.kill()
    server = start_server()
    for _ in range(2):
        server("GET", "/")
        assert server.get("/healthz", code=503) == {"status": "no redis"}
        for path in "/api/crawls", "/api/crawls/a", "/api/crawls/a/report", "/metrics":
            assert "cannot reach Redis" in server.get(path, code=503)["error"]
        server("POST", "/api/crawls", {"urls": [SEED]}, code=503)
        real_redis.start()
        server("POST", "/api/crawls", {"urls": [SEED], "name": "a"}, code=201)
        assert server.get("/healthz") == {"status": "ok"}
        server("HEAD", "/healthz")
        real_redis.kill()


def test_the_command_serves_on_loopback_until_a_signal(fleet):
    fleet.env["DCRAWL_TOKEN"] = "the-token"
    process = fleet.start("serve", "--port", 0)
    url = eventually(lambda: re.search(r"http://127.0.0.1:(\d+)/", process.log.read_text()))
    assert requests.get(f"{url[0]}healthz").status_code == 200
    assert requests.get(f"{url[0]}metrics").status_code == 401
    assert "address already in use" in fleet("serve", "--port", url[1], code=1).stderr
    process.send_signal(signal.SIGTERM)
    assert process.wait() == 0
    assert process.log.read_text() == f"dcrawl: serving on {url[0]}\n"


def test_the_command_logs_that_redis_is_away(fleet, real_redis):
    real_redis.kill()
    process = fleet.start("serve", "--port", 0)
    eventually(lambda: "serving on" in process.log.read_text())
    assert "cannot reach Redis" in process.log.read_text()


def invoke(*arguments):
    environment = {"DCRAWL_TOKEN": " "}  # as good as none
    CliRunner().invoke(serve_command, arguments, env=environment, catch_exceptions=False)


def test_it_refuses_to_start_open_to_all_or_without_its_extra(monkeypatch):
    for host in "0.0.0.0", "::", "0":
        with pytest.raises(DcrawlError, match="set DCRAWL_TOKEN"):
            invoke("--host", host)
    with pytest.raises(DcrawlError, match="not a Redis URL"):
        invoke("--port", "0", "--redis", "nonsense")
    monkeypatch.setitem(sys.modules, "uvicorn", None)
    with pytest.raises(DcrawlError, match=r"pip install '\.\[serve\]'"):
        invoke()
