"""Which open requests a page is kept open for."""

import asyncio
import time

import pytest

from dcrawl._render import Answer, Rendered, Wanted
from dcrawl._render.polls import KnownEndpoints, OpenRequests
from tests.render.support import ORIGIN, job, needs_browser, script, text_of


def lack_after(paths, seconds, known=None, answer=b'{"n": 0}', changes_page=False, **page):
    """The host holds each request for `seconds`. Return what the last is given up as, if it is."""

    async def ask(wanted):
        wanted.sent_at = time.monotonic() - seconds
        requests.give_up(page.get("has_empty_place", False))
        lacks.append(dict(requests.unanswered()).get(wanted))
        return answer and Answer(200, {}, answer)

    lacks, requests = [], OpenRequests(ask, known or KnownEndpoints())
    for path in paths:
        wanted = Wanted(job(""), ORIGIN + path, {}, page.get("kind", "data"))
        asyncio.run(requests.ask(wanted))
    requests.remember_polls(time.monotonic() if changes_page else 0)
    return lacks[-1]


def is_given_up(*arguments, **settings):
    return lack_after(*arguments, **settings) == "long_poll"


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
        (["/item?id=1", "/item?id=2"], 3, False),
        (["/api?do=login", "/api?do=list"], 3, False),
    ],
)
def test_a_poll_is_known_by_its_url_or_by_being_repeated(paths, seconds, expected):
    assert is_given_up(paths, seconds) is expected


def test_a_url_like_a_polls_is_awaited_longer_if_the_page_has_a_place_for_its_answer():
    assert lack_after(["/api/events"], 25, has_empty_place=True) is None
    assert lack_after(["/api/events"], 70, has_empty_place=True) == "timeout"
    assert lack_after(["/poll"], 3, has_empty_place=True) is None
    assert lack_after(["/poll.js"], 70, kind="script") is None


def test_only_the_first_page_waits_out_a_request_that_gets_no_answer():
    known = KnownEndpoints()
    assert lack_after(["/inbox"], 11, known, answer=None) is None
    assert lack_after(["/inbox"], 70, known, answer=None) == "timeout"
    assert lack_after(["/inbox"], 11, known) == "timeout"
    assert lack_after(["/inbox"], 11, known) is None  # it has answered since


def test_slow_pages_of_a_list_are_no_poll():
    assert not is_given_up(["/list?page=1", "/list?page=2"], 3, answer=b"row " * 100)


@pytest.mark.parametrize("changes_page", [False, True])
def test_later_pages_know_a_poll_that_brought_nothing(changes_page):
    known = KnownEndpoints()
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
    assert [(one.url, why) for one, why in end.lacked] == [(f"{ORIGIN}/poll", "long_poll")]

    desk.renderer.answer(first, Answer(200, {}, b"News"))
    desk.next_event().sent_at = first.sent_at
    end = desk.next_event()
    assert isinstance(end, Rendered)
    assert (text_of(end), end.cut) == ("News", None)


@needs_browser
@pytest.mark.parametrize(
    ("place", "lack"),
    [("<ul></ul>", "timeout"), ("<div id=modal-root></div><ul hidden></ul>", "long_poll")],
)
def test_an_unanswered_request_is_no_poll_if_a_place_stays_empty(desk, place, lack):
    desk.renderer.start(job(f"<h1>What is on</h1>{place}" + script("fetch('/events')")))
    desk.next_event().sent_at = time.monotonic() - 100
    assert [why for _, why in desk.next_event().lacked] == [lack]
