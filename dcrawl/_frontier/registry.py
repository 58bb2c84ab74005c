"""The shared state above the sites: crawls, their agendas, and workers."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import msgspec
from msgspec import Struct

from dcrawl._errors import UnknownCrawl
from dcrawl._frontier import keys
from dcrawl._frontier.messages import Limits, Report
from dcrawl._frontier.store import Store
from dcrawl._options import Options
from dcrawl._status import Reason, WorkerStatus

T = TypeVar("T")

CrawlState = Literal["seeding", "running", "paused", "done", "failed", "cancelled", "deleting"]
Command = Literal["start", "pause", "resume", "cancel", "delete"]

# A crawl with no more unfinished sites than this is watched whole by every worker.
FEW_SITES = 16

# A submit that is silent for this long is taken for dead.
SUBMIT_PATIENCE_MS = 15_000

_SITES_PER_READ = 5000


class LiveCrawl(Struct):
    name: str
    id: str  # new at every submit, so that a name can be used again
    state: CrawlState


class CrawlEntry(LiveCrawl):
    stored_options: str = msgspec.field(name="options")
    sites: int
    unfinished: int
    created: int
    now: int
    ended: int | None = None
    reason: Reason | None = None

    @property
    def has_ended(self) -> bool:
        return self.ended is not None

    def options(self) -> Options:
        return msgspec.json.decode(self.stored_options, type=Options)

    def limits(self) -> Limits:
        options = self.options()
        return Limits(
            concurrency=options.concurrency,
            interval=1000 / options.rate if options.rate else 0,
            max_pages=options.max_pages,
            max_depth=options.max_depth,
            deadline=self.created + round(options.max_time * 1000) if options.max_time else None,
            ignore_robots=options.ignore_robots,
            sitemaps=options.sitemaps,
            skip_duplicates=options.skip_duplicates,
        )


class Pick(Struct):
    sites: list[str] = []
    unfinished: int = 0
    wait: float = 0


class Stirred(Struct):
    begun: list[str] = []
    finished: list[str] = []


class Registry:
    """Every method is safe to repeat."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, name: str, crawl_id: str, options: Options) -> CrawlEntry:
        """Returns the crawl that has the name now, which may be an older one."""
        stored = msgspec.json.encode(options).decode()
        return self._crawl("create", name, crawl_id, options=stored, patience=SUBMIT_PATIENCE_MS)

    def enlist(self, crawl: LiveCrawl, sites: Sequence[str]) -> CrawlEntry:
        return self._crawl("enlist", crawl.name, crawl.id, sites=sites, patience=SUBMIT_PATIENCE_MS)

    def look(self, name: str, crawl_id: str | None = None) -> CrawlEntry:
        return self._crawl("control", name, crawl_id)

    def control(self, crawl: LiveCrawl, command: Command) -> CrawlEntry:
        return self._crawl("control", crawl.name, crawl.id, command=command)

    def forget(self, crawl: LiveCrawl) -> None:
        self._run("forget", dict, name=crawl.name, id=crawl.id)

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._store.call("SMEMBERS", keys.NAMES))

    def sites(self, crawl: LiveCrawl) -> list[str]:
        sites: list[str] = []
        key = keys.sites_of(crawl.name)
        while part := self._store.call("LRANGE", key, len(sites), len(sites) + _SITES_PER_READ - 1):
            sites += [site.decode() for site in part]
        return sites

    def stirred(self, crawl: LiveCrawl, finished_known: int) -> Stirred:
        return self._run("stirred", Stirred, name=crawl.name, known=finished_known, few=FEW_SITES)

    def live(self) -> list[LiveCrawl]:
        return self._run("live", list[LiveCrawl])

    def pick(self, crawl: LiveCrawl, reports: Sequence[Report], count: int) -> Pick:
        return self._run(
            "pick", Pick, name=crawl.name, id=crawl.id, reports=reports, count=count, few=FEW_SITES
        )

    def announce(self, worker: WorkerStatus, lease_ms: int) -> None:
        description = msgspec.json.encode(worker).decode()
        self._run("workers", dict, worker=worker.id, description=description, lease_ms=lease_ms)

    def withdraw(self, worker_id: str) -> None:
        self._run("workers", dict, worker=worker_id)

    def workers(self) -> list[WorkerStatus]:
        return sorted(self._run("workers", list[WorkerStatus]), key=lambda worker: worker.id)

    def require_room(self) -> None:
        """Raises RedisFull, by a write that changes nothing: no key has this name."""
        self._store.call("SET", keys.REGISTRY, "", "XX")

    def lane(self, crawl: LiveCrawl, lane: int, move_to: int = 0) -> int:
        """The turn that a chain of RQ jobs has reached."""
        return self._run("lane", int, name=crawl.name, id=crawl.id, lane=lane, turn=move_to)

    def _crawl(self, script: str, name: str, crawl_id: str | None, **request: object) -> CrawlEntry:
        reply_type: Any = CrawlEntry | None
        entry: CrawlEntry | None = self._run(script, reply_type, name=name, id=crawl_id, **request)
        if entry is not None:
            return entry
        if crawl_id is None:
            raise UnknownCrawl(f"no crawl is named {name!r}")
        raise UnknownCrawl(f"crawl {name!r} is gone: it was deleted, or Redis lost its keys")

    def _run(self, script: str, reply_type: type[T], **request: object) -> T:
        given = {name: value for name, value in request.items() if value is not None}
        given |= {"format": keys.FORMAT_VERSION, "channel": keys.WAKE_CHANNEL}
        reply = self._store.run(f"registry/{script}", (keys.FORMAT, keys.REGISTRY), given)
        return msgspec.json.decode(reply, type=reply_type, strict=False)
