"""Moving a crawl to a later version, and opening its sites again."""

import pytest
from redis import ResponseError

from dcrawl import DcrawlError
from dcrawl._coordinator import control, reopening
from dcrawl._coordinator.client import Client
from dcrawl._frontier.keys import REGISTRY
from dcrawl._frontier.messages import SiteReport
from dcrawl._model.options import Options
from dcrawl._model.status import WorkerStatus
from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working


def submit(client, url="https://site.test/"):
    return Client(client).submit([url], Options.parse({}), "c")


def old_worker(crawl, **details):
    crawl.registry.announce(WorkerStatus(id="old", slots=1, open=0, finished=0, **details), 60_000)


def test_a_crawl_of_version_2_is_out_of_the_first_releases_reach(redis_client):
    crawl = submit(redis_client)
    old_worker(crawl, crawls=["another"])
    crawl.require_version(2)
    assert not redis_client.exists(f"{REGISTRY}:names", f"{REGISTRY}:live")
    with pytest.raises(ResponseError, match="WRONGTYPE"):
        redis_client.hgetall(f"{REGISTRY}:crawl:c")
    assert [(live.name, live.crawl_version) for live in crawl.registry.live()] == [("c", 2)]
    control.delete(crawl)
    assert redis_client.keys() == [f"{REGISTRY}:workers".encode()]


def test_an_older_worker_is_in_the_way_until_the_crawl_has_long_ended(redis_client):
    crawl = submit(redis_client)
    old_worker(crawl)
    for _ in "running", "just ended":
        with pytest.raises(DcrawlError, match="worker old runs an older dcrawl"):
            crawl.require_version(2)
        control.cancel(crawl)
    redis_client.hincrby(f"{REGISTRY}:crawl:c", "ended", -60_000)
    crawl.require_version(2)
    assert crawl.read_entry().crawl_version == 2


def test_a_reopened_crawl_ignores_a_late_report_and_ends_without_its_coordinator(
    redis_client, serve
):
    site = serve({"/": html()})
    crawl = submit(redis_client, site.url())
    with working(redis_client):
        eventually(lambda: crawl.status().state == "done")
    [hostname] = [row.site for row in crawl.sites()]
    entry = crawl.registry.reopen(reopening.prepare(crawl, "reopen"), [hostname])
    late = crawl.registry.claim_sites(entry, [SiteReport(hostname, "done", 1)], 0)
    assert (late.to_reopen, crawl.status().state) == ({hostname: entry.revision}, "running")
    with working(redis_client):
        eventually(lambda: crawl.status().state == "done")
    assert site.page_hits() == {"/": 1}
