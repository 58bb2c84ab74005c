"""When a task is tried again, and the commits that put it back in the queue."""

import random

from msgspec.structs import replace

from dcrawl._frontier.commits import Redirect, Requeue
from dcrawl._frontier.tasks import Task, url_id
from dcrawl._model.follow import METHOD_KEEPING_REDIRECTS
from dcrawl._worker.context import Attempt
from dcrawl._worker.cookies import Cookies
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.responses import is_retryable, page_redirect_of, redirect_of

_FIRST_DELAY = 0.5
_LONGEST_DELAY = 30.0
_LONGEST_CHOSEN_DELAY = 86_400.0  # by a spider's Retry


def should_retry(attempt: Attempt) -> bool:
    return is_retryable(attempt.response) and attempt.task.tries < attempt.site.options.retries


def retry_later(attempt: Attempt, delay: float | None = None) -> Outcome:
    """Use up a try, and wait so many seconds for the next: by default, twice as long as before."""
    delay_ms = round(delay_before_retry(attempt, delay) * 1000)
    return Outcome(Requeue(attempt.lease, task=next_try(attempt.task), delay=delay_ms))


def delay_before_retry(attempt: Attempt, chosen: float | None = None) -> float:
    usual = min(_FIRST_DELAY * 2.0**attempt.task.tries, _LONGEST_DELAY) * random.uniform(1, 1.25)
    delay = usual if chosen is None else min(chosen, _LONGEST_CHOSEN_DELAY)
    return delay if attempt.site.config.waits_to_retry else 0


def retry_now(attempt: Attempt) -> Outcome:
    return Outcome(Requeue(attempt.lease, task=next_try(attempt.task)))


def hand_back(attempt: Attempt) -> Outcome:
    """Return the task to the queue as it was, with no try used up."""
    return Outcome(Requeue(attempt.lease))


def redirects_to_itself_for_a_cookie(attempt: Attempt) -> bool:
    """Return True if a second request would bring a cookie that the first one lacked."""
    redirect, task = describe_redirect(attempt), attempt.task
    if redirect is None or redirect.target != task.key:
        return False
    is_post = attempt.follow and attempt.follow.method != "GET"
    if is_post and attempt.response.status not in METHOD_KEEPING_REDIRECTS:
        return False  # it has had its effect, and asks for a GET
    return has_try_left_for_cookie(attempt) and redirect.cookies_now != redirect.cookies_sent


def has_try_left_for_cookie(attempt: Attempt) -> bool:
    return attempt.task.tries < max(attempt.site.options.retries, 1)


def cookies_it_may_have_lacked(attempt: Attempt) -> Cookies:
    """Return the spare cookies of the page that it was sent back to, or after a 403 came from."""
    jar, task, response = attempt.site.requests.jar, attempt.task, attempt.response
    if task.request_hash:  # a POST that is redirected has had its effect
        return {}
    entry_page = task.parent if response.status == 403 else redirect_of(response)
    return jar.spares_from(entry_page) if entry_page and task.kind == "page" else {}


def describe_redirect(attempt: Attempt) -> Redirect | None:
    """Return what Redis needs to see a longer round trip for a cookie: see redirects.lua."""
    site, task = attempt.site, attempt.task
    target = page_redirect_of(attempt.response, task.url, site.options.hash_routes)
    if target is None or task.checked_as:
        return None
    sent, now = attempt.request.cookie, site.requests.cookie_for(task, target, attempt.cookies)
    again = next_try(task) if task.tries <= site.options.retries else None
    cookies = site.requests.jar.changes_to_keep(attempt.cookies) if attempt.cookies else None
    return Redirect(target, url_id(sent or ""), url_id(now or ""), again, cookies)


def next_try(task: Task) -> str:
    return str(replace(task, tries=task.tries + 1))
