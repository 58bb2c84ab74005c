"""The hooks at which a feature plugs into the worker. The features are in `extensions/`."""

from collections.abc import Callable, Sequence

from dcrawl._frontier.messages import Exchange, Reply
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.outbox import Outcome


class Extension:
    """One feature's part in one crawl. It overrides only the hooks that it needs.

    `on_request`, `before_exchange` and the three hooks that hold work back may call Redis. If that
    raises, they are called again later. The async hooks must not call Redis, but they may wait for
    a `Pending`.
    """

    # Why it holds work back, if the user should know. The heartbeat's thread reads this.
    trouble: str | None = None

    def __init__(self, crawl: CrawlContext) -> None:
        self.crawl = crawl

    # The steps of a task

    def on_request(self, attempt: Attempt) -> None:
        """Change `attempt.request` before it is sent."""

    async def before_send(self, attempt: Attempt) -> None:
        """The same, for a change that takes time. It also sees the probes of outages.py."""

    def on_response(self, attempt: Attempt) -> None:
        """See every response: also those that are retried, and those that are no page."""

    async def on_page(self, attempt: Attempt) -> None:
        """Change or replace `attempt.page`, the record, before it is committed."""

    async def before_commit(self, attempt: Attempt) -> None:
        """Wait for whatever must be finished before the task's outcome is committed."""

    async def log_in(self, attempt: Attempt) -> None:
        """Do a login's task, which has none of the steps above, and raise EndAttempt."""

    # The exchange with Redis

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        """Add to the exchange, or do what must be done before these outcomes are committed."""

    def after_exchange(self, site: SiteContext, reply: Reply) -> None:
        """See the reply, while `site.reply` is still the one before."""

    # Holding work back

    def holds_back(self) -> bool:
        """Return True if the worker must lease nothing more of this crawl for now."""
        return False

    def needs_exchanges(self) -> bool:
        """Return True if it has work to do at the sites even while leasing is held back."""
        return False

    def limit_tasks(self, site: SiteContext, most: int) -> int:
        """Return how many tasks of the site the worker may have open, at most `most`."""
        return most

    def close(self) -> None:
        """Let go of files and the like, when the worker leaves the crawl. This may block."""


class EndAttempt(Exception):
    """Raised by an async hook, to end the attempt with another outcome than its usual one."""

    def __init__(self, build_outcome: Callable[[Attempt], Outcome]) -> None:
        self.build_outcome = build_outcome
