"""How a crawl or a worker stands at one moment."""

from typing import Literal

from msgspec import Struct

State = Literal["running", "paused", "done", "failed", "cancelled"]
Reason = Literal["no_seed_fetched", "submit_interrupted", "keys_lost"]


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
    notes: list[str] = []  # what went wrong with seeds
    sites: int = 0
    unfinished_sites: int = 0
    workers: int = 0  # alive, and willing to work on this crawl
    elapsed: float = 0.0  # seconds from the submit until now, or until the end

    @property
    def has_ended(self) -> bool:
        return self.state not in ("running", "paused")


class WorkerStatus(Struct, kw_only=True):
    id: str
    slots: int
    open: int  # requests
    finished: int  # pages, since it started
    crawls: list[str] | None = None  # the only ones that it works on

    def serves(self, crawl_name: str) -> bool:
        return self.crawls is None or crawl_name in self.crawls
