"""What a worker has to say about a task, and when a task is tried again."""

import random
import time
from dataclasses import dataclass, field
from datetime import UTC
from email.utils import parsedate_to_datetime
from typing import Literal

from msgspec.structs import replace

from dcrawl._frontier.messages import Result, Task
from dcrawl._model.outcomes import is_transient
from dcrawl._model.page import Page
from dcrawl._transport import Response

# On a page or in a redirect; where a seed redirects to; in a sitemap.
LinkKind = Literal["link", "seed", "listed"]

# Lost twice among others, and then twice with nothing beside it: the task is what kills them.
LOSSES_UNTIL_GUILTY = 4

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 30.0
_LONGEST_RETRY_AFTER = 300.0

_PASSING_FAILURES = frozenset({"dns", "connect", "tls", "proxy", "timeout", "protocol", "lookup"})


@dataclass(slots=True)
class Outcome:
    result: Result
    payload: bytes = b""
    # Whole, though most are left out when it is sent: after a failover they must all go again.
    links: list[str] = field(default_factory=list)
    link_kind: LinkKind = "link"
    nofollow: list[str] = field(default_factory=list)  # only to be counted
    content: bytes = b""
    to_check: Page | None = None  # its record, if links or assets of it may be


@dataclass
class Draft:
    """A page that has been fetched, and needs a browser before it can be finished."""

    lease: str
    task: Task
    response: Response
    page: Page
    news: Result  # of the host, which need not wait
    lacks_answers: bool = False  # a request of its own failed, and may pass another time


def handed_back(lease: str) -> Outcome:
    return Outcome(Result(lease, "retry", task=str(Task.of_lease(lease))))


def deferred(lease: str) -> Outcome:
    return Outcome(Result(lease, "defer", task=str(Task.of_lease(lease))))


def may_pass(response: Response) -> bool:
    """Whether asking again could give a better answer."""
    if response.failure:
        return response.failure in _PASSING_FAILURES
    return is_transient(response.status or 0)


def next_try(task: Task) -> str:
    return str(replace(task, tries=task.tries + 1))


def retried(lease: str, task: Task) -> Outcome:
    back_off = min(_FIRST_BACK_OFF * 2**task.tries, _LONGEST_BACK_OFF) * random.uniform(1, 1.25)
    return Outcome(Result(lease, "retry", task=next_try(task), delay=round(back_off * 1000)))


def asked_hold(response: Response) -> int | None:
    """The milliseconds for which the host has asked to be left alone."""
    value = response.headers.get("retry-after", "").strip()
    try:
        seconds = float(value)
    except ValueError:
        moment = _time_of(value)
        if moment is None:
            return None
        # By the host's own clock, which may be wrong.
        seconds = moment - (_time_of(response.headers.get("date", "")) or time.time())
    return round(min(seconds, _LONGEST_RETRY_AFTER) * 1000) if seconds > 0 else None


def _time_of(http_date: str) -> float | None:
    try:
        moment = parsedate_to_datetime(http_date)
    except (ValueError, OverflowError):
        return None
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
