"""The server's view of Redis.

A request checks, with a small command or two, that what it asks about is still in the same state.
All counting is shared between requests, so its cost does not grow with the number of watchers.
"""

import contextlib
import threading
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import msgspec

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.pagination import PageFilter, Paginator, Slice
from dcrawl._model.errors import RedisFull, RedisUnavailable, UnknownCrawl
from dcrawl._model.page import Page
from dcrawl._model.status import Activity, SiteStatus, Status, WorkerStatus
from dcrawl._server.broken_links import BrokenLinkSearch
from dcrawl._server.cache import CachedValue
from dcrawl._server.exports import Exporter
from dcrawl._server.summaries import CrawlSummary, summarize_crawl
from dcrawl._web.search import Search

_PROBE_WAIT = 0.25
_SETTLING_MS = 5000  # after a crawl's end, while its last requests may still come in
# Seconds for which the list keeps an ended crawl's count: the more crawls, the longer.
_REST_PER_CRAWL = 0.5
_LONGEST_REST = 300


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
        self._has_site = CachedValue[bool](shortest=_LONGEST_REST, longest=_LONGEST_REST)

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

    def is_found_by(self, search: Search) -> bool:
        """Whether the search finds its name, its spider or one of its sites."""
        entry = self.entry

        def has_site() -> bool:
            with self._counting:
                sites = self._crawl.read_frontiers(entry)
            sites = sites if entry.added else sites[: entry.seeded]
            return any(search.finds_site(site.hostname) for site in sites)

        version = search.text, entry.seeded, entry.added
        return search.finds(entry.name, entry.spider) or self._has_site.get(has_site, version)

    def pages(self, cursor: str, limit: int, wanted: PageFilter, content: bool) -> Slice:
        if wanted.status == "broken" and (search := self.broken_links.start(self.status())):
            wanted.broken_keys = search.result()
        self._require_all_records()
        return self._paginator.read(self.entry, cursor, limit, wanted, content)

    def items(self, cursor: str, limit: int) -> tuple[list[tuple[Page, int]], str | None]:
        self._require_all_records()
        return self._paginator.read_items(self.entry, cursor, limit)

    def _require_all_records(self) -> None:
        if self.entry.may_have_forgotten:
            with self._counting:
                self._crawl.require_all_records()

    @property
    def _version(self) -> object:
        entry = self.entry
        consumption = entry.stored_consumers, entry.may_have_forgotten, entry.may_have_expired
        return entry.state, entry.ended, entry.revision, consumption

    @property
    def _has_settled(self) -> bool:
        return self.is_long_over and not self._crawl.jobs  # handler jobs go on after the end

    @property
    def is_long_over(self) -> bool:
        entry = self.entry
        return entry.ended is not None and entry.now > entry.ended + _SETTLING_MS


class _Listed(NamedTuple):
    """A crawl's row in the list. It is kept `until` then, unless its `end` changes."""

    cached: CachedCrawl
    status: Status
    end: str | None  # from `Registry.ends`
    until: float


class Fleet:
    def __init__(self, redis_url: str) -> None:
        self._redis_url = redis_url
        self._exporter = Exporter(redis_url)  # its own, so that no download waits for a count
        self._client: Client | None = None
        self._outage: str | None = None
        self._probing = threading.Lock()
        self._cached: dict[str, CachedCrawl] = {}
        self._cache_lock = threading.RLock()  # or two first requests would each start a count
        self._listed: dict[str, _Listed] = {}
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

    def find_broken_links(self, crawls: Iterable[Status]) -> None:
        """Start the next search that these crawls lack, unless any is under way.

        That leaves a process free for a crawl whose page is opened.
        """
        listed = self._listed
        if any(row.cached.broken_links.is_under_way for row in listed.values()):
            return
        for crawl in crawls:
            search = listed[crawl.name].cached.broken_links if crawl.name in listed else None
            if search and not search.has_begun(crawl) and search.start(crawl):
                return

    def names_found_by(self, search: Search) -> set[str]:
        with self.connected():
            return {name for name, row in self._listed.items() if row.cached.is_found_by(search)}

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
        ends, names = client.registry.ends(), client.registry.names()
        rest = min(len(names) * _REST_PER_CRAWL, _LONGEST_REST)
        listed = {}
        for name in names:
            with contextlib.suppress(UnknownCrawl):  # deleted meanwhile
                listed[name] = self._row_of(client, name, ends.get(name), rest)
        with self._cache_lock:
            self._listed = listed
            self._cached = {name: each for name, each in self._cached.items() if name in listed}
        return [(row.cached, self._with_workers(row.cached, row.status)) for row in listed.values()]

    def _row_of(self, client: Client, name: str, end: str | None, rest: float) -> _Listed:
        row = self._listed.get(name)
        if row and row.end == end and time.monotonic() < row.until:
            return row
        cached = self._cache(client.get(name))
        status = cached.status()
        may_change = status.in_flight or status.jobs_waiting or status.jobs_failed
        is_at_rest = end and cached.is_long_over and not may_change
        return _Listed(cached, status, end, time.monotonic() + rest if is_at_rest else 0)

    def _status_of(self, cached: CachedCrawl) -> Status:
        return self._with_workers(cached, cached.status())

    def _with_workers(self, cached: CachedCrawl, status: Status) -> Status:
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
