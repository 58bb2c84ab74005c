"""Whether a page that has no record is gone, or was only missed.

It is gone if a crawl like the one that last had it saw all of its site, and met no link to it.
"""

from collections import defaultdict

import msgspec
from xxhash import xxh3_64_hexdigest

from dcrawl._model.options import options_that
from dcrawl._model.page import Page
from dcrawl._results.metadata import Metadata
from dcrawl._web.scope import twin_of
from dcrawl._web.urls import hostname_of, normalize

_CHOOSING = options_that(lambda about: about.chooses_pages)
_SITEMAP_ANSWERS = {"read", "status_404", "status_410"}


def says_gone(page: Page) -> bool:
    return page.status in (301, 308, 404, 410) and not page.error


def may_hide_links(page: Page) -> bool:
    return bool(page.error or page.cut) or page.status == 429 or (page.status or 0) >= 500


class Coverage:
    def __init__(self, metadata: Metadata | None) -> None:
        self._reaches: dict[str, str] = {}
        self._seen_whole: set[str] = set()
        self._alive: set[str] = set()
        self._records = 0
        if metadata is None or (status := metadata.status) is None:
            return
        seeds = defaultdict(list)
        for seed in filter(normalize, metadata.seeds):
            seeds[hostname_of(seed)].append(seed)
        options = [metadata.options.get(name) for name in _CHOOSING], metadata.secrets
        for hostname, urls in seeds.items():
            has_sitemaps = hostname in metadata.site_info and bool(
                metadata.site_info[hostname].sitemaps
            )
            reach = sorted(urls), has_sitemaps, options
            self._reaches[hostname] = xxh3_64_hexdigest(msgspec.json.encode(reach))
        if status.state == "done" and status.sitemaps.keys() <= _SITEMAP_ANSWERS:
            self._seen_whole = {site.site for site in metadata.sites if site.verdict == "complete"}
            self._records = status.finished

    def reach(self, url: str) -> str:
        """A hash of the seeds and options that decide which pages its site's crawl has."""
        return self._reaches.get(self._site_of(url), "")

    def note_page(self, url: str) -> None:
        """A site that gives no page at all, as when its seed redirects away, proves nothing."""
        self._alive.add(self._site_of(url))

    def doubt(self, url: str) -> None:
        self._seen_whole.discard(self._site_of(url))

    def doubt_unless_there_were(self, records: int) -> None:
        """A file may have been cut or filtered."""
        if records != self._records:
            self._seen_whole.clear()

    def would_have_found(self, url: str, reach: str) -> bool:
        site = self._site_of(url)
        return site in self._seen_whole and site in self._alive and self._reaches.get(site) == reach

    def _site_of(self, url: str) -> str:
        hostname = hostname_of(url) if "://" in url else ""
        labels = hostname.split(".")
        parents = (".".join(labels[start:]) for start in range(1, len(labels)))
        candidates = hostname, twin_of(hostname), *parents
        return next((name for name in candidates if name in self._reaches), "")
