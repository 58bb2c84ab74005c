"""Keeps the rows of a crawl's input in Redis, for `export --seeds`.

They lie in the hash of the crawl's first site, which every release removes with the crawl.
"""

import secrets
from collections.abc import Callable, Iterator, Sequence
from functools import partial

from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._model.seed_row import SeedRow, pack_rows


def steps_to_store(
    store: Store, entry: CrawlEntry, rows: Sequence[SeedRow], *, are_added: bool = False
) -> Iterator[Callable[[], None]]:
    """Yield steps that are safe to repeat. Added rows go after all that are older than `entry`."""
    # The parts are read in the order of their names.
    batch = f"{entry.now}:{secrets.token_hex(4)}" if are_added else "0"
    if rows and (site := store.retrying(partial(_first_site, store, entry))):
        for number, part in enumerate(pack_rows(rows)):
            yield partial(site.store_rows, f"{batch}:{number:06}", part)


def read_packed(store: Store, entry: CrawlEntry) -> list[bytes]:
    """Return what `pack_rows` made of them. dcrawl 0.1.0 stored none."""
    site = _first_site(store, entry)
    return site.rows() if site else []


def _first_site(store: Store, entry: CrawlEntry) -> SiteFrontier | None:
    hostname = Registry(store).first_site(entry)
    return SiteFrontier(store, entry.id, hostname) if hostname else None
