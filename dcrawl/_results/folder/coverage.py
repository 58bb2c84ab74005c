"""Which sites a crawl saw whole, so that a page without a record is gone and not only missed."""

from collections import defaultdict

import msgspec
from xxhash import xxh3_64_hexdigest

from dcrawl._model.options import options_that
from dcrawl._results.absence import has_read_all_sitemaps
from dcrawl._results.folder.ledger import LedgerEntry
from dcrawl._results.metadata import Metadata
from dcrawl._web.hash_routes import without_route
from dcrawl._web.scope import site_of_host
from dcrawl._web.urls import hostname_of, normalize

# Ledgers store a hash of these options' values, in this order.
_CHOOSING_PAGES = options_that(lambda option: option.chooses_pages)
_STOPPED_EARLY = "unfinished", "cut"
_KEPT_OUT = "blocked", "unreachable"  # whether a partial site hides pages, its records show


class Coverage:
    """Starts from the sites' verdicts, and takes back those that the records put in doubt."""

    def __init__(self, metadata: Metadata | None) -> None:
        self._reaches: dict[str, str] = {}
        self._run_out: set[str] = set()  # sites whose crawl ended for want of links
        self._failed: set[str] = set()
        self._refused: set[str] = set()
        self._with_pages: set[str] = set()
        self._with_gone: set[str] = set()
        self._expected_records = 0
        if metadata is None or (status := metadata.status) is None:
            return
        seeds = defaultdict(list)
        has_routes = metadata.options.get("hash_routes")
        for seed in filter(normalize, metadata.all_seeds):
            seeds[hostname_of(seed)].append(seed if has_routes else without_route(seed))
        options = [metadata.options.get(name) for name in _CHOOSING_PAGES], metadata.secrets
        if has_routes:  # only then, so that older ledgers still match
            options[0].append("hash_routes")
        for hostname, urls in seeds.items():
            info = metadata.site_info.get(hostname)
            reach = sorted(urls), bool(info and info.sitemaps), options
            self._reaches[hostname] = xxh3_64_hexdigest(msgspec.json.encode(reach))
        if status.state == "done":
            self._expected_records = status.finished
            self._run_out = {s.site for s in metadata.sites if s.verdict not in _STOPPED_EARLY}
            self._refused = {s.site for s in metadata.sites if s.verdict in _KEPT_OUT}
            self._failed = set() if has_read_all_sitemaps(status) else set(self._run_out)

    def site_of(self, url: str) -> str:
        hostname = hostname_of(url) if "://" in url else ""
        # The widest scope serves for all: a narrower crawl has no record of a subdomain's page.
        return site_of_host(hostname, self._reaches, "subdomains") or hostname

    def reach(self, site: str) -> str:
        """Return a hash of the seeds and options that decide which pages the site has."""
        return self._reaches.get(site, "")

    def note_page(self, site: str) -> None:
        self._with_pages.add(site)

    def note_gone(self, site: str) -> None:
        self._with_gone.add(site)

    def note_failure(self, site: str) -> None:
        """Note that the crawl failed at, or skipped, a URL that may lead to other pages."""
        self._failed.add(site)

    def note_refusal(self, site: str) -> None:
        """Note that the site turned the crawl away from a URL that used to lead to other pages."""
        self._refused.add(site)

    def check_record_count(self, count: int) -> None:
        """Doubt every site if the crawl had another count: its file was cut or filtered."""
        if count != self._expected_records:
            self._run_out.clear()

    def has_looked_for(self, entry: LedgerEntry) -> bool:
        """Whether the crawl went as far as it could, with the reach of the one that had it."""
        site = self.site_of(entry.url)
        return site in self._run_out and self.reach(site) == entry.reach

    def saw_whole(self, site: str, trusts_site: bool) -> bool:
        """Whether the crawl saw every link of the site.

        That is doubted if the site refused a URL or gave no page, unless the user `trusts_site`.
        """
        if site in self._failed:
            return False
        if trusts_site:
            return site in self._with_pages or site in self._with_gone
        return site in self._with_pages and site not in self._refused
