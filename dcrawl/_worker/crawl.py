"""Which of a crawl's sites a worker is on.

A worker stays on all sites of a small crawl. Of a large one it claims a few at a time from the
agenda, and gives a site back when that has no task ready or has had its turn.
"""

import contextlib
import math
import time
from collections.abc import Sequence

from dcrawl._frontier.messages import SiteReport
from dcrawl._frontier.registry import FEW_SITES, Registry
from dcrawl._frontier.site import reopen_all
from dcrawl._frontier.store import SlotAway
from dcrawl._model.errors import UnknownCrawl, UnsupportedCrawl
from dcrawl._worker.context import CrawlContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.site import SiteWork

_TURN = 2.0  # seconds
_ANSWERS_PER_TURN = 200
_CLAIM_INTERVAL = 1.0
_CLAIM_INTERVAL_WHILE_HELD_BACK = 0.1
_SLOTS_PER_NEW_SITE = 4
_MOST_NEW_SITES = 4  # at a time, so that a worker sees what they bring before it takes more


class CrawlWork:
    def __init__(self, context: CrawlContext, extensions: Sequence[Extension]) -> None:
        self._registry = Registry(context.worker.config.store)
        self._unfinished = context.entry.unfinished
        self._reports: list[SiteReport] = []
        self.context = context
        self.extensions = extensions
        self.name = context.entry.name
        self.sites: dict[str, SiteWork] = {}
        self.claim_at = 0.0
        self.is_leaving = False

    @property
    def is_small(self) -> bool:
        return self._unfinished <= FEW_SITES

    @property
    def open_requests(self) -> int:
        return sum(site.open for site in self.sites.values())

    @property
    def has_site_in_turn(self) -> bool:
        return not all(site.context.is_leaving for site in self.sites.values())

    @property
    def is_settled(self) -> bool:
        """True if the worker holds nothing of the crawl, and has nothing left to report."""
        return not self.sites and not self._reports and not self.context.statistics.is_unreported

    @property
    def trouble(self) -> str | None:
        return next(filter(None, (extension.trouble for extension in self.extensions)), None)

    def join(self, hostname: str) -> SiteWork:
        if hostname not in self.sites:
            self.sites[hostname] = SiteWork(self.context, self.extensions, hostname)
        self.sites[hostname].stay()
        return self.sites[hostname]

    def leave(self) -> None:
        self.is_leaving, self.claim_at = True, 0.0
        for site in self.sites.values():
            site.leave()

    def close(self) -> None:
        for extension in self.extensions:
            extension.close()

    def catch_up(self, revision: int | None = None) -> None:
        """Take up changed options or a new round, if there are any. May raise UnsupportedCrawl."""
        entry = self.context.entry
        if revision != entry.revision:
            with contextlib.suppress(UnknownCrawl):
                self.context.update(self._registry.get(entry.name, entry.id))
                self.claim_at = 0.0
                for site in self.sites.values():
                    site.follow_crawl()

    def read_changed_rules(self) -> None:
        """Read the limits and scopes again that sites have turned an exchange down for."""
        if outdated := self.context.outdated:
            try:
                self.catch_up()
            except UnsupportedCrawl:
                self.leave()  # it still has to commit what it holds
            for site, rules_version in list(outdated.items()):
                with contextlib.suppress(SlotAway):
                    site.read_spec(rules_version)
                    del outdated[site]

    def end_long_turns(self, now: float, is_short_of_slots: bool) -> None:
        """Make way for other sites, when the worker is short of slots or else of time."""
        if self.is_small or self._unfinished <= len(self.sites):
            return
        for site in self.sites.values():
            has_had_enough = is_short_of_slots or site.context.answers >= _ANSWERS_PER_TURN
            if now - site.joined > _TURN and has_had_enough:
                site.leave()

    def release_if_idle(self, site: SiteWork, now: float) -> None:
        """Give a site back if the worker holds nothing of it, and has no reason to stay."""
        if site.context.leases or site.open or site.needs_exchange:
            return
        has_no_task_ready = not self.is_small and site.ask_at > now
        if site.has_ended or site.context.is_leaving or has_no_task_ready:
            report = site.report()
            self._reports.append(report)
            del self.sites[report.site]

    def report_statistics(self, now: float) -> None:
        is_last = not self.sites and (self.is_small or self.is_leaving)
        self.context.statistics.report(self._registry, self.context.entry, now, at_once=is_last)

    def claim_sites(self, room: int, now: float) -> None:
        """Report on the sites that were left, and join enough others to fill `room` slots."""
        if now >= self.claim_at and not self.is_small and self._is_held_back(now):
            self.claim_at = now + _CLAIM_INTERVAL_WHILE_HELD_BACK
        wants_sites = not self.is_leaving and now >= self.claim_at and (self.is_small or room > 0)
        if not (wants_sites or self._reports):
            return
        count = min(math.ceil(room / _SLOTS_PER_NEW_SITE), _MOST_NEW_SITES) if wants_sites else 0
        claimed = self._registry.claim_sites(self.context.entry, self._reports, count)
        self._reports.clear()
        self._unfinished = claimed.unfinished
        if claimed.to_reopen:
            self.catch_up(claimed.revision)
            store, entry = self.context.worker.config.store, self.context.entry
            if entry.revision >= claimed.revision:  # or else the crawl has just been deleted
                with contextlib.suppress(SlotAway):
                    reopen_all(store, entry.id, claimed.to_reopen, self.context.limits)
        if not self.is_leaving:
            if claimed.unfinished:
                self.catch_up(claimed.revision)
            for hostname in claimed.sites:
                with contextlib.suppress(SlotAway):  # the site stays on the agenda
                    self.join(hostname)
        wait = _CLAIM_INTERVAL if self.is_small else min(claimed.wait / 1000, _CLAIM_INTERVAL)
        self.claim_at = time.monotonic() + wait

    def _is_held_back(self, now: float) -> bool:
        """Return True if an exchange with any of the crawl's sites would change nothing."""
        return (
            now < self.context.deadline
            and any(extension.holds_back() for extension in self.extensions)
            and not any(extension.needs_exchanges() for extension in self.extensions)
        )
