import csv
import gzip
import json
import math

import pyarrow.parquet as pq

from tests.support.waiting import eventually
from tests.support.website import html
from tests.support.workers import working


class Killed(BaseException):
    """Stands for SIGKILL: nothing catches it."""


class Tree:
    """A crawl of a site on which page n links to 2n+1 and 2n+2. Those in `broken` answer 500."""

    def __init__(self, serve, coordinator, redis, pages, options):
        self.pages, self.broken, self.redis = pages, set(), redis
        self.coordinator, self.spider = coordinator, options.get("spider")
        self._allowed = math.inf
        self.site = serve({"*": self._answer})
        self.urls = sorted(self.site.url(f"/{n}") for n in range(pages))
        options = {"retries": 0, "ignore_robots": True, "concurrency": 4} | options
        self.crawl = coordinator.submit(self.site.url("/0"), name="tree", **options)

    def run(self, pages=math.inf):
        """Crawl to the end, or pause after about so many pages."""
        self._allowed = pages
        if self.crawl.status().state == "paused":
            self.crawl.resume()
        with working(self.redis.url, spider=self.spider):
            eventually(
                lambda: (now := self.crawl.status()).state != "running" and not now.in_flight
            )

    def snapshot(self):
        client = self.redis.client
        return {key: client.dump(key) for key in client.keys()}

    def roll_back(self, snapshot):
        """Make Redis lose all writes since the snapshot."""
        with self.redis.client.pipeline() as all_at_once:
            all_at_once.flushdb()
            for key, value in snapshot.items():
                if value:
                    all_at_once.restore(key, 0, value)
            all_at_once.execute()

    def in_redis(self, kind="records"):
        return sum(map(self.redis.client.llen, self.redis.client.keys(f"*:{kind}")))

    def _answer(self, hit):
        self._allowed -= 1
        if self._allowed == 0:
            self.crawl.pause()
        n = int(hit.target[1:])
        links = [f"/{child}" for child in (2 * n + 1, 2 * n + 2) if child < self.pages]
        answer = html(*links, title=f"Page {n}", status=500 if n in self.broken else 200)
        answer.headers = answer.headers | {"ETag": '"1"'}
        return answer


def rows_by_part(folder):
    """Read the parts without dcrawl's help."""
    return [_rows(path) for path in sorted(folder.glob("part-*")) if path.suffix != ".json"]


def rows_in(folder):
    return [row for rows in rows_by_part(folder) for row in rows]


def urls_in(folder):
    return sorted(row["url"] for row in rows_in(folder))


def _rows(path):
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pylist()
    data = gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()
    lines = data.decode().splitlines(keepends=True)
    return list(csv.DictReader(lines) if path.suffix == ".csv" else map(json.loads, lines))
