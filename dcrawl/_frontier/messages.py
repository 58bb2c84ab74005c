"""What Python and the site scripts say to each other. Times are in milliseconds.

A field at its default is left out of the JSON, where Lua reads it as nil.
"""

from collections.abc import Iterable
from typing import Literal, Self, cast

from msgspec import UNSET, Struct, UnsetType, json, structs
from xxhash import xxh3_64_intdigest

from dcrawl._model.follow import FollowRequest, request_key, split_key
from dcrawl._model.page import CheckedAs
from dcrawl._web.cookies import Cookie

# A "resource" is requested with a permit, as by a rendered page. It is never stored.
TaskKind = Literal["page", "page:external", "page:asset", "robots", "sitemap", "login", "resource"]
Backlog = tuple[int, int]  # bytes of content that a site has ever stored, and ever drained
Reach = Literal["public", "private"]  # the kind of address that a site has
SiteState = Literal["seeding", "running", "done", "damaged", "gone"]
# health.lua explains these.
Health = Literal["fine", "throttle", "busy", "error", "silence", "away", "back", "up"]

# "duplicate": accepted, but its links were ignored, as another page has the same body.
# "refused": its lease had ended, or its page is to be requested again with a Follow.
Ack = Literal["accepted", "duplicate", "refused"]


def url_id(url: str, namespace: str = "") -> str:
    """Return a signed 64-bit hash, which Redis can pack. It is text, as Lua's numbers are doubles.

    Sitemaps, checks and skipped URLs are claimed in namespaces of their own.
    """
    return str(xxh3_64_intdigest((namespace + url).encode()) - 2**63)


def pack_links(urls: Iterable[str], namespace: str = "") -> str:
    return " ".join([f"{url_id(url, namespace)} {url}" for url in urls])


def pack_family(family: tuple[str, int] | None) -> str:
    """Return what follows the id of a URL that counts against the budget of a family."""
    return f":{url_id(family[0])}:{family[1]}" if family else ""


def pack_cookie(cookie: Cookie) -> str:
    return json.encode(cookie).decode()


class Task(Struct, frozen=True):
    """One request to be made. Its text is a stored format: see tasks.lua."""

    kind: TaskKind
    url: str
    depth: int = 0
    hops: int = 0  # redirects that led here
    seeded: bool = False  # it is a seed, or where one redirects to
    tries: int = 0  # so far
    losses: int = 0  # workers that were lost while they held it
    parent: str | None = None  # for robots.txt and a login, the origin that it is for
    request_hash: str | None = None  # the text has it in the URL's place, as part of the key
    follow: FollowRequest | None = None  # this is stored apart from the text: see follows.lua

    @property
    def key(self) -> str:
        return request_key(self.url, self.request_hash)

    @property
    def is_robots_or_sitemap(self) -> bool:
        return self.kind in ("robots", "sitemap")

    @property
    def checked_as(self) -> CheckedAs | None:
        return cast(CheckedAs, self.kind.partition(":")[2]) or None

    def from_scratch(self) -> Self:
        return structs.replace(self, tries=0, losses=0)

    @classmethod
    def of_lease(cls, lease: str, details: str = "") -> Self:
        _, kind, url, depth, hops, seeded, tries, losses, parent = lease.split(" ")
        numbers = int(depth), int(hops), seeded == "1", int(tries), int(losses)
        request_hash = None
        if "#" in lease:
            (url, request_hash), (parent, _) = split_key(url), split_key(parent)
        follow = json.decode(details, type=FollowRequest) if details else None
        found_on = None if parent == "-" else parent
        return cls(cast(TaskKind, kind), url, *numbers, found_on, request_hash, follow)

    def __str__(self) -> str:
        numbers = f"{self.depth} {self.hops} {self.seeded:d} {self.tries} {self.losses}"
        return f"{self.kind} {self.key} {numbers} {self.parent or '-'}"


class SiteSpec(Struct):
    """What a site's scope needs to know of its seeds."""

    roots: list[str] = []
    may_adopt_twin: bool = False
    is_secure: bool = False  # all its seeds are https
    is_foreign: bool = False  # it has no seeds, and is only there for checks
    origin: str | UnsetType = UNSET  # of its first seed; only stored for a spider, which may log in


class Limits(Struct, omit_defaults=True):
    """What the scripts need to know of the crawl: chiefly the options that they enforce."""

    concurrency: int
    interval: float  # between two requests to the host
    max_pages: int | None = None
    max_depth: int | None = None
    deadline: int | None = None
    patience: int = 0
    ignore_robots: bool = False
    sitemaps: bool = False
    skip_duplicates: bool = False
    content_limit: int | None = None  # bytes; only if records have content
    dispatches_jobs: bool = False
    exclusions: tuple[str, ...] = ()
    prefer: tuple[str, ...] = ()
    indexed: bool = False  # see index.lua
    revision: int = 0  # of the crawl's options
    round: int = 0
    purpose: str | None = None  # of a round after the first: "checks" or "retry"


class PendingCheck(Struct):
    """A link or an asset, on its way to the site of its host."""

    page_id: str  # the id that its URL has as a page
    check_id: str  # and among the checks
    task: str
    reach: Reach  # of the site whose page holds it


# Parts of commits


class LinkSource(Struct, omit_defaults=True):
    """The page or sitemap that a commit's links come from."""

    url: str
    id: str
    depth: int
    clicks: int  # that its links add to the depth: one, or none for a redirect
    hops: int  # redirects that lead to its links
    seeded: bool = False  # its link is where a seed redirects to
    adopts_twin: bool = False  # and that is on the site's `www.` twin
    body_id: str | None = None  # a hash, by which duplicates are found
    may_be_original: bool = False  # later pages with this body are duplicates of it


class OfferedFollow(Struct, omit_defaults=True):
    """A Follow on its way to follows.lua."""

    key: str
    id: str
    first_id: str  # only the first Follow for a request can claim this
    details: str  # the FollowRequest, as JSON
    changes_result: bool = False  # a plain link to its URL would not give the same record
    result_id: str | None = None  # claimed if its handler has made something of that record


class FollowList(Struct, omit_defaults=True):
    offered: list[OfferedFollow]
    skips: dict[str, list[str]]  # reason -> ids
    stray: str | None = None  # the URL of one that leaves the scope


class HostReport(Struct, omit_defaults=True):
    """What a request has shown of the site's host."""

    health: Health | None = None
    is_retry: bool = False
    retry_after: int | None = None
    reach: Reach | None = None
    cookies: dict[str, str] | None = None  # changes: see cookies.lua
    unrequested: bool = False  # the task needed no request, and gives back its turn


class SitemapList(Struct):
    links: str
    hops: int = 0
    parent: str = "-"  # what names them; a /sitemap.xml that is only guessed has none


class Redirect(Struct, omit_defaults=True):
    """A redirect, which may be one step of a round trip for a cookie: see redirects.lua."""

    target: str
    cookies_sent: str  # a hash of those sent with its request
    cookies_now: str  # and of those that its target would get now
    next_try: str | None = None  # its task, if it has a try left
    cookies: dict[str, str] | None = None  # those of its chain so far, as changes for cookies.lua


# Commits. Each tag names an action in commit.lua.


class Commit(Struct, tag_field="action", omit_defaults=True):
    """What became of a leased task."""

    lease: str
    host: HostReport | None = None
    note: str | None = None  # for the user: what went wrong with a seed
    login: int = 0  # the generation that its request was sent with


class ReportHost(Commit, tag="report_host"):
    """Sends the host report ahead, while the task goes on and keeps its lease."""


class CommitWithLinks(Commit, kw_only=True):
    source: LinkSource
    preferred: list[str] | None = None  # the keys of some of its Follows and links
    follows: FollowList | None = None
    links: str | None = None
    skips: dict[str, list[str]] | None = None  # reason -> ids
    unskips: dict[str, list[str]] | None = None  # the same, for URLs that are followed after all
    excluded: dict[str, bool] | None = None  # the ids of those links that are to be set aside
    sitemaps: SitemapList | None = None  # those of an index, or the page itself if it is one


class AddLinks(CommitWithLinks, tag="add_links", kw_only=True):
    """Sends some of very many links ahead. The task keeps its lease."""


class FinishPage(CommitWithLinks, tag="finish_page", kw_only=True):
    """Stores the payload: a record, and then its content."""

    tallies: list[str] | None = None  # the first says how it ended
    fetched: bool = False
    content_size: int | None = None
    items: int | None = None  # how many the record has, if any
    followed: bool = False  # it was requested with its Follow
    mark: str | None = None  # an id to claim, for Follows that come later: see OfferedFollow
    retry_task: str | None = None  # what `retry` is to queue, if it has failed
    refusal: Literal["expected", "unexpected"] | None = None  # see records.lua
    redirect: Redirect | None = None
    family: str | None = None  # only when a record is restored
    check_id: str | None = None  # only when a check's record is restored


class FinishSitemap(CommitWithLinks, tag="finish_sitemap", kw_only=True):
    """The payload is the list of its pages."""

    tally: str | None = None
    retry_task: str | None = None  # what `retry` is to queue, if it could not be fetched


class FinishRobots(Commit, tag="finish_robots", kw_only=True):
    """The payload is a RobotsFile."""

    origin: str
    crawl_delay: int
    lifetime: int
    unanswered: bool
    sitemaps: SitemapList | None = None


class SkipSitemap(Commit, tag="skip_sitemap"):
    """Leaves a sitemap unread, since max_pages is reached. It comes back if there is room again."""


class Skip(Commit, tag="skip", kw_only=True):
    """Takes out of the crawl a page that robots.txt turns out to forbid."""

    reason: str
    id: str  # of its URL, in the reason's namespace
    retry_task: str | None = None  # what to queue if that robots.txt becomes available


class Exclude(Commit, tag="exclude", kw_only=True):
    """Sets a page aside until an exclusion is lifted."""

    revision: int  # of the options by which the worker decided this


class Requeue(Commit, tag="requeue", kw_only=True):
    task: str | None = None  # if it is to change
    delay: int | None = None


class AwaitBrowser(Commit, tag="await_browser"):
    """Leaves the task to a worker that has a browser."""


class FinishLogin(Commit, tag="finish_login", kw_only=True):
    cookies: dict[str, str] | None = None  # all that the site is to have, for cookies.lua
    headers: str | None = None  # as JSON
    failure: str | None = None  # why there are neither
    met_outage: bool = False


class Reject(Commit, tag="reject", kw_only=True):
    """Has a page that asks for a login wait for the next one."""

    why: str
    task: str | None = None  # a sitemap's next try, which waits in the queue instead


KEEP_THEIR_LEASE = ReportHost, AddLinks


# Exchanges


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
    is_circuit_open: bool = False
    is_at_max_pages: bool = False
    login: LoginState = LoginState()


class SiteReport(Struct):
    """What a worker tells the registry of a site that it has left."""

    site: str
    state: SiteState
    fetched: int = 0
    wait: int = 0
    round: int = 0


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
    tallies: dict[str, int] = {}
    excluded_by: list[str] = []  # the patterns that were in force when it last looked
    crowded: str | None = None
    stray_follow: str | None = None
    late_follow: str | None = None
    login_failure: str | None = None
    note: str | None = None

    @property
    def content_bytes(self) -> int:
        return self.backlog[0] - self.backlog[1]
