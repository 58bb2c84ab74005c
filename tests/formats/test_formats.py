"""What any release has stored opens whole, and its crawl can be finished."""

import base64
import gzip
import json
import shutil
from pathlib import Path

import pyarrow.parquet
import pytest

from dcrawl import Coordinator, DcrawlError, Worker
from dcrawl._frontier import keys
from dcrawl._model.options import CRAWL_VERSION
from dcrawl._results import metadata
from tests.formats.site import HOME, PARTS, SIZE, URLS, routes
from tests.formats.stored_spider import spider

HERE = Path(__file__).parent


@pytest.fixture
def proxy(serve, monkeypatch):
    site = serve(routes())
    monkeypatch.setenv("http_proxy", site.origin)
    return site


def stored_crawl(redis_client, fixture):
    for command in json.loads(gzip.decompress((HERE / f"{fixture}.json.gz").read_bytes())):
        name, *arguments = map(base64.b64decode, command)
        redis_client.execute_command(name.decode(), *arguments)
    return Coordinator(redis_client).get("stored")


@pytest.mark.parametrize("version", range(1, CRAWL_VERSION + 1))
def test_a_crawl_in_redis(redis_client, proxy, version):
    crawl = stored_crawl(redis_client, f"redis-{version}")
    earlier = {page.url: page for page in crawl.pages()}
    assert earlier[f"{HOME}9"].title == "é 9"

    Worker(redis_client).run(burst=True)
    assert sorted(page.url for page in crawl.pages()) == sorted(URLS)
    assert proxy.page_hits() == dict.fromkeys(URLS - earlier.keys(), 1)
    assert {hit.headers["Cookie"] for hit in proxy.log if hit.target in URLS} == {"visit=1"}
    assert crawl.status().skipped == {"off_site": 1, "robots": 1}


@pytest.mark.parametrize("version", range(2, CRAWL_VERSION + 1))
def test_a_crawl_in_redis_with_items_and_queued_follows(redis_client, proxy, version):
    crawl = stored_crawl(redis_client, f"redis-{version}-spider")
    assert crawl.status().items > 90
    assert crawl.status().queued > 0

    Worker(redis_client, spider=spider).run(burst=True)
    items = [item for page in crawl.pages() for item in page.items or ()]
    parents = {f"{HOME}{n}": f"{HOME}{n // 2 or 'start'}" for n in range(1, SIZE)}
    assert {item["url"]: item["from"] for item in items} == {f"{HOME}start": None, **parents}
    assert len(items) == SIZE


def test_a_limit_of_a_crawl_that_the_first_release_has_ended_is_raised(redis_client, proxy):
    crawl = stored_crawl(redis_client, "redis-1-cut")
    earlier = {page.url for page in crawl.pages()}
    assert crawl.status().skipped.keys() >= {"max_pages", "max_depth"}

    crawl.adjust(max_pages=1000, max_depth=20)
    Worker(redis_client).run(burst=True)
    assert sorted(page.url for page in crawl.pages()) == sorted(URLS)
    assert proxy.page_hits() == dict.fromkeys(URLS - earlier, 1)
    assert crawl.status().skipped == {"off_site": 1, "robots": 1}


@pytest.mark.parametrize("version", range(1, metadata.FORMAT_VERSION + 1))
def test_a_result_file(dcrawl_cli, proxy, tmp_path, version):
    shutil.copytree(HERE / f"result-{version}", tmp_path, dirs_exist_ok=True)
    earlier = dcrawl_cli.records("pages.jsonl")
    dcrawl_cli("export", "pages.jsonl", "-o", "copy.jsonl")
    copies = dcrawl_cli.records("copy.jsonl")
    assert all(old.items() <= new.items() for old, new in zip(earlier, copies, strict=True))

    dcrawl_cli("crawl", "-o", "pages.jsonl", "--resume")
    assert sorted(record["url"] for record in dcrawl_cli.records("pages.jsonl")) == sorted(URLS)
    assert proxy.page_hits() == dict.fromkeys(URLS - {record["url"] for record in earlier}, 1)


def test_parts_and_the_crawl_that_has_forgotten_their_records(real_redis, proxy, tmp_path):
    shutil.copytree(HERE / "parts-1", tmp_path / "parts")
    earlier = set(pyarrow.parquet.read_table(tmp_path / "parts")["url"].to_pylist())
    crawl = stored_crawl(real_redis.client, "redis-2-parts")

    crawl.adjust(max_pages=10 * SIZE)
    Worker(real_redis.client).run(burst=True)
    crawl.export(str(tmp_path / PARTS), follow=True, forget=True)

    rows = pyarrow.parquet.read_table(tmp_path / "parts").to_pylist()
    assert len(earlier) == 25
    assert sorted(row["url"] for row in rows) == sorted(URLS)
    assert {row["id"] for row in rows} == {"007"}
    assert proxy.page_hits() == dict.fromkeys(URLS - earlier, 1)


def test_a_newer_format_in_redis_is_refused(redis_client):
    redis_client.set(keys.FORMAT, 99)
    coordinator = Coordinator(redis_client)
    for call in coordinator.crawls, lambda: coordinator.submit(HOME), Worker(redis_client).run:
        with pytest.raises(DcrawlError, match=r"format 99, and this dcrawl reads format \d"):
            call()
    assert redis_client.keys() == [keys.FORMAT.encode()]
