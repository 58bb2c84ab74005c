"""Plays the worker's part for a Renderer."""

import threading

import pytest

from dcrawl._render import Job, Rendered, Renderer, why_no_browser

ORIGIN = "http://site.test"

needs_browser = pytest.mark.skipif(why_no_browser() is not None, reason=str(why_no_browser()))


def job(body, path="/", **fields):
    defaults = {
        "url": ORIGIN + path,
        "status": 200,
        "headers": {"content-type": "text/html; charset=utf-8"},
        "body": body.encode() if isinstance(body, str) else body,
        "user_agent": "dcrawl/test",
        "timeout": 60,
        "max_bytes": 1 << 20,
    }
    return Job(**defaults | fields)


class Desk:
    """`wanted` lists what the pages of the last `render` asked for."""

    def __init__(self):
        self._woken = threading.Event()
        self._events = []
        self.renderer = Renderer(self._woken.set)
        self.wanted = []

    def next_event(self):
        while not self._events:
            assert self._woken.wait(100), "the renderer has fallen silent"
            self._woken.clear()
            self._events += self.renderer.events()
        return self._events.pop(0)

    def render(self, page, files=None):
        return self.render_all([job(page) if isinstance(page, str) else page], files)[0]

    def render_all(self, jobs, files=None):
        """`files` maps a path to its text, or to a function that gives it. The rest is refused."""
        self.wanted = []
        for each in jobs:
            self.renderer.start(each)
        results = {}
        while len(results) < len(jobs):
            event = self.next_event()
            if isinstance(event, Rendered):
                results[event.job] = event
            else:
                self._serve(event, files or {})
        return [results[each] for each in jobs]

    def paths(self):
        return [wanted.url.removeprefix(ORIGIN) for wanted in self.wanted]

    def _serve(self, wanted, files):
        self.wanted.append(wanted)
        path = wanted.url.removeprefix(ORIGIN).partition("?")[0]
        if path not in files:
            self.renderer.refuse(wanted)
            return
        text = files[path]() if callable(files[path]) else files[path]
        kind = {"js": "text/javascript", "css": "text/css"}.get(path.rpartition(".")[2])
        self.renderer.answer(wanted, 200, {"content-type": kind or "text/plain"}, text.encode())
