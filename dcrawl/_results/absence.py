"""Whether a page is gone or was only missed: the rules that `diff` and the folder export share.

A page is gone if its own record says so, or if nothing links to it and the crawl saw every place
where a link to it could stand. `diff` has the earlier crawl's links, so it asks that of the pages
that used to lead there. A folder has only its list of files, so it asks it of the whole site.
"""

from typing import Literal

from dcrawl._model.outcomes import is_gone, is_server_failure, sitemap_effect_of
from dcrawl._model.page import Page, is_empty_shell
from dcrawl._model.status import Status

Presence = Literal["page", "redirect", "gone", "unread"]


def presence_of(page: Page) -> Presence:
    """What the record shows at its URL. After a timeout or a 403, say, nobody knows: `unread`."""
    if is_gone(page):
        return "gone"
    if page.redirect_to and not page.error:
        return "redirect"
    return "unread" if page.error or (page.status or 0) >= 300 else "page"


def is_gone_for_good(page: Page) -> bool:
    """Whether the server says, in an answer that came whole, that the page is gone or has moved."""
    return (is_gone(page) or page.status in (301, 308)) and not page.error


def may_hide_links(page: Page, had_content: bool) -> bool:
    """Whether the URL may have links that its record lacks.

    A refusal or an empty script shell counts only if another crawl saw content there, since some
    URLs, such as a login, always answer so.
    """
    if page.error or page.cut or is_server_failure(page):
        return True
    return had_content and (presence_of(page) == "unread" or is_empty_shell(page))


def has_read_all_sitemaps(status: Status) -> bool:
    """Whether each was read whole or does not exist. An unusable one may be an error page."""
    return all(sitemap_effect_of(code) in ("read", "absent") for code in status.sitemaps)
