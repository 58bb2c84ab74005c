"""From a response to the record of its page."""

from datetime import UTC, datetime

from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.messages import Task
from dcrawl._page import Page
from dcrawl._transport import Headers, Response
from dcrawl._web.document import read_document
from dcrawl._web.mime import may_be_page, media_type
from dcrawl._web.urls import normalize, redirect_target

REDIRECTS = frozenset({301, 302, 303, 307, 308})


def wants_page_body(status: int, headers: Headers) -> bool:
    is_redirect = status in REDIRECTS and "location" in headers
    return not is_redirect and may_be_page(headers.get("content-type"))


def blank_record(task: Task, worker: str, attempts: int, error: str | None) -> Page:
    return Page(
        task.url,
        error=error,
        depth=task.depth,
        parent=task.parent,
        fetched_at=datetime.now(UTC).isoformat(timespec="milliseconds").replace("+00:00", "Z"),
        attempts=attempts,
        worker=worker,
    )


def record_of(task: Task, response: Response, worker: str) -> Page:
    page = blank_record(task, worker, task.tries + 1, response.failure)
    page.elapsed = round(response.elapsed, 4)
    if response.links is not None:
        links = (normalize(link, task.url) for link in response.links if isinstance(link, str))
        page.links = list(dict.fromkeys(filter(None, links)))
    elif response.status is not None:
        _add_head(page, response.status, response.headers)
        if response.body is not None:
            _add_body(page, response.status, response.headers, response.body)
    return page


def _add_head(page: Page, status: int, headers: Headers) -> None:
    page.status = status
    page.content_type = media_type(headers.get("content-type"))
    page.etag = headers.get("etag")
    page.last_modified = headers.get("last-modified")
    if status in REDIRECTS and "location" in headers:
        page.redirect_to = redirect_target(headers["location"], page.url)
    length = headers.get("content-length", "")
    if length.isdecimal() and len(length) < 19 and "content-encoding" not in headers:
        page.size = int(length)


def _add_body(page: Page, status: int, headers: Headers, body: bytes) -> None:
    page.size = len(body)
    page.content_hash = xxh3_128_hexdigest(body)
    document = read_document(page.url, headers.get("content-type"), body)
    if document is None:
        return
    page.encoding, page.title = document.encoding, document.title
    # An error page stands in for any URL, so its relative links would lead on for ever.
    if status < 400:
        page.links = document.links
