"""Which of a rendered page's requests are refused on purpose."""

from typing import Literal

from dcrawl._render import Wanted
from dcrawl._web.patterns import UrlPatterns
from dcrawl._web.trackers import is_tracker_host, is_tracker_path
from dcrawl._web.writes import is_write
from dcrawl._worker.context import CrawlContext, SiteContext

# A record does not mention what is "blocked".
Refusal = Literal["blocked", "exclude", "site_only", "write"]


class RequestRules:
    def __init__(self, crawl: CrawlContext) -> None:
        self._blocked = UrlPatterns(crawl.options.render_block)
        # Only dcrawl 0.1.0 submits a crawl of version 1 that renders, and it knew no other way.
        self._is_site_only = crawl.options.render_site_only or crawl.entry.crawl_version == 1

    def reason_to_refuse(self, site: SiteContext, url: str, wanted: Wanted) -> Refusal | None:
        method = wanted.meant_method
        is_tracker = is_tracker_host(url) and not site.scope.has_host(url)
        if is_tracker or is_tracker_path(method, url, wanted.body) or url in self._blocked:
            return "blocked"
        if site.link_filter.would_sign_out(url) and site.scope.has_host(url):
            return "blocked"
        if url in site.link_filter.exclusions:
            return "exclude"
        if is_write(method, url, wanted.headers, wanted.body):
            return "write"
        # --include picks pages, and says nothing of what they are made of.
        if self._is_site_only and (method != "GET" or site.scope.reason_to_skip(url, is_seed=True)):
            return "site_only"
        return None
