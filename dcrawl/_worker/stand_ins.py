"""Keeps what a site serves in place of a page from passing as that page."""

from dcrawl._model.outcomes import TEMPORARY_REDIRECTS, is_broken, is_gone
from dcrawl._parsing.messages import ParseJob
from dcrawl._web.challenges import MAX_CHALLENGE_BYTES, challenger_in_head, is_title_of_a_wall
from dcrawl._web.logins import is_login_redirect
from dcrawl._web.notices import CAPTCHA, EXPIRED_SESSION, MAINTENANCE
from dcrawl._worker.context import Attempt
from dcrawl._worker.responses import redirect_of

# HTTP's own ways to log in. A 401 that asks for one is not about a session's cookie.
_HTTP_SCHEMES = "basic", "digest", "negotiate", "ntlm"


async def is_challenge(attempt: Attempt) -> bool:
    """Return True if a firewall has answered. This is for responses that are not yet parsed."""
    response = attempt.response
    if challenger_in_head(response.headers, redirect_of(response)):
        return True
    job = ParseJob(response.request.url, response.headers.get("content-type"))
    start = (response.body or b"")[:MAX_CHALLENGE_BYTES]
    parsed = await attempt.site.crawl.worker.parser.parse(job, start)
    return parsed is not None and parsed.challenger is not None


def reject_stand_in(attempt: Attempt) -> None:
    """Make the record a failure if the response is a challenge, a notice or a call to log in."""
    page = attempt.page
    if page.error:
        return
    if how := _how_it_challenges(attempt):
        reject(attempt, "challenge", how)
    elif how := _how_it_announces_maintenance(attempt):
        reject(attempt, "maintenance", how)
    elif page.checked_as or attempt.handler:  # a check needs no login, and a handler decides
        return
    elif how := how_it_asks_for_a_login(attempt):
        reject(attempt, "login_required", how)


def reject(attempt: Attempt, error: str, detail: str) -> None:
    """Make the record a failure, and take from it all that was read from the stand-in."""
    page = attempt.page
    page.error, page.error_detail = error, detail
    # A redirect is still followed, since it may renew a cookie and come back.
    attempt.parsed, page.declared, page.links, page.nofollow = None, None, [], []
    page.assets = page.asset_roles = None
    page.content_hash = page.text_hash = page.etag = page.last_modified = page.cut = None
    page.soft_404 = False
    page.script_shell, page.unfollowed_routes, page.from_headers = False, False, None


def _how_it_challenges(attempt: Attempt) -> str | None:
    page, parsed = attempt.page, attempt.parsed
    vendor = challenger_in_head(attempt.response.headers, page.redirect_to)
    if vendor := vendor or (parsed.challenger if parsed else None):
        return f"{vendor} answered in place of the site"
    if is_broken(page) and is_title_of_a_wall(page.title):
        return "a firewall answered in place of the site"
    if (target := _temporary_target(attempt)) and CAPTCHA.is_target(page.url, target):
        return "it redirects to a captcha"
    return None


def _how_it_announces_maintenance(attempt: Attempt) -> str | None:
    page, parsed = attempt.page, attempt.parsed
    if parsed and page.status == 200 and parsed.is_maintenance_notice:
        return "a maintenance notice came in place of the page"
    if (target := _temporary_target(attempt)) and MAINTENANCE.is_target(page.url, target):
        return "it redirects to a maintenance notice"
    return None


def how_it_asks_for_a_login(attempt: Attempt) -> str | None:
    page, parsed = attempt.page, attempt.parsed
    if not attempt.site.link_filter.has_login:
        return None
    if page.status == 401:
        asked = attempt.response.headers.get("www-authenticate", "").lower()
        has_sent_one = any(name.lower() == "authorization" for name in attempt.request.headers)
        is_for_another = asked.startswith(_HTTP_SCHEMES) and not has_sent_one
        return None if is_for_another else "the site did not accept the login"
    if not attempt.site.link_filter.has_login_that_can_end:
        return None
    if page.redirect_to and is_login_redirect(page.url, page.redirect_to):
        return "it redirects to a login page"
    if (target := _temporary_target(attempt)) and EXPIRED_SESSION.is_target(page.url, target):
        return "it redirects to a notice that the session has expired"
    if parsed is None or is_gone(page):
        return None
    if parsed.is_login_form:
        return "a login form came in place of the page"
    return parsed.login_notice if page.status == 200 else None


def _temporary_target(attempt: Attempt) -> str | None:
    return attempt.page.redirect_to if attempt.page.status in TEMPORARY_REDIRECTS else None
