"""--check-external and --assets: requests links and assets once, to see whether they work.

A check must pass the limiter of its own host, which may lie on another Redis node. So it is
enqueued with that host's site before its page is committed, and made in the crawl's next round.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from weakref import WeakKeyDictionary

from dcrawl._frontier.commits import Reach
from dcrawl._frontier.entries import LiveCrawl
from dcrawl._frontier.messages import Exchange, PendingCheck
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.sent import SentLinks
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._frontier.tasks import Task, TaskKind, url_id
from dcrawl._model.page import Page, key_of
from dcrawl._web.scope import names_of_site, twin_of
from dcrawl._web.traps import MAX_URL_LENGTH
from dcrawl._web.urls import hostname_of
from dcrawl._worker.context import Attempt, CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outcome

_PER_SCRIPT = 500


class LinkChecks(Extension):
    def __init__(self, crawl: CrawlContext) -> None:
        super().__init__(crawl)
        # Each site's sender, which is good until the site's next reset.
        self._senders: WeakKeyDictionary[SiteContext, tuple[int, CheckSender]] = WeakKeyDictionary()

    def on_request(self, attempt: Attempt) -> None:
        if attempt.task.checked_as:
            attempt.request.wants_body = lambda status, headers: False

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        resets, sender = self._senders.get(site, (None, None))
        if sender is None or resets != site.resets:
            sender = CheckSender(site.config.store, self.crawl.entry, site.link_filter)
            self._senders[site] = site.resets, sender
        pages = [o.page for o in outcomes if o.page and not o.page.checked_as]
        sender.enqueue(pages, site.requests.reach or "public")
        if site.reply.generation:
            sender.replace_checks(site.frontier.hostname, pages)


class CheckSender:
    """Enqueues the checks of one site's pages, less those that it has enqueued before.

    If `enqueue` raises, or Redis may have lost writes, go on with a new sender.
    """

    def __init__(self, store: Store, crawl: LiveCrawl, link_filter: LinkFilter) -> None:
        self._store = store
        self._registry = Registry(store)
        self._crawl = crawl
        self._link_filter = link_filter
        self._seen_links, self._seen_assets = SentLinks(), SentLinks()
        self._sites: dict[str, str] = {}  # by hostname, those that are in the next round
        self._without_site: set[str] = set()  # hostnames

    def enqueue(self, pages: Iterable[Page], reach: Reach) -> None:
        by_host: defaultdict[str, list[PendingCheck]] = defaultdict(list)
        for page in pages:
            for url, kind in self._new_on(page):
                task = Task(kind, url, page.depth + 1, parent=page.url)
                check = PendingCheck(url_id(url), url_id(url, "check"), str(task), reach)
                by_host[hostname_of(url)].append(check)
        hosts = iter(by_host)
        while some := list(islice(hosts, _PER_SCRIPT)):
            self._send({host: by_host[host] for host in some})

    def replace_checks(self, site: str, pages: Iterable[Page]) -> None:
        """Withdraw these pages' checks from the sites that had their hosts before it had seeds."""
        by_site: defaultdict[str, list[str]] = defaultdict(list)
        for page in pages:
            host = hostname_of(page.url)
            for other in {host, twin_of(host)} - {site} - self._without_site:
                by_site[other].append(key_of(page))
        for other, urls in by_site.items():
            if not self._frontier(other).replace_checks(urls):
                self._without_site.add(other)

    def _new_on(self, page: Page) -> Iterator[tuple[str, TaskKind]]:
        rules = self._link_filter
        found: list[tuple[str, TaskKind]] = []
        if rules.options.check_external:
            links = self._seen_links.unsent([page.redirect_to] if page.redirect_to else page.links)
            self._seen_links.add(links)
            found += [
                (u, "page:external") for u in links if rules.scope.reason_to_skip(u, is_seed=True)
            ]
        assets = self._seen_assets.unsent(page.assets or [])
        self._seen_assets.add(assets)
        found += [(url, "page:asset") for url in assets]
        for url, kind in found:
            is_barred = url in rules.scope.exclusions or rules.would_sign_out(url)
            if len(url) <= MAX_URL_LENGTH and not is_barred:
                yield url, kind

    def _send(self, by_host: dict[str, list[PendingCheck]]) -> None:
        new = [host for host in by_host if host not in self._sites]
        names = [names_of_site(host, self._link_filter.options.scope) for host in new]
        assigned = self._registry.assign_hosts(self._crawl, names) if new else []
        if assigned is None:  # the crawl is over
            return
        new_sites = [assignment.site for assignment in assigned]
        self._sites.update(zip(new, new_sites, strict=True))
        # Any other site that is missing has been deleted or lost, and must stay so.
        to_create = {assignment.site for assignment in assigned if not assignment.has_seeds}
        for host, checks in by_host.items():
            site = self._frontier(self._sites[host])
            for start in range(0, len(checks), _PER_SCRIPT):
                site.enqueue_checks(checks[start : start + _PER_SCRIPT], site.hostname in to_create)
        # This comes last, so that the agenda names only sites that exist.
        if new and not self._registry.add_to_next_round(self._crawl, new_sites):
            for name in to_create:
                self._frontier(name).erase()

    def _frontier(self, site: str) -> SiteFrontier:
        return SiteFrontier(self._store, self._crawl.id, site)
