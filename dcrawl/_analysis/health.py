"""Whether a link works, judged by where its redirects end."""

from itertools import islice
from typing import Literal, NamedTuple

from dcrawl._analysis.graph import LinkGraph, origin_if_url
from dcrawl._model.outcomes import is_broken_for_visitors
from dcrawl._model.page import Page
from dcrawl._results.absence import presence_of
from dcrawl._web.documents import suffix_of
from dcrawl._web.error_pages import is_about_errors, is_error_address, is_sent_home
from dcrawl._web.mime import PAGE_TYPES

MOST_REDIRECTS = 20  # browsers give up after as many

_FILE_SUFFIXES = frozenset(
    "avif css eot gif ico jpeg jpg js mjs mp3 mp4 otf pdf png svg ttf webm webp woff woff2".split()  # noqa: SIM905
)


class LinkHealth(NamedTuple):
    state: Literal["works", "broken", "unverified", "unfetched"]
    route: list[str]  # the URL and those that it redirects to; a loop ends with the repeated one
    last: Page | None  # the last record on the route
    redirect_error: Literal["redirect_loop", "too_many_redirects"] | None = None
    doubt: str | None = None  # why it seems to be missing, though it ends with status 200


def health_of(graph: LinkGraph, url: str) -> LinkHealth:
    node = graph.get(url)
    if node is None:
        return LinkHealth("unfetched", [url], None)
    pages = list(islice(graph.follow_redirects(node.page), MOST_REDIRECTS + 1))
    route, last = [url], pages[-1]
    for page in pages:
        route += filter(None, [*(page.redirect_chain or ()), page.redirect_to])
    if last.redirect_to and _is_loop(route, last):
        return LinkHealth("broken", route, last, "redirect_loop")
    if len(route) > MOST_REDIRECTS + 1:
        return LinkHealth("broken", route, last, "too_many_redirects")
    if last.redirect_to:
        return LinkHealth("unverified" if last.checked_as else "unfetched", route, last)
    if presence_of(last) == "page":
        doubt = _doubt_about(route, last)
        return LinkHealth("unverified" if doubt else "works", route, last, doubt=doubt)
    if last.handled:  # the spider expects this status
        return LinkHealth("works", route, last)
    is_broken = is_broken_for_visitors(last, _is_foreign(route[-1], last))
    return LinkHealth("broken" if is_broken else "unverified", route, last)


def _is_loop(route: list[str], last: Page) -> bool:
    """With cookies, one return to a URL is usual, and only a second one shows a loop."""
    return route.count(route[-1]) > (2 if last.redirect_chain else 1)


def _doubt_about(route: list[str], last: Page) -> str | None:
    link, end = route[0], route[-1]
    is_error_page = last.soft_404 or (len(route) > 1 and is_error_address(end))
    if is_html_in_place_of_file(link, last) or (is_error_page and not is_about_errors(link)):
        return "Looks like an error page"
    if any(is_sent_home(url, end) for url in route[:-1]):
        return "Redirects to the home page"
    return None


def is_html_in_place_of_file(url: str, last: Page) -> bool:
    """Whether an image or the like was answered with HTML, as apps answer any path they lack."""
    is_html = last.checked_as == "asset" and last.content_type in PAGE_TYPES
    return is_html and suffix_of(url) in _FILE_SUFFIXES


def _is_foreign(url: str, page: Page) -> bool:
    """Whether the URL is on somebody else's site. An asset's parent is a page that loads it."""
    if page.checked_as == "asset":
        return origin_if_url(url) != origin_if_url(page.parent or "")
    return page.checked_as == "external"
