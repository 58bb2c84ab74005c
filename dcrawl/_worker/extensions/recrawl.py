"""--since: asks for a page only if it has changed, and otherwise reuses its earlier record."""

from weakref import WeakKeyDictionary

from msgspec import json
from msgspec.structs import replace

from dcrawl._frontier.codec import unpack_whole
from dcrawl._model.page import Page, meta_over
from dcrawl._web.etags import if_none_match
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import Extension


class Recrawl(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._earlier: WeakKeyDictionary[Attempt, Page | None] = WeakKeyDictionary()

    def on_request(self, attempt: Attempt) -> None:
        if not _may_be_conditional(attempt):
            return
        if attempt not in self._earlier:
            self._load_earlier_records(attempt.site)
        if earlier := self._earlier[attempt]:
            tags = earlier.etag and if_none_match(earlier.etag)
            conditions = {"If-None-Match": tags, "If-Modified-Since": earlier.last_modified}
            known = {name: value for name, value in conditions.items() if value}
            attempt.request.headers = {**attempt.request.headers, **known}

    async def on_page(self, attempt: Attempt) -> None:
        page, earlier = attempt.page, self._earlier.get(attempt)
        if earlier and page.status == 304:
            attempt.parsed = None
            attempt.page = replace(
                earlier,
                depth=page.depth,
                parent=page.parent,
                declared=[*(earlier.declared or ()), *(page.declared or ())] or None,
                etag=page.etag or earlier.etag,
                last_modified=page.last_modified or earlier.last_modified,
                fetched_at=page.fetched_at,
                elapsed=page.elapsed,
                attempts=page.attempts,
                worker=page.worker,
                not_modified=True,
                followed=page.followed,
                meta=page.meta,
            )

    def _load_earlier_records(self, site: SiteContext) -> None:
        """Load those of all the pages that are starting, in one call."""
        attempts = [attempt for attempt in site.unstarted if _may_be_conditional(attempt)]
        stored = site.frontier.earlier([attempt.task.url for attempt in attempts])
        for attempt, packed in zip(attempts, stored, strict=True):
            earlier = unpack_whole(packed) if packed else None
            is_usable = earlier and _was_handled_alike(earlier, attempt)
            self._earlier[attempt] = earlier if is_usable else None


def _may_be_conditional(attempt: Attempt) -> bool:
    return attempt.task.kind == "page" and not attempt.task.request_hash


def _was_handled_alike(earlier: Page, attempt: Attempt) -> bool:
    """Whether the record came of the same handler and `meta`, on which its items may depend."""
    follow = attempt.follow
    handler, meta = (follow.handler, follow.meta) if follow else (None, None)
    # As JSON, since Python takes 1, 1.0 and True for equal.
    is_same = json.encode(earlier.meta) == json.encode(meta_over(attempt.site.seed_meta, meta))
    return earlier.handler == handler and (is_same or not earlier.handled)
