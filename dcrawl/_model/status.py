"""How a crawl or a worker stands at one moment."""

from collections import Counter
from collections.abc import Callable, Mapping
from typing import Literal

from msgspec import Struct

State = Literal["running", "paused", "done", "failed", "cancelled"]
Reason = Literal["no_seed_fetched", "submit_interrupted", "keys_lost"]
Verdict = Literal["unfinished", "complete", "moved", "partial", "cut", "blocked", "unreachable"]
Limiter = Literal[
    "no_workers",  # none with the crawl's spider and pool
    "unsupported",  # the live workers are too old for the crawl, or would finish it wrongly
    "no_browser",
    "content",  # it has reached --content-limit, and no reader drains it
    "handlers",  # their jobs have piled up
    "failed_jobs",  # so have those that failed for good
    "redis_full",
    "archive",  # it cannot be written
    "retry_after",
    "pushback",  # 429, 503, a run of errors, or an outage
    "proxies",  # every one fails
    "crawl_delay",
    "rate",
    "concurrency",
    "workers",  # too few
]
# Under these the crawl makes no progress until somebody acts.
NEEDS_A_WORKER = "no_workers", "unsupported", "no_browser"
STANDSTILLS = *NEEDS_A_WORKER, "content", "handlers", "failed_jobs", "redis_full", "archive"

# The troubles of a worker that have a limiter of their own.
HANDLERS_LAG = "jobs for --on-page have piled up in Redis"
HANDLERS_FAIL = "failed jobs for --on-page have piled up in Redis"
REDIS_IS_FULL = "Redis is full"


class Status(Struct, kw_only=True):
    """`scheduled` is always the sum of `queued`, `in_flight` and `finished`."""

    name: str
    id: str  # tells it from an earlier crawl of that name
    state: State
    reason: Reason | None = None  # why it failed
    scheduled: int = 0
    queued: int = 0
    in_flight: int = 0
    finished: int = 0
    statuses: dict[str, int] = {}  # finished pages, by HTTP status
    errors: dict[str, int] = {}  # finished pages, by error code
    skipped: dict[str, int] = {}  # distinct URLs that a rule kept out, by reason
    cut: dict[str, int] = {}  # pages that were read only in part, by the limit that they passed
    sitemaps: dict[str, int] = {}  # files: "read", or what was wrong with them
    deepest: int = 0  # the greatest depth that a URL was found at
    crowded: str | None = None  # a URL whose path has been found with very many queries
    held_for: float = 0.0  # seconds until the longest Retry-After is over
    slowed_sites: int = 0  # whose hosts have pushed back, and are asked more slowly for now
    away_sites: int = 0  # that have stopped answering, and are waited for
    notes: list[str] = []  # what went wrong with seeds
    sites: int = 0
    unfinished_sites: int = 0
    workers: int = 0  # alive, and able to work on this crawl
    elapsed: float = 0.0  # seconds from the submit until now, or until the end
    idle: float = 0.0  # those of them in which it was paused, or had ended before it went on
    time_left: float | None = None  # seconds until --max-time, unless it has ended
    created_at: str = ""  # these three are ISO 8601, in UTC
    progressed_at: str | None = None  # when it last finished a page
    ended_at: str | None = None
    pool: str | None = None
    usable_slots: int = 0  # requests that its queues and limits would allow to be open now
    rate: float = 0.0  # pages a second, over the last few seconds
    limited_by: Limiter | None = None
    limited_because: str | None = None  # the same in plain words
    checks: dict[str, int] = {}  # external links and assets, by HTTP status or error code
    script_shells: int = 0  # pages that are empty until their scripts run, and were not rendered
    unread_documents: int = 0  # that a crawl with --content has left, for want of --documents
    selector_missed: int = 0  # pages on which no --content-selector matched
    harmless_misses: int = 0  # rendered pages whose `missing_resources` leave no gap
    not_modified: int = 0  # pages that were taken over from the earlier result
    handled: dict[str, int] = {}  # those of `statuses` from 400 up that a handler has dealt with
    items: int = 0  # that the spider has yielded
    stray_follow: str | None = None  # the URL of a Follow that left the scope; `skipped` has all
    late_follows: int = 0  # that came after a plain link to their URL had its record
    late_follow: str | None = None  # the URL of one
    content_bytes: int = 0  # waiting in Redis
    drained: int = 0  # records whose content has left Redis
    forgotten: int = 0  # records that have left Redis
    kept_for: list[str] = []  # its consumers, if it is still there although --expire is over
    retryable: int = 0  # URLs that `dcrawl retry` would queue now
    jobs_waiting: int = 0  # for handlers: queued, running, or pausing before another try
    jobs_failed: int = 0  # at every try
    verdicts: dict[str, int] = {}  # once it has ended: its sites, by verdict
    gaps: dict[str, str] = {}  # then also, for the first 20 sites that lack something, the `detail`

    @property
    def are_sites_complete(self) -> bool:
        return self.state == "done" and set(self.verdicts) - {"moved"} == {"complete"}

    @property
    def is_complete(self) -> bool:
        # Checks on other hosts count for no site, but may be cut short or run out of time too.
        lacks_checks = bool(self.cut) or "max_time" in self.skipped
        return self.are_sites_complete and not lacks_checks

    @property
    def unhandled(self) -> dict[str, int]:
        """`statuses` without those in `handled`."""
        return dict(Counter(self.statuses) - Counter(self.handled))

    @property
    def has_ended(self) -> bool:
        return self.state not in ("running", "paused")


def count_matching(counts: Mapping[str, int], matches: Callable[[str], bool]) -> int:
    """Add up the counts whose codes match, as in `count_matching(status.statuses, is_gone)`."""
    return sum(count for code, count in counts.items() if matches(code))


class SiteStatus(Struct, kw_only=True):
    """One row of a crawl's table of sites. The counts are as in `Status`."""

    site: str  # its hostname
    verdict: Verdict
    detail: str | None = None  # what is missing and what to do, in plain words
    scheduled: int = 0
    queued: int = 0
    in_flight: int = 0
    finished: int = 0
    statuses: dict[str, int] = {}
    errors: dict[str, int] = {}
    skipped: dict[str, int] = {}
    moved_to: str | None = None  # the site that its seeds lead to, if it has no page of its own
    handled: dict[str, int] = {}


def spider_name(spider_id: str) -> str:
    return spider_id.partition("@")[0]


class WorkerStatus(Struct, kw_only=True):
    id: str
    slots: int
    open: int  # requests
    finished: int  # pages, since it started
    crawls: list[str] | None = None  # the only ones that it works on
    rates: dict[str, float] = {}  # pages a second by crawl, over the last few seconds
    busy: float = 0.0  # the share of a core that it has used in that time
    renders: bool = False  # it has a browser
    troubles: dict[str, str] = {}  # by crawl, what keeps it from working on it
    unsupported: list[str] = []  # crawls that it leaves alone; `troubles` says why
    last_heartbeat: float = 0.0  # seconds ago
    version: str = "0.1.0"  # of dcrawl; the first release reports neither this nor the next
    crawl_version: int = 1  # the highest that it knows
    spiders: list[str] = []  # each as NAME@VERSION
    pool: str | None = None
    has_html_parser: bool = False

    def serves(self, crawl_name: str, pool: str | None) -> bool:
        return pool == self.pool and (self.crawls is None or crawl_name in self.crawls)

    def spiders_for(self, wanted: str) -> list[str]:
        """Return those of its spiders that are this NAME@VERSION, or any version of this NAME."""
        return [spider for spider in self.spiders if wanted in (spider, spider_name(spider))]


class Overview(Struct):
    crawls: list[Status]
    workers: list[WorkerStatus]


class RecentError(Struct):
    """A page that failed, or that was answered with 400 or above."""

    time: float  # Unix time
    url: str
    problem: str  # the error code or HTTP status


class Activity(Struct):
    """How a crawl has gone so far. It is approximate: a dead worker's last second is missing."""

    began: float  # Unix time
    step: float  # seconds; it doubles as the crawl goes on, so that there are at most 240 rates
    rates: list[float]  # pages a second in each step. The last one may still grow.
    mishaps: list[RecentError]  # the latest 50, newest first


class SeedRedirect(Struct):
    """One step of a seed's redirects, under --follow-seed-redirects."""

    target: str
    site: str  # that has the target


class SiteInfo(Struct, omit_defaults=True):
    """What a site knows beside its records. It takes this to say why a URL has no record."""

    has_twin: bool = False  # a seed redirected to its `www.` twin, which thus joined the site
    robots: dict[str, bytes] = {}  # by origin; in a large crawl, only if it kept URLs out
    unavailable_robots: dict[str, int] = {}  # by origin, the status that forbade everything
    sitemaps: dict[str, bytes] = {}  # by URL, the pages that it lists: one a line, in Zstandard
    sitemaps_read: int = 0  # how many, by this run or by one that it goes on from
    lifted_exclusions: list[str] = []  # patterns that may have skipped URLs before they were lifted
    ignores_links: bool = False  # its spider has `follow_links=False`
    seed_redirects: dict[str, SeedRedirect] = {}  # by URL
