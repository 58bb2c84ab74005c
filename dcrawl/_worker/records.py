"""From a response to the record of its page."""

import functools
import time

from xxhash import xxh3_128_hexdigest

from dcrawl._frontier.messages import Task
from dcrawl._options import Options
from dcrawl._page import Page
from dcrawl._transport import Headers, Response
from dcrawl._web.document import header_forbids_following, read_document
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
        if response.body is not None:
            agent = options.user_agent if options.nofollow else None
            _add_body(page, response.headers, response.body, agent)
    return page


def _add_head(page: Page, status: int, headers: Headers) -> None:
    page.status = status
    page.content_type = media_type(headers.get("content-type"))
    page.etag = headers.get("etag")
    page.last_modified = headers.get("last-modified")
    length = headers.get("content-length", "")
    if length.isdecimal() and len(length) < 19 and "content-encoding" not in headers:
        page.size = int(length)


def _add_body(page: Page, headers: Headers, body: bytes, nofollow_agent: str | None) -> None:
    page.size = len(body)
    page.content_hash = xxh3_128_hexdigest(body)
    document = read_document(page.url, headers.get("content-type"), body, nofollow_agent)
    if document is None:
        return
    page.encoding, page.title, page.cut = document.encoding, document.title, document.cut
    page.text_hash = document.text_hash
    # An error page stands in for any URL, so its relative links would lead on for ever.
    if (page.status or 0) >= 400:
        return
    page.links, page.script_shell = document.links, document.is_script_shell
    if nofollow_agent and header_forbids_following(headers.get("x-robots-tag", ""), nofollow_agent):
        page.nofollow = page.links
    elif document.nofollow:
        page.nofollow = [url for url in page.links if url in document.nofollow]
