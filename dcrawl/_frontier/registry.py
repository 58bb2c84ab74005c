"""The shared state above the sites: crawls, their agendas, and workers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from dcrawl._frontier import keys
from dcrawl._frontier.messages import Backlog, Limits, Purpose, SiteReport
from dcrawl._frontier.store import Store
from dcrawl._model.errors import UnknownCrawl
from dcrawl._model.options import Options
from dcrawl._model.status import Activity, Reason, RecentError, WorkerStatus

T = TypeVar("T")

CrawlState = Literal["seeding", "running", "paused", "done", "failed", "cancelled", "deleting"]
Command = Literal["start", "pause", "resume", "cancel", "retry", "follow", "delete"]

# A crawl with no more unfinished sites than this is watched whole by every worker.
FEW_SITES = 16

# A submit that is silent for this long is taken for dead.
SUBMIT_PATIENCE_MS = 15_000

_SITES_PER_READ = 5000
_MOST_STEPS = 240  # as in tell.lua


class LiveCrawl(Struct, kw_only=True):
    name: str
    id: str  # new at every submit, so that a name can be used again
    state: CrawlState
    version: int = 0  # goes up whenever its `limits` or `options` change
    backlog: int = 0  # bytes of content in Redis, as last told
    is_followed: bool = False  # by a reader that drains it

    @property
    def has_ended(self) -> bool:
        return self.state not in ("seeding", "running", "paused")


class CrawlEntry(LiveCrawl, kw_only=True):
    stored_options: str = msgspec.field(name="options")
    sites: int
    seeded: int  # the first so many sites; the others are only there for checks
    unfinished: int
    created: int
    now: int
    ended: int | None = None
    retried: int | None = None
    reason: Reason | None = None
    round: int = 0
    purpose: Purpose | None = None

    def options(self) -> Options:
        return Options.from_stored(self.stored_options)

    def limits(self) -> Limits:
        options, began = self.options(), self.retried or self.created
        return Limits(
            concurrency=options.concurrency,
            interval=1000 / options.rate if options.rate else 0,
            max_pages=options.max_pages,
            max_depth=options.max_depth,
            deadline=began + round(options.max_time * 1000) if options.max_time else None,
            ignore_robots=options.ignore_robots,
            sitemaps=options.sitemaps,
            skip_duplicates=options.skip_duplicates,
            content_limit=options.content_limit * 2**20 if options.keeps_content else None,
            dispatches_jobs=options.on_page is not None,
            round=self.round,
            purpose=self.purpose,
        )


class Placing(NamedTuple):
    site: str
    has_seeds: bool


class Pick(Struct):
    sites: list[str] = []
    unfinished: int = 0
    version: int = 0
    wait: float = 0


class _Steps(Struct):
    step: int
    pages: dict[int, float] = {}
    mishaps: list[str] = []


class ChangedSites(Struct):
    begun: list[str] = []
    finished: list[str] = []


class Registry:
    """Every method is safe to repeat."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def create(self, name: str, crawl_id: str, options: Options) -> CrawlEntry:
        """Returns the crawl that has the name now, which may be an older one."""
        stored = msgspec.json.encode(options).decode()
        request = {"patience": SUBMIT_PATIENCE_MS, "calls_back": bool(options.on_done) or None}
        return self._crawl("create", name, crawl_id, options=stored, **request)

    def adjust(self, crawl: CrawlEntry, options: Options) -> CrawlEntry:
        """Has no effect if the crawl's options are no longer those of this entry."""
        before, after = crawl.stored_options, msgspec.json.encode(options).decode()
        return self._crawl("adjust", crawl.name, crawl.id, before=before, options=after)

    def assign_hosts(
        self, crawl: LiveCrawl, hosts: Sequence[Sequence[str]]
    ) -> list[Placing] | None:
        reply_type: Any = list[Placing] | None
        sites: list[Placing] | None = self._run(
            "place", reply_type, name=crawl.name, id=crawl.id, hosts=hosts
        )
        return sites

    def add_to_next_round(self, crawl: LiveCrawl, sites: Sequence[str]) -> bool:
        return self._run("summon", bool, name=crawl.name, id=crawl.id, sites=sites)

    def sites_with_content(self, crawl: LiveCrawl) -> list[str]:
        with self._store.plain_errors():
            told = dict(self._store.client.hscan_iter(keys.backlogs_of(crawl.name), count=1000))
        # Each has the bytes ever stored, and ever drained.
        sites = (site for site, totals in told.items() if len(set(totals.split())) > 1)
        return [site.decode() if isinstance(site, bytes) else site for site in sites]

    def claim_done_job(self, crawl: LiveCrawl, enqueued: bool) -> str:
        request = {"enqueued": enqueued, "patience": SUBMIT_PATIENCE_MS}
        return self._run("call_back", str, name=crawl.name, id=crawl.id, **request)

    def report_statistics(
        self,
        crawl: LiveCrawl,
        backlogs: Mapping[str, Backlog],
        pages: int = 0,
        over_ms: int = 0,
        mishaps: Sequence[str] = (),
    ) -> None:
        """Each mishap is a problem and a URL, with a space between."""
        news = {"backlogs": backlogs, "pages": pages, "over": over_ms, "mishaps": mishaps}
        self._run("tell", dict, name=crawl.name, id=crawl.id, **news)

    def activity(self, crawl: CrawlEntry) -> Activity:
        stored = self._run("activity", _Steps, name=crawl.name)
        elapsed, step = (crawl.ended or crawl.now) - crawl.created, stored.step
        while elapsed >= step * _MOST_STEPS:  # no page has come since they were last doubled
            step *= 2
        rates = [0.0] * (elapsed // step + 1)
        for number, pages in stored.pages.items():
            rates[min(number * stored.step // step, len(rates) - 1)] += pages * 1000 / step
        lines = (line.split(" ") for line in stored.mishaps)
        mishaps = [RecentError(int(ms) / 1000, url, problem) for ms, problem, url in lines]
        return Activity(crawl.created / 1000, step / 1000, [round(r, 2) for r in rates], mishaps)

    def register_sites(self, crawl: LiveCrawl, sites: Sequence[str]) -> CrawlEntry:
        return self._crawl("enlist", crawl.name, crawl.id, sites=sites, patience=SUBMIT_PATIENCE_MS)

    def get(self, name: str, crawl_id: str | None = None) -> CrawlEntry:
        return self._crawl("control", name, crawl_id)

    def control(self, crawl: LiveCrawl, command: Command) -> CrawlEntry:
        return self._crawl("control", crawl.name, crawl.id, command=command)

    def remove(self, crawl: LiveCrawl) -> None:
        self._run("forget", dict, name=crawl.name, id=crawl.id)

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._store.call("SMEMBERS", keys.NAMES))

    def sites(self, crawl: CrawlEntry, known: int = 0) -> list[str]:
        """Those that the entry counts, less the first so many."""
        key, sites = keys.sites_of(crawl.name), []
        for start in range(known, crawl.sites, _SITES_PER_READ):
            last = min(start + _SITES_PER_READ, crawl.sites) - 1
            sites += [site.decode() for site in self._store.call("LRANGE", key, start, last)]
        return sites

    def changed_sites(self, crawl: LiveCrawl, finished_known: int) -> ChangedSites:
        return self._run(
            "stirred", ChangedSites, name=crawl.name, known=finished_known, few=FEW_SITES
        )

    def live(self) -> list[LiveCrawl]:
        return self._run("live", list[LiveCrawl])

    def claim_sites(self, crawl: LiveCrawl, reports: Sequence[SiteReport], count: int) -> Pick:
        return self._run(
            "pick", Pick, name=crawl.name, id=crawl.id, reports=reports, count=count, few=FEW_SITES
        )

    def announce(self, worker: WorkerStatus, lease_ms: int) -> None:
        description = msgspec.json.encode(worker).decode()
        self._run("workers", dict, worker=worker.id, description=description, lease_ms=lease_ms)

    def withdraw(self, worker_id: str) -> None:
        self._run("workers", dict, worker=worker_id)

    def workers(self) -> list[WorkerStatus]:
        heard = self._run("workers", list[tuple[int, WorkerStatus]])
        workers = [msgspec.structs.replace(one, last_heartbeat=ms / 1000) for ms, one in heard]
        return sorted(workers, key=lambda worker: worker.id)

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
