"""Crawl one site with Crawlee: SEEDS RECORDS CONCURRENCY."""

import hashlib
import json
import logging
import sys
from pathlib import Path
from typing import TextIO
from urllib.parse import urljoin

import uvloop
from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import ParselCrawler, ParselCrawlingContext
from crawlee.storage_clients import MemoryStorageClient


async def crawl(start: str, records: TextIO, concurrency: int) -> None:
    home, seen = urljoin(start, "/"), {start}
    crawler = ParselCrawler(
        # Fixed, or it would start low and back off when the core is busy.
        concurrency_settings=ConcurrencySettings(
            min_concurrency=concurrency,
            desired_concurrency=concurrency,
            max_concurrency=concurrency,
        ),
        configuration=Configuration(log_level="ERROR"),
        storage_client=MemoryStorageClient(),  # the default writes a file for each request
        use_session_pool=False,
        retry_on_blocked=False,
    )

    @crawler.router.default_handler
    async def handle(context: ParselCrawlingContext) -> None:
        url, response = context.request.url, context.http_response
        body = await response.read()
        hrefs = context.selector.root.xpath("//a/@href")
        distinct = dict.fromkeys(href.partition("#")[0].strip() for href in hrefs)
        links = list(dict.fromkeys(urljoin(url, href) for href in distinct))
        record = {
            "url": url,
            "status": response.status_code,
            "depth": context.request.crawl_depth,
            "content_type": response.headers.get("content-type"),
            "size": len(body),
            "title": context.selector.xpath("//title/text()").get(),
            "links": links,
            "content_hash": hashlib.sha1(body).hexdigest(),
        }
        records.write(json.dumps(record) + "\n")
        new = [link for link in links if link not in seen and link.startswith(home)]
        seen.update(new)
        await context.add_requests(new)

    await crawler.run([start])


logging.disable(logging.WARNING)
with Path(sys.argv[2]).open("w") as output:
    uvloop.run(crawl(Path(sys.argv[1]).read_text().strip(), output, int(sys.argv[3])))
