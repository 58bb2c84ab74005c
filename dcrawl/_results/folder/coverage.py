"""Which sites a crawl saw whole, so that a page without a record is gone and not only missed."""

from collections import defaultdict

import msgspec
from xxhash import xxh3_64_hexdigest

from dcrawl._model.options import options_that
from dcrawl._results.absence import has_read_all_sitemaps
from dcrawl._results.metadata import Metadata
from dcrawl._web.scope import site_of_host
from dcrawl._web.urls import hostname_of, normalize

# Ledgers store a hash of these options' values, in this order.
_CHOOSING_PAGES = options_that(lambda option: option.chooses_pages)


class Coverage:
    """Starts from the sites' verdicts, and takes back those that the records put in doubt."""

    def __init__(self, metadata: Metadata | None) -> None:
        self._reaches: dict[str, str] = {}
        self._seen_whole: set[str] = set()
        self._with_pages: set[str] = set()
        self._expected_records = 0
        if metadata is None or (status := metadata.status) is None:
            return
        seeds = defaultdict(list)
        for seed in filter(normalize, metadata.seeds):
            seeds[hostname_of(seed)].append(seed)
        options = [metadata.options.get(name) for name in _CHOOSING_PAGES], metadata.secrets
        for hostname, urls in seeds.items():
            info = metadata.site_info.get(hostname)
            reach = sorted(urls), bool(info and info.sitemaps), options
            self._reaches[hostname] = xxh3_64_hexdigest(msgspec.json.encode(reach))
        if status.state == "done" and has_read_all_sitemaps(status):
            # Whether the gaps of a partial site can hide pages is for its records to show.
            ended = "complete", "partial"
            self._seen_whole = {site.site for site in metadata.sites if site.verdict in ended}
            self._expected_records = status.finished

    def reach(self, url: str) -> str:
        """Return a hash of the seeds and options that decide which pages the URL's site has."""
        return self._reaches.get(self._site_of(url), "")

    def note_page(self, url: str) -> None:
        """Note that the URL's site gave a page. One that gives none at all proves nothing gone."""
        self._with_pages.add(self._site_of(url))

    def doubt(self, url: str) -> None:
        """Note that the crawl may have missed pages of the URL's site."""
        self._seen_whole.discard(self._site_of(url))

    def check_record_count(self, count: int) -> None:
        """Doubt every site if the crawl had another count: its file was cut or filtered."""
        if count != self._expected_records:
            self._seen_whole.clear()

    def would_have_found(self, url: str, reach: str) -> bool:
        """Whether this crawl saw all of the URL's site, with the `reach` of the one that had it."""
        site = self._site_of(url)
        is_seen_whole = site in self._seen_whole and site in self._with_pages
        return is_seen_whole and self._reaches.get(site) == reach

    def _site_of(self, url: str) -> str:
        hostname = hostname_of(url) if "://" in url else ""
        # The widest scope serves for all: a narrower crawl has no record of a subdomain's page.
        return site_of_host(hostname, self._reaches, "subdomains") or ""
