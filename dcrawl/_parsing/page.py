"""The work on one page, which is the same in the worker and in its child process."""

from dcrawl._model.content import Content, ContentRequest
from dcrawl._parsing.messages import ParsedPage, ParseJob
from dcrawl._web.challenges import challenger_in_page
from dcrawl._web.document import Document, read_document
from dcrawl._web.html import Html, parse_html
from dcrawl._web.logins import is_login_form
from dcrawl._web.notices import EXPIRED_SESSION, MAINTENANCE, refreshes_to_login

_SMALL_PAGE_BYTES = 32 * 1024
_SMALL_PAGE_COST = 3 * 1024 * 1024  # the worst such page makes over a million copies of attributes


def is_small(body: bytes) -> bool:
    """Whether the page is harmless even if each of its tags makes the parser copy all of it."""
    return len(body) <= _SMALL_PAGE_BYTES and len(body) * body.count(b"<") <= _SMALL_PAGE_COST


def parse_page(job: ParseJob, body: bytes) -> ParsedPage:
    """Do all of a job, with no limits."""
    html, page = read_page(job, body)
    if job.content:
        page.content = read_content(html, page.document, job.content)
    return page


def read_page(job: ParseJob, body: bytes) -> tuple[Html, ParsedPage]:
    """Do all of a job but its content."""
    url, html = job.url, parse_html(job.content_type, body, job.flat)
    keeps_code = bool(job.content and job.content.needs_code)
    document = read_document(
        url, html, job.nofollow_agent, job.served_in, bool(job.content), job.hash_routes, keeps_code
    )
    page = ParsedPage(document)
    if job.flat:  # its hidden parts can no longer be told from the rest
        document.text_hash = None
        return html, page
    markup = html.markup
    page.challenger = challenger_in_page(document, markup)
    page.is_maintenance_notice = MAINTENANCE.is_shown(url, document, markup)
    if job.looks_for_error_page:
        from dcrawl._web.error_pages import is_error_page

        page.is_error_page = is_error_page(document, html)
    if job.looks_for_login:
        page.is_login_form = is_login_form(url, document, markup)
        if EXPIRED_SESSION.is_shown(url, document, markup):
            page.login_notice = "it says that the session has expired"
        elif refreshes_to_login(url, document, markup):
            page.login_notice = "it refreshes to a login page"
    return html, page


def read_content(html: Html, document: Document, request: ContentRequest) -> Content:
    from dcrawl._content import content_of  # it is slow to import

    return content_of(html, document, request)
