"""URLs that a person takes for one page, and a crawler does not."""

import re
import unicodedata
from collections.abc import Iterable

from dcrawl._model.page import Page
from dcrawl._web.hash_routes import with_route
from dcrawl._web.search import fold
from dcrawl._web.urls import normalize, parse_seed

_MOST_NEAR = 5
_INDEX_FILES = ("/index.html", "/index.htm", "/index.php")
# What stands before the first slash has no dot or colon, or ends as a file does and no host.
_PATH = re.compile(
    r"(?!//|localhost\b)(?:\.|[^/?#.:]*|[^/?#:]*\.(?:html?|php|aspx?|jsp|pdf|txt|xml))(?:[/?#]|\Z)",
    re.IGNORECASE,
)


def is_path(typed: str) -> bool:
    """Whether it looks like a path without a host, such as `/a`, `docs/a` or `a.html`."""
    return bool(typed and _PATH.match(typed))


def compositions_of(typed: str) -> list[str]:
    """Return the text, and the forms with its accents composed and decomposed, which look alike."""
    forms = unicodedata.normalize("NFC", typed), unicodedata.normalize("NFD", typed)
    return list(dict.fromkeys([typed, *forms]))


def readings_of_path(typed: str, origins: Iterable[str]) -> list[str]:
    path = "/" + typed.removeprefix("/")
    urls = (normalize(origin + path) for origin in origins)
    return [with_route(url, path) for url in urls if url]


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
    address = fold(url.partition("://")[2].partition("?")[0]).removeprefix("www.")
    if address.endswith(_INDEX_FILES):
        address = address.rpartition("/")[0]
    return address.rstrip("/")


def _query(url: str) -> list[str]:
    return sorted(url.partition("?")[2].lower().split("&"))
