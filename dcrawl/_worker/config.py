"""A worker's settings, and its entry in the list of workers."""

import os
import secrets
import socket
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.options import CRAWL_VERSION
from dcrawl._model.status import WorkerStatus
from dcrawl._version import __version__

if TYPE_CHECKING:
    from dcrawl._spider import Spider


@dataclass(frozen=True)
class WorkerConfig:
    store: Store
    id: str
    slots: int
    lease_ms: int
    crawls: list[str] | None  # the only ones that it works on
    speaks_http: bool  # False with an `html_parser`
    public_only: bool
    session_cookies: frozenset[str]  # the names of those that the user's session sends
    has_session: bool = False  # the user's own, which may be logged in
    spiders: "Mapping[str, Spider]" = field(default_factory=dict)  # by id
    pool: str | None = None
    waits_to_retry: bool = True  # False in `dcrawl.testing`

    def status(self, **figures: Any) -> WorkerStatus:
        figures = {"open": 0, "finished": 0} | figures
        return WorkerStatus(
            id=self.id,
            slots=self.slots,
            crawls=self.crawls,
            version=__version__,
            crawl_version=CRAWL_VERSION,
            spiders=list(self.spiders),
            pool=self.pool,
            has_html_parser=not self.speaks_http,
            **figures,
        )

    def announce(self, **figures: Any) -> bool:
        """Report that the worker is alive, with these fields of its WorkerStatus.

        Return whether any crawl has expired.
        """
        return Registry(self.store).announce(self.status(**figures), self.lease_ms)

    def withdraw(self) -> None:
        Registry(self.store).withdraw(self.id)


def new_worker_id() -> str:
    return f"{socket.gethostname()}-{os.getpid()}-{secrets.token_hex(2)}-v{CRAWL_VERSION}"
