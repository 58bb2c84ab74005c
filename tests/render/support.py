"""Plays the worker's part for a Renderer, and finds the processes that it starts."""

import contextlib
import threading
from pathlib import Path

import pytest
from selectolax.lexbor import LexborHTMLParser

from dcrawl._render import Answer, Job, Rendered, Renderer, why_no_browser

ORIGIN = "http://site.test"

needs_browser = pytest.mark.skipif(why_no_browser() is not None, reason=str(why_no_browser()))
needs_proc = pytest.mark.skipif(not Path("/proc/self").exists(), reason="there is no /proc")


def job(body, path="/", **fields):
    defaults = {
        "url": ORIGIN + path,
        "status": 200,
        "headers": {"content-type": "text/html; charset=utf-8"},
        "body": body.encode() if isinstance(body, str) else body,
        "user_agent": "dcrawl/test",
        "timeout": 60,
        "max_bytes": 1 << 20,
        "max_scrolls": 100,
    }
    return Job(**defaults | fields)


def script(source):
    return f"<body><script>{source}</script>"


def text_of(rendered):
    assert rendered.failure is None, rendered.detail
    tree = LexborHTMLParser(rendered.html.decode())
    tree.strip_tags(["script"])
    return tree.body.text().strip()


def processes():
    """From the id of each living process to those of its parent and its group."""
    found = {}
    # Not `glob`, which looks into each folder, and may raise if that process ends just then.
    for folder in (each for each in Path("/proc").iterdir() if each.name.isdigit()):
        with contextlib.suppress(OSError):
            state, parent, group = (folder / "stat").read_bytes().rpartition(b")")[2].split()[:3]
            if state != b"Z":
                found[int(folder.name)] = int(parent), int(group)
    return found


def descendants(ancestor):
    living = processes()
    family = [ancestor]
    for member in family:
        family += [pid for pid, (parent, _) in living.items() if parent == member]
    return set(family[1:])


def browsers_of(ancestor):
    """The main process of each browser that `ancestor` has started."""
    found = set()
    for pid in descendants(ancestor):
        with contextlib.suppress(OSError):
            command = Path(f"/proc/{pid}/cmdline").read_bytes()
            if b"--remote-debugging-pipe" in command and b"--type=" not in command:
                found.add(pid)
    # Between its fork and its exec, a child of a browser has the browser's command line.
    return {pid for pid, (parent, _) in processes().items() if pid in found and parent not in found}


class Desk:
    """`wanted` lists what the pages of the last `render` asked for."""

    def __init__(self):
        self._woken = threading.Event()
        self._events = []
        self.wake = self._woken.set
        self.renderer = Renderer(lambda: self.wake())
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
            self.renderer.answer(wanted, None)
            return
        text = files[path]() if callable(files[path]) else files[path]
        kind = {"js": "text/javascript", "css": "text/css"}.get(path.rpartition(".")[2])
        headers = {"content-type": kind or "text/plain"}
        self.renderer.answer(wanted, Answer(200, headers, text.encode()))
