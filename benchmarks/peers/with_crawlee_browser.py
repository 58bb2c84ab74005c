"""Render one app with Crawlee's PlaywrightCrawler: URL RECORDS CHROMIUM PAGES_AT_ONCE."""

import json
import logging
import os
import sys
from pathlib import Path
from typing import TextIO

import uvloop
from crawlee import ConcurrencySettings
from crawlee.configuration import Configuration
from crawlee.crawlers import PlaywrightCrawler, PlaywrightCrawlingContext
from crawlee.storage_clients import MemoryStorageClient

# Chromium's own services must not call its maker's servers.
ONLY_LOOPBACK = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE localhost, EXCLUDE 127.0.0.1"


async def crawl(start: str, records: TextIO, chromium: str, at_once: int) -> None:
    crawler = PlaywrightCrawler(
        browser_launch_options={
            "executable_path": chromium,
            "chromium_sandbox": os.geteuid() != 0,
            "args": [ONLY_LOOPBACK, "--disable-gpu"],
        },
        concurrency_settings=ConcurrencySettings(
            min_concurrency=at_once, desired_concurrency=at_once, max_concurrency=at_once
        ),
        configuration=Configuration(log_level="ERROR"),
        storage_client=MemoryStorageClient(),
        fingerprint_generator=None,
        use_session_pool=False,
        retry_on_blocked=False,
        max_request_retries=0,
    )

    @crawler.router.default_handler
    async def handle(context: PlaywrightCrawlingContext) -> None:
        # It is told what to wait for, which dcrawl has to find out.
        text = await context.page.inner_text("main")
        records.write(json.dumps({"url": context.request.url, "text": text}) + "\n")
        await context.enqueue_links()

    await crawler.run([start])


logging.disable(logging.WARNING)
with Path(sys.argv[2]).open("w") as output:
    uvloop.run(crawl(sys.argv[1], output, sys.argv[3], int(sys.argv[4])))
