"""--expire: removing the crawls that ended long enough ago.

Workers do this, and so does any client that looks for such a crawl. Redis's own timers are not
used: a crawl has keys in many slots, and could not be opened again once some of them were gone.
"""

import contextlib

from dcrawl._coordinator import control
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.store import Store
from dcrawl._model.errors import RecordsForgotten, UnknownCrawl


def remove_expired(store: Store, name: str | None = None) -> bool:
    """Remove the crawl of that name if it has expired, or all that have. Return whether any had."""
    has_removed = False
    while entry := Registry(store).claim_expired(name):
        crawl = CrawlClient(store, entry)
        if entry.state != "deleting" and not _claim_if_consumed(crawl):
            continue
        has_removed = True
        with contextlib.suppress(UnknownCrawl):  # somebody has deleted it meanwhile
            if crawl.jobs:  # jobs that still wait hold their records, and can run without it
                crawl.jobs.delete_failed()
            control.delete(crawl, keep_jobs=True)
    return has_removed


def _claim_if_consumed(crawl: CrawlClient) -> bool:
    """Begin to delete the crawl, unless a consumer has yet to acknowledge some of its records."""
    from dcrawl._coordinator.consumer import Consumer

    for name in crawl.entry.consumers():
        with contextlib.suppress(UnknownCrawl, RecordsForgotten):  # then it cannot have them
            if any(Consumer(crawl, name).deliveries(follow=False)):
                return False
    return crawl.registry.claim_expired(crawl.name, crawl.entry.ended) is not None
