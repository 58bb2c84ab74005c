"""What a record says of its URL."""

import re
from http import HTTPStatus
from typing import Literal

from dcrawl._model.page import Page

Kind = Literal["page", "redirect", "gone", "unread"]

# Any other error is a limit or a mishap of the crawl.
FAULTS_OF_A_SITE = {
    "dns": "Unknown host",
    "connect": "No connection",
    "tls": "TLS failure",
    "timeout": "Timeout",
    "protocol": "Malformed answer",
    "decoding": "Damaged body",
}
# With these, other people's servers turn crawlers away from pages that a visitor would get.
_TURNED_AWAY = {401, 403, 999}
_ORIGIN = re.compile(r"https?://[^/]+(?=/)")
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
        return page.error in FAULTS_OF_A_SITE
    return page.status != 429 and not (page.status in _TURNED_AWAY and _is_foreign(page))


def _is_foreign(page: Page) -> bool:
    """An asset's parent is a page that loads it."""
    if page.checked_as == "asset":
        return origin(page.url) != origin(page.parent or "")
    return page.checked_as == "external"


def origin(url: str) -> str:
    """Empty for what is no web URL, as a file that has been edited may hold."""
    match = _ORIGIN.match(url)
    return match[0] if match else ""


def answer_of(page: Page) -> str:
    """What came of the request, as in "answered 404 Not Found"."""
    tries = f" after {page.attempts} tries" if page.attempts > 1 else ""
    if page.error:
        return f"failed{tries} ({page.error})"
    if page.status is None:
        return "gave its links"  # to an html_parser
    target = f", to {page.redirect_to}" if page.redirect_to else ""
    return f"answered {_PHRASES.get(page.status, page.status)}{tries}{target}"
