"""The worker's side of rendering: calls that return at once, and a thread that does the work."""

import asyncio
import logging
import threading
from collections import deque
from collections.abc import Callable
from functools import cached_property
from typing import TYPE_CHECKING

from dcrawl._render.messages import AT_ONCE, Answer, Job, Rendered, Wanted

if TYPE_CHECKING:
    from dcrawl._render.browsers import Browsers

log = logging.getLogger("dcrawl")

_CLOSE_TIMEOUT = 15  # seconds


class Renderer:
    """Renders pages on a background thread, which calls `wake` when there are new events.

    Call its methods from one thread only.
    """

    def __init__(self, wake: Callable[[], None]) -> None:
        self._wake = wake
        self._events: deque[Wanted | Rendered] = deque()
        self._jobs: set[Job] = set()
        self._thread: _BrowserThread | None = None

    def start(self, job: Job) -> None:
        self._thread = self._thread or _BrowserThread(self._emit)
        self._jobs.add(job)
        self._thread.loop.call_soon_threadsafe(self._thread.begin, job)

    def events(self) -> list[Wanted | Rendered]:
        """Return the events since the last call. A job has none after its Rendered or its abort."""
        events = []
        while self._events:
            event = self._events.popleft()
            if event.job in self._jobs:
                events.append(event)
                if isinstance(event, Rendered):
                    self._jobs.remove(event.job)
        return events

    def answer(self, wanted: Wanted, answer: Answer | None) -> None:
        """Answer a page's request, or refuse it with None. A late answer is ignored."""
        if self._thread:
            self._thread.loop.call_soon_threadsafe(self._thread.reply, wanted, answer)

    def abort(self, job: Job) -> None:
        self._jobs.discard(job)
        if self._thread:
            self._thread.loop.call_soon_threadsafe(self._thread.abort, job)

    def close(self) -> None:
        """Abort every job, and wait for the browser to exit."""
        self._jobs.clear()
        if thread := self._thread:
            self._thread = None
            thread.loop.call_soon_threadsafe(thread.closing.set)
            thread.join(_CLOSE_TIMEOUT)

    def _emit(self, event: Wanted | Rendered) -> None:
        self._events.append(event)
        self._wake()


class _BrowserThread(threading.Thread):
    """The thread that drives Playwright. Call its methods only on its own event loop."""

    def __init__(self, emit: Callable[[Wanted | Rendered], None]) -> None:
        super().__init__(name="dcrawl-render", daemon=True)
        self.loop = asyncio.new_event_loop()
        # Playwright drops the tasks of a page that closes, and asyncio would log an error for each.
        self.loop.set_exception_handler(lambda _, context: log.debug("%s", context))
        self.closing = asyncio.Event()
        self._emit = emit
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._tasks: dict[Job, asyncio.Task[None]] = {}
        self._replies: dict[Wanted, asyncio.Future[Answer | None]] = {}
        self.start()

    def run(self) -> None:
        with asyncio.Runner(loop_factory=lambda: self.loop) as runner:
            runner.run(self._serve())

    def begin(self, job: Job) -> None:
        self._tasks[job] = self.loop.create_task(self._render(job))
        self._tasks[job].add_done_callback(lambda _: self._tasks.pop(job))

    def abort(self, job: Job) -> None:
        if task := self._tasks.get(job):
            task.cancel()

    def reply(self, wanted: Wanted, answer: Answer | None) -> None:
        if (reply := self._replies.get(wanted)) and not reply.done():
            reply.set_result(answer)

    @cached_property
    def _browsers(self) -> "Browsers":
        from dcrawl._render.browsers import Browsers

        return Browsers()

    async def _serve(self) -> None:
        await self.closing.wait()
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)
        if "_browsers" in vars(self):
            await self._browsers.close()

    async def _render(self, job: Job) -> None:
        async with self._slots:
            try:
                rendered = await self._browsers.render(job, self._ask)
            except ImportError as error:
                rendered = Rendered(job, failure="no_browser", detail=str(error))
        self._emit(rendered)

    async def _ask(self, wanted: Wanted) -> Answer | None:
        self._replies[wanted] = self.loop.create_future()
        self._emit(wanted)
        try:
            return await self._replies[wanted]
        finally:
            del self._replies[wanted]
