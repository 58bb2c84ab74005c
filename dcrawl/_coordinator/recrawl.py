"""Putting an earlier result into Redis, where any worker can reuse a record after a 304."""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

from dcrawl._coordinator import reader
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.seeding import Seeding
from dcrawl._files import looks_like_path
from dcrawl._frontier.codec import pack_whole
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.declaration import flag_of
from dcrawl._model.errors import InvalidOption, UnknownCrawl, hide_password
from dcrawl._model.options import Options, options_that
from dcrawl._model.page import Page, links_and_declared, predates_declared
from dcrawl._results.args_digest import has_same_args
from dcrawl._results.jsonl import read_batches
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import open_parts
from dcrawl._web.changes import method_of
from dcrawl._web.scope import site_of_host
from dcrawl._web.sitemaps import may_be_sitemap
from dcrawl._web.urls import hostname_of, looks_normal, normalize
from dcrawl._words import counted

log = logging.getLogger("dcrawl")

_PAGES_PER_STEP = 100


class SinceSource:
    """What --since names: the file or the parts of that name, or else a crawl."""

    def __init__(self, options: Options, find_crawl: Callable[[str], CrawlClient] | None) -> None:
        """`find_crawl` is None for a private Redis, which holds no other crawl."""
        self._options, self._method = options, method_of(options)
        self._path = Path(name := str(options.since)).expanduser()
        self._crawl = self._parts = None
        if self._path.is_file():
            self._metadata = Metadata.read_for_records(self._path)
            return
        if parts := open_parts(name):
            self._parts, self._metadata = parts, parts.metadata()
            return
        problem = f"needs a result file, and there is no file {hide_password(str(self._path))}"
        if looks_like_path(name):
            raise InvalidOption("since", problem)
        if find_crawl is None:
            raise InvalidOption("since", f"{problem}; a crawl's name needs the Redis that has it")
        try:
            self._crawl = crawl = find_crawl(name)
        except UnknownCrawl:
            raise InvalidOption("since", f"{problem}, nor a crawl of that name") from None
        self._require_whole(crawl)
        self._metadata = Metadata.of([], crawl.options())
        self._metadata.has_changed_spider = crawl.entry.has_changed_spider

    def load(self, seeding: Seeding) -> None:
        if problem := self._spider_mismatch() or self._option_mismatch() or self._store(seeding):
            log.warning("%s %s", self._path, problem)
        if self._crawl:  # a follower may have been at work meanwhile
            self._require_whole(self._crawl)

    def _require_whole(self, crawl: CrawlClient) -> None:
        if self._options.keeps_content and (drained := crawl.status().drained):
            raise InvalidOption(
                "since",
                f"needs the content of crawl {crawl.name!r}, which has been drained from"
                f" {counted(drained, 'record')}: give the file that it was exported to",
            )

    def _batches(self) -> Iterator[list[Page]]:
        if self._crawl:
            return reader.read_whole(self._crawl, content=self._options.keeps_content)
        if self._parts:
            return self._parts.batches(self._options.keeps_content)
        return read_batches(self._path, _PAGES_PER_STEP)

    def _spider_mismatch(self) -> str | None:
        """Reused records bring their items and Follows, which another spider would not yield."""
        earlier, spider = self._metadata, self._options.spider
        if earlier is None:
            return spider and "has no .dcrawl.json file to tell its spider, so all is fetched anew"
        if earlier.spider is None:
            return spider and "was crawled with no spider, so all is fetched anew"
        if earlier.has_changed_spider:
            return "was retried with another spider version or --arg, so all is fetched anew"
        if earlier.spider == spider and has_same_args(earlier.args, self._options):
            return None
        what = (
            "other values of --arg" if earlier.spider == spider else f"the spider {earlier.spider}"
        )
        return (
            f"was crawled with {what}, so all is fetched anew:"
            f" to reuse its records, give the same {earlier.spider_flags}"
        )

    def _option_mismatch(self) -> str | None:
        had = self._metadata.options if self._metadata else {}
        for name in options_that(lambda option: option.shapes_records):
            if _set_of(had.get(name)) != _set_of(getattr(self._options, name)):
                how = "was crawled with another" if had else "has no .dcrawl.json file to tell its"
                return f"{how} {flag_of(name)}, so all is fetched anew"
        return None

    def _store(self, seeding: Seeding) -> str | None:
        """Store the reusable records. Return a warning if there are none, or too many."""
        sites = {site.hostname for site in seeding.sites}
        used = 0
        for batch in self._batches():
            by_site: defaultdict[str, dict[str, bytes]] = defaultdict(dict)
            for page in filter(self._is_reusable, batch):
                if site := site_of_host(hostname_of(page.url), sites, self._options.scope):
                    by_site[site][page.url] = packed = pack_whole(self._trimmed(page))
                    used += len(packed)
            if used > self._options.content_limit * 2**20:
                return "passes the --content-limit: its rest is fetched anew"
            for site, records in by_site.items():
                frontier = SiteFrontier(seeding.store, seeding.entry.id, site)
                seeding.send(partial(frontier.store_earlier, records))
            seeding.send_heartbeat()
        return None if used else "has no record that this crawl can reuse, so all is fetched anew"

    def _is_reusable(self, page: Page) -> bool:
        options, validators = self._options, (page.etag or "") + (page.last_modified or "")
        if page.status != 200 or page.error or page.checked_as or page.rendered:
            return False
        if page.request_hash or self._may_lack_items(page):
            return False
        if any(follow.known_hash is not None for follow in page.follows or ()):
            return False  # they could not be sent as they were
        if predates_declared(page) or self._may_be_unnoticed_sitemap(page):
            return False
        if not validators or not validators.isprintable() or not _has_normal_urls(page):
            return False
        if not (page.encoding or page.text_hash):  # it was not read, so no option adds to it
            return True
        if options.render == "always" or (options.render == "auto" and page.script_shell):
            return False
        if options.content and not self._is_extracted_alike(page):
            return False
        has_all = all(getattr(page, name) is not None for name in self._wanted())
        return has_all and (page.size or 0) <= options.max_bytes

    def _is_extracted_alike(self, page: Page) -> bool:
        hashes = page.hashes or {}
        return hashes.get("method") == self._method and "content" in hashes

    def _may_lack_items(self, page: Page) -> bool:
        lacks_some = self._metadata is not None and self._metadata.records_without_content > 0
        return lacks_some and page.handled and page.items is None

    def _may_be_unnoticed_sitemap(self, page: Page) -> bool:
        had_looked = self._metadata is not None and self._metadata.options.get("sitemaps")
        return self._options.sitemaps and not had_looked and may_be_sitemap(page.content_type)

    def _wanted(self) -> list[str]:
        options = self._options
        asked = {"audit": options.audit, "assets": options.assets, "extracted": options.extract}
        asked["metadata"] = options.metadata
        return ["text_hash", *options.content, *(name for name, is_on in asked.items() if is_on)]

    def _trimmed(self, page: Page) -> Page:
        """Remove the fields that this crawl's options would not have set."""
        optional = {"audit", "assets", "extracted", "markdown", "text", "html", "metadata"}
        for name in *optional.difference(self._wanted()), "duplicate_of", "warc_id":
            setattr(page, name, None)
        if not self._options.content:
            page.hashes = page.next_page = page.refresh_to = None
        if not self._options.assets:
            page.asset_roles = None
        if not self._options.nofollow:  # only a metadata file would have shown that it was on
            page.nofollow = []
        page.is_sitemap &= self._options.sitemaps
        return page


def _set_of(value: object) -> set[object]:
    return set(value) if isinstance(value, list | tuple) else {value} if value else set()


def _has_normal_urls(page: Page) -> bool:
    """Check the record's URLs, since the file may have been edited and the scripts trust them."""
    urls = [*links_and_declared(page), *(page.assets or ()), *(f.url for f in page.follows or ())]
    return normalize(page.url) == page.url and all(map(looks_normal, urls)) and not page.redirect_to
