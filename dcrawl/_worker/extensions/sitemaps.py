"""--sitemaps: notices that a seed or a link is a sitemap, by how its body begins.

The URL keeps its record. Its commit also queues it as a sitemap, which is then read like any other.
"""

from collections.abc import Callable
from functools import partial
from weakref import WeakSet

from dcrawl._model.outcomes import is_ok
from dcrawl._transport import Headers, Request
from dcrawl._web.sitemaps import SNIFFED_BYTES, begins_as_sitemap, may_be_sitemap
from dcrawl._worker.context import Attempt, CrawlContext
from dcrawl._worker.extension import Extension


class SitemapSniffing(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._found: WeakSet[Attempt] = WeakSet()

    def on_request(self, attempt: Attempt) -> None:
        if attempt.task.kind == "page":
            request = attempt.request
            request.wants_body = partial(_wants_body, request, request.wants_body)

    def on_response(self, attempt: Attempt) -> None:
        task, response = attempt.task, attempt.response
        if task.kind != "page":
            return
        body = response.body if is_ok(response.status or 0) else None
        if body and begins_as_sitemap(body, or_feed=task.seeded):
            self._found.add(attempt)
        if attempt.request.truncate:  # a file's record has no hash of a part of it
            response.body = None

    async def on_page(self, attempt: Attempt) -> None:
        attempt.page.is_sitemap |= attempt in self._found


def _wants_body(
    request: Request, otherwise: Callable[[int, Headers], bool], status: int, headers: Headers
) -> bool:
    """Want a page's whole body, and the beginning of a file that may be a sitemap."""
    if otherwise(status, headers):
        return True
    request.truncate = is_ok(status) and may_be_sitemap(headers.get("content-type"))
    if request.truncate and not request.keeps_wire:
        request.max_bytes = SNIFFED_BYTES
    return request.truncate
