"""Reading a crawl's records, site by site."""

from collections.abc import Iterator
from functools import partial

from dcrawl._coordinator.census import Sites
from dcrawl._frontier.records import RecordCursor
from dcrawl._frontier.registry import CrawlEntry
from dcrawl._frontier.store import Store
from dcrawl._page import Page


class Reader:
    def __init__(self, store: Store, follows: bool) -> None:
        self._store = store
        self._follows = follows
        self._sites = Sites(store)
        self._cursors: dict[str, RecordCursor] = {}

    @property
    def position(self) -> int:
        """How many of the records now in Redis have been read."""
        return sum(cursor.position for cursor in self._cursors.values())

    def read_on(self, entry: CrawlEntry) -> Iterator[list[Page]]:
        """What is new. While a large crawl runs, a site's records may be left for a later call."""
        choose = self._sites.stirred if self._follows and not entry.has_ended else self._sites.all
        for site in self._store.patiently(partial(choose, entry)):
            cursor = self._cursors.get(site.hostname)
            if cursor is None:
                cursor = self._cursors[site.hostname] = RecordCursor(site, self._follows)
            while True:
                if batch := self._store.patiently(cursor.read):
                    yield batch
                if cursor.has_caught_up:
                    break
