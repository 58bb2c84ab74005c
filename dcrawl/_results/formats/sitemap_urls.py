"""Which URLs a sitemap lists: each page once, under its canonical URL, as RFC 3986 spells it."""

import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple
from urllib.parse import quote

from xxhash import xxh3_64_intdigest

from dcrawl._model.page import Page, is_noindex

_LONGEST_URL = 2047
_LONGEST_CHAIN = 20
_PAGE_TYPES = "text/html", "application/xhtml+xml", None
# Browsers leave some of these as they are, such as `|`, `[` and a `%` that begins no escape.
_NOT_IN_RFC_3986 = re.compile(r"[^\w.~!$&'()*+,;=:@/?%-]|%(?![0-9A-Fa-f]{2})", re.ASCII)
_PARTS = re.compile(r"(\w+://\[[0-9a-f:.]+\])?([^#]*)(#?)(.*)", re.DOTALL)


class Listed(NamedTuple):
    url: str
    last_modified: str | None


def listed_urls(pages: Iterable[Page]) -> Iterator[Listed]:
    """Yield pages that are their own canonical as they come, and the rest once all are known."""
    settled: set[int] = set()  # the ids of the URLs that are listed, or ask not to be
    unfit: set[int] = set()
    leads_to: dict[str, str] = {}  # by a redirect, or as the canonical URL
    waiting: dict[str, str | None] = {}  # pages that name another URL, with their Last-Modified
    for page in pages:
        if page.request_hash:  # search engines send no POST
            continue
        url = _strict(page.url)
        if page.redirect_to:
            leads_to[url] = _strict(page.redirect_to)
        elif page.status != 200 or page.error or page.content_type not in _PAGE_TYPES:
            unfit.add(_id(url))
        elif page.checked_as or _id(url) in settled:
            continue
        elif is_noindex(page):
            settled.add(_id(url))
        elif (canonical := _canonical_of(page) or url) != url:
            leads_to[url], waiting[url] = canonical, page.last_modified
        elif len(url) <= _LONGEST_URL:
            settled.add(_id(url))
            yield Listed(url, page.last_modified)

    for url in waiting:
        chain = _chain(url, leads_to)
        if not settled.isdisjoint(map(_id, chain)):
            continue
        last_page, end = [step for step in chain if step in waiting][-1], chain[-1]
        # Another origin is not taken on trust: on a staging site, every page names one.
        is_usable = end not in leads_to and _id(end) not in unfit and origin(end) == origin(url)
        chosen = end if is_usable and len(end) <= _LONGEST_URL else last_page
        if len(chosen) <= _LONGEST_URL:
            settled.add(_id(chosen))
            yield Listed(chosen, waiting[last_page])


def origin(url: str) -> str:
    return "/".join(url.split("/", 3)[:3])


def _chain(url: str, leads_to: dict[str, str]) -> list[str]:
    chain = [url]
    while (url := leads_to.get(url, url)) not in chain and len(chain) <= _LONGEST_CHAIN:
        chain.append(url)
    return chain


def _canonical_of(page: Page) -> str | None:
    facts = page.audit or page.metadata
    return _strict(facts.canonical) if facts and facts.canonical else None


def _strict(url: str) -> str:
    """Percent-encode what RFC 3986 forbids. An IPv6 address keeps its brackets."""
    parts = _PARTS.fullmatch(url)
    assert parts
    ipv6, rest, mark, fragment = parts.groups("")
    return ipv6 + _escaped(rest) + mark + _escaped(fragment)


def _escaped(text: str) -> str:
    return _NOT_IN_RFC_3986.sub(lambda forbidden: quote(forbidden[0]), text)


def _id(url: str) -> int:
    return xxh3_64_intdigest(url.encode())
