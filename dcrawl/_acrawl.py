"""`dcrawl.crawl` for asyncio. All that may block is done on a thread, even the imports."""

import asyncio
from collections.abc import AsyncGenerator, Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Any, TypeVar

if TYPE_CHECKING:
    from dcrawl._crawl_iterator import CrawlIterator
    from dcrawl._model.page import Page
    from dcrawl._model.status import Status

_T = TypeVar("_T")


def acrawl(urls: str | Iterable[str], **arguments: Any) -> "AsyncCrawl":
    """Like `crawl`, for `async for`. Leaving the loop, or cancelling its task, stops the crawl."""
    return AsyncCrawl(urls, arguments)


class AsyncCrawl:
    def __init__(self, urls: str | Iterable[str], arguments: dict[str, Any]) -> None:
        self._urls = urls
        self._arguments = arguments
        self._crawl: CrawlIterator | None = None
        self._has_begun = False
        self._is_closed = False
        # With one thread, a call to close the crawl waits for the read that was cancelled.
        self._thread = ThreadPoolExecutor(1, "dcrawl reader")

    def __aiter__(self) -> AsyncGenerator["Page", None]:
        if self._has_begun:
            raise RuntimeError("a crawl can be read only once: call acrawl again for a new one")
        self._has_begun = True
        # Only the loop holds this generator, so asyncio closes it as soon as the loop is left.
        return self._pages()

    async def status(self) -> "Status":
        """Return how the crawl stands, or how it ended. One that was stopped is `cancelled`."""
        return await self._on_thread(lambda: self._submitted().status())

    async def aclose(self) -> None:
        """Stop the crawl, and wait until it has stopped."""
        self._is_closed = True
        await asyncio.shield(self._on_thread(self._close))

    async def _pages(self) -> AsyncGenerator["Page", None]:
        try:
            while not self._is_closed and (batch := await self._on_thread(self._read)) is not None:
                for page in batch:
                    yield page
        finally:
            await self.aclose()

    def _read(self) -> "list[Page] | None":
        return next(self._submitted().batches, None)

    def _close(self) -> None:
        if self._crawl:
            self._crawl.close()

    def _submitted(self) -> "CrawlIterator":
        from dcrawl._solo import crawl

        if self._crawl is None:
            self._crawl = crawl(self._urls, **self._arguments)
        return self._crawl

    def _on_thread(self, call: Callable[[], _T]) -> asyncio.Future[_T]:
        return asyncio.wrap_future(self._thread.submit(call))
