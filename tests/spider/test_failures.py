"""Handlers that raise, hang or ask for another try."""

import asyncio
import contextlib
import signal
import sys
import threading
import time

import pytest

import dcrawl
from dcrawl._worker.extensions.spider import pool
from tests.spider.support import crawl
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn
from tests.support.workers import working


class Unprintable(Exception):
    def __str__(self):
        raise ValueError


@pytest.mark.parametrize("is_async", [False, True])
def test_whatever_a_handler_raises_fails_only_its_page(serve, spider, caplog, is_async):
    kinds = KeyError, SystemExit, ImportError, KeyboardInterrupt, RecursionError, Unprintable
    errors = {f"/{k.__name__}": k for k in (*kinds, asyncio.CancelledError, GeneratorExit)}
    site = serve({"/": html(*errors), "/next": html(), "*": html("/next")})

    def product(response):
        yield {"url": response.url}
        if error := errors.get(response.url.removeprefix(site.origin)):
            raise error("why")

    async def awaiting(response):
        return list(product(response))

    spider.on_response(awaiting if is_async else product)
    pages, status = crawl(site, spider, ignore_robots=True)

    name, line = "awaiting" if is_async else "product", product.__code__.co_firstlineno + 3
    for path in errors:
        page = pages[path]
        assert (page.status, page.error, page.items) == (200, "handler_failed", None)
        expected = f"{name} raised {path[1:]} at test_failures.py, line {line}: "
        assert page.error_detail.startswith(expected)
    assert pages["/next"].items
    assert status.verdicts == {"partial": 1}
    assert "mend the spider, then run `dcrawl retry`" in status.gaps["127.0.0.1"]
    assert caplog.text.count('raise error("why")') == len(errors)


def test_an_item_that_cannot_be_stored_names_its_field_and_line(serve, spider):
    @spider.on_response
    def home(response):
        yield {"tags": {"a"}}

    pages, _ = crawl(serve({"/": html()}), spider)

    line = home.__code__.co_firstlineno + 2
    assert f"test_failures.py, line {line}: item['tags']" in pages["/"].error_detail


@pytest.mark.parametrize("query", ["css", "xpath"])
def test_an_error_inside_a_library_names_the_handlers_line(serve, spider, query):
    @spider.on_response
    def home(response):
        getattr(response, query)("a[")

    pages, _ = crawl(serve({"/": html()}), spider)

    assert f"test_failures.py, line {home.__code__.co_firstlineno + 2}: " in pages["/"].error_detail


def test_an_argument_is_sent_in_a_follows_header_but_kept_out_of_records_and_logs(spider, caplog):
    key, home, sent = "hunter2\\", "https://shop.test/", []

    @spider.on_response
    def page(response):
        if response.url != home:
            int(response.args["key"])
        yield dcrawl.Follow("/a", headers={"Authorization": f"Bearer {response.args['key']}"})

    def redirect(request):
        sent.append(request.headers["Authorization"])
        return dcrawl.Response(request.url, status=302, headers={"Location": "/b"})

    site = {home: "", f"{home}a": redirect, f"{home}b": lambda request: redirect(request).text}
    pages = dcrawl.testing.run(spider, home, site, args={"key": key})

    assert sent == [f"Bearer {key}"] * 2
    assert pages[-1].error_detail.endswith("'***'")
    assert "Traceback" in caplog.text
    assert "hunter2" not in caplog.text + str([page.to_dict() for page in pages])


def test_a_spider_that_always_fails_is_logged_briefly_and_can_be_retried(
    serve, spider, redis_client, caplog
):
    site = serve({"/": html(*(f"/p/{n}" for n in range(120))), "*": html()})
    names = {}

    @spider.on_response
    def product(response):
        yield {"name": names["first"]}

    submitted = dcrawl.Coordinator(redis_client).submit(site.url(), spider=spider)
    with working(redis_client, spider=spider):
        status = submitted.wait(30)
        assert (status.state, status.verdicts) == ("done", {"partial": 1})
        assert status.errors == {"handler_failed": 121}
        assert [bool(record.exc_text) for record in caplog.records] == [True, False, False]

        names["first"] = "Tea"
        submitted.retry()
        status = submitted.wait(30)
    assert (status.items, status.is_complete) == (121, True)


@pytest.fixture
def never():
    """An event that is not set until the test is over."""
    event = threading.Event()
    yield event
    event.set()


@pytest.mark.parametrize("how", ["blocks", "loops", "awaits", "loops_async", "blocks_async"])
def test_a_handler_that_runs_too_long_fails_only_its_page(serve, spider, never, how):
    site = serve({"/": html("/slow", "/a"), "/slow": html("/b"), "*": html()})
    has_begun, has_ended = threading.Event(), threading.Event()

    def blocks(response):
        has_begun.set()
        never.wait()

    def loops(response):
        has_begun.set()
        try:
            while True:
                with contextlib.suppress(Exception):
                    sum(range(100))
        finally:
            has_ended.set()

    async def awaits(response):
        has_begun.set()
        try:
            await asyncio.sleep(1000)
        finally:
            has_ended.set()

    async def loops_async(response):
        loops(response)

    async def blocks_async(response):
        blocks(response)

    spider.on_response("^/slow")(locals()[how])

    @spider.on_response("^/[ab]")
    async def other(response):
        await asyncio.to_thread(has_begun.wait)
        yield {"url": response.url}

    pages, status = crawl(site, spider, handler_timeout=0.5, ignore_robots=True)

    expected = f"{how} ran past --handler-timeout (0.5 s) at test_failures.py, line "
    assert pages["/slow"].error_detail.startswith(expected)
    assert (status.errors, status.items) == ({"handler_timeout": 1}, 2)
    assert "blocks" in how or has_ended.wait(10)


def test_async_handlers_are_not_timed_while_others_hold_up_their_loop(serve, spider):
    site = serve({"/": html(*(f"/p/{n}" for n in range(25))), "*": html()})

    @spider.on_response("^/p/")
    async def blocking(response):
        time.sleep(0.06)
        yield {"url": response.url}

    _, status = crawl(site, spider, handler_timeout=0.8, concurrency=25)

    assert (status.errors, status.items) == ({}, 25)


def test_a_loop_that_catches_every_interrupt_is_put_to_sleep(monkeypatch):
    monkeypatch.setattr(pool, "INTERRUPT_INTERVAL", 0)
    caught = []

    def stubborn():
        while True:
            try:
                while True:
                    time.sleep(0.001)
            except BaseException as error:
                caught.append(error)

    def is_asleep():
        frame = sys._current_frames().get(call.thread_id)
        return frame and frame.f_code.co_name == "wait"

    with contextlib.closing(pool.CallPool(timeout=0.01)) as calls:
        calls.submit(call := pool.Call("stubborn", stubborn, on_end=id))
    eventually(is_asleep)
    assert len(caught) == 3


def test_a_handler_with_many_stuck_calls_gets_no_more_threads(serve, spider, never, monkeypatch):
    monkeypatch.setattr(pool, "_MOST_STUCK", 1)
    calls = []

    @spider.on_response
    def stuck(response):
        calls.append(response.url)
        never.wait()

    pages, _ = crawl(serve({"/": html("/a"), "/a": html()}), spider, handler_timeout=0.1)

    assert len(calls) == 1
    assert "earlier calls have not returned" in pages["/a"].error_detail


def test_a_task_of_a_handler_that_exits_does_not_end_the_event_loop(serve, spider):
    async def leave():
        sys.exit(1)

    @spider.on_response
    async def page(response):
        if response.url.endswith("/"):
            await asyncio.create_task(leave())
        return {"url": response.url}

    _, status = crawl(serve({"/": html("/a"), "/a": html()}), spider)

    assert (status.errors, status.items) == ({"handler_failed": 1}, 1)


def test_retry_makes_the_request_again_within_the_retries(serve, spider):
    robot = Answer("captcha")
    site = serve({"/": html("/a", "/b"), "/a": in_turn(robot, html()), "/b": robot})

    @spider.on_response("^/[ab]")
    def product(response):
        yield {"url": response.url}
        if "captcha" in response.text:
            raise dcrawl.Retry(after=0.1)

    pages, status = crawl(site, spider)

    first, second = (hit.time for hit in site.log if hit.target == "/a")
    assert second - first >= 0.099
    assert (pages["/a"].attempts, status.items) == (2, 1)
    assert pages["/b"].error == "handler_retry"
    assert pages["/b"].error_detail.startswith("product raised Retry on try 3 of 3")
    assert status.verdicts == {"partial": 1}


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_a_workers_log_has_the_traceback(serve, fleet, tmp_path, log_format):
    lines = "import dcrawl", "spider = dcrawl.Spider('a')", "@spider.on_response", "def a(r): 1 / 0"
    (tmp_path / "a.py").write_text("\n".join(lines))
    dcrawl.Coordinator(fleet.env["DCRAWL_REDIS_URL"]).submit(serve({"/": html()}).url(), spider="a")

    worker = fleet.start("worker", "--spider", "a.py", "--burst", "--log-format", log_format)

    assert worker.wait(30) == 0
    start = '"traceback": "Traceback' if log_format == "json" else "\n  Traceback"
    assert start in worker.log.read_text()


HANGING = """
import asyncio, pathlib, time
import dcrawl

spider = dcrawl.Spider("hanging")

def hang(name):
    pathlib.Path(name).touch()
    while True:
        time.sleep(0 if name == "loops" else 1000)

@spider.on_response("^/(loops|blocks)")
def plain(response):
    hang(response.url.rpartition("/")[2])

@spider.on_response("^/awaits")
async def awaiting(response):
    await asyncio.to_thread(hang, "awaits")
"""


def test_ctrl_c_does_not_wait_for_handlers(serve, dcrawl_cli, tmp_path):
    names = "loops", "blocks", "awaits"
    site = serve({"/": html(*names), "*": html()})
    (tmp_path / "hanging.py").write_text(HANGING)
    arguments = "--spider", "hanging.py", "--handler-timeout", 900, "-o", "out.jsonl"
    command = dcrawl_cli.start("crawl", site.url(), *arguments)
    eventually(lambda: all((tmp_path / name).exists() for name in names))

    command.send_signal(signal.SIGINT)

    assert command.wait(30) == 130, command.log.read_text()
    assert [record["url"] for record in dcrawl_cli.records("out.jsonl")] == [site.url()]
