"""--follow-seed-redirects: a seed that redirects to another host starts a site there.

That site is on the agenda before the redirect is committed. So the crawl cannot end in between, and
if the worker dies, the next one to fetch the seed does it all again, which changes nothing.
"""

from collections.abc import Sequence

from msgspec import json

from dcrawl._coordinator.placing import Arrival, SeedPlacer
from dcrawl._frontier.commits import CommitWithLinks, Reach
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import Exchange
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.site import SiteFrontier, reopen_all
from dcrawl._frontier.store import Store
from dcrawl._model.errors import InvalidInput, UnknownCrawl
from dcrawl._model.page import Meta, Page
from dcrawl._model.status import SeedRedirect
from dcrawl._web.scope import group_into_sites
from dcrawl._worker.context import CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outcome


class SeedRedirects(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        self._follower = RedirectFollower(crawl.worker.config.store, crawl.entry)

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        for outcome in outcomes:
            commit, page = outcome.commit, outcome.page
            if page and outcome.link_kind == "seed" and isinstance(commit, CommitWithLinks):
                hops, reach = commit.source.hops - 1, site.requests.reach or "public"
                self._follower.follow(site.frontier, site.link_filter, page, hops, reach)


class RedirectFollower:
    def __init__(self, store: Store, entry: CrawlEntry) -> None:
        self._store = store
        self._entry = entry
        self._placer = SeedPlacer(store, entry)

    def follow(
        self, site: SiteFrontier, rules: LinkFilter, page: Page, hops: int, reach: Reach
    ) -> None:
        """Take one step of a seed's redirects, from a site with that reach. Safe to repeat."""
        target, meta = str(page.redirect_to), site.seed_meta(page.url)
        if hops and not meta and page.meta:  # a resumed crawl may know only its site's
            meta = json.encode(page.meta).decode()
        if rules.scope.has_host(target):
            site.note_seed_redirect(page.url, SeedRedirect(target, site.hostname), meta)
            return
        if page.error:  # it leads to a login, for one
            return
        arrival = Arrival(
            must_be_public=reach == "public",
            hops=hops + 1,
            keeps_roots=rules.has_login and rules.options.scope == "origin",
        )
        try:
            if target in rules.exclusions or rules.would_sign_out(target):
                raise InvalidInput("that URL is excluded")
            hostname = self._start_site(page.url, target, json.decode(meta or "null"), arrival)
        except InvalidInput as refusal:
            site.note_trouble(f"{page.url} redirects to {target}, which is not followed: {refusal}")
        except UnknownCrawl:
            pass  # it has been deleted
        else:
            site.note_seed_redirect(page.url, SeedRedirect(target, hostname))

    def _start_site(self, url: str, target: str, meta: Meta | None, arrival: Arrival) -> str:
        [site] = group_into_sites([target], self._entry.options().scope)
        site.led_from, site.meta, site.seed_metas = url, meta, {target: meta} if meta else None
        [placed] = self._placer.find_sites([site])
        self._placer.leave_seeds([placed], arrival)
        hostname = placed.site.hostname
        # A worker that has lost its lease may come late, and must not take back the crawl's end.
        entry = Registry(self._store).reopen(self._entry, [hostname], has_seeds=True, is_live=True)
        if entry.has_reopened:
            reopen_all(self._store, entry.id, {hostname: entry.revision}, entry.limits())
        return hostname
