"""Stores a half-finished crawl in today's formats: `python -m tests.formats.record`.

Run it when the highest crawl version or the result format goes up. It adds the missing files.
redis-1-cut is apart: the first release crawled it to its end, with --max-pages 25 --max-depth 5.
"""

import base64
import gzip
import json
import shutil
import sys
import tempfile
import threading
from itertools import chain
from pathlib import Path

from dcrawl import Coordinator
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.options import CRAWL_VERSION
from dcrawl._results import metadata
from tests.formats.site import HOME, routes
from tests.support.commands import Commands
from tests.support.redis_server import RedisServer
from tests.support.waiting import eventually
from tests.support.website import Website

HERE = Path(__file__).parent


def command_that_rebuilds(client, key):
    """A plain command, since older Redis versions cannot read the dumps of newer ones."""
    match client.type(key):
        case b"string":
            return [b"SET", key, client.get(key)]
        case b"list":
            return [b"RPUSH", key, *client.lrange(key, 0, -1)]
        case b"set":
            return [b"SADD", key, *sorted(client.smembers(key))]
        case b"hash":
            return [b"HSET", key, *chain(*client.hgetall(key).items())]
    scored = client.zrange(key, 0, -1, withscores=True)
    return [b"ZADD", key, *chain(*((b"%d" % score, member) for member, score in scored))]


def crawl_halfway(dcrawl, server, proxy, has_spider):
    dcrawl.env |= {"http_proxy": proxy.origin, "no_proxy": "", "DCRAWL_REDIS_URL": server.url}
    options = {"max_depth": 20, "patience": 60}
    if has_spider:
        options["spider"], dcrawl.env["DCRAWL_SPIDER"] = "stored@1", str(HERE / "stored_spider.py")
    crawl = Coordinator(server.url).submit(HOME, name="stored", **options)
    assert Registry(Store(server.url)).get("stored").crawl_version == CRAWL_VERSION
    # Under a name that says nothing of this machine.
    nameless = "import socket; socket.gethostname = lambda: 'host'; import dcrawl.__main__"
    worker = dcrawl.start("-c", nameless, "worker", "--lease-timeout=1", program=sys.executable)
    eventually(lambda: crawl.status().finished > 100 and proxy.open == 8)
    worker.kill()
    dcrawl("export", "stored", "-o", "pages.jsonl")


def record(folder, has_spider):
    dcrawl, server = Commands(folder), RedisServer(folder)
    proxy = Website(routes(threading.Event()))
    try:
        crawl_halfway(dcrawl, server, proxy, has_spider)
        commands = [command_that_rebuilds(server.client, key) for key in server.client.keys()]
    finally:
        dcrawl.close()
        server.kill()
        proxy.close()

    text = json.dumps([[base64.b64encode(word).decode() for word in words] for words in commands])
    dump = HERE / f"redis-{CRAWL_VERSION}{'-spider' if has_spider else ''}.json.gz"
    if not dump.exists():
        dump.write_bytes(gzip.compress(text.encode()))
    result = HERE / f"result-{metadata.FORMAT_VERSION}"
    if not result.exists():
        result.mkdir()
        for file in folder.glob("pages.jsonl*"):
            shutil.copy(file, result)


if __name__ == "__main__":
    for has_spider in False, True:
        with tempfile.TemporaryDirectory() as scratch:
            record(Path(scratch), has_spider)
