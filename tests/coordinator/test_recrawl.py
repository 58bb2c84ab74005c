"""--since."""

import json

import pytest

import dcrawl
from dcrawl._coordinator.client import Client
from dcrawl._frontier.cursor import RecordCursor
from tests.support.website import Answer, moved
from tests.support.workers import working

OF_ONE_RUN = {"fetched_at", "elapsed", "worker", "not_modified"}


@pytest.fixture
def site(serve):
    def answer(hit):
        body = site.bodies.get(hit.target)
        if body is None:
            return Answer(status=404)
        tag = f'"{len(body)}"'
        if hit.headers.get("If-None-Match") == tag:
            return Answer(status=304, headers={"ETag": tag})
        site.served.append(hit.target)
        return Answer(body, headers={"Content-Type": "text/html", "ETag": tag})

    site = serve({"/old": moved("/b"), "*": answer})
    site.served = []
    site.bodies = {
        "/": "<title>Home</title><a href=/a>A</a><a href=/old>B</a>",
        "/a": "<h1>A</h1><p>First</p><a href=/deep>Deep</a>",
        "/b": "<h1>B</h1>",
        "/deep": "<h1>Deep</h1>",
    }
    return site


def comparable(records):
    return {r["url"]: {k: v for k, v in r.items() if k not in OF_ONE_RUN} for r in records}


def test_a_recrawl_equals_a_fresh_crawl_and_is_the_next_base(dcrawl_cli, site):
    options = site.url(), "--content", "markdown", "--audit"
    dcrawl_cli("crawl", *options, "-o", "1.jsonl")
    site.bodies |= {"/b": "<h1>B</h1><a href=/new>New</a>", "/new": "<h1>New</h1>"}
    site.served.clear()
    summary = dcrawl_cli("crawl", *options, "-o", "2.jsonl", "--since", "1.jsonl").stderr
    assert sorted(site.served) == ["/b", "/new"]
    assert "Not modified since the earlier result: 3" in summary

    dcrawl_cli("crawl", *options, "-o", "3.jsonl", "--since", "2.jsonl")
    assert len(site.served) == 2
    dcrawl_cli("crawl", *options, "-o", "fresh.jsonl")
    fresh = comparable(dcrawl_cli.records("fresh.jsonl"))
    assert comparable(dcrawl_cli.records("2.jsonl")) == fresh
    assert comparable(dcrawl_cli.records("3.jsonl")) == fresh


def test_workers_need_no_copy_of_the_earlier_file(fleet, real_redis, site):
    fleet("crawl", site.url(), "-o", "1.jsonl", "--content", "text")
    earlier = fleet.records("1.jsonl")
    fleet("submit", site.url(), "--name", "again", "--since", "1.jsonl", "--content", "text")
    (fleet.folder / "1.jsonl").unlink()
    site.served.clear()
    fleet("worker", "--burst")
    fleet("export", "again", "-o", "2.jsonl")
    assert comparable(fleet.records("2.jsonl")) == comparable(earlier)
    assert site.served == real_redis.client.keys("*:earlier") == []


@pytest.mark.parametrize("more", [("--content", "text"), ("--extract", "h=h1"), ("--nofollow",)])
def test_a_record_that_lacks_what_is_asked_for_is_fetched_anew(dcrawl_cli, site, more):
    dcrawl_cli("crawl", site.url(), "-o", "1.jsonl")
    site.served.clear()
    done = dcrawl_cli("crawl", site.url(), "--since", "1.jsonl", *more)
    assert len(site.served) == len(site.bodies)
    assert "so all is fetched anew" in done.stderr


def test_a_result_that_was_renamed_without_its_companion(dcrawl_cli, site):
    site.bodies["/a"] = "<a href=/deep rel=nofollow>Deep</a>"
    dcrawl_cli("crawl", site.url(), "--nofollow", "-o", "1.jsonl")
    (dcrawl_cli.folder / "1.jsonl").rename(dcrawl_cli.folder / "last.jsonl")
    done = dcrawl_cli("crawl", site.url(), "--since", "last.jsonl", "--nofollow")
    assert "last.jsonl has no .dcrawl.json file to tell its --nofollow" in done.stderr

    site.served.clear()
    dcrawl_cli("crawl", site.url(), "--since", "last.jsonl")
    assert site.served == ["/deep"]


def test_a_record_that_was_edited_into_nonsense_is_fetched_anew(dcrawl_cli, site):
    dcrawl_cli("crawl", site.url(), "-o", "1.jsonl")
    records = dcrawl_cli.records("1.jsonl")
    records[0]["links"] = ["no url"]
    records.append({"url": "nor this", "status": 200, "etag": "x"})
    (dcrawl_cli.folder / "1.jsonl").write_text("\n".join(map(json.dumps, records)))
    site.served.clear()
    dcrawl_cli("crawl", site.url(), "--since", "1.jsonl")
    assert site.served == ["/"]


def test_a_missing_file_is_a_wrong_call(dcrawl_cli, site):
    done = dcrawl_cli("crawl", site.url(), "--since", "nothing.jsonl", code=2)
    assert "no file nothing.jsonl" in done.stderr


def test_since_takes_a_crawls_name_and_the_new_seeds_meta(redis_client, site):
    coordinator = dcrawl.Coordinator(redis_client)
    with working(redis_client):
        coordinator.submit(site.url(), name="old", content="text", meta={"was": 1}).wait()
        site.served.clear()
        crawl = coordinator.submit(site.url(), since="old", content="text", meta={"id": 2})
        crawl.wait()
    assert site.served == []
    assert [page.meta for page in crawl.pages()] == [{"id": 2}] * 5
    assert sum(page.not_modified and page.text is not None for page in crawl.pages()) == 4


def test_since_refuses_a_crawl_that_lacks_what_is_needed(redis_client, site):
    coordinator = dcrawl.Coordinator(redis_client)
    with working(redis_client):
        coordinator.submit(site.url(), name="old", content="text").wait()
    old = Client(redis_client).get("old")
    cursor = RecordCursor(old.frontier("127.0.0.1"), follows=False, content=True)
    cursor.read()
    cursor.drain(old.entry.limits())
    with pytest.raises(dcrawl.InvalidInput, match="drained"):
        coordinator.submit(site.url(), since="old", content="text")
    coordinator.submit(site.url(), since="old", name="needs-no-content")
    cursor.forget(old.entry.limits())
    with pytest.raises(dcrawl.DcrawlError, match="forgotten"):
        coordinator.submit(site.url(), since="old")
    with pytest.raises(dcrawl.InvalidInput, match="nor a crawl"):
        coordinator.submit(site.url(), since="other")
    assert [crawl.name for crawl in coordinator.crawls()] == ["needs-no-content", "old"]


@pytest.mark.parametrize("is_deleted", [False, True])
def test_a_resumed_crawl_finds_its_since_by_name(fleet, real_redis, site, is_deleted):
    with working(real_redis.client):
        (old := dcrawl.Coordinator(real_redis.client).submit(site.url(), name="old")).wait()
    fleet("crawl", site.url(), "--since", "old", "--max-pages", 1, "-o", "new.jsonl")
    if is_deleted:
        old.delete()
    site.served.clear()
    said = fleet("crawl", "-o", "new.jsonl", "--resume", "--max-pages", 9, "--strict").stderr
    assert len(fleet.records("new.jsonl")) == 5
    assert sorted(site.served) == (["/a", "/b", "/deep"] if is_deleted else [])
    assert ("is gone" in said) == is_deleted
