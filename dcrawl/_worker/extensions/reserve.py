"""Keeps a crawl from filling a Redis that RQ workers use. See `_frontier/room.py`."""

from collections.abc import Sequence

from dcrawl._frontier.messages import Exchange
from dcrawl._frontier.room import Room
from dcrawl._model.status import REDIS_IS_FULL
from dcrawl._worker.context import CrawlContext, SiteContext
from dcrawl._worker.extension import Extension
from dcrawl._worker.outbox import Outcome

_COMMIT_SIZE = 1000  # bytes, roughly, beside its payload


class MemoryReserve(Extension):
    """Takes no more tasks once only the reserve is left. Those that are open may use part of it."""

    def __init__(self, crawl: CrawlContext, room: Room) -> None:
        super().__init__(crawl)
        self._room = room

    def holds_back(self) -> bool:
        self.trouble = REDIS_IS_FULL if self._room.is_short else None
        return self.trouble is not None

    def before_exchange(
        self, site: SiteContext, exchange: Exchange, outcomes: Sequence[Outcome]
    ) -> None:
        if outcomes:
            self._room.take_for_commits(sum(len(o.payload) + _COMMIT_SIZE for o in outcomes))
