"""What Python and the site scripts say to each other. Times are in milliseconds.

A field at its default is left out of the JSON, where Lua reads it as nil.
"""

from collections.abc import Iterable
from typing import Literal, Self, cast

from msgspec import Struct, field, json
from xxhash import xxh3_64_intdigest

from dcrawl._model.page import CheckedAs
from dcrawl._web.cookies import Cookie

Kind = Literal["page", "page:external", "page:asset", "robots", "sitemap"]
Purpose = Literal["checks", "retry"]  # of a round after the first
Backlog = tuple[int, int]  # bytes of content that a site has ever stored, and ever drained
Reach = Literal["public", "private"]
SiteState = Literal["seeding", "running", "done", "damaged", "gone"]


def url_id(url: str, namespace: str = "") -> str:
    """A signed 64-bit hash, which Redis can pack. It travels as text: Lua's numbers are doubles.

    Sitemaps, and URLs that are kept out, are claimed in namespaces of their own.
    """
    return str(xxh3_64_intdigest((namespace + url).encode()) - 2**63)


def pack_links(urls: Iterable[str], namespace: str = "") -> str:
    return " ".join([f"{url_id(url, namespace)} {url}" for url in urls])


def pack_family(family: tuple[str, int] | None) -> str:
    """What follows the id of a URL that counts against the budget of a family."""
    return f":{url_id(family[0])}:{family[1]}" if family else ""


def pack_cookie(cookie: Cookie) -> str:
    return json.encode(cookie).decode()


class Task(Struct, frozen=True):
    """One request to be made."""

    kind: Kind
    url: str
    depth: int
    hops: int  # redirects that led here
    seeded: bool  # it is a seed, or where one redirects to
    tries: int  # so far
    losses: int  # workers that were lost while they held it
    parent: str | None  # for robots.txt, the origin that it speaks for

    @property
    def is_errand(self) -> bool:
        return self.kind in ("robots", "sitemap")

    @property
    def checked_as(self) -> CheckedAs | None:
        return cast(CheckedAs, self.kind.partition(":")[2]) or None

    @classmethod
    def of_lease(cls, lease: str) -> Self:
        _, kind, url, depth, hops, seeded, tries, losses, parent = lease.split(" ")
        numbers = int(depth), int(hops), seeded == "1", int(tries), int(losses)
        return cls(cast(Kind, kind), url, *numbers, None if parent == "-" else parent)

    def __str__(self) -> str:
        numbers = f"{self.depth} {self.hops} {self.seeded:d} {self.tries} {self.losses}"
        return f"{self.kind} {self.url} {numbers} {self.parent or '-'}"


class SiteSpec(Struct):
    """What a site's scope needs to know of its seeds."""

    roots: list[str] = []
    may_adopt_twin: bool = False
    is_secure: bool = False  # all its seeds are https
    is_foreign: bool = False  # it has no seeds, and is only there for checks


class Limits(Struct, omit_defaults=True):
    """The crawl options that the scripts enforce."""

    concurrency: int
    interval: float  # between two requests to the host
    max_pages: int | None = None
    max_depth: int | None = None
    deadline: int | None = None
    ignore_robots: bool = False
    sitemaps: bool = False
    skip_duplicates: bool = False
    content_limit: int | None = None  # bytes; only if records have content
    dispatches_jobs: bool = False
    round: int = 0
    purpose: Purpose | None = None


class Source(Struct, omit_defaults=True):
    """The page that a result's links come from."""

    url: str
    id: str
    depth: int
    clicks: int  # that its links add to the depth: one, or none for a redirect
    hops: int  # redirects that lead to its links
    seeded: bool = False  # its link is where a seed redirects to


class RobotsNews(Struct):
    origin: str
    crawl_delay: int
    lifetime: int
    unanswered: bool


class MoreSitemaps(Struct):
    links: str
    hops: int
    parent: str


class Detour(Struct, omit_defaults=True):
    """A redirect, as a step of what may prove a round trip for a cookie."""

    target: str
    cookies_sent: str  # a hash of those sent with its request
    cookies_now: str  # and of those that its target would get now
    again: str | None = None  # its task, should it be worth a second try


class Check(Struct):
    """A link or an asset, on its way to the site of its host."""

    id: str
    claim: str  # its id among those that wait to be checked
    task: str
    reach: Reach = field(name="from")  # of the site whose page holds it


class Result(Struct, omit_defaults=True):
    """What became of a leased task."""

    lease: str
    action: Literal[
        "finish",  # a page: store the payload as its record
        "drop",  # a page that a rule keeps out after all
        "close",  # an errand that is done
        "retry",  # queue `task` in its place, after `delay`
        "defer",  # leave `task` to a worker with a browser
        "part",  # take these links, or this news of the host; more follows
    ]
    source: Source | None = None
    links: str | None = None
    skips: dict[str, list[str]] | None = None  # reason -> ids
    tallies: list[str] | None = None
    note: str | None = None
    task: str | None = None
    delay: int | None = None

    # Of a page.
    fetched: bool = False
    body_id: str | None = None
    may_be_original: bool = False
    adopts_twin: bool = False
    is_check: bool = False
    content_size: int | None = None  # of the payload's last part
    again: str | None = None  # its task, if it failed
    detour: Detour | None = None
    family: str | None = None  # only when it is restored

    # Of an errand.
    robots: RobotsNews | None = None  # the payload is the file
    sitemaps: MoreSitemaps | None = None

    # Of the host.
    health: Literal["fine", "throttle", "busy", "error", "silence"] | None = None
    is_first_try: bool = False
    hold: int | None = None  # it asked that nobody send a request for this long
    unrequested: bool = False
    reach: Reach | None = None
    cookies: dict[str, str] | None = None


class Exchange(Struct, omit_defaults=True):
    site: str
    worker: str
    channel: str
    limits: Limits
    token: str
    lease_ms: int
    results: list[Result]
    open: int  # requests that the worker still has open to this site
    want: int  # leases and permits together
    permits: int = 0  # for requests that pages in a browser wait to make
    origins: list[str] = []  # whose robots.txt those need
    renders: bool = False
    holds_back: bool = False  # lease nothing
    can_hand_over: bool = False  # it can enqueue jobs for more records
    handed: int | None = None  # it has, for those before this position
    sheds: bool = False  # drain the content of records that are handed over
    previous: str | None = None  # the token before, if links were left out on the strength of it
    cookie_version: int = 0
    brings_dictionary: bool = False  # as the last payload
    watch: bool = False  # wake the worker when there are new links
    idle: bool = False  # it holds nothing at all, and so can take a suspect
    reclaim: bool = False  # take back leases that have run out


class Reply(Struct):
    state: SiteState
    fetched: int
    round: int = 0
    backlog: Backlog | None = None
    has_twin: bool = False
    has_dictionary: bool = False
    reach: Reach | None = None
    robots_version: int = 0
    cookie_version: int = 0
    cookies: list[str] = []  # all of them, if the version is not the worker's
    given_up: bool = False
    is_full: bool = False  # max_pages has turned a URL away
    forgotten: bool = False  # nothing was done: send the results again, with all their links
    verdicts: list[Literal["taken", "duplicate", "refused"]] = []
    leases: list[str] = []
    permits: int = 0
    handover: tuple[int, int] | None = None  # the position and number of records
    is_out_of_time: bool = False
    has_chores: bool = False  # for which it needs another exchange
    alone: bool = False  # the one lease is a suspect: run nothing beside it
    come_idle: bool = False  # a suspect is next
    has_work: bool = False
    wait: float = 0


class SiteReport(Struct):
    """A worker's word to the registry on a site that it has left."""

    site: str
    state: SiteState
    fetched: int = 0
    wait: int = 0
    round: int = 0


class SiteCounts(Struct):
    state: SiteState
    scheduled: int
    queued: int
    in_flight: int
    finished: int
    fetched: int
    records: int
    withdrawn: int
    handed: int
    failed: int
    checks: int
    awaiting_browser: int
    backlog: Backlog
    round: int
    round_start: int  # the position in its records at which that began
    has_twin: bool
    crawl_delay: int
    deepest: int
    held_for: int
    backoff: float
    tallies: dict[str, int] = {}
    crowded: str | None = None
    note: str | None = None

    @property
    def content_bytes(self) -> int:
        return self.backlog[0] - self.backlog[1]
