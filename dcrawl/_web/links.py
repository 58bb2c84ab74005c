"""From the hrefs on a page to normalised URLs.

Parsing a URL costs far more than looking one up, and the pages of a site repeat each other's links.
So results are cached, keyed by only the part of the base URL that matters: `/find?q=a` is then
parsed once for a whole site, and `next.html` once for a directory.
"""

import re
import string
from collections.abc import Iterable
from functools import lru_cache
from urllib.parse import quote

from ada_url import URL

from dcrawl._web.encodings import encode_for_query
from dcrawl._web.urls import normalize, origin_of

# Together these bound the caches, at about 10 MB of ordinary links and 5 MB for each root.
_CACHED_ROOTS, _CACHED_PATHS = 4, 25_000
_CACHED_LINKS = 32_768
_LONGEST_CACHED = 512

_NON_ASCII = re.compile(r"[^\x00-\x7f]+")
_PLAIN_IN_QUERY = "".join(set(string.punctuation) - set("\"#'<>"))

# Such a path is its own normal form: it has no dot segment, and nothing to escape or trim.
_PLAIN_PATH = r"(?:/[\w~-][\w.~-]*+)++/?"
_is_plain_path = re.compile(_PLAIN_PATH, re.ASCII).fullmatch
# So is such a URL, as most images have. Its host is neither an address nor in Punycode.
_is_plain_url = re.compile(
    rf"https?://(?:(?!xn--)[a-z\d-]{{1,63}}+\.){{1,6}}[a-z]{{2,24}}+{_PLAIN_PATH}(?:\?[\w%&,.=-]++)?",
    re.ASCII,
).fullmatch

_normalize_cached = lru_cache(_CACHED_LINKS)(normalize)


def resolve_base(href: str, url: str, encoding: str) -> str | None:
    """The base URL that `<base href>` gives the page at `url`. None if that is not http(s)."""
    try:
        base = URL(_encode_query(href, encoding), url)
    except ValueError:
        return url
    return url if base.protocol in ("data:", "javascript:") else normalize(base.href)


def resolve_links(hrefs: Iterable[str], base: str | None, encoding: str) -> list[str]:
    """The distinct http(s) URLs that `hrefs` lead to, in order. `base` is a normalised URL."""
    root, directory = _root_and_directory(base) if base else (None, None)
    known = _known_under(root)
    links: dict[str | None, None] = {}
    others: set[str] = set()
    for href in hrefs:
        if link := known.get(href):
            links[link] = None
            continue
        if root and _is_plain_path(href):
            link = root + href[1:]
        elif href[:1] == "#":
            link = base
        # The `#` itself stays: without it, a space before it would be trimmed and not escaped.
        elif (address := href[: href.find("#") + 1] or href) not in others:
            others.add(address)
            link = _resolve(address, encoding, base, root, directory)
        links[link] = None
        is_same_everywhere = href.startswith(("/", "https://", "http://")) and href.isascii()
        has_room = len(known) < _CACHED_PATHS and len(href) + len(link or "") <= _LONGEST_CACHED
        if link and is_same_everywhere and has_room:
            known[href] = link
    return list(filter(None, links))


def resolve_link(href: str, base: str | None, encoding: str) -> str | None:
    """As `resolve_links`, for one href, which that has most likely met before."""
    known = _known_under(_root_and_directory(base)[0] if base else None)
    if link := known.get(href):
        return link
    return href if _is_plain_url(href) else next(iter(resolve_links([href], base, encoding)), None)


@lru_cache(_CACHED_ROOTS)
def _known_under(root: str | None) -> dict[str, str]:
    """The links of the hrefs that mean the same on every page of an origin."""
    return {}


def _resolve(
    href: str, encoding: str, base: str | None, root: str | None, directory: str | None
) -> str | None:
    if not href.isascii():
        href = _encode_query(href, encoding)
    if len(href) + len(base or "") > _LONGEST_CACHED:
        return normalize(href, base)
    if href.startswith("/"):
        return _normalize_cached(href, root)
    if href.startswith(("https://", "http://")):
        return _normalize_cached(href)
    if _is_relative_path(href):
        return _normalize_cached(href, directory)
    return normalize(href, base)


@lru_cache(1)  # the main content resolves its links one at a time
def _root_and_directory(url: str) -> tuple[str, str]:
    return origin_of(url) + "/", url.partition("?")[0].rpartition("/")[0] + "/"


def _is_relative_path(href: str) -> bool:
    """Whether `href` depends only on the base's directory, unlike `?page=2`, `#` or `http:`."""
    return (href[:1].isalnum() or href.startswith(".")) and ":" not in href


def _encode_query(href: str, encoding: str) -> str:
    """Percent-encode the query in the page's encoding, as browsers do. ada-url uses only UTF-8."""

    def escape(text: re.Match[str]) -> str:
        return quote(encode_for_query(text[0], encoding), safe=_PLAIN_IN_QUERY)

    before, mark, query = href.partition("?")
    return before + mark + _NON_ASCII.sub(escape, query)
