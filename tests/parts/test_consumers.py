"""`Crawl.batches`, and what may leave Redis when."""

import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from dcrawl import RecordsForgotten
from dcrawl._frontier.cursor import RecordCursor
from tests.parts.support import rows_in, urls_in
from tests.support.frontier import HOME, Site, finished
from tests.support.website import html


def take(batches):
    urls = []
    for batch in batches:
        urls += [page.url for page in batch.pages]
        batch.ack()
    return urls


def test_a_later_call_goes_on_after_the_last_ack(tree):
    tree = tree(10)
    tree.run()
    first, second, third, fourth = tree.crawl.batches(3)
    assert [len(batch.pages) for batch in (first, fourth)] == [3, 1]
    second.ack()
    first.ack()
    assert take(tree.crawl.batches()) == [page.url for page in third.pages + fourth.pages]
    assert take(tree.crawl.batches()) == []
    assert sorted(take(tree.crawl.batches(consumer="other"))) == tree.urls
    assert tree.in_redis() == 10


def test_records_and_content_stay_for_the_slowest_consumer(tree, caplog):
    tree = tree(10, content=["text"])
    slow = tree.crawl.batches(4, "slow")
    tree.run()
    assert sorted(take(tree.crawl.batches(forget=True))) == tree.urls
    assert (tree.in_redis(), tree.in_redis("contents")) == (10, 10)
    assert "until the other consumers have them too: slow." in caplog.text

    batch = next(slow)
    assert all(page.text is not None for page in batch.pages)
    batch.ack()
    assert (tree.in_redis(), tree.in_redis("contents")) == (6, 6)
    with pytest.raises(RecordsForgotten, match="forgotten 4 records"):
        tree.crawl.batches(consumer="late")

    tree.crawl.remove_consumer("slow")
    assert take(tree.crawl.batches(forget=True)) == []
    assert tree.in_redis() == 0


@pytest.mark.parametrize("forget", [True, False])
def test_a_follower_makes_room_for_more_content(tree, tmp_path, monkeypatch, forget):
    monkeypatch.setattr("dcrawl._parts_export._SECONDS_WHEN_AWAITED", 0)
    monkeypatch.setattr("dcrawl._coordinator.consumer._POLL_INTERVAL", 0)
    tree = tree(12, content=["html"], content_limit=1, concurrency=1)
    answer = tree.site.routes["*"]

    def bulky(hit):
        page = answer(hit)
        page.body += f"<p>{os.urandom(200_000).hex()}</p>"
        return page

    tree.site.routes["*"] = bulky
    with ThreadPoolExecutor() as threads:
        how = {"follow": True, "forget": forget, "part_seconds": 1000}
        follower = threads.submit(tree.crawl.export, tmp_path / "part-{n}.jsonl", **how)
        tree.run()
    assert follower.result() == 12
    assert all(len(row["html"]) > 400_000 for row in rows_in(tmp_path))


def test_a_follower_can_begin_on_a_full_redis(tree, tmp_path):
    tree = tree(40)
    tree.run()
    tree.redis.client.config_set("maxmemory", 1)
    tree.crawl.export(tmp_path / "part-{n}.jsonl", forget=True)
    assert (urls_in(tmp_path), tree.in_redis()) == (tree.urls, 0)


def test_duplicates_of_forgotten_pages_are_found(tree, tmp_path):
    tree = tree(40)
    tree.site.routes["/39"] = html("/copy", "/40", status=500)
    tree.run()
    tree.crawl.export(tmp_path / "part-{n}.jsonl", forget=True)
    [bodies] = tree.redis.client.keys("*:bodies")
    assert tree.redis.client.hkeys(bodies) == [b"-"]

    tree.site.routes |= {"/39": html("/copy"), "/copy": html(title="Page 33")}
    tree.crawl.retry()
    tree.run()
    copies = {page.url: page.duplicate_of for page in tree.crawl.pages() if page.duplicate_of}
    assert copies == {tree.site.url("/copy"): tree.site.url("/33")}


def test_packed_bodies_are_found_on_every_level(redis_client):
    site = Site(redis_client, [f"{HOME}{name}" for name in ("7", "a", "b", "new")])
    ids = [f"{n * 0x9E3779B97F4A7C15F39D % 2**80:020x}" for n in range(1, 701)]
    for some in range(0, 700, 100):
        urls = {ids[n]: f"{HOME}{n}" for n in range(some, some + 100)}
        redis_client.hset(site.keys.bodies, mapping=urls)
        site.frontier.pack_bodies()
    bodies = zip(site.lease(4), [ids[7], ids[99], ids[699], "f" * 20], strict=True)
    site.exchange(*(finished(lease, body_id=id, may_be_original=True) for lease, id in bodies))
    originals = [page.duplicate_of for page in RecordCursor(site.frontier, follows=False).read()]
    assert originals == [None, f"{HOME}99", f"{HOME}699", None]
