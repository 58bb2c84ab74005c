"""What `dcrawl.crawl` returns: the records of a crawl in this process, and its status."""

import inspect
import itertools
from collections.abc import Generator, Iterator

from dcrawl._coordinator import control
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._model.page import Page
from dcrawl._model.status import Status


class CrawlIterator(Iterator[Page]):
    """Yields a crawl's records as they come. The crawl stops when this is closed or dropped."""

    def __init__(self, crawl: CrawlClient, batches: Generator[list[Page], None, None]) -> None:
        """The crawl runs while `batches` does, which gives an empty one if nothing is new."""
        self.batches = batches
        self._crawl = crawl
        self._pages: Iterator[Page] = itertools.chain.from_iterable(batches)

    def __next__(self) -> Page:
        return next(self._pages)

    def close(self) -> None:
        self.batches.close()
        self._pages = iter(())

    def status(self) -> Status:
        """Return how the crawl stands, or how it ended. One that was stopped is `cancelled`."""
        has_stopped = inspect.getgeneratorstate(self.batches) == inspect.GEN_CLOSED
        if has_stopped and not self._crawl.read_entry().has_ended:
            control.cancel(self._crawl)
        return self._crawl.status()
