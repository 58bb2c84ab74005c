"""The crawls and sites that a worker is on, and the order in which they get its slots."""

import logging
import math
from collections import deque
from collections.abc import Iterator

from dcrawl._errors import UnknownCrawl
from dcrawl._frontier.registry import LiveCrawl, Registry
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.member import Member
from dcrawl._worker.site import SiteWork

log = logging.getLogger("dcrawl")

_LOOK_AGAIN = 0.5


class Roster:
    def __init__(self, member: Member) -> None:
        self._member = member
        self._registry = Registry(member.store)
        self._crawls: dict[str, CrawlWork] = {}
        self._live: dict[str, LiveCrawl] = {}
        self._next_look = 0.0
        self.wakeups: deque[str] = deque()  # filled by the listener's thread
        self.leaving = False

    @property
    def is_settled(self) -> bool:
        """Nothing is held, and the registry has heard all there is to tell."""
        return all(crawl.is_settled for crawl in self._crawls.values())

    @property
    def any_running(self) -> bool:
        return any(crawl.state != "paused" for crawl in self._live.values())

    def sites(self) -> list[SiteWork]:
        """Safe to call from another thread."""
        crawls = self._crawls.copy().values()
        return [site for crawl in crawls for site in crawl.sites.copy().values()]

    def leave(self) -> None:
        self.leaving = True
        for crawl in self._crawls.values():
            crawl.leave()

    def refresh(self, now: float) -> list[SiteWork]:
        """Catch up with the news. Returns the sites whose crawl is over."""
        while self.wakeups:
            crawl_id, _, hostname = self.wakeups.popleft().partition("/")
            if not crawl_id:
                self._next_look = 0.0
            elif (crawl := self._crawls.get(crawl_id)) and crawl.taking:
                crawl.join(hostname).summoned = True
        if now < self._next_look:
            return []

        only = self._member.crawls
        self._live = {c.id: c for c in self._registry.live() if only is None or c.name in only}
        for live in self._live.values():
            if live.state == "running" and not self.leaving:
                self._take(live)
        self._next_look = now + _LOOK_AGAIN

        orphans: list[SiteWork] = []
        for crawl_id, crawl in list(self._crawls.items()):
            if crawl_id not in self._live:
                orphans += crawl.sites.values()
            elif self._live[crawl_id].state == "running":
                continue
            crawl.leave()
            if crawl.is_settled:
                log.debug("left crawl %s", crawl.name)
                del self._crawls[crawl_id]
        return orphans

    def _take(self, live: LiveCrawl) -> None:
        if live.id not in self._crawls:
            try:
                entry = self._registry.look(live.name, live.id)
            except UnknownCrawl:
                return
            self._crawls[live.id] = CrawlWork(self._member, self._registry, entry)
            log.debug("joined crawl %s", live.name)
        self._crawls[live.id].taking = True

    def due(self, now: float) -> Iterator[tuple[CrawlWork, SiteWork]]:
        """The sites to visit, neediest first.

        A free slot goes to the crawl, and then the site, with the fewest open requests, and among
        equals to the one that has waited longest. That alone evens out their shares.
        """
        due = []
        for crawl in self._crawls.values():
            crawl_open = crawl.open_requests
            for site in crawl.sites.values():
                if site.needs_visit or site.is_hungry(now):
                    need = crawl_open, len(site.requests), site.last_served
                    due.append((need, crawl, site))
        due.sort(key=lambda entry: entry[0])
        return ((crawl, site) for _, crawl, site in due)

    def restock(self, free_slots: int, is_busy: bool, now: float) -> None:
        """Find more sites for the crawls that could use more slots than their sites will take.

        A busy worker takes on no more: it would only spread the same work over smaller batches.
        """
        for crawl in self._crawls.values():
            if is_busy or not free_slots:
                crawl.end_long_turns(now, for_slots=not free_slots)
            has_enough = is_busy and crawl.has_site_in_turn
            crawl.pick(0 if has_enough else self._room_for(crawl, free_slots, now), now)

    def next_due(self, free_slots: int, now: float) -> float:
        due = self._next_look
        for crawl in self._crawls.values():
            if crawl.taking and free_slots:
                due = min(due, crawl.next_pick)
            for site in crawl.sites.values():
                if site.needs_visit:
                    return now
                if free_slots and site.appetite:
                    due = min(due, site.next_visit)
        return due

    def _room_for(self, crawl: CrawlWork, free_slots: int, now: float) -> int:
        if any(site.is_hungry(now) for site in crawl.sites.values()):
            return 0
        share = math.ceil(self._member.slots / len(self._crawls))
        return max(free_slots, share - crawl.open_requests)
