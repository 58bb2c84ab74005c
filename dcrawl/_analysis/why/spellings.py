"""URLs that a person takes for one page, and a crawler does not."""

from collections.abc import Iterable
from urllib.parse import unquote

from dcrawl._model.page import Page
from dcrawl._web.hash_routes import with_route
from dcrawl._web.urls import normalize, parse_seed

_MOST_NEAR = 5
_INDEX_FILES = ("/index.html", "/index.htm", "/index.php")


def readings_of(typed: str) -> list[str]:
    """Return the URLs that a person may mean, the likeliest first: with no scheme, either one."""
    url, typed = parse_seed(typed), typed.strip()
    if typed.lower().startswith(("http:", "https:")):
        return [url]
    others = (normalize(f"{scheme}://{typed}") for scheme in ("https", "http"))
    return list(dict.fromkeys([url, *(with_route(other, typed) for other in others if other)]))


def near_spellings(url: str, pages: Iterable[Page]) -> list[str]:
    """Return the URLs that differ only in scheme, `www.`, case, escapes, path ending or query."""
    gist, query = _gist(url), _query(url)
    near = [page.url for page in pages if page.url != url and _gist(page.url) == gist]
    return sorted(near, key=lambda other: (_query(other) != query, len(other)))[:_MOST_NEAR]


def _gist(url: str) -> str:
    address = unquote(url.partition("://")[2].partition("?")[0]).lower().removeprefix("www.")
    if address.endswith(_INDEX_FILES):
        address = address.rpartition("/")[0]
    return address.rstrip("/")


def _query(url: str) -> list[str]:
    return sorted(url.partition("?")[2].lower().split("&"))
