"""What the registry holds of each crawl."""

from typing import Literal

import msgspec
from msgspec import Struct, field

from dcrawl._frontier.messages import Limits
from dcrawl._model.errors import UnsupportedCrawl
from dcrawl._model.options import CRAWL_VERSION, Options
from dcrawl._model.status import Reason, WorkerStatus
from dcrawl._version import __version__

CrawlState = Literal["seeding", "running", "paused", "done", "failed", "cancelled", "deleting"]


class LiveCrawl(Struct, kw_only=True):
    """What a worker polls of each crawl."""

    name: str
    id: str  # new at every submit, so that a name can be used again
    state: CrawlState
    crawl_version: int = 1  # the lowest whose workers can do this crawl right
    revision: int = field(default=0, name="version")  # goes up with new options or a new round
    backlog: int = 0  # bytes of content in Redis, as last reported
    is_followed: bool = False  # by a reader that drains its content
    spider: str | None = None  # these two repeat its options, which are too long to poll
    pool: str | None = None

    @property
    def has_ended(self) -> bool:
        return self.state not in ("seeding", "running", "paused")

    def is_for(self, worker: WorkerStatus) -> bool:
        """Whether the worker serves the crawl's name and pool, and has its spider."""
        has_spider = self.spider is None or bool(worker.spiders_for(self.spider))
        return has_spider and worker.serves(self.name, self.pool)

    def can_be_done_by(self, worker: WorkerStatus) -> bool:
        # The first release never sees a crawl of a later version, so cannot list it as unsupported.
        is_known = self.crawl_version <= worker.crawl_version
        return is_known and self.name not in worker.unsupported and self.is_for(worker)


class NeededReach(Struct, omit_defaults=True):
    """What a worker must be able to reach over HTTP, to help a crawl that has one of its own."""

    private_addresses: bool = False
    machine: str | None = None  # the hostname of the one whose loopback the crawl needs
    proxy: bool = False  # from the environment
    roots: bool = False  # trusted certificates that the environment names


class ConsumerEntry(Struct, omit_defaults=True):
    output: str | None = None  # the path or URL that an export writes to, without a password
    has_parts: bool = False  # that is a folder of parts, from which whole records can be read


class CrawlEntry(LiveCrawl, kw_only=True):
    """A crawl's hash in the registry. Times are Redis's, in milliseconds."""

    stored_options: str = field(name="options")
    stored_first_exclusions: str | None = field(default=None, name="first_exclusions")
    stored_reach: str | None = field(default=None, name="reach")
    stored_consumers: str | None = field(default=None, name="consumers")
    may_have_forgotten: bool = False  # it has had a consumer that forgets
    sites: int
    seeded: int  # the first so many sites, which came with its submit
    added: int = 0  # of the others, those that have seeds; the rest are only there for checks
    to_seed: int = 0  # further sites, which its submit has not added
    unfinished: int
    unvisited: int = 0  # sites that no worker has been to; only `register_sites` counts them
    created: int
    now: int
    ended: int | None = None
    progressed: int | None = None  # when a worker last reported a finished page
    retried: int | None = None
    paused: int | None = None  # when the present pause began; the first release does not note it
    idle: int = 0  # how long it was paused before that, or lay ended until it went on
    expire: int | None = None  # how long after its end it is removed
    reopened: int | None = None  # when more seeds or a raised limit last took back its end
    is_raised: bool = False  # --max-pages or --max-depth has been
    depth_raises: int = 0
    has_reopened: bool = False  # only from `reopen`, if that has taken effect
    is_held: bool = False  # by its submit, which has more sites to add
    has_changed_spider: bool = False  # a retry has gone on with another version or other args
    reason: Reason | None = None
    round: int = 0
    purpose: str | None = None  # of the round: "checks", "retry", or "pages" once it is reopened
    assets_round: int | None = None  # in this round of checks, links wait for the next

    @property
    def is_being_submitted(self) -> bool:
        return self.state == "seeding" or (self.is_held and not self.has_ended)

    @property
    def is_being_retried(self) -> bool:
        return self.purpose == "retry" and not self.has_ended

    @property
    def has_run_out(self) -> bool:
        """Whether it has ended for lack of work, and was not stopped."""
        return self.state == "done" or self.reason == "no_seed_fetched"

    @property
    def can_be_reopened(self) -> bool:
        """Whether it can take more seeds, or a higher limit."""
        return not self.has_ended or self.has_run_out

    @property
    def paused_for(self) -> int:
        return self.now - self.paused if self.state == "paused" and self.paused else 0

    @property
    def may_have_expired(self) -> bool:
        """Whether its --expire has run out, or its removal has begun. A reader can put that off."""
        if self.expire is None or self.ended is None:
            return False
        return self.state == "deleting" or self.ended + self.expire <= self.now

    def options(self) -> Options:
        """Return the crawl's options, or raise UnsupportedCrawl."""
        if self.crawl_version > CRAWL_VERSION:
            raise UnsupportedCrawl(
                f"the crawl has version {self.crawl_version}, and dcrawl {__version__} knows"
                f" versions up to {CRAWL_VERSION}: upgrade dcrawl"
            )
        return Options.from_stored(self.stored_options)

    def first_exclusions(self) -> tuple[str, ...]:
        """Return the --exclude patterns that the crawl is known to have been submitted with."""
        if self.stored_first_exclusions is None:  # the first release did not store them
            return () if self.revision else self.options().exclude
        return msgspec.json.decode(self.stored_first_exclusions, type=tuple[str, ...])

    def reach(self) -> NeededReach | None:
        return (
            msgspec.json.decode(self.stored_reach, type=NeededReach) if self.stored_reach else None
        )

    def consumers(self) -> dict[str, ConsumerEntry]:
        """Return the named readers for which records are kept."""
        return msgspec.json.decode(self.stored_consumers or "{}", type=dict[str, ConsumerEntry])

    def deadline(self) -> int | None:
        """Return when its --max-time is over."""
        began = max(self.created, self.retried or 0, self.reopened or 0)
        max_time = self.options().max_time
        return began + round(max_time * 1000) if max_time else None

    def limits(self) -> Limits:
        """A paused crawl has no deadline: it keeps its queue, as it may be given more time."""
        options = self.options()
        return Limits(
            concurrency=options.concurrency,
            interval=options.interval_ms,
            max_pages=options.max_pages,
            max_depth=options.max_depth,
            is_raised=self.is_raised,
            depth_raises=self.depth_raises,
            deadline=None if self.state == "paused" else self.deadline(),
            patience=round(options.patience * 1000),
            ignore_robots=options.ignore_robots,
            sitemaps=options.sitemaps,
            skip_duplicates=options.skip_duplicates,
            content_limit=options.content_limit * 2**20 if options.keeps_content else None,
            dispatches_jobs=options.on_page is not None,
            consumers=tuple(self.consumers()),
            exclusions=options.exclude,
            prefer=options.prefer,
            indexed=bool(options.prefer or options.spider),
            revision=self.revision,
            round=self.round,
            purpose=self.purpose,
            only_assets=self.round == self.assets_round,
        )
