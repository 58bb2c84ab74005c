"""What Python and the site scripts say to each other. Times are in milliseconds.

A field at its default is left out of the JSON, where Lua reads it as nil.
"""

from collections.abc import Iterable
from typing import Literal, Self, cast

from msgspec import Struct
from xxhash import xxh3_64_intdigest

Kind = Literal["page", "robots"]
SiteState = Literal["seeding", "running", "done", "damaged", "gone"]


def url_id(url: str, skipped_for: str = "") -> str:
    """A signed 64-bit hash, which Redis can pack. It travels as text: Lua's numbers are doubles."""
    return str(xxh3_64_intdigest((skipped_for + url).encode()) - 2**63)


def pack_links(urls: Iterable[str]) -> str:
    return " ".join([f"{url_id(url)} {url}" for url in urls])


class Task(Struct, frozen=True):
    """One request to be made."""

    kind: Kind
    url: str
    depth: int
    hops: int  # redirects that led here
    tries: int  # so far
    losses: int  # workers that were lost while they held it
    parent: str | None  # for robots.txt, the origin that it speaks for

    @classmethod
    def of_lease(cls, lease: str) -> Self:
        _, kind, url, depth, hops, tries, losses, parent = lease.split(" ")
        numbers = int(depth), int(hops), int(tries), int(losses)
        return cls(cast(Kind, kind), url, *numbers, None if parent == "-" else parent)

    def __str__(self) -> str:
        numbers = f"{self.depth} {self.hops} {self.tries} {self.losses}"
        return f"{self.kind} {self.url} {numbers} {self.parent or '-'}"


class Extent(Struct):
    """What a site's scope needs to know of its seeds."""

    roots: list[str] = []
    may_adopt_twin: bool = False


class Limits(Struct, omit_defaults=True):
    """The crawl options that the scripts enforce."""

    concurrency: int
    interval: float  # between two requests to the host
    max_pages: int | None = None
    max_depth: int | None = None
    deadline: int | None = None
    ignore_robots: bool = False
    skip_duplicates: bool = False


class Source(Struct):
    """The page that a result's links come from."""

    url: str
    id: str
    depth: int
    clicks: int  # that its links add to the depth: one, or none for a redirect
    hops: int  # redirects that lead to its links


class Result(Struct, omit_defaults=True):
    """What became of a leased task."""

    lease: str
    action: Literal[
        "finish",  # store the payload as its record
        "drop",  # a rule keeps it out after all
        "retry",  # queue `task` in its place, after `delay`
        "robots",  # store the payload as the robots.txt of `origin`
        "part",  # take these links; more follow
    ]
    source: Source | None = None
    links: str | None = None
    skips: dict[str, list[str]] | None = None  # reason -> ids
    adopts_twin: bool = False
    fetched: bool = False
    tally: str | None = None
    body_id: str | None = None
    may_be_original: bool = False
    task: str | None = None
    delay: int | None = None
    hold: int | None = None  # the host asked that nobody send a request for this long
    origin: str | None = None
    crawl_delay: int | None = None
    note: str | None = None


class Exchange(Struct, omit_defaults=True):
    site: str
    worker: str
    channel: str
    limits: Limits
    token: str
    lease_ms: int
    results: list[Result]
    open: int  # requests that the worker still has open to this site
    want: int
    previous: str | None = None  # the token before, if links were left out on the strength of it
    watch: bool = False  # wake the worker when there are new links
    idle: bool = False  # it holds nothing at all, and so can take a suspect
    reclaim: bool = False  # take back leases that have run out


class Reply(Struct):
    state: SiteState
    fetched: int
    has_twin: bool = False
    forgotten: bool = False  # nothing was done: send the results again, with all their links
    verdicts: list[Literal["taken", "duplicate", "refused"]] = []
    leases: list[str] = []
    alone: bool = False  # the one lease is a suspect: run nothing beside it
    come_idle: bool = False  # a suspect is next
    has_work: bool = False
    wait: float = 0


class Report(Struct):
    """A worker's word to the registry on a site that it has left."""

    site: str
    state: SiteState
    fetched: int = 0
    wait: int = 0


class SiteCounts(Struct):
    state: SiteState
    scheduled: int
    queued: int
    in_flight: int
    finished: int
    fetched: int
    records: int
    tallies: dict[str, int] = {}
    note: str | None = None
