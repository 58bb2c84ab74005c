"""Which open requests a page is kept open for."""

import asyncio
import time
from collections import deque

import pytest

from dcrawl._render import Answer, Rendered, Wanted
from dcrawl._render.polls import OpenRequests
from tests.render.support import ORIGIN, job, needs_browser, script, text_of


def is_given_up(paths, seconds, known=None, answer=b"[]", changes_page=False):
    """The host holds each request for `seconds`, and answers all but the last."""

    async def ask(wanted):
        wanted.sent_at = time.monotonic() - seconds
        verdicts.append(requests.has_only_idle_polls)
        return Answer(200, {}, answer)

    verdicts, requests = [], OpenRequests(ask, deque() if known is None else known)
    for path in paths:
        asyncio.run(requests.ask(Wanted(job(""), ORIGIN + path, {}, False)))
    requests.remember_polls(time.monotonic() if changes_page else 0)
    return verdicts[-1]


@pytest.mark.parametrize(
    ("paths", "seconds", "expected"),
    [
        (["/poll"], 0, False),
        (["/poll"], 3, True),
        (["/socket.io/?EIO=4&transport=polling&t=1"], 3, True),
        (["/api/polls/7"], 25, False),
        (["/api/events"], 3, False),
        (["/api/events"], 11, True),
        (["/api/products"], 25, False),
        (["/inbox?after=1", "/inbox?after=2"], 3, True),
        (["/api?do=login", "/api?do=list"], 3, False),
    ],
)
def test_a_poll_is_known_by_its_url_or_by_being_repeated(paths, seconds, expected):
    assert is_given_up(paths, seconds) is expected


def test_slow_pages_of_a_list_are_no_poll():
    assert not is_given_up(["/list?page=1", "/list?page=2"], 3, answer=b"row " * 100)


@pytest.mark.parametrize("changes_page", [False, True])
def test_later_pages_know_a_poll_that_brought_nothing(changes_page):
    known = deque()
    is_given_up(["/inbox", "/inbox"], 3, known, changes_page=changes_page)
    assert is_given_up(["/inbox"], 3, known) is not changes_page


@needs_browser
def test_a_poll_is_awaited_only_by_a_page_that_lacks_its_content(desk):
    poll = script("""(async () => {
        for (;;) document.body.textContent = await (await fetch("/poll")).text();
    })()""")
    waiting, ready = job("<p>Loading…</p>" + poll), job("<p>Ready</p>" + poll)
    desk.renderer.start(waiting)
    first = desk.next_event()
    first.sent_at = time.monotonic() - 60
    desk.renderer.start(ready)
    desk.next_event().sent_at = first.sent_at
    end = desk.next_event()
    assert (end.job, text_of(end), end.cut) == (ready, "Ready", None)

    desk.renderer.answer(first, Answer(200, {}, b"News"))
    desk.next_event().sent_at = first.sent_at
    end = desk.next_event()
    assert isinstance(end, Rendered)
    assert (text_of(end), end.cut) == ("News", None)
