"""A test of a spider, with no Redis server and no network. Run it with pytest."""

import json
from pathlib import Path

import dcrawl

SPIDER = Path(__file__).with_name("shop_spider.py")  # or the Spider itself
SHOP = "https://shop.example"


def listing(request):
    if request.method == "GET":
        return {"products": [{"url": "/p/1", "rank": 1}], "next": "tea"}
    assert json.loads(request.body) == {"after": "tea"}
    return {"products": [{"url": "/p/2", "rank": 2}], "next": None}


PAGES = {
    f"{SHOP}/api/list": listing,
    f"{SHOP}/p/1": '<h1>Tea</h1><p class="price">4.50</p>',
    f"{SHOP}/p/2": '<h1>Cup</h1><p class="price">12.00</p>',
}


def test_each_product_comes_out_once():
    records = dcrawl.testing.run(SPIDER, f"{SHOP}/api/list", PAGES)

    assert [record.error_detail for record in records if record.error] == []
    items = [item for record in records for item in record.items or []]
    assert sorted(items, key=lambda item: item["rank"]) == [
        {"name": "Tea", "price": "4.50", "rank": 1},
        {"name": "Cup", "price": "12.00", "rank": 2},
    ]


def test_a_product_is_asked_for_again_while_the_shop_is_busy():
    answers = iter(['<p id="too-busy">', PAGES[f"{SHOP}/p/2"]])
    pages = PAGES | {f"{SHOP}/p/2": lambda request: next(answers)}

    records = dcrawl.testing.run(SPIDER, f"{SHOP}/api/list", pages)

    [cup] = [record for record in records if record.url == f"{SHOP}/p/2"]
    assert (cup.attempts, cup.items[0]["name"]) == (2, "Cup")
