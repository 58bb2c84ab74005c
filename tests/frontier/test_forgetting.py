"""Records that leave Redis once their only reader has them."""

import random

import pytest

import dcrawl
from dcrawl import Page, RecordsForgotten
from dcrawl._frontier import cursor as cursors
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.servers import in_process_redis
from tests.support.frontier import HOME, Site, finished, pack_page, urls_of
from tests.support.website import html

URLS = [HOME + name for name in "abcd"]


def finish(site, count, **how):
    return site.exchange(*(finished(lease, **how) for lease in site.lease(count)))


def urls(pages):
    return [page.url for page in pages]


def test_positions_and_counts_outlast_the_records(redis_client):
    site = Site(redis_client, URLS)
    cursor = RecordCursor(site.frontier, follows=True)
    finish(site, 2)
    assert urls(cursor.read()) == URLS[:2]
    cursor.forget(site.limits)
    cursor.forget(site.limits)
    assert not redis_client.exists(site.keys.records)

    finish(site, 1)
    assert urls(cursor.read()) == URLS[2:3]
    assert finish(site, 1).state == "done"
    cursor.forget(site.limits)
    assert urls(cursor.read()) == URLS[3:]
    counts = site.frontier.counts()
    assert (counts.state, counts.records, counts.finished, counts.forgotten) == ("done", 4, 4, 3)
    with pytest.raises(RecordsForgotten, match="has forgotten records"):
        RecordCursor(site.frontier, follows=False).read()


def test_a_record_stays_until_it_has_its_job(redis_client):
    site = Site(redis_client, URLS, dispatches_jobs=True)
    cursor = RecordCursor(site.frontier, follows=True)
    finish(site, 3)
    site.exchange(dispatched=1)
    cursor.read()
    cursor.forget(site.limits)

    for_jobs = RecordCursor(Site(redis_client, seeds=()).frontier, follows=False)
    for_jobs.position = 1
    assert urls(for_jobs.read()) == URLS[1:3]


def test_nothing_is_forgotten_if_redis_has_other_records_than_were_read(redis_client):
    site = Site(redis_client, URLS)
    finish(site, 2)
    assert site.frontier.ack(site.limits, 2, b"another record", forgets=True).forgotten == 0


def test_a_retry_withdraws_forgotten_records_and_kept_ones(redis_client):
    site = Site(redis_client, URLS)
    cursor = RecordCursor(site.frontier, follows=False)
    finish(site, 1, status=500)
    cursor.read()
    cursor.forget(site.limits)
    finish(site, 1)
    finish(site, 2, status=500)

    site.limits.round, site.limits.purpose = 1, "retry"
    assert finish(site, 3).state == "done"
    assert sorted(urls(cursor.read())) == URLS
    assert site.frontier.counts().tallies["status:500"] == 0


def test_large_records_are_read_a_few_at_a_time(redis_client, monkeypatch):
    monkeypatch.setattr(cursors, "_BYTES_PER_READ", 25_000)
    site = Site(redis_client)
    for n in range(7):
        page = Page(f"{HOME}{n}", links=[HOME + "x" * 10_000])
        redis_client.rpush(site.keys.records, b" " + pack_page(page))
    cursor = RecordCursor(site.frontier, follows=True)
    assert [len(cursor.read()) for _ in range(4)] == [3, 2, 2, 0]


def bulky_chain(length):
    """Pages that each link to the next, and whose records do not compress."""
    noise = f"http://other.test/{random.Random(0).randbytes(1000).hex()}"
    others = [noise + random.Random(n).randbytes(900).hex() for n in range(25)]
    return {f"/{n}": html(f"/{min(n + 1, length - 1)}", *others) for n in range(length)}


def test_a_crawl_in_one_process_keeps_no_record_that_it_has_yielded(serve, monkeypatch):
    site, client = serve(bulky_chain(4)), in_process_redis()
    monkeypatch.setattr("dcrawl._solo.in_process_redis", lambda: client)
    assert len(list(dcrawl.crawl(site.url("/0")))) == 4
    assert client.keys("*:seen")
    assert not client.keys("*:records")


def test_a_named_redis_keeps_its_records(serve, fleet):
    site = serve(bulky_chain(3))
    fleet("crawl", site.url("/0"), "--name", "kept", "-o", "pages.jsonl")
    assert len(fleet("export", "kept").stdout.splitlines()) == 3


def test_a_private_redis_stores_a_long_link_once_and_finds_it_from_a_better_depth(redis_client):
    a, b, slow, far = HOME + "a", HOME + "b", HOME + "slow", HOME + "x" * 500
    site = Site(redis_client, [HOME, slow], max_depth=2)
    site.frontier.mark_private()
    home, late = site.lease(2)
    [first] = site.exchange(finished(home, [a]), want=1).leases
    [second] = site.exchange(finished(first, [b]), want=1).leases
    assert not site.exchange(finished(second, [far, a]), want=1).leases
    assert far.encode() not in b"".join(redis_client.hvals(f"{site.keys.site}:edges"))

    assert urls_of(site.exchange(finished(late, [b]), want=9).leases) == [far]
