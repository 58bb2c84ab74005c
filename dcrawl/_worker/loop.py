"""The worker's loop: exchange with Redis, wait for responses, and give each to its task.

One thread does all of this, so the worker's state needs no locks. Other threads only send the
heartbeat, pass on wake-ups, write the archive and drive the browser.
"""

import contextlib
import math
import threading
import time
from collections import deque
from collections.abc import Iterator

from dcrawl._frontier.outage import Outage
from dcrawl._frontier.store import SlotAway
from dcrawl._frontier.wakeups import listen
from dcrawl._model.errors import DcrawlError, RedisUnavailable
from dcrawl._model.status import REDIS_IS_FULL
from dcrawl._transport import Fetcher
from dcrawl._worker.config import WorkerConfig
from dcrawl._worker.context import WorkerContext
from dcrawl._worker.expiry import ExpiryThread
from dcrawl._worker.extensions import ExtensionFactory
from dcrawl._worker.heartbeat import Heartbeat
from dcrawl._worker.parser import Parser
from dcrawl._worker.runner import Mailbox, Timers
from dcrawl._worker.scheduler import Scheduler
from dcrawl._worker.slots import Slots
from dcrawl._worker.statistics import LoadMeter
from dcrawl._worker.trips import RoundTrips

# Seconds that a stopping worker has for handing its tasks back. Then their leases must run out.
_HAND_BACK_TIME = 3.0

# A worker counts as busy when so many responses are waiting to be read.
_UNREAD_WHEN_BUSY = 24

# Responses come in bursts, and to read a whole burst before the next exchange would leave its slots
# idle. So reading stops after this multiple of the last exchange's time, or after so many seconds.
_READING_TIME_FACTOR = 5
_LONGEST_READING = 0.05

_LONGEST_POSTPONEMENT = 0.03  # seconds


class Loop:
    def __init__(self, config: WorkerConfig, fetcher: Fetcher, has_spare_core: bool) -> None:
        self._config = config
        self._wake = fetcher.wake
        self._parser = Parser(fetcher, has_spare_core)
        self._slots = Slots(fetcher, self._parser, config.slots)
        self._mailbox = Mailbox(fetcher.wake)
        self._timers = Timers()
        worker = WorkerContext(config, self._slots, self._parser, self._mailbox, self._timers)
        self._extensions = ExtensionFactory(worker)
        self._scheduler = Scheduler(worker, self._extensions)
        self._trips = RoundTrips(worker, self._scheduler)
        self._heartbeat = Heartbeat(self._beat, config.lease_ms / 1000)
        self._meter = LoadMeter()
        self._expiry = ExpiryThread(config.store)
        self._wakeups: deque[str] = deque()
        self._outage = Outage()
        self._try_redis_at = 0.0
        self._may_postpone_until = 0.0
        self._is_busy = False
        self._open_after_leasing = 0  # the live figure dips with every response
        self._hand_back_at: float | None = None

    def stop(self, grace: float) -> None:
        """Take no more work, and hand back what is unfinished after `grace` seconds."""
        self._hand_back_at = min(self._hand_back_at or math.inf, time.monotonic() + grace)
        self._wake()

    def run(self, burst: bool) -> None:
        # This raises at once if Redis is away: only one that has answered before is waited for.
        self._scheduler.refresh(time.monotonic(), self._wakeups)
        with self._background_threads():
            try:
                self._loop(burst)
            except KeyboardInterrupt:
                self.stop(grace=0)
                self._loop(burst)
                raise

    def _loop(self, burst: bool) -> None:
        slots = self._slots
        while True:
            if slots.taken > slots.unread:  # to have responses to read while Redis works
                slots.receive(0)
            self._mailbox.deliver()
            self._parser.deliver()
            now = time.monotonic()
            if self._hand_back_at is not None:
                self._wind_down(is_grace_over=now >= self._hand_back_at)
            if now >= self._earliest_talk():
                self._talk_to_redis(now)
                self._note_talk()
            if self._is_finished(burst, now):
                return
            exchanging = time.monotonic() - now

            slots.receive(0 if slots.can_read else self._time_to_spare())
            self._is_busy = slots.unread >= _UNREAD_WHEN_BUSY
            until = time.monotonic() + min(exchanging * _READING_TIME_FACTOR, _LONGEST_READING)
            while slots.read_one() and time.monotonic() < max(until, self._postponed_until()):
                pass

    def _note_talk(self) -> None:
        self._open_after_leasing = self._slots.taken
        is_urgent = any(site.has_more_to_send for site in self._scheduler.sites())
        self._may_postpone_until = 0.0 if is_urgent else time.monotonic() + _LONGEST_POSTPONEMENT

    def _postponed_until(self) -> float:
        """Return the time for which the next exchange should wait, if the worker is behind.

        It is behind while most of its slots hold a response that it has not read. More requests
        would only add to those, so it saves its time for them, and makes fewer, larger exchanges.
        """
        is_behind = 2 * self._slots.unread > self._open_after_leasing
        return self._may_postpone_until if is_behind else 0.0

    def _earliest_talk(self) -> float:
        return max(self._try_redis_at, self._postponed_until())

    def _talk_to_redis(self, now: float) -> None:
        """Do all that is due. While Redis is away, open requests go on."""
        try:
            self._scheduler.refresh(now, self._wakeups)
            self._timers.call_due(now)
            self._trips.exchange_with_due_sites(now, reclaim=self._heartbeat.is_steady)
            self._scheduler.claim_sites(self._trips.free_slots, self._is_busy, time.monotonic())
        except RedisUnavailable as error:
            self._try_redis_at = time.monotonic() + self._outage.failed(error)
        else:
            self._outage.succeeded()

    def _time_to_spare(self) -> float:
        now = time.monotonic()
        due = min(self._scheduler.next_due(self._trips.free_slots, now), self._timers.next_due)
        if self._trips.quarantined and not self._has_tasks_running():
            due = now
        if self._hand_back_at is not None and self._has_tasks_running():
            due = min(due, self._hand_back_at)
        return max(due, self._earliest_talk(), now) - now

    def _has_tasks_running(self) -> bool:
        return any(site.context.runner for site in self._scheduler.sites())

    def _wind_down(self, is_grace_over: bool) -> None:
        self._scheduler.leave()
        if is_grace_over:
            for site in self._scheduler.sites():
                site.hand_back()

    def _is_finished(self, burst: bool, now: float) -> bool:
        if self._hand_back_at is None:
            nothing_runs = not self._scheduler.has_running_crawl and not self._outage.duration
            return burst and nothing_runs and self._scheduler.is_settled
        return self._scheduler.is_settled or now > self._hand_back_at + _HAND_BACK_TIME

    @contextlib.contextmanager
    def _background_threads(self) -> Iterator[None]:
        config, stop = self._config, threading.Event()
        heartbeat = threading.Thread(target=self._heartbeat.run, args=(stop,), daemon=True)
        heartbeat.start()
        arguments = config.store, config.id, self._on_wakeup, stop
        threading.Thread(target=listen, args=arguments, daemon=True).start()
        try:
            yield
        finally:
            stop.set()
            for site in self._scheduler.sites():  # if the loop has raised, tasks are still waiting
                site.context.runner.cancel_all()
            self._parser.close()
            self._extensions.close()
            self._scheduler.close()
            if not self._outage.duration:
                heartbeat.join()
                self._expiry.join()
                with contextlib.suppress(DcrawlError):
                    config.withdraw()

    def _on_wakeup(self, site_id: str) -> None:
        self._wakeups.append(site_id)
        self._wake()

    def _beat(self) -> None:
        for site in self._scheduler.sites():
            with contextlib.suppress(SlotAway):
                site.renew_leases()
        crawls, unsupported = self._scheduler.crawls(), self._scheduler.unsupported()
        rates, busy = self._meter.read({c.name: c.context.statistics.finished for c in crawls})
        # Redis may take a heartbeat, though it refuses a larger write.
        full = REDIS_IS_FULL if self._outage.is_redis_full else None
        has_any_expired = self._config.announce(
            open=self._open_after_leasing,
            finished=self._scheduler.pages_finished(),
            rates=rates,
            busy=busy,
            renders=self._extensions.render_pool.has_browser,
            troubles={c.name: why for c in crawls if (why := full or c.trouble)} | unsupported,
            unsupported=list(unsupported),
        )
        if has_any_expired:
            self._expiry.start_unless_running()
