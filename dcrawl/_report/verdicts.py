"""Whether a link works, by where it ends."""

from http import HTTPStatus
from typing import Literal, NamedTuple

from dcrawl._page import Page
from dcrawl._report.survey import MOST_REDIRECTS, Survey, is_ok, origin

# With these, other people's servers turn crawlers away from pages that a visitor would get.
_TURNED_AWAY = {401, 403, 999}
# These are faults of the site. Any other error is a limit or a mishap of the crawl.
_FAULTS = {
    "dns": "Unknown host",
    "connect": "No connection",
    "tls": "TLS failure",
    "timeout": "Timeout",
    "protocol": "Malformed answer",
    "decoding": "Damaged body",
}
_MISHAPS = {
    "too_large": "Past --max-bytes",
    "headers_too_large": "Headers too large",
    "private_address": "Private address",
    "proxy": "Proxy failure",
    "site_down": "Site given up",
    "worker_lost": "Worker lost",
}


class Verdict(NamedTuple):
    state: Literal["works", "broken", "unverified", "unfetched"]
    words: str
    status: int | None = None
    error: str | None = None


def judge_route(survey: Survey, route: list[str]) -> Verdict:
    if route[-1] in route[:-1]:
        return Verdict("broken", "Redirect loop", survey.records[route[-2]].status, "redirect_loop")
    if len(route) > MOST_REDIRECTS + 1:
        status = survey.records[route[-2]].status
        return Verdict("broken", "Too many redirects", status, "too_many_redirects")
    end = survey.records.get(route[-1])
    return judge(survey, end) if end else Verdict("unfetched", "Not fetched")


def judge(survey: Survey, page: Page) -> Verdict:
    status, error = page.status or 0, page.error
    if is_ok(page) or (not status and not error):  # an `html_parser` gives no status
        return Verdict("works", answer_of(page), page.status)
    if status >= 400:
        is_foreign = page.checked_as == "external" or origin(page.url) not in survey.origins
        is_broken = status != 429 and not (is_foreign and status in _TURNED_AWAY)
    else:
        is_broken = error in _FAULTS
    return Verdict("broken" if is_broken else "unverified", answer_of(page), page.status, error)


def answer_of(page: Page) -> str:
    if page.error and (page.status or 0) < 400:
        return _FAULTS.get(page.error) or _MISHAPS.get(page.error, page.error)
    try:
        return f"{page.status} {HTTPStatus(page.status or 0).phrase}"
    except ValueError:
        return str(page.status or "Fetched")
