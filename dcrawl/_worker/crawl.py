"""A worker's dealings with one crawl: which of its sites the worker is on.

A worker stays on all sites of a small crawl. Of a large one it takes a few at a time from the
agenda, and gives a site back when it has nothing to offer or has had its turn.
"""

import math
import time

from dcrawl._frontier.messages import Report
from dcrawl._frontier.registry import FEW_SITES, CrawlEntry, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._worker.member import Member
from dcrawl._worker.site import SiteWork

_TURN = 2.0
_LOOK_AGAIN = 1.0
_ANSWERS_PER_TURN = 200
_SLOTS_PER_NEW_SITE = 4
_MOST_NEW_SITES = 4  # at a time, so that a worker sees what they bring before it takes more


class CrawlWork:
    def __init__(self, member: Member, registry: Registry, entry: CrawlEntry) -> None:
        self._member = member
        self._registry = registry
        self._entry = entry
        self._options = entry.options()
        self._limits = entry.limits()
        self._unfinished = entry.unfinished
        self._reports: list[Report] = []
        self.name = entry.name
        self.sites: dict[str, SiteWork] = {}
        self.next_pick = 0.0
        self.taking = True

    @property
    def is_small(self) -> bool:
        return self._unfinished <= FEW_SITES

    @property
    def open_requests(self) -> int:
        return sum(len(site.requests) for site in self.sites.values())

    @property
    def has_site_in_turn(self) -> bool:
        return not all(site.leaving for site in self.sites.values())

    @property
    def is_settled(self) -> bool:
        return not self.sites and not self._reports

    def leave(self) -> None:
        self.taking, self.next_pick = False, 0.0
        for site in self.sites.values():
            site.leave()

    def join(self, hostname: str) -> SiteWork:
        site = self.sites.get(hostname)
        if site is None:
            frontier = SiteFrontier(self._member.store, self._entry.id, hostname)
            site = self.sites[hostname] = SiteWork(
                self._member, frontier, self._options, self._limits
            )
        elif site.leaving:
            site.leaving, site.joined, site.next_visit = False, time.monotonic(), 0.0
        return site

    def end_long_turns(self, now: float, for_slots: bool) -> None:
        """Make way for other sites, when the worker is short of slots or else of time."""
        if self.is_small or self._unfinished <= len(self.sites):
            return
        for site in self.sites.values():
            if now - site.joined > _TURN and (for_slots or site.answers >= _ANSWERS_PER_TURN):
                site.leave()

    def release_if_spent(self, site: SiteWork, now: float) -> None:
        if site.held or site.needs_visit:
            return
        has_nothing = not self.is_small and site.next_visit > now
        if site.has_ended or site.leaving or has_nothing:
            report = site.report()
            self._reports.append(report)
            del self.sites[report.site]

    def pick(self, room: int, now: float) -> None:
        """Report on the sites that were left, and join enough others to fill `room` slots."""
        is_hungry = self.taking and now >= self.next_pick and (self.is_small or room > 0)
        if not (is_hungry or self._reports):
            return
        count = min(math.ceil(room / _SLOTS_PER_NEW_SITE), _MOST_NEW_SITES) if is_hungry else 0
        pick = self._registry.pick(self._entry, self._reports, count)
        self._reports.clear()
        self._unfinished = pick.unfinished
        if self.taking:
            for hostname in pick.sites:
                self.join(hostname)
        wait = _LOOK_AGAIN if self.is_small else min(pick.wait / 1000, _LOOK_AGAIN)
        self.next_pick = now + wait
