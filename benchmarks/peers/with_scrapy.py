"""Crawl with Scrapy: SEEDS RECORDS CONCURRENCY [REDIS_URL, for scrapy-redis].

With SCRAPE_ITEMS in the environment, it writes the items of page_items.py in place of records.
"""

import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import urljoin

import scrapy
from scrapy.crawler import CrawlerProcess
from scrapy.http import HtmlResponse, Response

if scrapes_items := "SCRAPE_ITEMS" in os.environ:
    from benchmarks.page_items import item_of

seed_file, records, concurrency, *redis_url = sys.argv[1:]
seeds = Path(seed_file).read_text().split()
# Scrapy drops a repeated request by itself, but at many times the cost of a look in a set.
seen = set(seeds)

settings: dict[str, Any] = {
    "CONCURRENT_REQUESTS": int(concurrency),
    "CONCURRENT_REQUESTS_PER_DOMAIN": int(concurrency),
    "DOWNLOAD_DELAY": 0,
    "LOG_LEVEL": "ERROR",
    "ASYNCIO_EVENT_LOOP": "uvloop.Loop",
    # The default queue looks through all sites for each request.
    "SCHEDULER_PRIORITY_QUEUE": "scrapy.pqueues.ScrapyPriorityQueue",
    "FEEDS": {records: {"format": "jsonlines"}},
    "HTTPERROR_ALLOW_ALL": True,  # a broken link gets a record too
    # Off with all that these sites do not need.
    "ROBOTSTXT_OBEY": False,
    "COOKIES_ENABLED": False,
    "DOWNLOADER_STATS": False,
    "HTTPPROXY_ENABLED": False,
    "MEMUSAGE_ENABLED": False,
    "METAREFRESH_ENABLED": False,
    "REFERER_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
    "TELNETCONSOLE_ENABLED": False,
    "URLLENGTH_LIMIT": 0,
    "DOWNLOADER_MIDDLEWARES": {"scrapy.downloadermiddlewares.offsite.OffsiteMiddleware": None},
}
if len(seeds) > 1:
    # What Scrapy's manual advises for broad crawls, at dcrawl's default limits.
    settings |= {
        "CONCURRENT_REQUESTS": 256,
        "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
        "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 50_000_000,
        "REACTOR_THREADPOOL_MAXSIZE": 20,
        "RETRY_ENABLED": False,
        "REDIRECT_ENABLED": False,
        "DOWNLOAD_TIMEOUT": 30,
    }
if redis_url:
    settings |= {
        "REDIS_URL": redis_url[0],
        "SCHEDULER": "scrapy_redis.scheduler.Scheduler",
        "DUPEFILTER_CLASS": "scrapy_redis.dupefilter.RFPDupeFilter",
        "SCHEDULER_PERSIST": True,
    }


def record_of(response: Response, links: list[str]) -> dict[str, Any]:
    is_html = isinstance(response, HtmlResponse)
    title = response.xpath("//title/text()").get() if is_html else None
    return {
        "url": response.url,
        "status": response.status,
        "depth": response.meta.get("depth", 0),
        "content_type": response.headers.get("Content-Type", b"").decode(),
        "size": len(response.body),
        "title": title,
        "links": links,
        "content_hash": hashlib.sha1(response.body).hexdigest(),
    }


class Spider(scrapy.Spider):
    name = "site"

    async def start(self) -> Any:
        for seed in seeds:
            yield scrapy.Request(seed)

    def parse(self, response: Response) -> Iterator[Any]:
        links = []
        if isinstance(response, HtmlResponse):
            # Several times as fast as a LinkExtractor: each distinct href is resolved once.
            hrefs = response.selector.root.xpath("//a/@href")
            distinct = dict.fromkeys(href.partition("#")[0].strip() for href in hrefs)
            links = list(dict.fromkeys(map(response.urljoin, distinct)))
        if not scrapes_items:
            yield record_of(response, links)
        elif response.status == 200:
            yield item_of(response)
        home = urljoin(response.url, "/")
        new = [link for link in links if link not in seen and link.startswith(home)]
        seen.update(new)
        yield from map(scrapy.Request, new)


process = CrawlerProcess(settings)
process.crawl(Spider)
process.start()
