"""Giving more work to a crawl that is running or done. See reopen_sites.lua.

The caller first leaves the work with the sites, where it lies idle, or passes new options. `reopen`
then makes it count. So a caller that dies at any point leaves a crawl that ends exactly.
"""

import time
from collections.abc import Sequence
from functools import partial

from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.seeding import in_parts
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.site import reopen_all
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import Options

_SITES_PER_STEP = 5000
_POLL_INTERVAL = 0.1


def prepare(crawl: CrawlClient, action: str) -> CrawlEntry:
    """Return the entry of a crawl that can be reopened, once it has all of its submit's seeds.

    If it cannot be, the error says "cannot ACTION crawl NAME".
    """
    while (entry := crawl.store.retrying(crawl.read_entry)).is_being_submitted:
        time.sleep(_POLL_INTERVAL)
    require_reopenable(entry, action)
    entry.options()  # raises for an unsupported crawl, before anything has changed
    crawl.require_version(2)
    return entry


def require_reopenable(entry: CrawlEntry, action: str) -> None:
    if not entry.can_be_reopened:
        state = {"failed": "has failed", "deleting": "is being deleted"}.get(entry.state)
        raise DcrawlError(f"cannot {action} crawl {entry.name!r}: it {state or 'is cancelled'}")


def reopen(
    crawl: CrawlClient,
    entry: CrawlEntry,
    hostnames: Sequence[str],
    options: Options | None = None,
    *,
    has_seeds: bool = False,
) -> bool:
    """Make these sites of a prepared crawl run again, with new `options` if any are given.

    Returns False if the crawl has been stopped since `entry` was read, or if those options would
    undo another change. Then prepare it again.
    """
    generations: dict[str, int] = {}
    for some, _ in in_parts(hostnames, _SITES_PER_STEP):
        step = partial(crawl.registry.reopen, entry, some, options, has_seeds=has_seeds)
        entry = crawl.store.retrying(step)
        if not entry.has_reopened:
            return False
        generations |= dict.fromkeys(some, entry.revision)
        options = None
    # Workers would do this too, but only once a site has ended, and the status should not wait.
    crawl.store.retrying(partial(reopen_all, crawl.store, entry.id, generations, entry.limits()))
    return True
