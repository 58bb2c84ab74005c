"""The shared state above the sites: crawls, their agendas, and workers."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, TypeVar

import msgspec
from msgspec import Struct

from dcrawl._frontier import keys
from dcrawl._frontier.entries import ConsumerEntry, CrawlEntry, LiveCrawl, NeededReach
from dcrawl._frontier.messages import Backlog, SiteReport
from dcrawl._frontier.store import Store
from dcrawl._model.errors import DcrawlError, RedisFull, UnknownCrawl
from dcrawl._model.options import Options
from dcrawl._model.outcomes import has_failed, is_broken
from dcrawl._model.status import Activity, RecentError, WorkerStatus

T = TypeVar("T")

Command = Literal["start", "end_submit", "pause", "resume", "cancel", "delete"]

# Every worker stays on all sites of a crawl that has no more unfinished ones than this.
FEW_SITES = 16

# A submit that is silent for this long is taken for dead.
SUBMIT_TIMEOUT_MS = 15_000

# How long a crawl's expiry waits for one who is removing it, or reading its records.
_REMOVAL_MS = 30_000
_READING_MS = 15_000

_SITES_PER_READ = 5000
_MOST_STEPS = 240  # in a crawl's chart of pages a second


class DrainLease(Struct):
    reader: str
    since: int
    deadline: int


class HostAssignment(NamedTuple):
    site: str
    has_seeds: bool


class SiteClaim(Struct):
    """The sites that decide where the seeds of a host belong."""

    names: list[str]  # its own, and those of the sites that would include it
    twin: str
    inner: list[str]  # hosts that its own would include


class Placement(Struct):
    site: str
    is_new: bool = False
    was_listed: bool = True
    twin: str | None = None  # a site, which may have adopted the new one's host
    inner: str | None = None  # a site that it would overlap, so that it was not listed


class ClaimedSites(Struct):
    sites: list[str] = []
    unfinished: int = 0
    revision: int = 0
    wait: float = 0  # ms until another site is due
    to_reopen: dict[str, int] = {}  # reported sites, with the generation that each is to begin


class ChangedSites(Struct):
    begun: list[str] = []
    finished: list[str] = []


class _StoredActivity(Struct):
    step: int
    pages: dict[int, float] = {}
    errors: list[str] = []


class Registry:
    """Runs the scripts in `lua/registry/`, which describe each method. Each is safe to repeat."""

    def __init__(self, store: Store) -> None:
        self._store = store

    # Crawls

    def create(
        self, name: str, crawl_id: str, options: Options, reach: NeededReach | None = None
    ) -> CrawlEntry:
        """Return the crawl that has the name now, which may be an older one."""
        return self._run_for_entry(
            "create_crawl",
            name,
            crawl_id,
            options=options.to_stored(),
            first_exclusions=msgspec.json.encode(options.exclude).decode(),
            crawl_version=options.crawl_version,
            spider=options.spider,
            pool=options.pool,
            reach=reach and msgspec.json.encode(reach).decode(),
            expire=options.expire and round(options.expire * 1000),
            calls_back=bool(options.on_done) or None,
            timeout=SUBMIT_TIMEOUT_MS,
        )

    def get(self, name: str, crawl_id: str | None = None) -> CrawlEntry:
        return self._run_for_entry("control_crawl", name, crawl_id)

    def control(self, crawl: LiveCrawl, command: Command) -> CrawlEntry:
        return self._run_for_entry("control_crawl", crawl.name, crawl.id, command=command)

    def retry(self, crawl: CrawlEntry, options: Options | None) -> CrawlEntry:
        """Begin the next round of a crawl that has run out, with new options if any are given."""
        changes = _fields_for(options) | _spider_change(crawl, options) if options else None
        return self._run_for_entry(
            "control_crawl", crawl.name, crawl.id, command="retry", changes=changes
        )

    def adjust(self, crawl: CrawlEntry, options: Options) -> CrawlEntry:
        """Replace the options, unless they are no longer those of this entry."""
        return self._run_for_entry("adjust_crawl", crawl.name, crawl.id, **_change(crawl, options))

    def reopen(
        self, crawl: CrawlEntry, sites: Sequence[str], options: Options | None = None, **how: bool
    ) -> CrawlEntry:
        """Put the sites on the agenda again, and replace the options as `adjust` does."""
        request = _change(crawl, options) if options else {"changes": _first_exclusions(crawl)}
        return self._run_for_entry(
            "reopen_sites", crawl.name, crawl.id, sites=sites, **request, **how
        )

    def upgrade(self, crawl: LiveCrawl, version: int) -> str | None:
        """Raise the crawl's version, or return the id of an older worker that is in the way."""
        reply_type: Any = str | None
        worker: str | None = self._run_on(crawl, "upgrade_crawl", reply_type, crawl_version=version)
        return worker

    def remove(self, crawl: LiveCrawl) -> None:
        self._run_on(crawl, "remove_crawl", dict)

    def claim_expired(self, name: str | None, consumed_end: int | None = None) -> CrawlEntry | None:
        reply_type: Any = CrawlEntry | None
        entry: CrawlEntry | None = self._run(
            "claim_expired", reply_type, name=name, ms=_REMOVAL_MS, consumed_end=consumed_end
        )
        return entry

    def postpone_expiry(self, crawl: LiveCrawl) -> None:
        self._run_on(crawl, "postpone_expiry", dict, ms=_READING_MS)

    def names(self) -> list[str]:
        return sorted(name.decode() for name in self._store.call("SUNION", *keys.NAME_SETS))

    def live(self) -> list[LiveCrawl]:
        return self._run("list_live_crawls", list[LiveCrawl])

    def ends(self) -> dict[str, str]:
        return self._run("list_ends", dict[str, str])

    def claim_done_job(self, crawl: LiveCrawl, enqueued: bool) -> str:
        timeout = SUBMIT_TIMEOUT_MS
        return self._run_on(crawl, "claim_done_job", str, enqueued=enqueued, timeout=timeout)

    def lease_drain(self, crawl: LiveCrawl, reader: str, since: int | None, ms: int) -> DrainLease:
        return self._run_on(crawl, "lease_drain", DrainLease, reader=reader, since=since, ms=ms)

    def set_consumer(
        self, crawl: LiveCrawl, name: str, consumer: ConsumerEntry | None, forgets: bool = False
    ) -> CrawlEntry:
        request = {"consumer_name": name, "consumer": consumer, "forgets": forgets}
        return self._run_for_entry("set_consumer", crawl.name, crawl.id, **request)

    def lane(self, crawl: LiveCrawl, lane: int, move_to: int = 0) -> int:
        """Return the turn that a chain of RQ jobs has reached."""
        return self._run_on(crawl, "advance_lane", int, lane=lane, turn=move_to)

    # Their sites

    def register_sites(
        self,
        crawl: LiveCrawl,
        sites: Sequence[str],
        *,
        first: int,
        ready: int,
        total: int,
        may_time_out: bool = True,
    ) -> CrawlEntry:
        timeout = SUBMIT_TIMEOUT_MS if may_time_out else None
        request = {"sites": sites, "first": first, "ready": ready, "total": total}
        return self._run_for_entry(
            "register_sites", crawl.name, crawl.id, timeout=timeout, **request
        )

    def sites(self, crawl: CrawlEntry, known: int = 0) -> list[str]:
        """Return the sites that the entry counts, less the first `known`."""
        key, sites = keys.sites_of(crawl.name), []
        for start in range(known, crawl.sites, _SITES_PER_READ):
            last = min(start + _SITES_PER_READ, crawl.sites) - 1
            sites += [site.decode() for site in self._store.call("LRANGE", key, start, last)]
        return sites

    def first_site(self, crawl: LiveCrawl) -> str | None:
        site: bytes | None = self._store.call("LINDEX", keys.sites_of(crawl.name), 0)
        return site.decode() if site else None

    def changed_sites(
        self, crawl: LiveCrawl, finished_known: int, turn: int | None
    ) -> ChangedSites:
        request = {"known": finished_known, "turn": turn, "few": FEW_SITES}
        return self._run_on(crawl, "list_changed_sites", ChangedSites, **request)

    def claim_sites(
        self, crawl: LiveCrawl, reports: Sequence[SiteReport], count: int
    ) -> ClaimedSites:
        return self._run_on(
            crawl, "claim_sites", ClaimedSites, reports=reports, count=count, few=FEW_SITES
        )

    def assign_hosts(
        self, crawl: LiveCrawl, hosts: Sequence[Sequence[str]]
    ) -> list[HostAssignment] | None:
        reply_type: Any = list[HostAssignment] | None
        sites: list[HostAssignment] | None = self._run_on(
            crawl, "assign_hosts", reply_type, hosts=hosts
        )
        return sites

    def list_added_sites(
        self, crawl: LiveCrawl, claims: Sequence[SiteClaim]
    ) -> list[Placement] | None:
        reply_type: Any = list[Placement] | None
        placed: list[Placement] | None = self._run_on(
            crawl, "list_added_sites", reply_type, claims=claims
        )
        return placed

    def add_to_next_round(
        self, crawl: LiveCrawl, sites: Sequence[str], are_due: bool = False
    ) -> bool:
        return self._run_on(crawl, "add_to_next_round", bool, sites=sites, are_due=are_due)

    def sites_with_content(self, crawl: LiveCrawl) -> list[str]:
        with self._store.plain_errors():
            backlogs = dict(self._store.client.hscan_iter(keys.backlogs_of(crawl.name), count=1000))
        # Each value has two totals: the bytes ever stored, and ever drained.
        sites = (site for site, totals in backlogs.items() if len(set(totals.split())) > 1)
        return [site.decode() if isinstance(site, bytes) else site for site in sites]

    # Their statistics

    def report_statistics(
        self,
        crawl: LiveCrawl,
        backlogs: Mapping[str, Backlog],
        pages: int = 0,
        over_ms: int = 0,
        errors: Sequence[str] = (),
    ) -> None:
        """Each error is a status or error code and a URL, with a space between."""
        figures = {"backlogs": backlogs, "pages": pages, "over": over_ms, "errors": errors}
        self._run_on(crawl, "report_statistics", dict, most_steps=_MOST_STEPS, **figures)

    def activity(self, crawl: CrawlEntry) -> Activity:
        stored = self._run_on(crawl, "read_activity", _StoredActivity)
        elapsed, step = (crawl.ended or crawl.now) - crawl.created, stored.step
        while elapsed >= step * _MOST_STEPS:  # no page has come since they were last doubled
            step *= 2
        rates = [0.0] * (elapsed // step + 1)
        for number, pages in stored.pages.items():
            rates[min(number * stored.step // step, len(rates) - 1)] += pages * 1000 / step
        lines = (line.split(" ") for line in stored.errors)
        errors = [RecentError(int(ms) / 1000, url, problem) for ms, problem, url in lines]
        retried = (crawl.retried or 0) / 1000
        errors = [error for error in errors if error.time > retried or _is_final(error.problem)]
        return Activity(crawl.created / 1000, step / 1000, [round(r, 2) for r in rates], errors)

    # Workers

    def announce(self, worker: WorkerStatus, lease_ms: int) -> bool:
        """Return whether any crawl has expired."""
        description = msgspec.json.encode(worker).decode()
        return self._run(
            "announce_worker", bool, worker=worker.id, description=description, lease_ms=lease_ms
        )

    def withdraw(self, worker_id: str) -> None:
        self._run("announce_worker", bool, worker=worker_id)

    def workers(self) -> list[WorkerStatus]:
        heard = self._run("list_workers", list[tuple[int, WorkerStatus]])
        workers = [msgspec.structs.replace(one, last_heartbeat=ms / 1000) for ms, one in heard]
        return sorted(workers, key=lambda worker: worker.id)

    def require_room(self) -> None:
        """Raise RedisFull if Redis is. It tries a write that changes nothing, to a missing key."""
        self._store.call("SET", keys.REGISTRY, "", "XX")

    def is_full(self) -> bool:
        try:
            self.require_room()
        except DcrawlError as error:  # it may also be a replica, or the user may only read
            return isinstance(error, RedisFull)
        return False

    def _run_for_entry(
        self, script: str, name: str, crawl_id: str | None, **request: object
    ) -> CrawlEntry:
        reply_type: Any = CrawlEntry | None
        entry: CrawlEntry | None = self._run(script, reply_type, name=name, id=crawl_id, **request)
        if entry is not None:
            return entry
        if crawl_id is None:
            raise UnknownCrawl(f"no crawl is named {name!r}")
        raise UnknownCrawl(f"crawl {name!r} is gone: it was deleted, or Redis lost its keys")

    def _run_on(self, crawl: LiveCrawl, script: str, reply_type: type[T], **request: object) -> T:
        return self._run(script, reply_type, name=crawl.name, id=crawl.id, **request)

    def _run(self, script: str, reply_type: type[T], **request: object) -> T:
        given = {name: value for name, value in request.items() if value is not None}
        given |= {"format": keys.FORMAT_VERSION, "channel": keys.WAKE_CHANNEL}
        reply = self._store.run(f"registry/{script}", (keys.FORMAT, keys.REGISTRY), given)
        return msgspec.json.decode(reply, type=reply_type, strict=False)


def _is_final(problem: str) -> bool:
    """Whether a retry leaves such a record alone. A rendered page may fail with status 200."""
    return is_broken(problem) and not has_failed(problem)


def _change(crawl: CrawlEntry, options: Options) -> dict[str, object]:
    changes = _fields_for(options) | _first_exclusions(crawl) | _raise(crawl, options)
    changes |= _spider_change(crawl, options) if crawl.retried else {}
    return {"before": crawl.stored_options, "changes": changes}


def _raise(crawl: CrawlEntry, options: Options) -> dict[str, str]:
    """Return the fields that tell sites of a raised limit: see rescan.lua."""
    before = crawl.options()
    if (options.max_pages, options.max_depth) == (before.max_pages, before.max_depth):
        return {}
    depth_raises = crawl.depth_raises + (options.max_depth != before.max_depth)
    return {"is_raised": "1", "depth_raises": str(depth_raises)}


def _first_exclusions(crawl: CrawlEntry) -> dict[str, str]:
    """Return the field that a crawl of the first release lacks, and needs once it is revised."""
    return {"first_exclusions": msgspec.json.encode(crawl.first_exclusions()).decode()}


def _spider_change(crawl: CrawlEntry, options: Options) -> dict[str, str]:
    before = crawl.options()
    is_same = (before.spider, before.args) == (options.spider, options.args)
    return {} if is_same else {"has_changed_spider": "1"}


def _fields_for(options: Options) -> dict[str, str]:
    return {"options": options.to_stored()} | ({"spider": options.spider} if options.spider else {})
