"""dcrawl in other programs: plain records, a crawl's status, and asyncio."""

import asyncio
import json
import threading

import pytest
import redis.asyncio

import dcrawl
import dcrawl.jobs
from tests.support.waiting import eventually
from tests.support.website import html


def workers():
    return {thread for thread in threading.enumerate() if thread.name == "dcrawl worker"}


@pytest.fixture
def stuck_site(serve):
    """A site whose second page never comes. The test must leave no worker running."""
    before, release = workers(), threading.Event()
    yield serve({"/": html("/slow"), "/slow": html(until=release)})
    left = workers() - before
    release.set()
    assert not left


def test_a_record_becomes_plain_values():
    page = dcrawl.Page("http://a.test/", audit=dcrawl.Audit(anchors=[("http://a.test/", "a")]))
    plain = page.to_dict()
    assert json.loads(json.dumps(plain)) == plain
    assert (plain["audit"]["anchors"], plain["title"]) == ([["http://a.test/", "a"]], None)
    assert plain["links"] is not page.links


def test_a_crawl_has_a_status_before_and_after_its_end(serve):
    crawl = dcrawl.crawl(serve({"/": html("/a", "/b"), "*": html()}).url(), max_pages=2)
    assert not crawl.status().has_ended
    assert len(list(crawl)) == 2
    crawl.close()
    assert (crawl.status().state, crawl.status().finished) == ("done", 2)


def test_closing_a_crawl_cancels_it(stuck_site):
    crawl = dcrawl.crawl(stuck_site.url())
    assert next(crawl).url == stuck_site.url()
    crawl.close()
    assert (list(crawl), crawl.status().state) == ([], "cancelled")


def test_dropping_a_crawl_stops_it(stuck_site):
    assert next(dcrawl.crawl(stuck_site.url())).status == 200


def test_acrawl_yields_every_record_while_the_event_loop_runs(serve):
    release = threading.Event()
    site = serve({"/": html("/a"), "/a": html(until=release)})

    async def main():
        crawl, urls = dcrawl.acrawl(site.url()), []
        async for page in crawl:
            urls.append(page.url)
            asyncio.get_running_loop().call_later(0.01, release.set)
        with pytest.raises(RuntimeError, match="only once"):
            aiter(crawl)
        return urls, (await crawl.status()).state

    assert asyncio.run(main()) == ([site.url(), site.url("/a")], "done")


def test_leaving_the_loop_stops_acrawl(stuck_site):
    async def main():
        before, crawl = workers(), dcrawl.acrawl(stuck_site.url())
        async for _ in crawl:
            break
        await asyncio.to_thread(eventually, lambda: workers() <= before)
        return await crawl.status()

    assert asyncio.run(main()).state == "cancelled"


def test_cancelling_acrawl_stops_it(stuck_site):
    async def read(crawl):
        async for _ in crawl:
            asyncio.get_running_loop().call_later(0.01, asyncio.current_task().cancel)

    async def main():
        crawl = dcrawl.acrawl(stuck_site.url())
        with pytest.raises(asyncio.CancelledError):
            await asyncio.create_task(read(crawl))
        return await crawl.status()

    assert asyncio.run(main()).state == "cancelled"


def test_acrawl_raises_a_bad_option_in_the_loop():
    with pytest.raises(dcrawl.InvalidInput, match="max_pages"):
        asyncio.run(anext(aiter(dcrawl.acrawl("http://localhost:1/", max_pages=0))))


@pytest.mark.parametrize("kind", [redis.asyncio.Redis, redis.asyncio.RedisCluster])
@pytest.mark.parametrize(
    "use", [dcrawl.Coordinator, dcrawl.Worker, lambda client: dcrawl.jobs.enqueue(client, "a", 1)]
)
def test_an_asyncio_client_is_refused(kind, use):
    with pytest.raises(dcrawl.InvalidInput, match="asyncio Redis client"):
        use(kind(host="localhost", port=1))
