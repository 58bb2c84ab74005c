"""Loads the records of a result file into a new crawl, which then goes on where that one stopped.

The records are the whole state: what is recorded is finished, and whatever they link to that is
not recorded is still to do.
"""

import contextlib
import socket
from collections import defaultdict
from collections.abc import Callable, Container, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from dcrawl._coordinator.seeding import Seeding
from dcrawl._frontier.codec import RobotsFile
from dcrawl._frontier.commits import Ack, Reach
from dcrawl._frontier.registry import HostAssignment, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._frontier.tasks import Task, url_id
from dcrawl._model.errors import InvalidInput, RedisUnavailable
from dcrawl._model.options import Options
from dcrawl._model.outcomes import has_failed, is_ok, is_sitemap_gap
from dcrawl._model.page import CONTENT_FIELDS, Page, key_of
from dcrawl._model.status import SiteInfo
from dcrawl._results.jsonl import read_batches, read_pages
from dcrawl._results.metadata import Metadata, needs_saved_robots
from dcrawl._resume.checks import RecordedChecks
from dcrawl._transport.addresses import has_private_host, is_public
from dcrawl._web.logins import is_login_redirect
from dcrawl._web.scope import Scope, SeededSite, names_of_site, site_of_host
from dcrawl._web.urls import hostname_of
from dcrawl._worker import follows
from dcrawl._worker.extensions.link_checks import CheckSender
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import CommitBatch, FilterFailed, Outbox, Outcome
from dcrawl._worker.recorded import RecordedPages

if TYPE_CHECKING:
    from dcrawl._resume.redirects import RecordedRedirects
    from dcrawl._spider import Spider
    from dcrawl._worker.extensions.seed_redirects import RedirectFollower

_PAGES_PER_STEP = 200


class Restorer:
    """Reads the file twice: for the records, and then for their links. See restore_records.lua.

    With `retries`, the URLs that failed are queued again.
    """

    def __init__(self, path: Path, first_run: Metadata, *, retries: bool) -> None:
        self.path = path
        self.first_run = first_run
        self.retries = retries
        # Whether the --on-page handler has had all the records. `--resume` never assumes so.
        status = first_run.status
        is_done = status and status.has_ended and not (status.jobs_failed or status.jobs_waiting)
        self.is_handled = retries and bool(is_done)
        self.forgets = False  # nobody will read the restored records from Redis, but a handler
        self.spider: Spider | None = None  # the crawl's, whose rules apply to the links
        self.cookies: dict[str, dict[str, str]] = {}
        # Whether pages that the sitemaps list may still lack a record.
        self.needs_sitemaps = not (
            status and status.state == "done" and not any(map(is_sitemap_gap, status.sitemaps))
        )
        # With `retries`: the keys of the requests that have failed, until they have a new record.
        self.to_retry: set[str] = set()
        # With `retries`: where a lost login has led. One that is also linked is fetched anew.
        self.login_pages: set[str] = set()
        # With `retries`: failed Follows that no record has, since a stop cut off their page.
        # They are left for that page to yield again.
        self.orphans: set[str] = set()
        self.hosts = set(first_run.site_info)  # and those of the records
        self.lacks_sites = False  # some records have no `site`, as those of dcrawl 0.1.0
        self._stamps: dict[str, int] = {}  # by key
        self._sites: dict[str, _SiteRestorer] = {}
        self._redirects: RecordedRedirects | None = None
        self._checks = RecordedChecks()

    @property
    def urls(self) -> Container[str]:
        """The keys of the requests that the file has a record of."""
        return self._stamps

    def reopen(self) -> None:
        """Go on from a run that had ended, whose handler need not get its records again."""
        status = self.first_run.status
        self.is_handled = bool(status and not (status.jobs_failed or status.jobs_waiting))

    def index(self) -> None:
        """Note which records the file has."""
        self._stamps, self.to_retry, self.login_pages = {}, set(), set()
        wanted: dict[tuple[str | None, str], str] = {}  # by a redirect's ends, the page asked for
        failed_follows: set[str] = set()
        yielded: set[str] = set()
        if self.first_run.options.get("follow_seed_redirects"):
            from dcrawl._resume.redirects import RecordedRedirects

            self._redirects = RecordedRedirects(Options.parse(self.first_run.options))
        for page in read_pages(self.path):
            self._stamps.setdefault(key_of(page), _stamp(page))
            self.hosts.add(hostname_of(page.url))
            self.lacks_sites |= page.site is None
            if self._redirects:
                self._redirects.note(page)
            if not self.retries:
                continue
            if has_failed(page):
                self.to_retry.add(key_of(page))
                if page.followed:
                    failed_follows.add(key_of(page))
            yielded.update(follow.key for follow in page.follows or ())
            asked_for = wanted.get((page.parent, page.url))
            if asked_for and is_login_redirect(asked_for, page.url):
                self.login_pages.add(page.url)
            if page.redirect_to and (asked_for or page.error == "login_required"):
                wanted[page.url, page.redirect_to] = asked_for or page.url
        self.orphans = failed_follows - yielded

    def new(self, pages: Sequence[Page]) -> list[Page]:
        """Return those whose requests the file did not have."""
        return [page for page in pages if key_of(page) not in self._stamps]

    def replacing(self, pages: Sequence[Page]) -> list[Page]:
        """Return those for whose requests the file had another record, and tick them off."""
        self.to_retry.difference_update(map(key_of, pages))
        return [p for p in pages if self._stamps.get(key_of(p)) not in (None, _stamp(p))]

    def further_sites(self, seeded: Sequence[SeededSite]) -> list[SeededSite]:
        return self._redirects.further_sites(seeded) if self._redirects else []

    def restore_records(self, seeding: Seeding) -> None:
        status = self.first_run.status
        if status and status.sites > len(seeding.sites) and not self._redirects:
            raise InvalidInput(
                f"cannot resume {self.path}: its crawl had not been given all of its seeds"
            )
        self._sites = {s.hostname: _SiteRestorer(self, seeding, s) for s in seeding.first_sites}
        for page in self._redirects.arrivals if self._redirects else ():
            self._site_of(page.url, seeding.entry.options().scope).expect_arrival(page)
        if self.needs_sitemaps:
            for site in self._sites.values():
                site.expect_sitemaps()
        for batch in read_batches(self.path, _PAGES_PER_STEP):
            self._restore(seeding, batch, _SiteRestorer.add_record)
            # A check that is left out is enqueued again, with the links of its page.
            checks = [p for p in batch if p.checked_as and not (self.retries and has_failed(p))]
            for page in checks:
                self._checks.note(page)
            if checks:
                seeding.send(partial(self._restore_checks, seeding, checks))

    def restore_links(self, seeding: Seeding) -> None:
        for batch in read_batches(self.path, _PAGES_PER_STEP):
            self._restore(seeding, batch, _SiteRestorer.add_links)
        options = seeding.entry.options()
        for page, checks in self._checks.unfollowed(options.max_redirects):
            self._site_of(page.parent or page.url, options.scope).enqueue_further(page, checks)
        if self._redirects:
            self._restore_redirects(seeding, self._redirects)

    def _restore_redirects(self, seeding: Seeding, redirects: "RecordedRedirects") -> None:
        from dcrawl._worker.extensions.seed_redirects import RedirectFollower

        store, entry = seeding.store, seeding.entry
        follower, scope = RedirectFollower(store, entry), entry.options().scope
        for seeded in seeding.sites:  # the address guard may be why one has never answered
            if seeded.led_from and seeded.hostname not in redirects.answered:
                source = site_of_host(hostname_of(seeded.led_from), self._sites, scope)
                if source not in redirects.answered or self._sites[source].is_public:
                    seeding.send(SiteFrontier(store, entry.id, seeded.hostname).mark_public)
        for page, hops in redirects.steps(seeding.sites):
            if key_of(page) not in self.to_retry:
                self._site_of(page.url, scope).follow_redirect(follower, page, hops)

    def _restore(
        self, seeding: Seeding, batch: list[Page], add: "Callable[[_SiteRestorer, Page], None]"
    ) -> None:
        scope = seeding.entry.options().scope
        pages = [page for page in batch if not (page.checked_as or key_of(page) in self.orphans)]
        sites = [self._site_of(page.url, scope) for page in pages]
        for site, page in zip(sites, pages, strict=True):
            add(site, page)
        for site in sites:
            site.flush()
        seeding.send_heartbeat()

    def _restore_checks(self, seeding: Seeding, checks: list[Page]) -> None:
        """Store each with the site of its host, which is made if it has no seeds."""
        entry, registry = seeding.entry, Registry(seeding.store)
        names = [names_of_site(hostname_of(page.url), entry.options().scope) for page in checks]
        by_site: defaultdict[HostAssignment, list[Page]] = defaultdict(list)
        for site, page in zip(registry.assign_hosts(entry, names) or [], checks, strict=False):
            by_site[site].append(page)
        for (hostname, has_seeds), pages in by_site.items():
            frontier = SiteFrontier(seeding.store, entry.id, hostname)
            frontier.enqueue_checks([], may_create=not has_seeds)
            next(iter(self._sites.values())).restore_checks(frontier, pages)
        registry.add_to_next_round(entry, [hostname for hostname, _ in by_site])

    def _site_of(self, url: str, scope: str) -> "_SiteRestorer":
        if name := site_of_host(hostname_of(url), self._sites, scope):
            return self._sites[name]
        raise InvalidInput(
            f"cannot resume: the file holds {url}, which is on none of its seeds' sites"
        )


def _bare(page: Page) -> Page:
    """Return a copy of the record without its content."""
    return replace(page, **dict.fromkeys(CONTENT_FIELDS))


def _stamp(page: Page) -> int:
    """Return a number that tells this record from another of the same URL."""
    return hash((page.fetched_at, page.worker, page.elapsed))


class _SiteRestorer:
    """Builds from each record the commit that a worker would have, and sends it with no lease."""

    def __init__(self, restorer: Restorer, seeding: Seeding, site: SeededSite) -> None:
        self._restorer = restorer
        self._seeding = seeding
        self._seed = site.seeds[0]
        self._options = options = seeding.entry.options()
        self._frontier = SiteFrontier(seeding.store, seeding.entry.id, site.hostname)
        self._info = restorer.first_run.site_info.get(site.hostname) or SiteInfo()
        scope = Scope(site.hostname, site.roots, site.may_adopt_twin, options)
        self._link_filter = LinkFilter(
            scope,
            seeding.entry,
            guards_traps=True,
            load_robots=self._saved_robots,
            spider=restorer.spider,
        )
        self._outbox = Outbox(self._link_filter)
        self._makes_jobs = options.on_page is not None and not restorer.is_handled
        self._forgets = restorer.forgets and not self._makes_jobs
        self._check_sender = self._new_check_sender()
        self._recorded = RecordedPages(self._link_filter)

    def expect_sitemaps(self) -> None:
        # The first release saved only the sitemaps' listings.
        if count := max(self._info.sitemaps_read, len(self._info.sitemaps)):
            self._seeding.send(partial(self._frontier.expect_sitemaps, count))

    def expect_arrival(self, page: Page) -> None:
        self._recorded.expect_seed(page)

    def follow_redirect(self, follower: "RedirectFollower", page: Page, hops: int) -> None:
        step = self._frontier, self._link_filter, page, hops, self._reach
        self._seeding.send(partial(follower.follow, *step))

    @property
    def is_public(self) -> bool:
        return self._reach == "public"

    def add_record(self, page: Page) -> None:
        # Its content is in the file. Only a handler that may not have had it needs it in Redis.
        commit, outcome = self._recorded.finish(page if self._makes_jobs else _bare(page))
        if not commit.retry_task:
            self._restorer.to_retry.discard(key_of(page))
        if self._has_content(page) and not commit.content_size:
            commit.tallies = [*(commit.tallies or ()), "content:drained"]
        commit.items = len(page.items) if page.items else None
        # The Follow that gave a record is the first for it. That of a failed one is still needed.
        if page.followed and not commit.retry_task:
            commit.mark = follows.first_id(key_of(page))
        elif spider := self._restorer.spider:
            commit.mark = follows.mark_of(page, spider)
        commit.source.may_be_original &= page.duplicate_of is None
        task = self._recorded.task_of(page)
        if not (task.seeded or page.followed) and (task.depth or task.hops):  # a link led to it
            commit.family = self._link_filter.family(page.url) or None
        self._outbox.add(
            Outcome(commit, None if self._forgets else outcome.record, outcome.payload)
        )

    def add_links(self, page: Page) -> None:
        if needs_saved_robots(self._options):
            self._link_filter.robots_for(page.url)
        outcome = self._recorded.links_of(_bare(page))
        # A redirect that is tried again may lead elsewhere, or nowhere.
        if page.redirect_to and key_of(page) in self._restorer.to_retry:
            outcome.links = outcome.nofollow = ()
        self._outbox.add(outcome)

    def restore_checks(self, frontier: SiteFrontier, pages: list[Page]) -> None:
        """Store checks with any site: their commits do not depend on this one's rules."""
        outbox = Outbox(self._link_filter)
        for page in pages:
            commit, outcome = self._recorded.finish(_bare(page))
            commit.check_id = url_id(page.url, "check")
            outbox.add(outcome)
        self._send(frontier, outbox.next_batch())

    def enqueue_further(self, page: Page, checks: list[Task]) -> None:
        """Enqueue checks that follow from the record of one, whose chain began on this site."""
        answered = (page.redirect_chain or [page.url])[-1]
        reach = self._reach_of(answered) if self._reach == "private" else "public"
        self._seeding.send(lambda: self._new_check_sender().enqueue_further(checks, reach))
        self._seeding.send_heartbeat()

    def flush(self) -> None:
        seeding, options = self._seeding, self._options
        while self._outbox:
            try:
                batch = self._outbox.next_batch()
            except FilterFailed as failed:
                raise failed.error from failed.error.__cause__
            seeding.send(partial(self._send, self._frontier, batch))
            pages = [outcome.page for outcome in batch.outcomes if outcome.page]
            if pages and (options.check_external or options.assets):
                seeding.send(partial(self._enqueue_checks, pages))
            accepted: list[Ack] = ["accepted"]
            self._outbox.acknowledge(batch, accepted * len(batch.commits))

    def _send(self, frontier: SiteFrontier, batch: CommitBatch) -> None:
        how = {"retries": self._restorer.retries, "is_handled": self._restorer.is_handled}
        frontier.restore(
            batch.commits, batch.payloads, self._seeding.limits, forgets=self._forgets, **how
        )

    def _saved_robots(self, origin: str) -> RobotsFile | None:
        body = self._info.robots.get(origin)
        return RobotsFile(body) if body else None

    def _has_content(self, page: Page) -> bool:
        """Whether it came with content. If the file lacks some, any good page may have."""
        is_in_file = any(getattr(page, name) is not None for name in CONTENT_FIELDS)
        return is_in_file or (self._restorer.first_run.records_without_content > 0 and is_ok(page))

    def _enqueue_checks(self, pages: list[Page]) -> None:
        try:
            self._check_sender.enqueue(pages, self._reach)
        except RedisUnavailable:
            self._check_sender = self._new_check_sender()
            raise

    def _new_check_sender(self) -> CheckSender:
        return CheckSender(self._seeding.store, self._seeding.entry, self._link_filter)

    @cached_property
    def _reach(self) -> Reach:
        return self._reach_of(self._seed)

    def _reach_of(self, url: str) -> Reach:
        """Whether the host is public or private, by its name: no response has shown it yet."""
        is_private = has_private_host(url)
        if not is_private and not self._options.proxy:
            with contextlib.suppress(OSError, UnicodeError):
                found = socket.getaddrinfo(hostname_of(url).strip("[]"), None)
                is_private = not any(is_public(str(entry[4][0])) for entry in found)
        return "private" if is_private else "public"
