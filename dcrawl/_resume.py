"""Picking up a crawl from its result file.

The records are the whole state: what is recorded is finished, and whatever they link to that is
not recorded is still to do.
"""

import contextlib
import socket
from collections.abc import Callable, Mapping
from functools import cached_property, partial
from pathlib import Path

from msgspec.structs import replace

from dcrawl._coordinator.seeding import Seeding
from dcrawl._frontier.messages import Reach, Task
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import InvalidInput, RedisUnavailable
from dcrawl._model.options import Options
from dcrawl._model.page import CONTENT_FIELDS, Page
from dcrawl._results.jsonl import read_batches
from dcrawl._transport.addresses import has_private_host, is_public
from dcrawl._web.scope import Scope, SeededSite, names_of_site
from dcrawl._web.urls import hostname_of
from dcrawl._worker.checks import Consignor
from dcrawl._worker.conclusion import conclude
from dcrawl._worker.outbox import Outbox
from dcrawl._worker.outcome import Outcome
from dcrawl._worker.rules import Rules

_PAGES_PER_STEP = 200


class Restorer:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._sites: dict[str, _SiteRestorer] = {}
        self._checked: set[str] = set()

    def restore_records(self, seeding: Seeding) -> None:
        options = seeding.entry.options()
        self._sites = {
            s.hostname: _SiteRestorer(seeding, s, options, self._checked) for s in seeding.sites
        }
        self._restore(_SiteRestorer.add_record)

    def restore_links(self, seeding: Seeding) -> None:
        self._restore(_SiteRestorer.add_links)

    def _restore(self, add: "Callable[[_SiteRestorer, Page], None]") -> None:
        for batch in read_batches(self._path, _PAGES_PER_STEP):
            self._checked.update(page.url for page in batch if page.checked_as)
            batch = [page for page in batch if not page.checked_as]
            sites = [_site_of(page.url, self._sites) for page in batch]
            for site, page in zip(sites, batch, strict=True):
                add(site, page)
            for site in sites:
                site.flush()


class _SiteRestorer:
    def __init__(
        self, seeding: Seeding, site: SeededSite, options: Options, checked: set[str]
    ) -> None:
        self._seeding = seeding
        self._checked = checked
        self._options = options
        self._frontier = SiteFrontier(seeding.store, seeding.entry.id, site.hostname)
        scope = Scope(site.hostname, site.roots, site.may_adopt_twin, options)
        self._rules = Rules(scope, options, guards_traps=True, stored_robots=lambda _: None)
        self._consignor = Consignor(seeding.store, seeding.entry, scope, options)
        self._seed = site.seeds[0]
        self._outbox = Outbox(self._rules)
        # From a redirect's two ends to the hops so far, and whether they began at a seed.
        self._chains: dict[tuple[str | None, str], tuple[int, bool]] = {}

    def add_record(self, page: Page) -> None:
        # Its content is in the file. Only a handler that may not have had it needs it in Redis.
        outcome = self._conclude(page, with_content=self._options.on_page is not None)
        outcome.result.family = self._rules.family(page.url) or None
        self._outbox.add(Outcome(outcome.result, outcome.payload, content=outcome.content))

    def add_links(self, page: Page) -> None:
        if not (self._options.skip_duplicates and page.duplicate_of):
            outcome = self._conclude(page, with_content=False)
            outcome.result.action, outcome.payload = "part", b""
            # The redirect that brought the twin in has no record if it was a detour for a cookie.
            outcome.result.adopts_twin |= self._rules.scope.adopt_if_twin(page.url)
            self._outbox.add(outcome)

    def flush(self) -> None:
        seeding = self._seeding
        while self._outbox:
            parcel = self._outbox.pack()
            send = partial(self._frontier.restore, parcel.results, parcel.payloads, seeding.limits)
            seeding.send(send)
            if parcel.to_check:
                seeding.send(partial(self._consign, parcel.to_check))
            self._outbox.delivered(parcel, ["taken"] * len(parcel.results))

    @cached_property
    def _reach(self) -> Reach:
        """No answer has yet shown where the site is, so its name must tell."""
        is_private = has_private_host(self._seed)
        if not is_private and not self._options.proxy:
            with contextlib.suppress(OSError, UnicodeError):
                found = socket.getaddrinfo(hostname_of(self._seed).strip("[]"), None)
                is_private = not any(is_public(str(entry[4][0])) for entry in found)
        return "private" if is_private else "public"

    def _consign(self, pages: list[Page]) -> None:
        try:
            self._consignor.consign(pages, self._reach, unless=self._checked)
        except RedisUnavailable:
            self._consignor.forget()
            raise

    def _conclude(self, page: Page, with_content: bool) -> Outcome:
        hops, is_seed = self._chains.get((page.parent, page.url), (0, page.parent is None))
        if page.redirect_to:
            self._chains[page.url, page.redirect_to] = hops + 1, is_seed
        task = Task("page", page.url, page.depth, hops, is_seed, 0, 0, page.parent)
        if not with_content:
            page = replace(page, **dict.fromkeys(CONTENT_FIELDS))
        return conclude("", page, task, self._rules)


def _site_of(url: str, sites: Mapping[str, _SiteRestorer]) -> _SiteRestorer:
    for candidate in names_of_site(hostname_of(url), "subdomains"):
        if candidate in sites:
            return sites[candidate]
    raise InvalidInput(f"cannot resume: the file holds {url}, which is on none of its seeds' sites")
