"""A task that has been lost with two workers is a suspect, and must run with nothing beside it.

If the worker dies then, the suspect is to blame. So a worker that hears of one stops leasing, lets
its other requests end, and comes back for it with empty hands.
"""

from dcrawl._worker.site import SiteWork


class Trial:
    def __init__(self) -> None:
        self.site: SiteWork | None = None

    def __bool__(self) -> bool:
        return self.site is not None

    def after_visit(self, site: SiteWork, asked_for_work: bool) -> None:
        if site.reply.alone or site.reply.come_idle:
            self.site = site
        elif site is self.site:
            is_abandoned = not site.appetite and not site.held
            if asked_for_work or is_abandoned:
                self.site = None
        if site is self.site:
            site.next_visit = 0.0  # as soon as the worker holds nothing
