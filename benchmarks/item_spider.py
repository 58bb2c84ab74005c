"""dcrawl's spider for the row `items`."""

from collections.abc import Iterator
from typing import Any

import dcrawl
from benchmarks.page_items import item_of

spider = dcrawl.Spider("items")


@spider.on_response(statuses=[200])
def page(response: dcrawl.Response) -> Iterator[dict[str, Any]]:
    yield item_of(response)
