"""A worker's dealings with one crawl: which of its sites the worker is on.

A worker stays on all sites of a small crawl. Of a large one it takes a few at a time from the
agenda, and gives a site back when it has nothing to offer or has had its turn.
"""

import contextlib
import math
import time

from dcrawl._frontier.messages import SiteReport
from dcrawl._frontier.registry import FEW_SITES, Registry
from dcrawl._frontier.site import SiteFrontier
from dcrawl._model.errors import UnknownCrawl
from dcrawl._worker.brief import Brief
from dcrawl._worker.site import SiteWork

_TURN = 2.0
_LOOK_AGAIN = 1.0
_HELD_LOOK = 0.1
_MOST_SITES_SHED = 500
_ANSWERS_PER_TURN = 200
_SLOTS_PER_NEW_SITE = 4
_MOST_NEW_SITES = 4  # at a time, so that a worker sees what they bring before it takes more


class CrawlWork:
    def __init__(self, brief: Brief, registry: Registry) -> None:
        self._registry = registry
        self._unfinished = brief.entry.unfinished
        self._reports: list[SiteReport] = []
        self._next_shedding = 0.0
        self.brief = brief
        self.name = brief.entry.name
        self.sites: dict[str, SiteWork] = {}
        self.next_pick = 0.0
        self.taking = True

    @property
    def is_small(self) -> bool:
        return self._unfinished <= FEW_SITES

    @property
    def open_requests(self) -> int:
        return sum(site.open for site in self.sites.values())

    @property
    def has_site_in_turn(self) -> bool:
        return not all(site.leaving for site in self.sites.values())

    @property
    def is_settled(self) -> bool:
        return not self.sites and not self._reports and not self.brief.news

    def leave(self) -> None:
        self.taking, self.next_pick = False, 0.0
        for site in self.sites.values():
            site.leave()

    def join(self, hostname: str) -> SiteWork:
        site = self.sites.get(hostname)
        if site is None:
            frontier = SiteFrontier(self.brief.member.store, self.brief.entry.id, hostname)
            site = self.sites[hostname] = SiteWork(self.brief, frontier)
        elif site.leaving:
            site.leaving, site.joined, site.next_visit = False, time.monotonic(), 0.0
        return site

    def catch_up(self, version: int) -> None:
        """With changed options, or a new round."""
        entry = self.brief.entry
        if version != entry.version:
            with contextlib.suppress(UnknownCrawl):
                self.brief.follow(self._registry.get(entry.name, entry.id))
                self.next_pick = 0.0
                for site in self.sites.values():
                    site.follow_brief()

    def end_long_turns(self, now: float, for_slots: bool) -> None:
        """Make way for other sites, when the worker is short of slots or else of time."""
        if self.is_small or self._unfinished <= len(self.sites):
            return
        for site in self.sites.values():
            if now - site.joined > _TURN and (for_slots or site.answers >= _ANSWERS_PER_TURN):
                site.leave()

    def release_if_spent(self, site: SiteWork, now: float) -> None:
        if site.held or site.open or site.needs_visit:
            return
        has_nothing = not self.is_small and site.next_visit > now
        if site.has_ended or site.leaving or has_nothing:
            report = site.report()
            self._reports.append(report)
            del self.sites[report.site]

    def tell_news(self, now: float) -> None:
        is_last_word = not self.sites and (self.is_small or not self.taking)
        self.brief.news.tell(self._registry, self.brief.entry, now, at_once=is_last_word)

    def mind_content(self, now: float) -> None:
        """Make room for more if it has piled up, and take on no sites while there is none."""
        if now >= self.next_pick:
            if self.brief.is_full and self.brief.sheds:
                self._shed_everywhere()
            if not self.is_small and self.brief.is_stuck:
                self.next_pick = now + _HELD_LOOK

    def pick(self, room: int, now: float) -> None:
        """Report on the sites that were left, and join enough others to fill `room` slots."""
        is_hungry = self.taking and now >= self.next_pick and (self.is_small or room > 0)
        if not (is_hungry or self._reports):
            return
        count = min(math.ceil(room / _SLOTS_PER_NEW_SITE), _MOST_NEW_SITES) if is_hungry else 0
        pick = self._registry.claim_sites(self.brief.entry, self._reports, count)
        self._reports.clear()
        self._unfinished = pick.unfinished
        if pick.unfinished:
            self.catch_up(pick.version)
        if self.taking:
            for hostname in pick.sites:
                self.join(hostname)
        wait = _LOOK_AGAIN if self.is_small else min(pick.wait / 1000, _LOOK_AGAIN)
        self.next_pick = now + wait

    def _shed_everywhere(self) -> None:
        """Sites that ended before content piled up get no more visits, and would keep theirs."""
        brief = self.brief
        if time.monotonic() >= self._next_shedding:
            for hostname in self._registry.sites_with_content(brief.entry)[:_MOST_SITES_SHED]:
                site = SiteFrontier(brief.member.store, brief.entry.id, hostname)
                brief.news.backlogs[hostname] = site.drain(brief.limits)
            self._next_shedding = time.monotonic() + _LOOK_AGAIN
