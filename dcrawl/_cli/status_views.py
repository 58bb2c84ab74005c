"""What `dcrawl status` asks of Redis, in a way that is cheap to repeat."""

import contextlib
import time

from msgspec import Struct

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._model.errors import UnknownCrawl
from dcrawl._model.status import Activity, Overview, SiteStatus, Status, WorkerStatus

_SITES_PAUSE_FACTOR = 20  # the sites are listed again after this many times as long as it took


class CrawlView(Struct):
    status: Status
    activity: Activity
    sites: list[SiteStatus]
    workers: list[WorkerStatus]


class FleetWatcher:
    def __init__(self, client: Client) -> None:
        self._client = client
        self._known: dict[tuple[str, int | None], tuple[CrawlClient, Status]] = {}

    def poll(self) -> Overview:
        """Keeps each crawl's client, which counts only what has changed, and each final status."""
        known = {}
        for listed in self._client.crawls():
            key = listed.entry.id, listed.entry.ended  # a retry makes it end anew
            crawl, status = self._known.get(key, (listed, None))
            with contextlib.suppress(UnknownCrawl):  # deleted meanwhile
                if status is None or not listed.entry.has_ended:
                    status = crawl.status()
                known[key] = crawl, status
        self._known = known
        return Overview([status for _, status in known.values()], self._client.workers())


class CrawlWatcher:
    def __init__(self, client: Client, crawl: CrawlClient) -> None:
        self._client = client
        self._crawl = crawl
        self._sites: list[SiteStatus] = []
        self._sites_due = 0.0

    def poll(self) -> CrawlView:
        status = self._crawl.status()
        if not status.has_ended and (began := time.monotonic()) >= self._sites_due:
            self._sites = self._crawl.sites()
            self._sites_due = began + _SITES_PAUSE_FACTOR * (time.monotonic() - began)
        entry = self._crawl.store.retrying(self._crawl.read_entry)
        workers = list(filter(entry.is_for, self._client.workers()))
        return CrawlView(status, self._crawl.activity(), self._sites, workers)
