"""Reads a site's records again, for URLs that it kept out and for shorter paths. See rescan.lua."""

import logging
from collections.abc import Iterator
from contextlib import closing, suppress
from itertools import islice

from dcrawl._analysis.shortcuts import Shortcuts
from dcrawl._frontier.commits import (
    FinishRescan,
    LinkSource,
    OfferAgain,
    Release,
    Shorten,
    SitemapList,
    UnrecordedLink,
)
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.kept_links import read_all_records
from dcrawl._frontier.tasks import pack_links, url_id
from dcrawl._model.errors import DcrawlError, RecordsForgotten, RedisFull, RedisUnavailable
from dcrawl._model.page import Page, key_of
from dcrawl._web.sitemaps import unpack_listing
from dcrawl._web.urls import origin_of
from dcrawl._worker import follows, retries, robots
from dcrawl._worker.context import Attempt
from dcrawl._worker.link_filter import OriginRules
from dcrawl._worker.outbox import Outcome
from dcrawl._worker.recorded import RecordedPages

log = logging.getLogger("dcrawl")

_URLS_PER_COMMIT = 1000


async def run(attempt: Attempt) -> Outcome:
    """Do one step of a rescan. The task's depth says which."""
    try:
        rescan = _Rescan(attempt)
        steps = rescan.release, rescan.offer, rescan.shorten
        return Outcome(await steps[attempt.task.depth]())
    except (RedisUnavailable, RedisFull):
        return retries.hand_back(attempt)
    except DcrawlError as error:
        log.error("could not read the records of %s: %s", attempt.site.frontier.hostname, error)
        return Outcome(FinishRescan(attempt.lease, has_failed=True))


class _Rescan:
    def __init__(self, attempt: Attempt) -> None:
        self._site = attempt.site
        self._lease = attempt.lease
        self._filter = attempt.site.link_filter
        self._seeds = attempt.site.frontier.seeds(with_led=True)
        self._recorded = RecordedPages(self._filter)

    async def release(self) -> FinishRescan:
        frontier, options = self._site.frontier, self._site.options
        placed = set(frontier.set_aside())
        linked: set[str] = set()  # only these count against the budget of a family
        followed: set[str] = set()
        others = set(self._seeds).union(*(listing.links for listing in self._listings()))
        for pages in self._pages():
            for page in pages:
                placed.add(key_of(page))
                outcome = self._recorded.links_of(page)
                (linked if outcome.link_kind == "link" else others).update(outcome.links)
                followed.update(follow.key for follow in outcome.follows)
            await self._send()

        await self._take_into_scope(linked | others)
        keys = list((linked | followed | others) - placed)
        for start in range(0, len(keys), _URLS_PER_COMMIT):
            part = keys[start : start + _URLS_PER_COMMIT]
            links = [UnrecordedLink(key, url_id(key)) for key in part]
            for link in links:
                if link.key in followed:
                    link.first_id = follows.first_id(link.key)
                elif link.key not in others:
                    link.family = self._filter.family(link.key) or None
            await self._send(Outcome(Release(self._lease, unrecorded=links)))
        # Checks that were left at the deadline count under its reason too, and do not come back.
        timed = [] if options.check_external or options.assets else ["max_time"]
        return FinishRescan(self._lease, reasons=["max_pages", "max_depth", *timed])

    async def offer(self) -> FinishRescan:
        """Keep to the order of a crawl: seeds, their links, sitemaps, and then all other links."""
        seeds, listings = self._seeds, self._listings()
        self._site.outbox.forget_sent_links()
        sitemaps = self._load_robots(seeds)
        for start in range(0, len(seeds), _URLS_PER_COMMIT):
            await self._send(self._seeding(seeds[start : start + _URLS_PER_COMMIT]))
        for pages in self._pages():
            outcomes: list[Outcome] = []
            for page in pages:
                if not self._recorded.task_of(page).seeded:
                    outcomes += listings
                outcomes.append(self._links_of(page))
                if page.is_sitemap:
                    sitemaps.append(SitemapList(pack_links([page.url], "sitemap"), 0, page.url))
            await self._send(*outcomes)
        await self._send(*listings)
        has_sitemaps = self._site.options.sitemaps and sitemaps
        return FinishRescan(self._lease, sitemap_roots=sitemaps if has_sitemaps else None)

    async def shorten(self) -> FinishRescan:
        """Only records that are still in Redis can be given another path."""
        frontier, finish = self._site.frontier, FinishRescan(self._lease)
        cursor = RecordCursor(frontier, follows=False)
        with closing(
            Shortcuts(self._filter.follows_links, self._site.options.skip_duplicates)
        ) as shortcuts:
            while not cursor.has_caught_up:
                cursor.position = max(cursor.position, frontier.forgotten())
                with suppress(RecordsForgotten):  # just now
                    shortcuts.add(cursor.read())
                await self._send()
            found = shortcuts.from_seeds(frontier.seeds())
            while pages := list(islice(found, _URLS_PER_COMMIT)):
                finish.has_seed_redirects |= any(p.redirect_to and not p.parent for p in pages)
                paths = {page.url: f"{page.depth} {page.parent or ''}" for page in pages}
                await self._send(Outcome(Shorten(self._lease, paths=paths)))
        return finish

    async def _take_into_scope(self, urls: set[str]) -> None:
        """Stop counting those of the URLs as out of scope that added seeds have brought into it."""
        scope, source = self._filter.scope, LinkSource("-", "-", depth=0, clicks=0, hops=0)
        ids = [url_id(url, "scope") for url in urls if scope.has_root(url)]
        for start in range(0, len(ids), _URLS_PER_COMMIT):
            unskips = {"scope": ids[start : start + _URLS_PER_COMMIT]}
            await self._send(Outcome(OfferAgain(self._lease, source=source, unskips=unskips)))

    def _links_of(self, page: Page) -> Outcome:
        outcome = self._recorded.links_of(page, self._lease)
        # A failure is the rescan's, and the page's checks were enqueued when it was fetched.
        outcome.task, outcome.page = None, page if page.redirect_to else None
        return outcome

    def _pages(self) -> Iterator[list[Page]]:
        for batch in read_all_records(self._site.frontier):
            yield [page for page in batch if not page.checked_as]

    def _listings(self) -> Iterator[Outcome]:
        for url, packed in self._site.frontier.listings().items():
            source = LinkSource(url, url_id(url, "sitemap"), depth=0, clicks=0, hops=0)
            pages, translations = unpack_listing(packed)
            commit = OfferAgain(self._lease, source=source)
            yield Outcome(commit, links=[*pages, *translations], link_kind="listed")

    def _seeding(self, seeds: list[str]) -> Outcome:
        source = LinkSource("-", "-", depth=0, clicks=0, hops=0, seeded=True)
        preferred = [url for url in seeds if url in self._filter.preferences] or None
        links = pack_links(seeds)
        return Outcome(OfferAgain(self._lease, source=source, links=links, preferred=preferred))

    def _load_robots(self, seeds: list[str]) -> list[SitemapList]:
        """Give the link filter every robots.txt, and return the sitemaps that a crawl starts at."""
        options = self._site.options
        if options.ignore_robots:
            usual = [f"{origin}/sitemap.xml" for origin in dict.fromkeys(map(origin_of, seeds))]
            return [SitemapList(pack_links(usual, "sitemap"))]
        sitemaps = []
        for origin, file in self._site.frontier.all_robots().items():
            rules = OriginRules(file, options.user_agent)
            self._filter.use_robots(origin, rules)
            if not (file.failure or file.server_error):
                sitemaps.append(robots.sitemaps_in(rules.parsed, origin))
        return sitemaps

    async def _send(self, *outcomes: Outcome) -> None:
        """Wait until Redis has these. The worker serves its other sites meanwhile."""
        for outcome in outcomes:
            self._site.outbox.add(outcome)
        self._site.prolong_lease(self._lease)
        await self._site.flush()
