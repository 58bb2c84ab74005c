"""A sample spider, which docker-compose.yml mounts: one item for each heading of a site."""

from collections.abc import Iterator

import dcrawl

spider = dcrawl.Spider("headings", version="1")


@spider.on_response
def headings(response: dcrawl.Response) -> Iterator[dict[str, str]]:
    if "html" in response.headers.get("Content-Type", ""):
        for heading in response.css(response.args.get("select", "h1, h2")):
            yield {"url": response.url, "text": heading.xpath("normalize-space()").get("")}
