"""Keeps what a site serves in place of a page from passing as that page."""

from dcrawl._model.outcomes import is_gone
from dcrawl._web.challenges import challenger
from dcrawl._web.logins import is_login_form, is_login_redirect
from dcrawl._worker.context import Attempt

# HTTP's own ways to log in. A 401 that asks for one is not about a session's cookie.
_HTTP_SCHEMES = "basic", "digest", "negotiate", "ntlm"


def reject_stand_in(attempt: Attempt) -> None:
    """If the response is a challenge or asks for the login again, make its record a failure."""
    page = attempt.page
    if page.error or page.checked_as:
        return
    if vendor := challenger(attempt.response.headers, page.redirect_to, attempt.document):
        page.error, page.error_detail = "challenge", f"{vendor} answered in place of the site"
    elif attempt.site.link_filter.has_login and (how := _how_it_asks_for_a_login(attempt)):
        page.error, page.error_detail = "login_required", how
    else:
        return
    # A redirect is still followed, since it may renew a cookie and come back.
    attempt.document, page.declared, page.links, page.nofollow = None, None, [], []
    page.content_hash = page.text_hash = page.etag = page.last_modified = page.cut = None
    page.script_shell = False


def _how_it_asks_for_a_login(attempt: Attempt) -> str | None:
    page, document = attempt.page, attempt.document
    if page.status == 401:
        asked = attempt.response.headers.get("www-authenticate", "").lower()
        has_sent_one = any(name.lower() == "authorization" for name in attempt.request.headers)
        is_for_another = asked.startswith(_HTTP_SCHEMES) and not has_sent_one
        return None if is_for_another else "the site did not accept the login"
    if page.redirect_to and is_login_redirect(page.url, page.redirect_to):
        return "it redirects to a login page"
    if document and not is_gone(page) and is_login_form(page.url, document):
        return "a login form came in place of the page"
    return None
