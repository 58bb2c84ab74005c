"""What a worker's sites of one crawl have in common."""

import math
import time

from dcrawl._frontier.registry import CrawlEntry, LiveCrawl
from dcrawl._worker.archiving import Archiver
from dcrawl._worker.handover import Handlers
from dcrawl._worker.member import Member
from dcrawl._worker.news import News
from dcrawl._worker.studio import Studio


class Brief:
    def __init__(self, member: Member, studio: Studio, entry: CrawlEntry) -> None:
        self.member = member
        self.studio = studio
        self.follow(entry)
        self.live: LiveCrawl = entry
        self.news = News(time.monotonic())
        options = self.options
        self.archiver = Archiver(member, studio.wake, entry) if options.warc else None
        self.handlers = Handlers(member.store, options) if options.on_page else None

    def follow(self, entry: CrawlEntry) -> None:
        self.entry, self.options, self.limits = entry, entry.options(), entry.limits()
        deadline = self.limits.deadline
        self._out_of_time_at = (
            time.monotonic() + (deadline - entry.now) / 1000 if deadline else math.inf
        )

    @property
    def holds_back(self) -> bool:
        """What it would fetch has nowhere to go."""
        if self.archiver and not self.archiver.has_room:
            return True
        return self.is_full or bool(self.handlers and not self.handlers.have_room())

    @property
    def is_full(self) -> bool:
        limit = self.limits.content_limit
        return limit is not None and self.live.backlog >= limit

    @property
    def is_stuck(self) -> bool:
        """A visit to any of its sites would change nothing."""
        is_in_time = time.monotonic() < self._out_of_time_at
        return is_in_time and self.holds_back and not self.can_hand_over

    @property
    def sheds(self) -> bool:
        """With no reader to wait for, content that the handler has got makes way for more."""
        limit = self.limits.content_limit
        is_crowded = limit is not None and self.live.backlog >= limit / 2
        return is_crowded and self.limits.dispatches_jobs and not self.live.is_followed

    @property
    def can_hand_over(self) -> bool:
        return self.handlers is not None and self.handlers.have_room()

    @property
    def trouble(self) -> str | None:
        """Read from the heartbeat's thread."""
        archive = self.archiver and self.archiver.trouble
        return archive or (self.handlers.trouble if self.handlers else None)

    def close(self) -> None:
        if self.archiver:
            self.archiver.close()
