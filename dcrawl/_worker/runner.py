"""Runs tasks as coroutines, so that the way of each can be written from top to bottom.

There is no asyncio here. A coroutine only ever waits for a `Pending`, and whoever resolves that
runs the coroutine on to its next wait. All of this happens on the loop's thread.
"""

import math
import time
from collections import deque
from collections.abc import Callable, Coroutine, Generator
from typing import Any, Generic, TypeAlias, TypeVar, cast

T = TypeVar("T")

Routine: TypeAlias = Coroutine["Pending[Any]", Any, None]


class Pending(Generic[T]):
    """A value that one coroutine waits for: a response, a permit, or the work of another thread.

    To resolve it after that coroutine was cancelled does nothing.
    """

    __slots__ = ("waiter",)

    def __init__(self) -> None:
        self.waiter: tuple[Runner, Routine] | None = None

    def __await__(self) -> Generator["Pending[T]", Any, T]:
        try:
            return cast(T, (yield self))
        finally:
            self.waiter = None

    def resolve(self, value: T) -> None:
        if self.waiter:
            runner, routine = self.waiter
            runner.advance(routine, routine.send, value)

    def fail(self, error: Exception) -> None:
        if self.waiter:
            runner, routine = self.waiter
            runner.advance(routine, routine.throw, error)


class Runner:
    """One site's coroutines. An exception that ends one is raised to whoever was running it."""

    def __init__(self) -> None:
        self._waiting: dict[Routine, None] = {}

    def __len__(self) -> int:
        return len(self._waiting)

    def start(self, routine: Routine) -> None:
        self.advance(routine, routine.send, None)

    def advance(self, routine: Routine, step: Callable[[T], Pending[Any]], argument: T) -> None:
        self._waiting.pop(routine, None)
        try:
            step(argument).waiter = self, routine
        except StopIteration:
            return
        self._waiting[routine] = None

    def cancel(self, routine: Routine) -> None:
        """End a coroutine where it waits. Its `finally` blocks run."""
        if routine in self._waiting:
            del self._waiting[routine]
            routine.close()

    def cancel_all(self) -> None:
        for routine in list(self._waiting):
            self.cancel(routine)


class Timers:
    """Functions for the loop to call later. They may call Redis, and are repeated if that fails."""

    def __init__(self) -> None:
        self._due: dict[Callable[[], None], float] = {}

    @property
    def next_due(self) -> float:
        return min(self._due.values(), default=math.inf)

    def set(self, call: Callable[[], None], seconds: float) -> None:
        """Have it called once, after so many seconds, unless it is already due sooner."""
        self._due[call] = min(self._due.get(call, math.inf), time.monotonic() + seconds)

    async def sleep(self, seconds: float) -> None:
        end = Pending[None]()
        self.set(lambda: end.resolve(None), seconds)
        await end

    def call_due(self, now: float) -> None:
        for call in [call for call, due in self._due.items() if due <= now]:
            del self._due[call]
            try:
                call()
            except BaseException:
                self.set(call, 0)
                raise


class Mailbox:
    """Lets other threads have a function called on the loop's thread."""

    def __init__(self, wake_loop: Callable[[], None]) -> None:
        self._wake_loop = wake_loop
        self._calls: deque[Callable[[], None]] = deque()

    def post(self, call: Callable[[], None]) -> None:
        self._calls.append(call)
        self._wake_loop()

    def deliver(self) -> None:
        while self._calls:
            self._calls.popleft()()
