"""How a request was answered, in words."""

from http import HTTPStatus

from dcrawl._model.outcomes import STAND_INS, error_of
from dcrawl._model.page import Page

_PHRASES = {status.value: f"{status.value} {status.phrase}" for status in HTTPStatus}


def answer_phrase(page: Page) -> str:
    """Return words that follow "It", such as "answered 404 Not Found"."""
    tries = f" after {page.attempts} tries" if page.attempts > 1 else ""
    if page.error:
        return f"failed{tries} ({page.error})"
    if page.status is None:
        return "gave its links"  # to an html_parser, which reports no status
    target = f", to {page.redirect_to}" if page.redirect_to else ""
    return f"answered {_PHRASES.get(page.status, page.status)}{tries}{target}"


def answer_label(page: Page) -> str:
    """Return words for a table's cell, such as "404 Not Found" or "Timeout"."""
    if page.error and ((page.status or 0) < 400 or page.error in STAND_INS):
        return error_of(page.error).words
    return _PHRASES.get(page.status, str(page.status)) if page.status else "Fetched"
