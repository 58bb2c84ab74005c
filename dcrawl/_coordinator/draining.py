"""Keeping a crawl's content to one reader, since two that drain it would each get only a part."""

import contextlib
import secrets
import threading
import time
from typing import Self

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.registry import DrainLease
from dcrawl._model.errors import CrawlBusy, DcrawlError, RedisUnavailable

_LEASE_MS = 3000
_RENEWAL_INTERVAL = 0.5  # seconds
_POLL_INTERVAL = 0.1  # seconds


class DrainLock:
    """Holds the lease on draining while its block runs. Entering raises if a live reader has it.

    The lease of a reader that has died runs out in seconds. One that comes back under the same
    `reader` name need not wait for that, so give a name only where no two can have it at once.
    """

    def __init__(self, crawl: CrawlClient, reader: str | None = None) -> None:
        self._crawl = crawl
        self._reader = reader or secrets.token_hex(8)
        self._since: int | None = None
        self._is_over = threading.Event()

    def __enter__(self) -> Self:
        first = lease = self._crawl.store.retrying(self._ask)
        while lease.reader != self._reader:
            if lease != first:  # it has been renewed, so its reader is alive
                raise CrawlBusy(
                    f"another reader is draining the content of crawl {self._crawl.name!r}, and"
                    " each would get only a part: stop that one, or export from its file"
                )
            time.sleep(_POLL_INTERVAL)
            lease = self._crawl.store.retrying(self._ask)
        self._since = lease.since
        threading.Thread(target=self._keep_renewing, name="dcrawl-drain", daemon=True).start()
        return self

    def __exit__(self, _: object, error: BaseException | None, __: object) -> None:
        self._is_over.set()
        if not isinstance(error, RedisUnavailable):
            with contextlib.suppress(DcrawlError):
                self._ask(ms=0)

    def confirm(self) -> None:
        """Raise if another reader has taken the lease, while this one was frozen or cut off."""
        if self._crawl.store.retrying(self._ask).since != self._since:
            raise CrawlBusy(
                f"another reader took over the content of crawl {self._crawl.name!r} while this"
                " one was stalled, and has the rest of it"
            )

    def _keep_renewing(self) -> None:
        while not self._is_over.wait(_RENEWAL_INTERVAL):
            with contextlib.suppress(DcrawlError):  # the reader meets the same trouble
                self._ask()

    def _ask(self, ms: int | None = None) -> DrainLease:
        ms = _LEASE_MS if ms is None else ms
        return self._crawl.registry.lease_drain(self._crawl.entry, self._reader, self._since, ms)
