"""Stores a half-finished crawl in today's formats: `python -m tests.formats.record`.

Run it when the highest crawl version or a file format goes up. It adds the missing files.
redis-1-cut is apart: the first release crawled it to its end, with --max-pages 25 --max-depth 5.
"""

import base64
import gzip
import json
import shutil
import sys
import tempfile
import threading
from functools import partial
from itertools import chain
from pathlib import Path

from dcrawl import Coordinator
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.options import CRAWL_VERSION
from dcrawl._results import metadata
from dcrawl._results.parts import ledger
from tests.formats.site import HOME, PARTS, routes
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


def start_worker(dcrawl):
    """Under a name that says nothing of this machine."""
    nameless = "import socket; socket.gethostname = lambda: 'host'; import dcrawl.__main__"
    return dcrawl.start("-c", nameless, "worker", "--lease-timeout=1", program=sys.executable)


def crawl_into_parts(dcrawl, server, proxy):
    """End at a limit, with a kept column, and with the records moved out of Redis."""
    crawl = Coordinator(server.url).submit(HOME, name="stored", max_pages=25, meta={"id": "007"})
    worker = start_worker(dcrawl)
    dcrawl("export", "stored", "--follow", "--forget", "--rows", 10, "-o", PARTS)
    assert crawl.status().forgotten == 25
    worker.terminate()
    worker.wait()


def crawl_halfway(dcrawl, server, proxy, has_spider=False):
    options = {"max_depth": 20, "patience": 60}
    if has_spider:
        options["spider"], dcrawl.env["DCRAWL_SPIDER"] = "stored@1", str(HERE / "stored_spider.py")
    crawl = Coordinator(server.url).submit(HOME, name="stored", **options)
    assert Registry(Store(server.url)).get("stored").crawl_version == CRAWL_VERSION
    worker = start_worker(dcrawl)
    eventually(lambda: crawl.status().finished > 100 and proxy.open == 8)
    worker.kill()
    dcrawl("export", "stored", "-o", "pages.jsonl")


def record(folder, kind):
    dcrawl, server = Commands(folder), RedisServer(folder)
    proxy = Website(routes(threading.Event()))
    try:
        dcrawl.env |= {"http_proxy": proxy.origin, "no_proxy": "", "DCRAWL_REDIS_URL": server.url}
        KINDS[kind](dcrawl, server, proxy)
        commands = [command_that_rebuilds(server.client, key) for key in server.client.keys()]
    finally:
        dcrawl.close()
        server.kill()
        proxy.close()

    text = json.dumps([[base64.b64encode(word).decode() for word in words] for words in commands])
    dump = HERE / f"redis-{CRAWL_VERSION}{kind}.json.gz"
    if not dump.exists():
        dump.write_bytes(gzip.compress(text.encode()))
    parts = HERE / f"parts-{ledger._FORMAT_VERSION}"
    if kind == "-parts" and not parts.exists():
        shutil.copytree(folder / "parts", parts)
    result = HERE / f"result-{metadata.FORMAT_VERSION}"
    if not result.exists():
        result.mkdir()
        for file in folder.glob("pages.jsonl*"):
            shutil.copy(file, result)


KINDS = {
    "": crawl_halfway,
    "-spider": partial(crawl_halfway, has_spider=True),
    "-parts": crawl_into_parts,
}

if __name__ == "__main__":
    for kind in KINDS:
        with tempfile.TemporaryDirectory() as scratch:
            record(Path(scratch), kind)
