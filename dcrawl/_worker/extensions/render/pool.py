"""A worker's browser, which all its crawls share. It is started when a page first needs it."""

import logging
from collections.abc import Callable

from dcrawl._render import AT_ONCE, Answer, Job, Rendered, Renderer, Wanted, why_no_browser
from dcrawl._worker.config import WorkerConfig
from dcrawl._worker.context import WorkerContext
from dcrawl._worker.runner import Pending

log = logging.getLogger("dcrawl")


def has_browser(config: WorkerConfig) -> bool:
    return config.speaks_http and why_no_browser() is None


class RenderPool:
    def __init__(self, worker: WorkerContext) -> None:
        self._renderer = Renderer(lambda: worker.mailbox.post(self._pass_on_events))
        self._jobs: dict[Job, tuple[Callable[[Wanted], None], Pending[Rendered]]] = {}
        self.has_browser = has_browser(worker.config)

    @property
    def room(self) -> int:
        """How many more pages are worth fetching for the browser now."""
        return 2 * AT_ONCE - len(self._jobs)

    def start(self, job: Job, on_request: Callable[[Wanted], None], end: Pending[Rendered]) -> None:
        self._jobs[job] = on_request, end
        self._renderer.start(job)

    def answer(self, wanted: Wanted, answer: Answer | None) -> None:
        self._renderer.answer(wanted, answer)

    def abort(self, job: Job) -> None:
        if self._jobs.pop(job, None):
            self._renderer.abort(job)

    def close(self) -> None:
        self._renderer.close()

    def _pass_on_events(self) -> None:
        for event in self._renderer.events():
            if event.job not in self._jobs:
                continue
            on_request, end = self._jobs[event.job]
            if isinstance(event, Wanted):
                on_request(event)
                continue
            del self._jobs[event.job]
            if event.failure == "no_browser" and self.has_browser:
                self.has_browser = False
                log.warning("%s; leaving pages that need a browser to others", event.detail)
            end.resolve(event)
