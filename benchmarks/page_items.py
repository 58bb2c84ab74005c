"""The selectors of the row `items`, which dcrawl and Scrapy both run."""

from typing import Any
from urllib.parse import urlsplit


def item_of(response: Any) -> dict[str, Any]:
    return {
        "path": urlsplit(response.url).path,
        "title": response.css("title::text").get(),
        "description": response.css("meta[name=description]::attr(content)").get(),
        "language": response.xpath("/html/@lang").get(),
        "headings": [h.xpath("normalize-space()").get() for h in response.css("h1, h2")],
        "images": response.css("img::attr(src)").getall(),
    }
