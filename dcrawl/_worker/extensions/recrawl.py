"""--since: asks for a page only if it has changed, and otherwise reuses its earlier record."""

import contextlib
from weakref import WeakKeyDictionary

from msgspec import json
from msgspec.structs import replace

from dcrawl._frontier.codec import unpack_whole
from dcrawl._model.errors import DcrawlError
from dcrawl._model.page import Page, links_and_declared, meta_over
from dcrawl._web import header_facts
from dcrawl._web.directives import header_directives
from dcrawl._web.etags import if_none_match
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import EndAttempt, Extension
from dcrawl._worker.retries import hand_back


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
            if _needs_the_markup(earlier, attempt):
                with contextlib.suppress(DcrawlError):  # the next try then comes here again
                    attempt.site.frontier.forget_earlier(attempt.task.url)
                raise EndAttempt(hand_back)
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
            _add_new_facts(attempt, page, earlier)

    def _load_earlier_records(self, site: SiteContext) -> None:
        """Load those of all the pages that are starting, in one call."""
        attempts = [attempt for attempt in site.unstarted if _may_be_conditional(attempt)]
        stored = site.frontier.earlier([attempt.task.url for attempt in attempts])
        for attempt, packed in zip(attempts, stored, strict=True):
            earlier = unpack_whole(packed) if packed else None
            is_usable = earlier and _was_handled_alike(earlier, attempt)
            self._earlier[attempt] = earlier if is_usable else None


def _needs_the_markup(earlier: Page, attempt: Attempt) -> bool:
    """Whether the earlier record and the 304's headers are too little to make the record.

    A 304 need not repeat a header, so only a whole response shows that one is gone. Nor does a
    record show whether its markup forbids following a page that is newly declared.
    """
    page, headers = attempt.page, attempt.response.headers
    options, declared = attempt.site.options, header_facts.noted(page, "declared")
    if options.nofollow and not declared <= set(links_and_declared(earlier)):
        return True
    language = header_facts.language_in(headers)
    canonical = header_facts.canonical_in(headers, page.url)
    repeated = {
        "declared": declared,
        "robots": header_facts.noted(page, "robots"),
        "language": {language} if language else set(),
        "canonical": {canonical} if canonical else set(),
    }
    return not all(header_facts.noted(earlier, kind) <= repeated[kind] for kind in repeated)


def _add_new_facts(attempt: Attempt, answer: Page, earlier: Page) -> None:
    """Add to the reused record what the 304's headers say. `answer` is the 304's own record."""
    page, options = attempt.page, attempt.site.options
    known = set(links_and_declared(earlier))
    header_facts.note(page, "declared", (url for url in answer.declared or () if url not in known))
    directives = header_facts.directives_in(attempt.response.headers, options)
    header_facts.note(page, "robots", directives)
    if options.nofollow and "nofollow" in directives:
        page.nofollow = links_and_declared(page)
    if page.audit and (tag := attempt.response.headers.get("x-robots-tag")):
        from dcrawl._content.audit import split_directives  # it is slow to import

        added = split_directives(header_directives(tag, options.user_agent))
        page.audit.robots = list(dict.fromkeys([*page.audit.robots, *added]))


def _may_be_conditional(attempt: Attempt) -> bool:
    return attempt.task.kind == "page" and not attempt.task.request_hash


def _was_handled_alike(earlier: Page, attempt: Attempt) -> bool:
    """Whether the record came of the same handler and `meta`, on which its items may depend."""
    follow = attempt.follow
    handler, meta = (follow.handler, follow.meta) if follow else (None, None)
    # As JSON, since Python takes 1, 1.0 and True for equal.
    is_same = json.encode(earlier.meta) == json.encode(meta_over(attempt.site.seed_meta, meta))
    return earlier.handler == handler and (is_same or not earlier.handled)
