"""Keeps a notice, such as one of maintenance, from passing as the page that was asked for."""

from dcrawl._model.outcomes import TEMPORARY_REDIRECTS
from dcrawl._web.notices import CAPTCHA, EXPIRED_SESSION, MAINTENANCE, refreshes_to_login
from dcrawl._worker.context import Attempt


def reject_notice(attempt: Attempt) -> None:
    """If the response is a notice or redirects to one, make its record a failure."""
    page = attempt.page
    if page.error or page.checked_as or not (failure := _failure_of(attempt)):
        return
    page.error, page.error_detail = failure
    attempt.document, page.declared, page.links, page.nofollow = None, None, [], []
    page.content_hash = page.text_hash = page.etag = page.last_modified = page.cut = None
    page.script_shell = False


def _failure_of(attempt: Attempt) -> tuple[str, str] | None:
    """Return the error code and its detail."""
    page, document = attempt.page, attempt.document
    url, has_login = page.url, attempt.site.link_filter.has_login
    if document and page.status == 200:
        if MAINTENANCE.is_shown(url, document):
            return "maintenance", "a maintenance notice came in place of the page"
        if has_login and EXPIRED_SESSION.is_shown(url, document):
            return "login_required", "it says that the session has expired"
        if has_login and refreshes_to_login(url, document):
            return "login_required", "it refreshes to a login page"
    elif page.redirect_to and page.status in TEMPORARY_REDIRECTS:
        if MAINTENANCE.is_target(url, page.redirect_to):
            return "maintenance", "it redirects to a maintenance notice"
        if CAPTCHA.is_target(url, page.redirect_to):
            return "challenge", "it redirects to a captcha"
        if has_login and EXPIRED_SESSION.is_target(url, page.redirect_to):
            return "login_required", "it redirects to a notice that the session has expired"
    return None
