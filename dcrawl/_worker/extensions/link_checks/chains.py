"""How one check leads to others: to where it redirects, and to the `assets` of its record.

Each of those is a check like any other, made once however many lead to it. Its parent is still the
page at which the chain began.

After a redirect that sets a cookie, the answers hold for that chain alone, which may also come back
to a URL that it has passed. So the check itself goes on, with a Trail, and the URL that set the
cookie gets the only record: see `commits.finish_page`. Each step first takes the place of the one
before it in the queue, and is handed to its own host from there. So a worker that dies between the
two leaves a step that is handed on again, and not a request that might get another answer.
"""

import time
from collections.abc import Iterator

from msgspec.structs import replace

from dcrawl._frontier.tasks import Task, Trail
from dcrawl._model.page import Page
from dcrawl._web.cookies import MAX_COOKIE_HEADER_BYTES, Cookie, parse_set_cookie
from dcrawl._worker.context import Attempt


def trail_to_asset(page: Page, url: str, imports: int = 0) -> Trail:
    """Return what the check of one of the record's assets must know of how it is loaded."""
    encoding = None if page.encoding == "utf-8" else page.encoding
    return Trail(imports, (page.asset_roles or {}).get(url), encoding)


def further_checks(task: Task, page: Page, max_redirects: int) -> Iterator[Task]:
    """Yield the checks to which the record of a check leads."""
    if page.redirect_to and not (page.error or page.redirect_chain) and task.hops < max_redirects:
        yield _redirected(task, page.redirect_to)
    for url in page.assets or ():
        trail = trail_to_asset(page, url, task.trail.imports + 1)
        yield Task("page:asset", url, task.depth + 1, parent=task.parent, trail=trail)


def going_on_with_cookies(attempt: Attempt) -> Task | None:
    """Return the check's next step, if it has been redirected and its chain has set a cookie."""
    site, task, page = attempt.site, attempt.task, attempt.page
    if not page.redirect_to or page.error or task.hops >= site.options.max_redirects:
        return None
    cookies = _cookies_after(attempt)
    if not (cookies or task.trail.urls):
        return None
    trail = replace(
        task.trail,
        urls=(*task.trail.urls, task.url),
        statuses=(*task.trail.statuses, page.status),
        cookies=cookies,
        is_guarded=task.trail.is_guarded or site.requests.reach != "private",
        is_outgoing=True,
    )
    return replace(_redirected(task, page.redirect_to), trail=trail)


def _redirected(task: Task, target: str) -> Task:
    return replace(task.from_scratch(), url=target, hops=task.hops + 1)


def _cookies_after(attempt: Attempt) -> tuple[Cookie, ...]:
    """Return the chain's cookies with those that the response sets, as many as a header holds."""
    site, task, now = attempt.site, attempt.task, time.time()
    if site.options.keep_cookies == "none":
        return ()
    cookies = {cookie.key: cookie for cookie in task.trail.cookies}
    for line in attempt.response.headers.get("set-cookie", "").split("\n"):
        if cookie := parse_set_cookie(line, task.url, now):
            # The site's own may be a login, which no other host may get.
            is_own = site.requests.is_for_the_site(task)
            cookies[cookie.key] = replace(cookie, host_only=True) if is_own else cookie
    kept, room = [], MAX_COOKIE_HEADER_BYTES
    for cookie in reversed([cookie for cookie in cookies.values() if not cookie.has_expired(now)]):
        if (room := room - len(f"{cookie.name}={cookie.value}; ")) >= 0:
            kept.append(cookie)
    return tuple(reversed(kept))
