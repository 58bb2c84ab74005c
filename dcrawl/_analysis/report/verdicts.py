"""Whether a link works, by where it ends."""

from http import HTTPStatus
from typing import Literal, NamedTuple

from dcrawl._analysis.answers import FAULTS_OF_A_SITE, is_broken
from dcrawl._analysis.report.survey import MOST_REDIRECTS, Survey, is_ok
from dcrawl._model.page import Page

_State = Literal["works", "broken", "unverified", "unfetched"]

_MISHAPS = {
    "too_large": "Past --max-bytes",
    "headers_too_large": "Headers too large",
    "private_address": "Private address",
    "proxy": "Proxy failure",
    "site_down": "Site given up",
    "worker_lost": "Worker lost",
}


class Verdict(NamedTuple):
    state: _State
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
    return _judge(end) if end else Verdict("unfetched", "Not fetched")


def _judge(page: Page) -> Verdict:
    if is_ok(page) or not (page.status or page.error):  # an `html_parser` gives no status
        return Verdict("works", answer_of(page), page.status)
    state: _State = "broken" if is_broken(page) else "unverified"
    return Verdict(state, answer_of(page), page.status, page.error)


def answer_of(page: Page) -> str:
    if page.error and (page.status or 0) < 400:
        return FAULTS_OF_A_SITE.get(page.error) or _MISHAPS.get(page.error, page.error)
    try:
        return f"{page.status} {HTTPStatus(page.status or 0).phrase}"
    except ValueError:
        return str(page.status or "Fetched")
