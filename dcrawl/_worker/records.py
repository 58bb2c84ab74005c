"""From a response to the record of its page."""

import functools
import time

from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.tasks import Task
from dcrawl._model.options import Options
from dcrawl._model.outcomes import is_broken
from dcrawl._model.page import Page, links_and_declared
from dcrawl._parsing.messages import ParseJob
from dcrawl._transport import Headers
from dcrawl._web import header_facts
from dcrawl._web.declared import declared_in_headers
from dcrawl._web.directives import header_forbids_following
from dcrawl._web.document import Document
from dcrawl._web.documents import DocumentKind
from dcrawl._web.mime import media_type
from dcrawl._web.urls import normalize, redirect_target
from dcrawl._worker.context import Attempt
from dcrawl._worker.responses import page_redirect_of


def blank_record(task: Task, worker: str, attempts: int, error: str | None) -> Page:
    page = Page(
        task.url,
        error=error,
        depth=task.depth,
        parent=task.parent,
        fetched_at=_timestamp(),
        attempts=attempts,
        worker=worker,
        checked_as=task.checked_as,
    )
    if follow := task.follow:
        page.method = None if follow.method == "GET" else follow.method
        page.request_hash, page.followed = task.request_hash, True
        page.meta, page.handler = follow.meta, follow.handler
    return page


async def read_response(attempt: Attempt) -> None:
    """Give the attempt its record, and the parsed page if the response is one."""
    site, task, response = attempt.site, attempt.task, attempt.response
    page = attempt.page = blank_record(task, site.config.id, task.tries + 1, response.failure)
    page.elapsed, page.error_detail = round(response.elapsed, 4), response.detail
    if response.links is not None:  # from the user's `html_parser`
        links = (normalize(link, task.url) for link in response.links if isinstance(link, str))
        page.links = list(dict.fromkeys(filter(None, links)))
    elif response.status is not None:
        _add_head(page, response.status, response.headers)
        page.redirect_to = page_redirect_of(response, task.url, site.options.hash_routes)
        if (body := response.body) is not None and not page.redirect_to:
            page.size, page.content_hash = len(body), xxh3_128_hexdigest(body)
            await read_markup(attempt, body, response.headers.get("content-type"))
        if not (attempt.parsed or page.redirect_to or is_broken(page)):
            _add_links(page, None, response.headers, site.options)


async def read_markup(
    attempt: Attempt, body: bytes, content_type: str | None, kind: DocumentKind | None = None
) -> None:
    """Have a page or a `kind` of document parsed, and add its title and links to the record."""
    site, page = attempt.site, attempt.page
    # An error page stands in for any URL, so its relative links would lead on for ever.
    is_error_page = is_broken(page)
    job = ParseJob(
        page.url,
        content_type,
        nofollow_agent=site.options.user_agent if site.options.nofollow else None,
        served_in=page.encoding,
        hash_routes=site.options.hash_routes,
        looks_for_login=site.link_filter.has_login_that_can_end,
        looks_for_error_page=site.options.audit and page.status == 200,
        content=None if is_error_page else attempt.wanted_content,
        document=kind,
    )
    attempt.parsed = await site.crawl.worker.parser.parse(job, body)
    if attempt.parsed is None:
        return
    document = attempt.parsed.document
    page.encoding, page.title = document.encoding, document.title
    page.cut, page.text_hash = document.cut, document.text_hash
    page.soft_404 = attempt.parsed.is_error_page
    if not is_error_page:
        _add_links(page, document, attempt.response.headers, site.options)
        page.unfollowed_routes = document.has_unfollowed_routes
        page.script_shell = page.script_shell if page.rendered else document.is_script_shell


def _add_links(page: Page, document: Document | None, headers: Headers, options: Options) -> None:
    """Add the links, and the other pages that the markup or the headers declare."""
    page.links, declared = (document.links, document.declared) if document else ([], [])
    if "link" in headers or "refresh" in headers:
        in_markup = {page.url, *page.links, *declared}
        targets = (redirect_target(target, page.url) for target in declared_in_headers(headers))
        others = [url for url in targets if url and url not in in_markup]
        header_facts.note(page, "declared", others)
        declared = [*declared, *others]
    page.declared = declared or None
    if (options.audit or options.nofollow) and "x-robots-tag" in headers:
        header_facts.note(page, "robots", header_facts.directives_in(headers, options))
    if options.nofollow:
        is_all = header_forbids_following(headers.get("x-robots-tag", ""), options.user_agent)
        is_all |= document is not None and document.is_nofollow
        marked = document.nofollow if document else ()
        page.nofollow = [url for url in links_and_declared(page) if is_all or url in marked]


def _add_head(page: Page, status: int, headers: Headers) -> None:
    page.status = status
    page.content_type = media_type(headers.get("content-type"))
    page.etag = headers.get("etag")
    page.last_modified = headers.get("last-modified")
    length = headers.get("content-length", "")
    if length.isdecimal() and len(length) < 19 and "content-encoding" not in headers:
        page.size = int(length)


def _timestamp() -> str:
    second, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_iso_8601(second)}.{milliseconds:03}Z"


@functools.lru_cache(1)
def _iso_8601(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))
