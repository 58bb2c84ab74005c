"""What a record says of its URL."""

from http import HTTPStatus
from typing import Literal

from dcrawl._page import Page

Kind = Literal["page", "redirect", "gone", "unread"]

# Any other error is a limit or a mishap of the crawl.
_FAULTS_OF_A_SITE = {"dns", "connect", "tls", "timeout", "protocol", "decoding"}
# With these, other people's servers turn crawlers away from pages that a visitor would get.
_TURNED_AWAY = {401, 403, 999}
_PHRASES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def kind_of(page: Page) -> Kind:
    """A timeout, a 403 or a 503 leaves it `unread`: there may or may not be a page."""
    if page.status in (404, 410):
        return "gone"
    if page.redirect_to:
        return "redirect"
    return "unread" if page.error or (page.status or 0) >= 300 else "page"


def is_broken(page: Page) -> bool:
    """Whether a visitor who followed a link to it would be let down too."""
    if (page.status or 0) < 400:
        return page.error in _FAULTS_OF_A_SITE
    return page.status != 429 and not (
        page.checked_as == "external" and page.status in _TURNED_AWAY
    )


def is_empty_shell(page: Page) -> bool:
    return page.script_shell and not page.rendered


def answer_of(page: Page) -> str:
    """What came of the request, as in "answered 404 Not Found"."""
    tries = f" after {page.attempts} tries" if page.attempts > 1 else ""
    if page.error:
        return f"failed{tries} ({page.error})"
    if page.status is None:
        return "gave its links"  # to an html_parser
    target = f", to {page.redirect_to}" if page.redirect_to else ""
    return f"answered {_PHRASES.get(page.status, page.status)}{tries}{target}"
