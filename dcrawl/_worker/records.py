"""From a response to the record of its page."""

import functools
import time

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.messages import Task
from dcrawl._model.options import Options
from dcrawl._model.page import Page
from dcrawl._transport import Headers, Response
from dcrawl._web.document import Document, header_forbids_following, read_document
from dcrawl._web.mime import may_be_page, media_type
from dcrawl._web.urls import normalize, redirect_target

_REDIRECTS = frozenset({301, 302, 303, 307, 308})


def wants_page_body(status: int, headers: Headers) -> bool:
    is_redirect = status in _REDIRECTS and "location" in headers
    return not is_redirect and may_be_page(headers.get("content-type"))


def redirect_of(response: Response) -> str | None:
    location = response.headers.get("location")
    if response.status not in _REDIRECTS or location is None:
        return None
    return redirect_target(location, response.request.url)


def blank_record(task: Task, worker: str, attempts: int, error: str | None) -> Page:
    return Page(
        task.url,
        error=error,
        depth=task.depth,
        parent=task.parent,
        fetched_at=_timestamp(),
        attempts=attempts,
        worker=worker,
        checked_as=task.checked_as,
    )


def _timestamp() -> str:
    second, milliseconds = divmod(time.time_ns() // 1_000_000, 1000)
    return f"{_iso_8601(second)}.{milliseconds:03}Z"


@functools.lru_cache(1)
def _iso_8601(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%S", time.gmtime(second))


def record_of(task: Task, response: Response, worker: str, options: Options) -> Page:
    page = blank_record(task, worker, task.tries + 1, response.failure)
    page.elapsed = round(response.elapsed, 4)
    if response.links is not None:
        links = (normalize(link, task.url) for link in response.links if isinstance(link, str))
        page.links = list(dict.fromkeys(filter(None, links)))
    elif response.status is not None:
        _add_head(page, response.status, response.headers)
        page.redirect_to = redirect_of(response)
        if (body := response.body) is not None:
            page.size, page.content_hash = len(body), xxh3_128_hexdigest(body)
            if document := _read(page, response.headers.get("content-type"), body, options):
                page.encoding = document.encoding
                _add_document(page, document, response.headers, options)
    return page


def needs_browser(page: Page, options: Options) -> bool:
    if options.render == "always":
        return page.encoding is not None and 200 <= (page.status or 0) < 300
    return options.render == "auto" and page.script_shell


def add_rendering(page: Page, html: bytes, headers: Headers, options: Options) -> None:
    """Its size, hash and encoding stay those of the body that was served."""
    page.rendered = True
    if document := _read(page, "text/html; charset=utf-8", html, options):
        _add_document(page, document, headers, options)


def unchanged_record(earlier: Page, page: Page) -> Page:
    """`page` is the record of a 304."""
    return replace(
        earlier,
        depth=page.depth,
        parent=page.parent,
        etag=page.etag or earlier.etag,
        last_modified=page.last_modified or earlier.last_modified,
        fetched_at=page.fetched_at,
        elapsed=page.elapsed,
        attempts=page.attempts,
        worker=page.worker,
        not_modified=True,
    )


def _add_head(page: Page, status: int, headers: Headers) -> None:
    page.status = status
    page.content_type = media_type(headers.get("content-type"))
    page.etag = headers.get("etag")
    page.last_modified = headers.get("last-modified")
    length = headers.get("content-length", "")
    if length.isdecimal() and len(length) < 19 and "content-encoding" not in headers:
        page.size = int(length)


def _read(page: Page, content_type: str | None, body: bytes, options: Options) -> Document | None:
    agent = options.user_agent if options.nofollow else None
    return read_document(page.url, content_type, body, agent, served_in=page.encoding)


def _add_document(page: Page, document: Document, headers: Headers, options: Options) -> None:
    page.title, page.cut, page.text_hash = document.title, document.cut, document.text_hash
    # An error page stands in for any URL, so its relative links would lead on for ever.
    if (page.status or 0) >= 400:
        return
    page.links = document.links
    page.script_shell = page.script_shell if page.rendered else document.is_script_shell
    if options.nofollow:
        is_all = header_forbids_following(headers.get("x-robots-tag", ""), options.user_agent)
        page.nofollow = [url for url in page.links if is_all or url in document.nofollow]
    if (options.keeps_content or options.assets) and (
        page.rendered or not needs_browser(page, options)
    ):
        from dcrawl._content import enrich

        enrich(page, document, headers, options)
