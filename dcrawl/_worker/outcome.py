"""What a worker has to say about a task, and when a task is tried again."""

import random
import time
from dataclasses import dataclass, field
from email.utils import parsedate_to_datetime

from msgspec.structs import replace

from dcrawl._frontier.messages import Result, Task
from dcrawl._transport import Response

# Lost twice among others, and then twice with nothing beside it: the task is what kills them.
LOSSES_UNTIL_GUILTY = 4

_FIRST_BACK_OFF = 0.5
_LONGEST_BACK_OFF = 30.0
_LONGEST_RETRY_AFTER = 300.0

_PASSING_FAILURES = frozenset({"dns", "connect", "tls", "proxy", "timeout", "protocol", "lookup"})
_LASTING_SERVER_ERRORS = (501, 505)


@dataclass(slots=True)
class Outcome:
    result: Result
    payload: bytes = b""
    # Whole, though most are left out when it is sent: after a failover they must all go again.
    links: list[str] = field(default_factory=list)
    from_seed: bool = False  # the link is where a seed redirects to


def handed_back(lease: str) -> Outcome:
    return Outcome(Result(lease, "retry", task=str(Task.of_lease(lease))))


def may_pass(response: Response) -> bool:
    """Whether asking again could give a better answer."""
    if response.failure:
        return response.failure in _PASSING_FAILURES
    status = response.status or 0
    return status in (408, 429) or (500 <= status < 600 and status not in _LASTING_SERVER_ERRORS)


def retried(lease: str, task: Task, response: Response) -> Outcome:
    back_off = min(_FIRST_BACK_OFF * 2**task.tries, _LONGEST_BACK_OFF) * random.uniform(1, 1.25)
    again = replace(task, tries=task.tries + 1)
    delay = round(back_off * 1000)
    return Outcome(Result(lease, "retry", task=str(again), delay=delay, hold=asked_hold(response)))


def asked_hold(response: Response) -> int | None:
    """The milliseconds for which the host has asked to be left alone."""
    value = response.headers.get("retry-after", "").strip()
    if response.status not in (429, 503) or not value:
        return None
    try:
        seconds = float(value) if value.isdecimal() else _seconds_until(value)
    except (ValueError, OverflowError):
        return None
    return round(min(max(seconds, 0), _LONGEST_RETRY_AFTER) * 1000)


def _seconds_until(http_date: str) -> float:
    return parsedate_to_datetime(http_date).timestamp() - time.time()
