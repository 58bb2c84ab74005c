"""Calls users' functions on threads, each within a time limit.

Functions that wait need many threads. But every thread that computes is one more that the worker's
loop must take turns with, since Python runs one at a time. So beyond the first two, calls start
only as fast as a core could serve them, judged by the processor time that earlier ones took.
"""

import inspect
import threading
import time
from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from dcrawl._transport.threads import Threads
from dcrawl._worker.extensions.spider.crashes import (
    INTERRUPT_INTERVAL,
    Crash,
    HandlerTimeout,
    Stopwatch,
    interrupt,
)

_FEWEST_THREADS, _MOST_THREADS = 2, 64

# With more than any of these, the pool is behind. Async calls wait for no thread.
_MOST_WAITING = 32
_MOST_CALLS = 256
_MOST_BYTES = 64 * 1024 * 1024

# A call that is blocked cannot be interrupted, and keeps its thread and its page past its time.
# While a function has so many such calls, further ones fail at once.
_MOST_STUCK = 128
_MANY_INTERRUPTS = 10

_TICK, _TICK_WHILE_CALLS_WAIT = 0.05, 0.005  # seconds


@dataclass(eq=False)
class Call:
    name: str
    function: Callable[[], object]  # if it returns a coroutine, that is run too
    on_end: Callable[[object], None]  # gets the result or a Crash, once, on any thread
    size: int = 0  # of what it holds in memory
    is_paused: Callable[[], bool] | None = None  # while this is true, its time does not count
    seconds: float = 0.0  # for which it has run
    thread_id: int | None = None  # while it may be interrupted
    interrupts: int = 0  # once it is past its time
    interrupt_at: float = 0.0


class CallPool:
    def __init__(self, timeout: float) -> None:
        self._timeout = timeout
        self._threads = Threads("dcrawl-spider")
        self._lock = threading.Lock()
        self._unfinished: set[Call] = set()
        self._bytes = 0
        self._waiting: dict[Call, None] = {}  # oldest first
        self._running: set[Call] = set()
        self._stuck: set[Call] = set()  # past their time, and still on their threads
        self._stuck_by_name: Counter[str] = Counter()
        self._pace = _Pace()
        self._has_news = threading.Event()
        self._is_closed = False
        threading.Thread(target=self._watch, name="dcrawl-spider-watch", daemon=True).start()

    @property
    def is_behind(self) -> bool:
        has_too_many = len(self._waiting) >= _MOST_WAITING or len(self._unfinished) >= _MOST_CALLS
        return has_too_many or self._bytes >= _MOST_BYTES

    @property
    def longest_wait(self) -> float:
        """The seconds within which all calls will have ended, even if each uses all its time."""
        return 3 * (self._timeout + 1) * len(self._unfinished)

    def submit(self, call: Call) -> None:
        with self._lock:
            self._unfinished.add(call)
            self._bytes += call.size
            is_hopeless = self._stuck_by_name[call.name] >= _MOST_STUCK
            if not is_hopeless:
                self._queue(call)
        if is_hopeless:
            self._end(call, Crash(message=f"{_MOST_STUCK} earlier calls have not returned"))

    def withdraw(self, call: Call) -> bool:
        """Forget a call, and return whether it was unfinished. If it has started, it runs on."""
        with self._lock:
            if is_unfinished := call in self._unfinished:
                self._unfinished.remove(call)
                self._bytes -= call.size
                self._waiting.pop(call, None)
            return is_unfinished

    def close(self) -> None:
        self._is_closed = True
        self._threads.close()

    def _end(self, call: Call, result: object) -> None:
        if self.withdraw(call):
            call.on_end(result)

    # With the lock held

    def _queue(self, call: Call) -> None:
        self._waiting[call] = None
        self._start_waiting_calls()
        if len(self._waiting) == 1:
            self._has_news.set()

    def _start_waiting_calls(self) -> None:
        while self._waiting and self._pace.admits(len(self._running)):
            call = next(iter(self._waiting))
            del self._waiting[call]
            self._running.add(call)
            self._threads.run(partial(self._run, call), partial(self._finish, call))

    # On the call's thread

    def _run(self, call: Call) -> tuple[object, float]:
        """Return the result, and the processor time that it took."""
        HandlerTimeout.reset()
        started = time.thread_time()
        try:
            try:
                call.thread_id = threading.get_ident()
                result = call.function()
            finally:
                with self._lock:  # so that no interrupt can come after the outer `try`
                    call.thread_id = None
        except BaseException as error:
            result = Crash.of_error(error)
        return result, time.thread_time() - started

    def _finish(self, call: Call, outcome: tuple[object, float]) -> None:
        result, cpu_seconds = outcome
        with self._lock:
            self._running.discard(call)
            if call in self._stuck:
                self._stuck.remove(call)
                self._stuck_by_name[call.name] -= 1
            self._pace.note_end(cpu_seconds)
            self._start_waiting_calls()
        if inspect.iscoroutine(result):
            from dcrawl._worker.extensions.spider.event_loop import EventLoop

            EventLoop.start(result, self._timeout, partial(self._finish_async, call))
        else:
            self._end(call, result)

    def _finish_async(self, call: Call, result: object) -> None:
        """End the call, or queue it again if its loop was abandoned and so gave no result."""
        if result is not None:
            self._end(call, result)
            return
        with self._lock:
            if call in self._unfinished:
                self._queue(call)

    # On the watching thread

    def _watch(self) -> None:
        stopwatch = Stopwatch()
        while not self._is_closed or self._running or self._may_still_stop_one():
            had_started = self._running.copy()
            self._has_news.wait(_TICK_WHILE_CALLS_WAIT if self._waiting else _TICK)
            self._has_news.clear()
            seconds = stopwatch.lap()
            for call in had_started:
                call.seconds += 0 if call.is_paused and call.is_paused() else seconds
                if call.seconds > self._timeout:
                    self._give_up(call)
            with self._lock:
                self._start_waiting_calls()
                self._interrupt_stuck_calls()

    def _give_up(self, call: Call) -> None:
        crash = Crash.of_stuck_thread(call.thread_id)
        with self._lock:
            if call not in self._running:
                return
            self._running.remove(call)
            self._stuck.add(call)
            self._stuck_by_name[call.name] += 1
        self._end(call, crash)

    def _interrupt_stuck_calls(self) -> None:
        now = time.monotonic()
        for call in self._stuck:
            if call.thread_id and now >= call.interrupt_at:
                call.interrupts, call.interrupt_at = call.interrupts + 1, now + INTERRUPT_INTERVAL
                interrupt(call.thread_id)

    def _may_still_stop_one(self) -> bool:
        """Whether any stuck call may yet be interrupted. After many tries, it counts as blocked."""
        return any(call.interrupts < _MANY_INTERRUPTS for call in self._stuck.copy())


class _Pace:
    """Decides when another call may start."""

    def __init__(self) -> None:
        self._usual_cpu = 0.005  # seconds for a call: a moving average
        self._cpu_read = 0.0
        self._next_start = 0.0

    def admits(self, running: int) -> bool:
        """Return whether a call may start beside so many, and if so, count it as started."""
        now = time.monotonic()
        if running >= (_MOST_THREADS if now >= self._next_start else _FEWEST_THREADS):
            return False
        # If no call ends and the process keeps computing, each pause is twice the one before.
        cpu_since = self._read_cpu()
        pause = max(self._usual_cpu * (1 + running / 8), 2 * cpu_since if running else 0)
        self._next_start = min(max(self._next_start, now - _TICK_WHILE_CALLS_WAIT), now) + pause
        return True

    def note_end(self, cpu_seconds: float) -> None:
        self._usual_cpu += (min(cpu_seconds, 1.0) - self._usual_cpu) / 4
        self._read_cpu()
        self._next_start = min(self._next_start, time.monotonic() + 8 * self._usual_cpu)

    def _read_cpu(self) -> float:
        """Return the process's processor time since a call last started or ended."""
        before, self._cpu_read = self._cpu_read, time.process_time()
        return self._cpu_read - before
