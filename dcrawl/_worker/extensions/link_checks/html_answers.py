"""Reads the HTML with which a check is answered, since it may be a bot wall or an error page."""

from dcrawl._parsing.messages import ParseJob
from dcrawl._transport import FetchResult, Headers, Request
from dcrawl._web.challenges import MAX_CHALLENGE_BYTES, is_wall_of_another_site
from dcrawl._web.mime import may_be_page
from dcrawl._worker.context import Attempt
from dcrawl._worker.responses import wants_page_body
from dcrawl._worker.stand_ins import reject, reject_stand_in

_START_BYTES = MAX_CHALLENGE_BYTES + 1  # so that the start of a large page is no challenge


def ask_for_start(request: Request) -> None:
    """Have the request read the start of HTML, and no other body."""

    def wants_body(status: int, headers: Headers) -> bool:
        if not wants_page_body(status, headers):
            return False
        request.truncate = True
        if not request.keeps_wire:  # the archive needs all of it
            request.max_bytes = min(request.max_bytes, _START_BYTES)
        return True

    request.wants_body = wants_body


def take_start(response: FetchResult) -> bytes | None:
    """Take any HTML out of the response. The status counts even if that did not arrive whole."""
    if response.status is None or not may_be_page(response.headers.get("content-type")):
        return None
    body, response.body, response.failure, response.detail = response.body, None, None, None
    return body and body[:_START_BYTES]


async def judge(attempt: Attempt, start: bytes | None) -> None:
    """Add to the check's record what the start of its HTML shows."""
    page, headers = attempt.page, attempt.response.headers
    job = ParseJob(page.url, headers.get("content-type"), looks_for_error_page=True)
    if start and (parsed := await attempt.site.crawl.worker.parser.parse(job, start)):
        attempt.parsed, page.title = parsed, parsed.document.title
        page.soft_404 = parsed.is_error_page and page.status == 200
        reject_stand_in(attempt)
    document = attempt.parsed.document if attempt.parsed else None
    if not page.error and is_wall_of_another_site(page.status, headers, document, start or b""):
        reject(attempt, "challenge", "a firewall answered in place of the site")
