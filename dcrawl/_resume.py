"""Loads the records of a result file into a new crawl, which then goes on where that one stopped.

The records are the whole state: what is recorded is finished, and whatever they link to that is
not recorded is still to do.
"""

import contextlib
import socket
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from dcrawl._coordinator.seeding import Seeding
from dcrawl._frontier.messages import Ack, AddLinks, FinishPage, Reach, Task
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import InvalidInput, RedisUnavailable
from dcrawl._model.page import CONTENT_FIELDS, Page
from dcrawl._results.jsonl import read_batches
from dcrawl._transport.addresses import has_private_host, is_public
from dcrawl._web.scope import Scope, SeededSite, site_of_host
from dcrawl._web.urls import hostname_of
from dcrawl._worker.commits import finish_page
from dcrawl._worker.extensions.link_checks import CheckSender
from dcrawl._worker.link_filter import LinkFilter
from dcrawl._worker.outbox import Outbox, Outcome

_PAGES_PER_STEP = 200


class Restorer:
    """Reads the file twice: for the records, and then for their links. See restore_records.lua."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._sites: dict[str, _SiteRestorer] = {}
        self._checked: set[str] = set()

    def restore_records(self, seeding: Seeding) -> None:
        self._sites = {s.hostname: _SiteRestorer(seeding, s, self._checked) for s in seeding.sites}
        self._restore(seeding, _SiteRestorer.add_record)

    def restore_links(self, seeding: Seeding) -> None:
        self._restore(seeding, _SiteRestorer.add_links)

    def _restore(self, seeding: Seeding, add: "Callable[[_SiteRestorer, Page], None]") -> None:
        scope = seeding.entry.options().scope
        for batch in read_batches(self._path, _PAGES_PER_STEP):
            self._checked.update(page.url for page in batch if page.checked_as)
            batch = [page for page in batch if not page.checked_as]
            sites = [self._site_of(page.url, scope) for page in batch]
            for site, page in zip(sites, batch, strict=True):
                add(site, page)
            for site in sites:
                site.flush()

    def _site_of(self, url: str, scope: str) -> "_SiteRestorer":
        if name := site_of_host(hostname_of(url), self._sites, scope):
            return self._sites[name]
        raise InvalidInput(
            f"cannot resume: the file holds {url}, which is on none of its seeds' sites"
        )


class _SiteRestorer:
    """Builds from each record the commit that a worker would have, and sends it with no lease."""

    def __init__(self, seeding: Seeding, site: SeededSite, checked: set[str]) -> None:
        self._seeding = seeding
        self._checked = checked
        self._seed = site.seeds[0]
        self._options = options = seeding.entry.options()
        self._frontier = SiteFrontier(seeding.store, seeding.entry.id, site.hostname)
        scope = Scope(site.hostname, site.roots, site.may_adopt_twin, options)
        self._link_filter = LinkFilter(
            scope, seeding.entry, guards_traps=True, load_robots=lambda origin: None
        )
        self._outbox = Outbox(self._link_filter)
        self._check_sender = self._new_check_sender()
        # From a redirect's two ends to the hops so far, and whether they began at a seed.
        self._chains: dict[tuple[str | None, str], tuple[int, bool]] = {}

    def add_record(self, page: Page) -> None:
        # Its content is in the file. Only a handler that may not have had it needs it in Redis.
        commit, outcome = self._finish(page, with_content=self._options.on_page is not None)
        commit.family = self._link_filter.family(page.url) or None
        self._outbox.add(Outcome(commit, outcome.record, outcome.payload))

    def add_links(self, page: Page) -> None:
        if self._options.skip_duplicates and page.duplicate_of:
            return
        commit, outcome = self._finish(page, with_content=False)
        # The redirect that brought the twin in has no record if it was a round trip for a cookie.
        commit.source.adopts_twin |= self._link_filter.scope.adopt_if_twin(page.url)
        outcome.commit = AddLinks(
            "", source=commit.source, skips=commit.skips, sitemaps=commit.sitemaps
        )
        outcome.record = None
        self._outbox.add(outcome)

    def flush(self) -> None:
        seeding, options = self._seeding, self._options
        while self._outbox:
            batch = self._outbox.next_batch()
            seeding.send(
                partial(self._frontier.restore, batch.commits, batch.payloads, seeding.limits)
            )
            pages = [outcome.page for outcome in batch.outcomes if outcome.page]
            if pages and (options.check_external or options.assets):
                seeding.send(partial(self._enqueue_checks, pages))
            accepted: list[Ack] = ["accepted"]
            self._outbox.acknowledge(batch, accepted * len(batch.commits))

    def _finish(self, page: Page, with_content: bool) -> tuple[FinishPage, Outcome]:
        hops, is_seed = self._chains.get((page.parent, page.url), (0, page.parent is None))
        if page.redirect_to:
            self._chains[page.url, page.redirect_to] = hops + 1, is_seed
        task = Task("page", page.url, page.depth, hops, is_seed, parent=page.parent)
        if not with_content:
            page = replace(page, **dict.fromkeys(CONTENT_FIELDS))
        outcome = finish_page("", task, page, self._link_filter)
        assert isinstance(outcome.commit, FinishPage)
        return outcome.commit, outcome

    def _enqueue_checks(self, pages: list[Page]) -> None:
        try:
            self._check_sender.enqueue(pages, self._reach, unless=self._checked)
        except RedisUnavailable:
            self._check_sender = self._new_check_sender()
            raise

    def _new_check_sender(self) -> CheckSender:
        return CheckSender(self._seeding.store, self._seeding.entry, self._link_filter)

    @cached_property
    def _reach(self) -> Reach:
        """Whether the site is public or private, by its name: no response has shown it yet."""
        is_private = has_private_host(self._seed)
        if not is_private and not self._options.proxy:
            with contextlib.suppress(OSError, UnicodeError):
                found = socket.getaddrinfo(hostname_of(self._seed).strip("[]"), None)
                is_private = not any(is_public(str(entry[4][0])) for entry in found)
        return "private" if is_private else "public"
