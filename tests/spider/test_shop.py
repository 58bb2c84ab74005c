"""One spider gives each of a shop's items exactly once, wherever it runs and whatever stops it.

With SHOP_PRODUCTS=1500 in the environment, the shop is that large.
"""

import os
import signal

import pytest

from dcrawl import Coordinator
from tests.spider.shop import SPIDER, Shop
from tests.support.commands import DCRAWL
from tests.support.website import html

PRODUCTS = int(os.environ.get("SHOP_PRODUCTS", "60"))


@pytest.fixture
def shop(serve, tmp_path):
    (tmp_path / "shop.py").write_text(SPIDER)
    shop = Shop(serve, PRODUCTS, min(PRODUCTS // 6, 40), min(PRODUCTS // 4, 50))
    yield shop
    shop.go_on()


def product(share):
    return lambda hit: hit.target == f"/p/{int(PRODUCTS * share)}"


def post_to(path):
    return lambda hit: (hit.method, hit.target) == ("POST", path)


def check(shop, records):
    items = [item for record in records for item in record.get("items") or ()]
    assert sorted(items, key=lambda item: item["rank"]) == shop.items
    assert all(r["meta"] == {"rank": r["items"][0]["rank"]} for r in records if r.get("items"))
    assert {record["status"] for record in records} == {200}
    assert not {"/logout", "/blog/1"} & set(shop.site.page_hits())


def check_crawl(shop, crawl):
    assert crawl.wait(timeout=100).is_complete
    check(shop, [page.to_dict() for page in crawl.pages()])


def test_across_ctrl_c_and_resume(shop, dcrawl_cli):
    command = "crawl", shop.site.url(), "--spider", "shop.py", "-o", "shop.jsonl", "--resume"
    shop.stall(product(0.5))
    process = dcrawl_cli.start(*command)
    assert shop.is_stalled.wait(60)
    process.send_signal(signal.SIGINT)
    shop.go_on()
    assert process.wait() == 130
    assert "crawled completely" in dcrawl_cli(*command, "--strict").stderr
    check(shop, dcrawl_cli.records("shop.jsonl"))


def test_on_a_fleet_whose_workers_are_killed(shop, serve, fleet, real_redis):
    coordinator = Coordinator(real_redis.client)
    crawl = coordinator.submit(shop.site.url(), spider="shop@3")
    plain_crawl = coordinator.submit(serve({"/": html()}).url())
    fleet.start("worker")
    command = "worker", "--spider", "shop.py", "--lease-timeout", 0.5
    for moment in post_to("/login"), product(0.5):
        shop.stall(moment)
        doomed = fleet.start(*command)
        assert shop.is_stalled.wait(60)
        doomed.kill()
        doomed.wait()
        shop.go_on()
    fleet.start(*command)
    check_crawl(shop, crawl)
    assert plain_crawl.wait(timeout=60).is_complete


def test_on_rq_workers(shop, fleet, real_redis):
    fleet("submit", shop.site.url(), "--name", "shop", "--spider", "shop.py", "--rq-jobs", 2)
    fleet.env["DCRAWL_SPIDER"] = "shop.py"
    command = "worker", "dcrawl", "--serializer", "json", "--url", real_redis.url
    for _ in range(2):  # a job's own process would outlive the test
        fleet.start(*command, "--worker-class", "rq.SimpleWorker", program=DCRAWL.with_name("rq"))
    check_crawl(shop, Coordinator(real_redis.client).get("shop"))
