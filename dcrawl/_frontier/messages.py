"""What Python and the site scripts say to each other, apart from the commits in commits.py.

Times are in milliseconds. A field at its default is left out of the JSON, where Lua reads it as
nil.
"""

from typing import Any, Literal

from msgspec import UNSET, Struct, UnsetType

from dcrawl._frontier.commits import Ack, Commit, Reach, SitemapList

Backlog = tuple[int, int]  # bytes of content that a site has ever stored, and ever drained
SiteState = Literal["seeding", "running", "done", "damaged", "gone"]


class SiteSpec(Struct):
    """What workers and readers need to know of a site's seeds."""

    roots: list[str] = []
    may_adopt_twin: bool = False
    is_secure: bool = False  # all its seeds are https
    is_foreign: bool = False  # it has no seeds, and is only there for checks
    origin: str | UnsetType = UNSET  # of its first seed; only stored for a spider, which may log in
    meta: dict[str, Any] | UnsetType = UNSET  # of its first seed that has any
    is_anonymous: bool | UnsetType = UNSET  # only redirects have led to it, so it gets no login


class SeedPart(Struct, omit_defaults=True):
    """Some of a site's seeds, for seeds.lua."""

    links: str
    sitemaps: SitemapList | None = None
    preferred: list[str] = []
    metas: dict[str, str] = {}  # by URL, as JSON; only for the sites that they may redirect to
    parent: str | None = None  # the URL on another site that redirects to them
    hops: int = 0
    widens: bool = False  # the site's scope, so that links which it has skipped may belong to it
    must_be_public: bool = False  # they are dropped if the site is at a private address


class Limits(Struct, omit_defaults=True):
    """What the scripts need to know of the crawl: chiefly the options that they enforce."""

    concurrency: int
    interval: float  # between two requests to the host
    max_pages: int | None = None
    max_depth: int | None = None
    is_raised: bool = False  # one of those two has been
    depth_raises: int = 0
    deadline: int | None = None
    patience: int = 0
    ignore_robots: bool = False
    sitemaps: bool = False
    skip_duplicates: bool = False
    content_limit: int | None = None  # bytes; only if records have content
    dispatches_jobs: bool = False
    consumers: tuple[str, ...] = ()
    exclusions: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    indexed: bool = False  # see index.lua
    revision: int = 0  # of the crawl's options
    round: int = 0
    purpose: str | None = None  # of the round, as in CrawlEntry
    only_assets: bool = False  # are checked in this round

    @property
    def may_need_rescan(self) -> bool:
        """Whether the crawl has a limit that can be raised, or has had one."""
        return self.is_raised or self.max_pages is not None or self.max_depth is not None


class PendingCheck(Struct, omit_defaults=True):
    """A link or an asset, on its way to the site of its host."""

    page_id: str  # the id that its URL has as a page, or "-" if it goes on with cookies
    check_id: str  # and among the checks
    task: str
    reach: Reach  # of the site whose page or check has led to it
    # Its id among the assets, or among the links. With one, check_id is claimed only when it is
    # scheduled, so that the URL can wait as both.
    entry_id: str | None = None


class Exchange(Struct, omit_defaults=True):
    """A worker's commits for one site, and its request for more tasks."""

    site: str
    worker: str
    channel: str
    limits: Limits
    token: str
    lease_ms: int
    commits: list[Commit]
    open: int  # requests that the worker still has open to this site
    want: int  # leases and permits together
    previous: str | None = None  # the token before, if links were left out because of it
    cookie_version: int = 0
    rules_version: int = 0  # if the site's is higher, the exchange is rolled back
    brings_dictionary: bool = False  # as the last payload
    watch: bool = False  # wake the worker when there are new links
    is_idle: bool = False  # it holds nothing at all, and so can take a quarantined task
    reclaim: bool = False  # take back leases that have run out

    permits: int = 0  # for requests that have no lease: see permits.py
    origins: list[str] = []  # whose robots.txt those need
    renders: bool = False  # the worker has a browser
    can_dispatch: bool = False  # it can enqueue jobs for more records
    dispatched: int | None = None  # it has, for those before this position
    drains_dispatched: bool = False  # delete the content of records that have their job
    login_origin: str | None = None  # if the crawl's spider is to log in to the site
    login_pause: int = 0  # after its first failure


class LoginState(Struct, frozen=True):
    """What workers must know of a spider's login: see login.lua."""

    generation: int = 0  # how many logins there have been
    headers: str = "{}"  # those that the last one has added, as JSON
    failure: str | None = None  # why it was given up
    is_last_try: bool = False  # the reply's pages are to fail if they ask for a login again
    starting_cookies: str = ""  # one on each line, with the lease for a login


class Reply(Struct):
    state: SiteState
    fetched: int
    is_rolled_back: bool = False  # nothing was done: send the commits again, with all their links
    acks: list[Ack] = []  # one for each commit
    leases: list[str] = []
    follows: list[str] = []  # none, or for each lease the details of its Follow or ""
    permits: int = 0
    has_work: bool = False  # more tasks are ready for this worker
    has_quarantined: bool = False  # the next task runs alone; an idle worker has been given it
    wait: float = 0  # before asking again
    needs_exchange: bool = False  # at once, for work that needs no request
    is_out_of_time: bool = False
    to_dispatch: tuple[int, int] | None = None  # the position and number of records

    # What all workers must know of the site.
    round: int = 0
    generation: int = 0
    rules_version: int = 0  # goes up when its scope or the crawl's limits may have changed
    backlog: Backlog | None = None
    has_twin: bool = False
    has_dictionary: bool = False
    reach: Reach | None = None
    robots_version: int = 0
    cookie_version: int = 0
    cookies: list[str] = []  # all of them, if the version is not the worker's
    has_chain_cookies: bool = False  # some redirect has set cookies for its target alone
    good_url: str | None = None  # the last page that was answered with 200
    is_away: bool = False
    proxy_failure: str | None = None  # why it is away or was given up, if the proxies are at fault
    is_circuit_open: bool = False
    is_at_max_pages: bool = False
    login: LoginState = LoginState()


class RecordSummary(Struct):
    """What is kept of the records between two positions: see kept_links.py."""

    start: int
    end: int
    packed: bytes


class Acknowledged(Struct):
    """A site's answer to a reader that has saved some of its records."""

    is_done: bool  # or else there is more to delete
    forgotten: int
    backlog: Backlog
    loose_bodies: int  # entries of `bodies`, which could be packed
    bookmark: str = ""  # the consumer's, as it stands


class SiteReport(Struct):
    """What a worker tells the registry of a site that it has left."""

    site: str
    state: SiteState
    fetched: int = 0
    wait: int = 0
    round: int = 0
    generation: int = 0


class SiteCounts(Struct):
    """A site's counters. site.lua describes most of them."""

    state: SiteState
    scheduled: int
    queued: int
    in_flight: int
    finished: int
    fetched: int
    records: int
    withdrawn: int
    dispatched: int
    failed: int
    checks: int  # waiting for the next round
    excluded: int
    awaiting_browser: int
    backlog: Backlog
    round: int
    round_start: int  # the position in its records at which that round began
    has_twin: bool
    crawl_delay: int
    deepest: int
    held_for: int
    away_for: int
    backoff: float
    forgotten: int = 0
    pages: int = 0  # those of the scheduled tasks that count towards max_pages
    depth_raises: int = 0  # those that it has caught up with
    has_added_seeds: bool = False
    has_seed_redirects: bool = False
    is_wider: bool = False
    moved_to: str | None = None
    generation: int = 0
    tallies: dict[str, int] = {}
    excluded_by: list[str] = []  # the patterns that were in force when it last looked
    crowded: str | None = None
    missing: dict[str, str] = {}  # by cause, a resource that a rendered page has lacked
    stray_follow: str | None = None
    late_follow: str | None = None
    login_failure: str | None = None
    proxy_failure: str | None = None
    note: str | None = None

    @property
    def content_bytes(self) -> int:
        return self.backlog[0] - self.backlog[1]
