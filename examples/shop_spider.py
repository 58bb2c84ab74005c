"""A spider for a shop whose listing is a JSON API, paged by POST.

dcrawl crawl https://shop.example/api/list --spider shop_spider.py --items -o products.csv
"""

from dataclasses import dataclass
from decimal import Decimal

import dcrawl

spider = dcrawl.Spider("shop", follow_links=False)


@dataclass
class Product:
    name: str
    price: Decimal
    rank: int


@spider.on_response(r"^/api/list")
def listing(response):
    data = response.json()
    for row in data["products"]:
        yield dcrawl.Follow(row["url"], to=product, meta={"rank": row["rank"]})
    if data["next"]:
        yield dcrawl.Follow("/api/list", json={"after": data["next"]})


@spider.on_follow
def product(response):
    if response.css("#too-busy"):
        raise dcrawl.Retry(after=30)
    yield Product(
        name=response.css("h1::text").get(),
        price=Decimal(response.css(".price::text").get()),
        rank=response.meta["rank"],
    )
