"""Trying URL patterns before they are applied."""

import contextlib
import itertools
import re
import time
from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct
from msgspec.structs import replace

from dcrawl._coordinator.client import Client
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import RecordsForgotten, UnknownCrawl
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.urls import hostname_of, origin_of

_MOST_URLS = 10_000
_MOST_SITES = 50
_MOST_CRAWLS = 50  # that are searched for the sites of a new crawl
_MOST_NEW_SITES = 3
_RECORDS_PER_READ = 100
_EXAMPLES = 5
_TIME_TO_SEARCH = 1.0  # seconds

_PLAIN_QUESTION_MARK = re.compile(r"(?<=[\w/])\?(?=\w[\w-]*=)")
_SHELL_STAR = re.compile(r"(?<=/)\*(?=[\w./])")


class PatternMatches(Struct):
    pattern: str
    count: int
    examples: list[str]
    warning: str | None  # if it is written as another kind of pattern would be


class Matches(Struct):
    tried: int  # known URLs
    patterns: list[PatternMatches]


def pattern_warning(pattern: str) -> str | None:
    """Return advice if the pattern looks like a plain URL, a path or a shell's wildcard."""
    causes, mended = [], pattern
    for mistake, replacement, cause in (
        (r"^\^/", "^https?://[^/]+/", "`^` is the start of the whole URL, not of its path"),
        (_PLAIN_QUESTION_MARK, r"\\?", "`?` makes the character before it optional"),
        (_SHELL_STAR, ".*", "`*` repeats the character before it"),
    ):
        mended, count = re.subn(mistake, replacement, mended)
        causes += [cause] if count else []
    return f"in `{pattern}`, {', and '.join(causes)}: try `{mended}`" if causes else None


def find_matches(patterns: Sequence[str], urls: Iterable[str]) -> Matches:
    """Try the patterns on as many of the URLs as time allows: a backtracking one may be slow."""
    results = [PatternMatches(pattern, 0, [], pattern_warning(pattern)) for pattern in patterns]
    searches = [UrlPatterns([pattern]) for pattern in patterns]
    known = list(dict.fromkeys(urls))[:_MOST_URLS]
    deadline = time.monotonic() + _TIME_TO_SEARCH
    for tried, url in enumerate(known):
        for result, search in zip(results, searches, strict=True):
            if time.monotonic() > deadline:
                return Matches(tried, results)
            if url in search:
                result.count += 1
                result.examples += [url] if result.count <= _EXAMPLES else []
    return Matches(len(known), results)


def urls_of_crawl(crawl: CrawlClient) -> Iterator[str]:
    """Yield a sample of the URLs of the crawl's first sites."""
    hostnames = crawl.registry.sites(replace(crawl.entry, sites=_MOST_SITES))
    sites = [site for site in map(crawl.frontier, hostnames) if site.has_seeds()]
    for site in sites:
        yield from _sample(site, _MOST_URLS // len(sites))


def urls_around(seeds: Sequence[str], client: Client) -> Iterator[str]:
    """Yield a sample of what recent crawls know of the first seeds' sites, and then the seeds."""
    recent = sorted(client.crawls(), key=lambda crawl: -crawl.entry.created)[:_MOST_CRAWLS]
    hostnames = list(dict.fromkeys(map(hostname_of, seeds)))[:_MOST_NEW_SITES]
    for hostname in hostnames:
        sites = filter(SiteFrontier.has_seeds, (crawl.frontier(hostname) for crawl in recent))
        most = _MOST_URLS // len(hostnames)
        # The newest crawl may have been cut short, or have only just begun.
        yield from itertools.islice((url for site in sites for url in _sample(site, most)), most)
    yield from seeds


def _sample(site: SiteFrontier, most: int) -> Iterator[str]:
    """Return queued URLs, and those of the first records with their links on the same host."""
    urls = dict.fromkeys(site.queued(most // 2))
    records = RecordCursor(site, follows=False)
    with contextlib.suppress(RecordsForgotten, UnknownCrawl):
        while len(urls) < most and records.position < most // 5 and not records.has_caught_up:
            for page in records.read(_RECORDS_PER_READ):
                origin = f"{origin_of(page.url)}/"
                own_links = (link for link in page.links if link.startswith(origin))
                urls |= dict.fromkeys([page.url, *own_links])
    return itertools.islice(urls, most)
