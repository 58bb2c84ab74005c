"""The crawls and sites that a worker is on, and the order in which they get its slots."""

import contextlib
import logging
import math
import threading
from collections import deque

from dcrawl._frontier.registry import LiveCrawl, Registry
from dcrawl._model.errors import UnknownCrawl
from dcrawl._worker.brief import Brief
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.member import Member
from dcrawl._worker.site import SiteWork
from dcrawl._worker.studio import Studio

log = logging.getLogger("dcrawl")

_LOOK_AGAIN = 0.5


class Roster:
    def __init__(self, member: Member, studio: Studio) -> None:
        self._member = member
        self._studio = studio
        self._closing: list[threading.Thread] = []
        self._registry = Registry(member.store)
        self._crawls: dict[str, CrawlWork] = {}
        self._live: dict[str, LiveCrawl] = {}
        self._next_look = 0.0
        self._finished_before = 0  # pages, of the crawls that it has left
        self.wakeups: deque[str] = deque()  # filled by the listener's thread
        self.leaving = False

    @property
    def is_settled(self) -> bool:
        """Nothing is held, and the registry has heard all there is to tell."""
        return all(crawl.is_settled for crawl in self._crawls.values())

    @property
    def any_running(self) -> bool:
        return any(crawl.state != "paused" for crawl in self._live.values())

    @property
    def finished(self) -> int:
        return self._finished_before + sum(brief.news.finished for brief in self.briefs())

    def sites(self) -> list[SiteWork]:
        """Safe to call from another thread."""
        crawls = self._crawls.copy().values()
        return [site for crawl in crawls for site in crawl.sites.copy().values()]

    def briefs(self) -> list[Brief]:
        """Safe to call from another thread."""
        return [crawl.brief for crawl in self._crawls.copy().values()]

    def close(self) -> None:
        for brief in self.briefs():
            brief.close()
        for thread in self._closing:
            thread.join()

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
        for live in list(self._live.values()):
            if live.has_ended:
                self._call_back(live)
            elif live.state == "running" and not self.leaving:
                self._take(live)
        self._next_look = now + _LOOK_AGAIN

        orphans: list[SiteWork] = []
        for crawl_id, crawl in list(self._crawls.items()):
            if crawl_id not in self._live or self._live[crawl_id].has_ended:
                orphans += crawl.sites.values()
            elif self._live[crawl_id].state == "running":
                continue
            crawl.leave()
            if crawl.is_settled:
                self._drop(crawl_id)
        return orphans

    def _take(self, live: LiveCrawl) -> None:
        if live.id not in self._crawls:
            try:
                entry = self._registry.get(live.name, live.id)
            except UnknownCrawl:
                return
            brief = Brief(self._member, self._studio, entry)
            self._crawls[live.id] = CrawlWork(brief, self._registry)
            log.debug("joined crawl %s", live.name, extra={"crawl": live.name})
        crawl = self._crawls[live.id]
        crawl.brief.live = live
        crawl.catch_up(live.version)
        if crawl.brief.options.render == "always" and not self._studio.has_browser:
            crawl.leave()
        else:
            crawl.taking = True

    def _drop(self, crawl_id: str) -> None:
        crawl = self._crawls.pop(crawl_id)
        self._finished_before += crawl.brief.news.finished
        log.debug("left crawl %s", crawl.name, extra={"crawl": crawl.name})
        if crawl.brief.archiver:  # whose last files may take a while
            closing = threading.Thread(target=crawl.brief.close, daemon=True)
            closing.start()
            self._closing = [*filter(threading.Thread.is_alive, self._closing), closing]

    def _call_back(self, live: LiveCrawl) -> None:
        from dcrawl._handlers import enqueue_done_job  # RQ is slow to import

        with contextlib.suppress(UnknownCrawl):
            if enqueue_done_job(self._member.store, live):
                del self._live[live.id]

    def due(self, now: float) -> list[tuple[CrawlWork, SiteWork]]:
        """The sites to visit, neediest first.

        A free slot goes to the crawl, and then the site, with the fewest open requests, and among
        equals to the one that has waited longest. That alone evens out their shares.
        """
        due = []
        for crawl in self._crawls.values():
            crawl_open = crawl.open_requests
            for site in crawl.sites.values():
                if site.needs_visit or site.is_hungry(now):
                    need = crawl_open, site.open, site.last_served
                    due.append((need, crawl, site))
        due.sort(key=lambda entry: entry[0])
        return [(crawl, site) for _, crawl, site in due]

    def restock(self, free_slots: int, is_busy: bool, now: float) -> None:
        """Find more sites for the crawls that could use more slots than their sites will take.

        A busy worker takes on no more: it would only spread the same work over smaller batches.
        """
        for crawl in self._crawls.values():
            if is_busy or not free_slots:
                crawl.end_long_turns(now, for_slots=not free_slots)
            crawl.tell_news(now)
            crawl.mind_content(now)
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
                if site.is_waiting_in_browser or (free_slots and site.appetite):
                    due = min(due, site.next_visit)
        return due

    def _room_for(self, crawl: CrawlWork, free_slots: int, now: float) -> int:
        if any(site.is_hungry(now) for site in crawl.sites.values()):
            return 0
        share = math.ceil(self._member.slots / len(self._crawls))
        return max(free_slots, share - crawl.open_requests)
