"""The event loop of async handlers. It lasts as long as the process, as their clients may.

A handler can hold the loop up, by computing or by a call that blocks. So the time limit is kept by
a thread beside it, which does not count that time against the other handlers.
"""

import asyncio
import contextlib
import threading
import time
import traceback
from collections.abc import Callable, Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar

from dcrawl._transport.threads import Threads
from dcrawl._worker.extensions.spider.crashes import (
    INTERRUPT_INTERVAL,
    Crash,
    HandlerTimeout,
    Stopwatch,
    interrupt,
)

_TICK = 0.05  # seconds between two looks at the loop
_GRACE = 0.5  # for a handler to end once it has been cancelled
_BEFORE_ABANDONING = 4 * INTERRUPT_INTERVAL  # a blocked loop, on top of twice the time limit
_TASK_NAME = "dcrawl handler"


@dataclass(eq=False)
class _Run:
    coroutine: Coroutine[Any, Any, object]
    timeout: float
    on_end: Callable[[object], None]
    seconds: float = 0.0  # that count against it
    task: asyncio.Task[None] | None = None
    is_cancelled: bool = False


class EventLoop:
    _shared: ClassVar["EventLoop | None"] = None
    _lock: ClassVar = threading.Lock()

    def __init__(self) -> None:
        self._loop = asyncio.new_event_loop()
        self._loop.set_default_executor(_DaemonExecutor())
        self._runs: dict[_Run, None] = {}
        self._has_runs = threading.Event()
        self._timeout = 0.0  # the longest of the runs since it was last idle
        self._thread = threading.Thread(target=self._serve, name="dcrawl-async", daemon=True)
        self._thread.start()
        threading.Thread(target=self._watch, name="dcrawl-async-watch", daemon=True).start()

    @property
    def is_alive(self) -> bool:
        """Whether its thread runs. A forked process has none of its parent's threads."""
        return self._thread.is_alive()

    @classmethod
    def start(
        cls,
        coroutine: Coroutine[Any, Any, object],
        timeout: float,
        on_end: Callable[[object], None],
    ) -> None:
        """Run a coroutine, and give its result or a Crash to `on_end`, on any thread.

        That gets None if another handler has blocked the loop for good: this one must start afresh.
        """
        with cls._lock:
            if not (cls._shared and cls._shared.is_alive):
                cls._shared = cls()
            cls._shared.add(_Run(coroutine, timeout, on_end))

    def add(self, run: _Run) -> None:
        """Schedule a run. The caller holds the lock."""
        self._timeout = max(self._timeout, run.timeout) if self._runs else run.timeout
        self._runs[run] = None
        self._has_runs.set()
        self._loop.call_soon_threadsafe(self._create_task, run)

    # On the loop's thread

    def _serve(self) -> None:
        while True:
            # asyncio lets SystemExit and KeyboardInterrupt out of any task that a handler makes.
            with contextlib.suppress(BaseException):
                self._loop.run_forever()

    def _create_task(self, run: _Run) -> None:
        if run in self._runs:
            run.task = self._loop.create_task(self._run(run), name=_TASK_NAME)
        else:
            run.coroutine.close()

    async def _run(self, run: _Run) -> None:
        try:
            result = await run.coroutine
        except BaseException as error:
            stack = traceback.extract_tb(error.__traceback__)
            result = Crash.of_timeout(stack) if run.is_cancelled else Crash.of_error(error)
        HandlerTimeout.reset()
        is_late = run.is_cancelled and not isinstance(result, Crash)
        self._end(run, Crash() if is_late else result)

    def _end(self, run: _Run, result: object) -> None:
        with self._lock:
            if run not in self._runs:
                return
            del self._runs[run]
            if not self._runs:
                self._has_runs.clear()
        run.on_end(result)

    # On the watching thread

    def _watch(self) -> None:
        while self._has_runs.wait() and self._outlast_hold_up():
            pass
        self._abandon()

    def _outlast_hold_up(self) -> bool:
        """Keep time until the loop answers. Return False if it seems that it never will."""
        answered = threading.Event()
        self._loop.call_soon_threadsafe(answered.set)
        stopwatch = Stopwatch()
        holder, held_for, timeout = asyncio.current_task(self._loop), 0.0, self._timeout
        interrupt_at = timeout
        while True:
            time.sleep(_TICK)
            seconds = stopwatch.lap()
            if answered.is_set():
                self._charge_all(seconds)
                return True
            if (task := asyncio.current_task(self._loop)) is not holder:
                holder, held_for, interrupt_at = task, 0.0, timeout
            held_for += seconds
            if held_for > 2 * timeout + _BEFORE_ABANDONING:
                return False
            if self._charge_holder(holder, seconds):
                interrupt_at = held_for
            if held_for >= interrupt_at and self._thread.ident:
                interrupt_at = held_for + INTERRUPT_INTERVAL
                interrupt(self._thread.ident)

    def _charge_holder(self, holder: object, seconds: float) -> bool:
        """Count the time against the run that holds up the loop. Return True if that ends it."""
        for run in self._runs.copy():
            if holder and run.task is holder:
                run.seconds += seconds
                if run.seconds > run.timeout:
                    self._end(run, Crash.of_stuck_thread(self._thread.ident))
                    return True
        return False

    def _charge_all(self, seconds: float) -> None:
        for run in self._runs.copy():
            run.seconds += seconds
            if run.is_cancelled and run.seconds > run.timeout + _GRACE:
                self._end(run, Crash())
            elif run.seconds > run.timeout and run.task and not run.is_cancelled:
                run.is_cancelled, run.seconds = True, run.timeout
                self._loop.call_soon_threadsafe(run.task.cancel)

    def _abandon(self) -> None:
        """Leave the loop to whatever blocks it, and have its other handlers called afresh."""
        with self._lock:
            EventLoop._shared = None
        holder = asyncio.current_task(self._loop)
        # A subtask that blocks cannot be traced to its handler. Then all that have started fail,
        # since the one at fault would block the next loop too.
        is_cause_known = holder is not None and holder.get_name() == _TASK_NAME
        for run in self._runs.copy():
            if run.task:
                self._loop.call_soon_threadsafe(run.task.cancel)
            is_suspect = run.task and not is_cause_known
            self._end(run, Crash.of_stuck_thread(self._thread.ident) if is_suspect else None)


class _DaemonExecutor(ThreadPoolExecutor):
    """For `asyncio.to_thread`. A call that hangs in the usual one keeps the process from ending."""

    def __init__(self) -> None:
        super().__init__()
        self._daemons = Threads("dcrawl-async-call")

    def submit(self, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        future: Future[Any] = Future()

        def call() -> None:
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(function(*args, **kwargs))
                except BaseException as error:
                    future.set_exception(error)

        self._daemons.run(call, lambda _: None)
        return future
