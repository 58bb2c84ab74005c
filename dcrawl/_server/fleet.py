"""The server's view of Redis.

A request checks, with a small command or two, that what it asks about is still in the same state.
All counting is shared between requests, so its cost does not grow with the number of watchers.
"""

import contextlib
import threading
from collections import Counter
from collections.abc import Iterator, Mapping

import msgspec

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.pagination import PageFilter, Paginator, Slice
from dcrawl._model.errors import RedisFull, RedisUnavailable, UnknownCrawl
from dcrawl._model.status import Activity, SiteStatus, Status, WorkerStatus
from dcrawl._server.broken_links import BrokenLinkSearch
from dcrawl._server.cache import CachedValue
from dcrawl._server.exports import Exporter
from dcrawl._server.summaries import CrawlSummary, summarize_crawl

_PROBE_WAIT = 0.25
_SETTLING_MS = 5000  # after a crawl's end, while its last requests may still come in


class CachedCrawl:
    """One crawl, and what was last counted of it."""

    def __init__(self, crawl: CrawlClient, exporter: Exporter) -> None:
        self.entry = crawl.entry
        self.broken_links = BrokenLinkSearch(exporter)
        self._crawl = crawl
        self._counting = threading.Lock()  # a CrawlClient is for one thread at a time
        self._paginator = Paginator(crawl.store)
        self._status = CachedValue[Status]()
        self._last_status = CachedValue[Status](shortest=10, longest=300, cost_factor=300)
        self._sites = CachedValue[list[SiteStatus]](longest=30)
        self._last_sites = CachedValue[list[SiteStatus]](shortest=10, longest=300, cost_factor=300)
        self._activity = CachedValue[Activity]()

    def status(self) -> Status:
        def count() -> Status:
            with self._counting:
                return self._crawl.status()

        return (self._last_status if self._has_settled else self._status).get(count, self._version)

    def sites(self) -> list[SiteStatus]:
        def count() -> list[SiteStatus]:
            with self._counting:
                return self._crawl.sites()

        return (self._last_sites if self._has_settled else self._sites).get(count, self._version)

    def activity(self) -> Activity:
        return self._activity.get(self._crawl.activity, self._version)

    def summary(self, status: Status) -> CrawlSummary:
        return summarize_crawl(status, self.entry, self.broken_links.found(status))

    def pages(self, cursor: str, limit: int, wanted: PageFilter, content: bool) -> Slice:
        if wanted.status == "broken" and (search := self.broken_links.start(self.status())):
            wanted.broken_keys = search.result()
        if self.entry.may_have_forgotten:
            with self._counting:
                self._crawl.require_all_records()
        return self._paginator.read(self.entry, cursor, limit, wanted, content)

    @property
    def _version(self) -> object:
        entry = self.entry
        return entry.state, entry.ended, entry.revision, entry.may_have_forgotten

    @property
    def _has_settled(self) -> bool:
        entry = self.entry
        if entry.ended is None or self._crawl.jobs:  # handler jobs go on after the end
            return False
        return entry.now > entry.ended + _SETTLING_MS


class Fleet:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._exporter = Exporter(redis_url)  # its own, so that no download waits for a count
        self._client: Client | None = None
        self._outage: str | None = None
        self._probing = threading.Lock()
        self._cached: dict[str, CachedCrawl] = {}
        self._cache_lock = threading.RLock()  # or two first requests would each start a count
        self._statuses = CachedValue[list[tuple[CachedCrawl, Status]]]()
        self._workers = CachedValue[list[WorkerStatus]]()
        self._is_full = CachedValue[bool]()

    @contextlib.contextmanager
    def connected(self) -> Iterator[Client]:
        """Yield the client. During an outage, one request probes Redis and the others fail fast."""
        try:
            if self._client is None or self._outage:
                self._probe()
            assert self._client
            yield self._client
        except RedisUnavailable as error:
            if not isinstance(error, RedisFull):
                self._outage = str(error)
            raise

    def _probe(self) -> None:
        if not self._probing.acquire(timeout=_PROBE_WAIT if self._outage else -1):
            raise RedisUnavailable(self._outage)
        try:
            if self._client is None:  # a cluster's client connects as it is made
                self._client = Client(self._redis_url, waits_for_redis=False)
            if self._outage:
                self._client.check()
                self._outage = None
        finally:
            self._probing.release()

    def check(self) -> None:
        with self.connected() as client:
            client.check()

    def require(self, name: str) -> None:
        with self.connected() as client:
            client.get(name)

    @contextlib.contextmanager
    def crawl(self, name: str) -> Iterator[CachedCrawl]:
        with self.connected() as client:
            try:
                yield self._cache(client.get(name))
            except UnknownCrawl:
                with self._cache_lock:
                    self._cached.pop(name, None)
                raise

    def status(self, name: str) -> Status:
        with self.crawl(name) as cached:
            return self._status_of(cached)

    def summary(self, name: str) -> CrawlSummary:
        with self.crawl(name) as cached:
            status = self._status_of(cached)
            cached.broken_links.start(status)
            return cached.summary(status)

    def statuses(self) -> list[Status]:
        return [status for _, status in self._all()]

    def summaries(self) -> list[CrawlSummary]:
        return [cached.summary(status) for cached, status in self._all()]

    def _all(self) -> list[tuple[CachedCrawl, Status]]:
        with self.connected() as client:
            live, names = client.registry.live(), client.registry.names()
            version = names, {crawl.id: crawl.state for crawl in live}
            return self._statuses.get(lambda: self._count_all(client), version)

    def verdicts(self, status: Status) -> Mapping[str, int]:
        """Return the crawl's sites by their verdict so far. A status has that only at the end."""
        if not status.has_ended:
            with contextlib.suppress(UnknownCrawl), self.crawl(status.name) as cached:
                return Counter[str](site.verdict for site in cached.sites())
        return status.verdicts

    def workers(self) -> list[WorkerStatus]:
        with self.connected() as client:
            return self._workers.get(client.workers)

    def is_redis_full(self) -> bool:
        with self.connected() as client:
            return self._is_full.get(client.registry.is_full)

    def _count_all(self, client: Client) -> list[tuple[CachedCrawl, Status]]:
        crawls = client.crawls()
        with self._cache_lock:
            self._cached = {crawl.name: self._cache(crawl) for crawl in crawls}
            listed = list(self._cached.values())
        statuses = []
        for cached in listed:
            with contextlib.suppress(UnknownCrawl):  # deleted meanwhile
                statuses.append((cached, self._status_of(cached)))
        return statuses

    def _status_of(self, cached: CachedCrawl) -> Status:
        status = cached.status()
        if not status.has_ended:
            return status
        # Its counts are kept for long, but workers come and go.
        workers = sum(map(cached.entry.can_be_done_by, self.workers()))
        return msgspec.structs.replace(status, workers=workers)

    def _cache(self, crawl: CrawlClient) -> CachedCrawl:
        entry = crawl.entry
        with self._cache_lock:
            cached = self._cached.get(crawl.name)
            if not cached or cached.entry.id != entry.id:
                cached = self._cached[crawl.name] = CachedCrawl(crawl, self._exporter)
            cached.entry = entry
            return cached
