"""A worker's browser, which all its crawls share. It is started when a page first needs it."""

import logging
from collections.abc import Callable

from dcrawl._render import AT_ONCE, Job, Rendered, Renderer, Wanted, why_no_browser

log = logging.getLogger("dcrawl")

Listener = Callable[[Wanted | Rendered], None]


class Studio:
    def __init__(self, wake: Callable[[], None], speaks_http: bool) -> None:
        self.wake = wake
        self.has_browser = speaks_http and why_no_browser() is None
        self._renderer: Renderer | None = None
        self._listeners: dict[Job, Listener] = {}

    @property
    def room(self) -> int:
        """How many more pages are worth having at hand."""
        return 2 * AT_ONCE - len(self._listeners)

    @property
    def is_idle(self) -> bool:
        return not self._listeners

    @property
    def renderer(self) -> Renderer:
        self._renderer = self._renderer or Renderer(self.wake)
        return self._renderer

    def start(self, job: Job, listener: Listener) -> None:
        self._listeners[job] = listener
        self.renderer.start(job)

    def abort(self, job: Job) -> None:
        if self._listeners.pop(job, None):
            self.renderer.abort(job)

    def pass_on_events(self) -> None:
        for event in self._renderer.events() if self._renderer else ():
            listener = self._listeners.get(event.job)
            if isinstance(event, Rendered):
                self._listeners.pop(event.job, None)
                if event.failure == "no_browser" and self.has_browser:
                    self.has_browser = False
                    log.warning("%s; leaving pages that need a browser to others", event.detail)
            if listener:
                listener(event)

    def close(self) -> None:
        if self._renderer:
            self._renderer.close()
