"""The worker's loop: lease, fetch, parse, commit.

One thread does all of it, and waits in one place. Others only keep the leases alive, pass on
wake-ups, write the archive and drive the browser.
"""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from dcrawl._frontier.outage import Outage
from dcrawl._frontier.site import exchange_all
from dcrawl._frontier.wakeups import listen
from dcrawl._model.errors import DcrawlError, RedisUnavailable
from dcrawl._transport import Fetcher, Response
from dcrawl._worker.crawl import CrawlWork
from dcrawl._worker.heartbeat import Heartbeat
from dcrawl._worker.member import Member
from dcrawl._worker.meter import Meter
from dcrawl._worker.roster import Roster
from dcrawl._worker.site import SiteWork
from dcrawl._worker.slots import Slots
from dcrawl._worker.studio import Studio

# Seconds that a worker which is stopping has for handing back. Then its leases must run out.
_LAST_WORDS = 3.0

_BACKLOG_WHEN_BUSY = 24  # responses that were waiting when the loop came round
_READING_PER_CONFERRING = 5
_LONGEST_READING = 0.05
_SMALL_BODY = 32 * 1024


class Engine:
    def __init__(self, member: Member, fetcher: Fetcher) -> None:
        self._member = member
        self._fetcher = fetcher
        self._studio = Studio(fetcher.wake, member.speaks_http)
        self._roster = Roster(member, self._studio)
        self._meter = Meter()
        self._heartbeat = Heartbeat(self._beat, member.lease_ms / 1000)
        self._outage = Outage()
        self._redis_due = 0.0
        self._slots = Slots(member.slots)
        self._unread: deque[Response] = deque()
        self._is_busy = False
        self._open_after_leasing = 0  # for others to see: it dips with every response
        self._hand_back_at: float | None = None

    def stop(self, grace: float) -> None:
        """Take no more work, and hand back what is unfinished after `grace` seconds."""
        self._hand_back_at = min(self._hand_back_at or math.inf, time.monotonic() + grace)
        self._fetcher.wake()

    def run(self, burst: bool) -> None:
        self._roster.refresh(time.monotonic())  # a Redis that was never there is not waited for
        with self._background():
            try:
                self._loop(burst)
            except KeyboardInterrupt:
                self.stop(grace=0)
                self._loop(burst)
                raise

    def _loop(self, burst: bool) -> None:
        while True:
            if len(self._slots.taken) > len(self._unread):  # something to read while Redis works
                self._unread += self._fetcher.wait(0)
            now = time.monotonic()
            if self._hand_back_at is not None:
                self._wind_down(now >= self._hand_back_at)
            self._studio.pass_on_events()
            if now >= self._redis_due:
                self._confer(now)
            if self._is_finished(burst, now):
                return
            self._open_after_leasing = len(self._slots.taken)
            conferred = time.monotonic() - now
            self._unread += self._fetcher.wait(0 if self._unread else self._time_to_spare())
            self._is_busy = len(self._unread) >= _BACKLOG_WHEN_BUSY
            self._read(seconds=min(conferred * _READING_PER_CONFERRING, _LONGEST_READING))

    def _read(self, seconds: float) -> None:
        """Responses come in bursts. To parse a whole one first would leave its slots idle."""
        until = time.monotonic() + seconds
        while self._read_one() and time.monotonic() < until:
            pass

    def _read_one(self, most_bytes: float = math.inf) -> bool:
        if not self._unread or len(self._unread[0].body or b"") > most_bytes:
            return False
        response = self._unread.popleft()
        if site := self._slots.taken.pop(response.request, None):  # unless it was handed back
            site.receive(response)
        return True

    def _read_while_redis_works(self) -> bool:
        """No large page: requests that start late after their leases would spoil a host's pace."""
        return self._read_one(most_bytes=_SMALL_BODY)

    def _confer(self, now: float) -> None:
        """All of the loop's talk with Redis. While Redis is away, open requests go on."""
        try:
            for site in self._roster.refresh(now):
                self._hand_back(site)
            for site in self._roster.sites():
                site.collect_what_is_safe()
                self._slots.mind_crowding(site)
            self._visit_all(self._roster.due(now))
            self._roster.restock(self._slots.free, self._is_busy, time.monotonic())
        except RedisUnavailable as error:
            self._redis_due = time.monotonic() + self._outage.failed(error)
        else:
            self._outage.succeeded()

    def _visit_all(self, due: list[tuple[CrawlWork, SiteWork]]) -> None:
        waiting = deque(due)
        try:
            while waiting:
                self._visit_next(waiting)
        finally:  # a site that has ended is never due again, so this is its one chance
            for crawl, site in due:
                if site is not self._slots.trial.site:
                    crawl.release_if_spent(site, time.monotonic())

    def _visit_next(self, waiting: deque[tuple[CrawlWork, SiteWork]]) -> None:
        slots = self._slots
        idle = not slots.taken and not any(site.held for site in self._roster.sites())
        visits = slots.next_visits(waiting, idle=idle, reclaim=self._heartbeat.is_steady)
        calls = [visit.call for visit in visits]
        replies = exchange_all(self._member.store, calls, self._read_while_redis_works)
        for visit, reply in zip(visits, replies, strict=True):
            site = visit.site
            site.settle(visit, reply)
            slots.trial.after_visit(site, asked_for_work=visit.want > 0)
            for request in site.begin():
                slots.taken[request] = site
                self._fetcher.start(request)

    def _time_to_spare(self) -> float:
        now = time.monotonic()
        due = self._roster.next_due(self._slots.free, now)
        if self._slots.trial and not self._slots.taken and self._studio.is_idle:
            due = now
        if self._hand_back_at is not None and (self._slots.taken or not self._studio.is_idle):
            due = min(due, self._hand_back_at)
        return max(due, self._redis_due, now) - now

    def _wind_down(self, grace_is_over: bool) -> None:
        self._roster.leave()
        if grace_is_over:
            for site in self._roster.sites():
                self._hand_back(site)

    def _hand_back(self, site: SiteWork) -> None:
        for request in site.hand_back():
            self._fetcher.abort(request)
            self._slots.taken.pop(request, None)

    def _is_finished(self, burst: bool, now: float) -> bool:
        if self._hand_back_at is None:
            nothing_runs = not self._roster.any_running and not self._outage.duration
            return burst and nothing_runs and self._roster.is_settled
        return self._roster.is_settled or now > self._hand_back_at + _LAST_WORDS

    @contextlib.contextmanager
    def _background(self) -> Iterator[None]:
        member, stop = self._member, threading.Event()
        heartbeat = threading.Thread(target=self._heartbeat.run, args=(stop,), daemon=True)
        heartbeat.start()
        arguments = member.store, member.id, self._hear, stop
        threading.Thread(target=listen, args=arguments, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            self._studio.close()
            self._roster.close()
            if not self._outage.duration:
                heartbeat.join()
                with contextlib.suppress(DcrawlError):
                    member.withdraw()

    def _hear(self, site_id: str) -> None:
        self._roster.wakeups.append(site_id)
        self._fetcher.wake()

    def _beat(self) -> None:
        for site in self._roster.sites():
            site.renew()
        briefs = {brief.entry.name: brief for brief in self._roster.briefs()}
        rates, busy = self._meter.read({name: b.news.finished for name, b in briefs.items()})
        self._member.announce(
            open=self._open_after_leasing,
            finished=self._roster.finished,
            rates=rates,
            busy=busy,
            renders=self._studio.has_browser,
            troubles={name: trouble for name, b in briefs.items() if (trouble := b.trouble)},
        )
