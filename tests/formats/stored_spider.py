"""The spider of the stored crawl that has one. Like the site, it must never change."""

import dcrawl

spider = dcrawl.Spider("stored", version="1", follow_links=False)


@spider.on_response
def page(response):
    yield {"url": response.url, "from": response.meta.get("from")}
    for href in response.css("a::attr(href)").getall():
        yield dcrawl.Follow(href, meta={"from": response.url}, prefer=href.endswith("00"))
