"""A worker's slots for requests: which site has each, and how many a site may ask for."""

from collections import deque

from dcrawl._transport import Request
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.site import SiteWork, Visit
from dcrawl._worker.trial import Trial


class Slots:
    def __init__(self, count: int) -> None:
        self._count = count
        self.taken: dict[Request, SiteWork] = {}  # until the response has been read
        self.trial = Trial()

    @property
    def free(self) -> int:
        return 0 if self.trial else self._count - len(self.taken)

    def mind_crowding(self, site: SiteWork) -> None:
        site.is_cramped = self._would_cramp(site, 0)

    def next_visits(
        self, waiting: deque[tuple[CrawlWork, SiteWork]], *, idle: bool, reclaim: bool
    ) -> list[Visit]:
        """One round trip's worth, from the front of the line.

        Each has the slots that it asks for set aside. A site that would be left short by that waits
        for the next trip, when it is known how many the others really took.
        """
        visits: list[Visit] = []
        set_aside = 0
        while waiting and not (idle and visits):  # an idle worker may be given a suspect
            crawl, site = waiting[0]
            self.mind_crowding(site)
            free = self._count if idle and site is self.trial.site else self.free
            want = min(free, site.appetite)
            is_squeezed = self._would_cramp(site, set_aside) and not site.is_cramped
            if want and (set_aside + want > free or is_squeezed):
                break
            waiting.popleft()
            if want or site.needs_visit or site.is_waiting_in_browser:
                room = self._count - len(self.taken) - set_aside
                visit = site.prepare(want, room, idle=idle, watch=crawl.is_small, reclaim=reclaim)
                visits.append(visit)
                set_aside += visit.slots
        return visits

    def _would_cramp(self, site: SiteWork, set_aside: int) -> bool:
        return len(self.taken) + set_aside - site.open >= self._count / 2
