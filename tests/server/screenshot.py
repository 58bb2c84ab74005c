"""Crawls a made-up shop, and photographs the dashboard for the manual.

python -m tests.server.screenshot docs/images/dashboard.png
"""

import random
import sys
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

from dcrawl import Coordinator
from dcrawl._server.settings import Settings
from tests.server.conftest import Server
from tests.support.browser import chromium
from tests.support.commands import Commands
from tests.support.redis_server import RedisServer
from tests.support.website import Answer, Website, html, moved, plain

HOME = "http://shop.example"
KINDS = ["amber", "copper", "linen", "oak", "slate"]
WARES = ["basket", "blanket", "desk", "lamp", "mug", "stool", "vase"]


def product(number):
    return f"/products/{KINDS[number % len(KINDS)]}-{WARES[number % len(WARES)]}-{number}"


def shop(hit):
    """The route for a `Website` that is used as a proxy."""
    if hit.target.endswith("/robots.txt"):
        return plain("User-agent: *\nDisallow: /basket")
    number = int(hit.target.rpartition("-")[2]) if "/products/" in hit.target else 0
    rng = random.Random(number)
    luck = rng.random() if number > 20 else 1
    if luck < 0.02:
        return Answer(status=500 if luck < 0.004 else 404)
    if luck < 0.06:
        return moved(product(number - 1))
    links = [product(3 * number + step) for step in (1, 2, 3)]
    links += [f"/basket?add={number}"] if luck < 0.1 else []
    return html(*links, delay=rng.uniform(0.1, 0.3))


def main(picture):
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        site, redis, dcrawl = Website({"*": shop}), RedisServer(folder), Commands(folder)
        server = Server(Settings(redis.url))
        for close in site.close, redis.kill, dcrawl.close, server.close:
            stack.callback(close)
        coordinator = Coordinator(redis.url)
        for _ in range(3):
            dcrawl.start("worker", "--redis", redis.url)
        tab = stack.enter_context(chromium()).new_page(viewport={"width": 1200, "height": 850})
        crawl = coordinator.submit(HOME, name="shop", proxy=site.origin, retries=0)
        time.sleep(30)
        crawl.adjust(concurrency=16)
        tab.goto(f"{server.url}/#/crawls/shop")
        time.sleep(40)
        tab.wait_for_timeout(2000)
        tab.screenshot(path=picture)


if __name__ == "__main__":
    main(*sys.argv[1:])
