"""Leaves checks with the sites of their hosts.

A check must pass the limiter of its own host, which may lie on another Redis node. So it is
enqueued with that host's site before the task that has led to it is committed. It is made in the
round of checks: at once if that is under way, and otherwise after the pages.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from itertools import islice

from dcrawl._frontier.commits import Reach
from dcrawl._frontier.entries import CrawlEntry
from dcrawl._frontier.messages import PendingCheck
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.sent import SentLinks
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.store import Store
from dcrawl._frontier.tasks import Task, TaskKind, Trail, url_id
from dcrawl._model.page import Page, key_of, links_and_declared
from dcrawl._web.scope import names_of_site, twin_of
from dcrawl._web.traps import MAX_URL_LENGTH
from dcrawl._web.urls import hostname_of
from dcrawl._worker.extensions.link_checks.chains import trail_to_asset
from dcrawl._worker.link_filter import LinkFilter

_PER_SCRIPT = 500


class CheckSender:
    """Enqueues the checks that one site's records lead to, less those that it has enqueued before.

    If a method raises, or Redis may have lost writes, go on with a new sender.
    """

    def __init__(self, store: Store, crawl: CrawlEntry, link_filter: LinkFilter) -> None:
        self._store = store
        self._registry = Registry(store)
        self._crawl = crawl
        self._link_filter = link_filter
        self._seen_links, self._seen_assets = SentLinks(), SentLinks()
        self._sites: dict[str, str] = {}  # by hostname, those that are in the next round
        self._without_site: set[str] = set()  # hostnames
        # Workers of dcrawl 0.1.0 may share a crawl that it has submitted, and know no chains.
        self.follows_chains = crawl.crawl_version > 1

    def enqueue(self, pages: Iterable[Page], reach: Reach) -> None:
        """Enqueue the checks of the pages' links and assets. `reach` is that of the pages' site."""
        tasks = (
            Task(kind, url, page.depth + 1, parent=page.url, trail=self._trail(page, url, kind))
            for page in pages
            for url, kind in self._new_on(page)
        )
        self._enqueue(tasks, reach, are_due=False)

    def enqueue_further(self, tasks: Iterable[Task], reach: Reach) -> None:
        """Enqueue checks to which others have led. `reach` is that of the host of those others."""
        if self.follows_chains:
            self._enqueue(tasks, reach, are_due=self._crawl.purpose == "checks")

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

    def may_check(self, url: str) -> bool:
        rules = self._link_filter
        is_barred = url in rules.scope.exclusions or rules.would_sign_out(url)
        return len(url) <= MAX_URL_LENGTH and not is_barred

    def _trail(self, page: Page, url: str, kind: TaskKind) -> Trail:
        return (
            trail_to_asset(page, url) if kind == "page:asset" and self.follows_chains else Trail()
        )

    def _new_on(self, page: Page) -> Iterator[tuple[str, TaskKind]]:
        rules = self._link_filter
        assets = self._seen_assets.unsent(page.assets or [])
        self._seen_assets.add(assets)
        yield from ((url, "page:asset") for url in assets)
        if rules.options.check_external:
            found = [page.redirect_to] if page.redirect_to else links_and_declared(page)
            links = self._seen_links.unsent(found)
            self._seen_links.add(links)
            leaving = (url for url in links if rules.scope.reason_to_skip(url, is_seed=True))
            yield from ((url, "page:external") for url in leaving)

    def _enqueue(self, tasks: Iterable[Task], reach: Reach, are_due: bool) -> None:
        by_host: defaultdict[str, list[PendingCheck]] = defaultdict(list)
        for task in tasks:
            if self.may_check(task.url):
                by_host[hostname_of(task.url)].append(self._pending(task, reach))
        hosts = iter(by_host)
        while some := list(islice(hosts, _PER_SCRIPT)):
            self._send({host: by_host[host] for host in some}, are_due)

    def _pending(self, task: Task, reach: Reach) -> PendingCheck:
        url, trail = task.url, task.trail
        if trail.urls:
            step_id = url_id(f"{len(trail.urls)} {trail.urls[0]}", "check")
            return PendingCheck("-", step_id, str(task), "public" if trail.is_guarded else reach)
        entry_id = url_id(url, task.kind) if self.follows_chains else None
        return PendingCheck(url_id(url), url_id(url, "check"), str(task), reach, entry_id)

    def _send(self, by_host: dict[str, list[PendingCheck]], are_due: bool) -> None:
        new = [host for host in by_host if are_due or host not in self._sites]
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
                some = checks[start : start + _PER_SCRIPT]
                site.enqueue_checks(some, site.hostname in to_create, are_due)
        # This comes last, so that the agenda names only sites that exist.
        if new and not self._registry.add_to_next_round(self._crawl, new_sites, are_due):
            for name in to_create:
                self._frontier(name).erase()

    def _frontier(self, site: str) -> SiteFrontier:
        return SiteFrontier(self._store, self._crawl.id, site)
