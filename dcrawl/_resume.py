"""Picking up a crawl from its result file.

The records are the whole state: what is recorded is finished, and whatever they link to that is
not recorded is still to do.
"""

from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

from msgspec.structs import replace

from dcrawl._coordinator.seeding import Seeding
from dcrawl._errors import InvalidInput, InvalidOption
from dcrawl._frontier.site import SiteFrontier
from dcrawl._options import Options, flag_of
from dcrawl._page import Page
from dcrawl._results.companion import Companion
from dcrawl._web.scope import Scope, SeededSite, twin_of
from dcrawl._web.urls import hostname_of
from dcrawl._worker.conclusion import conclude
from dcrawl._worker.outbox import Outbox
from dcrawl._worker.outcome import Outcome

# These say how pages are fetched, not which, so a second run may choose otherwise.
_MAY_CHANGE = {"concurrency", "rate", "timeout", "retries", "transport", "proxy", "header"}
_PAGES_PER_STEP = 200


def resumed_options(first_run: Companion, seeds: list[str], given: Mapping[str, Any]) -> Options:
    if seeds and set(seeds) != set(first_run.seeds):
        raise InvalidInput(
            f"the first run had other seeds ({first_run.seeds[0]} first): to resume it, give none"
        )
    before = Options.parse(first_run.options)
    options = Options.parse({**first_run.options, **given})
    for name in given.keys() - _MAY_CHANGE:
        if (earlier := getattr(before, name)) != getattr(options, name):
            had = f"had {flag_of(name)} {earlier}" if earlier not in (None, ()) else "had none"
            raise InvalidOption(name, f"contradicts the first run, which {had}")
    for name in first_run.secrets:
        if name not in given:
            raise InvalidOption(name, "must be given again to resume: secrets are not saved")
    return options


def with_time_left(options: Options, seconds_spent: float) -> Options:
    if options.max_time is None:
        return options
    return replace(options, max_time=max(options.max_time - seconds_spent, 0.001))


def restore(read_pages: Callable[[], Iterable[Page]], seeding: Seeding) -> None:
    options = seeding.entry.options()
    sites = {site.hostname: _SiteRestorer(seeding, site, options) for site in seeding.sites}
    for step in _SiteRestorer.add_record, _SiteRestorer.add_links:
        touched: set[_SiteRestorer] = set()
        for count, page in enumerate(read_pages(), 1):
            site = _site_of(page.url, sites)
            step(site, page)
            touched.add(site)
            if count % _PAGES_PER_STEP == 0:
                _flush(touched, seeding)
        _flush(touched, seeding)


class _SiteRestorer:
    def __init__(self, seeding: Seeding, site: SeededSite, options: Options) -> None:
        self._options = options
        self._frontier = SiteFrontier(seeding.store, seeding.entry.id, site.hostname)
        self._scope = Scope(site.hostname, site.roots, site.may_adopt_twin, options)
        self._outbox = Outbox(self._scope.refusal, options.max_depth is not None)
        self._hops: dict[tuple[str | None, str], int] = {}  # by a redirect's two ends

    def add_record(self, page: Page) -> None:
        outcome = self._conclude(page)
        self._outbox.add(Outcome(outcome.result, outcome.payload))

    def add_links(self, page: Page) -> None:
        if not (self._options.skip_duplicates and page.duplicate_of):
            outcome = self._conclude(page)
            outcome.result.action, outcome.payload = "part", b""
            self._outbox.add(outcome)

    def flush(self, seeding: Seeding) -> None:
        while self._outbox:
            parcel = self._outbox.pack()
            send = partial(self._frontier.restore, parcel.results, parcel.payloads, seeding.limits)
            seeding.store.patiently(send)
            self._outbox.delivered(parcel, ["taken"] * len(parcel.results))

    def _conclude(self, page: Page) -> Outcome:
        hops = self._hops.get((page.parent, page.url), 0)
        if page.redirect_to:
            self._hops[page.url, page.redirect_to] = hops + 1
        return conclude("", page, hops, self._scope, self._options)


def _flush(sites: set[_SiteRestorer], seeding: Seeding) -> None:
    while sites:
        sites.pop().flush(seeding)
    seeding.show_life()


def _site_of(url: str, sites: Mapping[str, _SiteRestorer]) -> _SiteRestorer:
    hostname = hostname_of(url)
    labels = hostname.split(".")
    parents = (".".join(labels[start:]) for start in range(1, len(labels)))
    for candidate in hostname, twin_of(hostname), *parents:
        if candidate in sites:
            return sites[candidate]
    raise InvalidInput(f"cannot resume: the file holds {url}, which is on none of its seeds' sites")
