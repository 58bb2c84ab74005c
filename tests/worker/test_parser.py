"""Large pages are parsed in a child process, which no page can keep for long or fill up."""

import os
import signal
import subprocess
import sys

import pytest

from dcrawl import Coordinator, Worker, _interpreter
from dcrawl._parsing import limits
from dcrawl._parsing.process import ParserProcess
from dcrawl._worker import parser
from tests.support.website import Answer, html

PADDING = f"<script>/* {'x' * 40_000} */</script>"  # makes any page large
DECOY = "<noscript><svg><![CDATA[ > <!-- ]]></svg></noscript>"
REOPENED = "<p>" + "".join(f"<b id={n}>" for n in range(3000)) + "<p>x" * 100_000


@pytest.fixture
def children(monkeypatch):
    """The child processes that workers start."""
    started = []

    def start():
        process = ParserProcess()
        started.append(process._child)
        return process

    monkeypatch.setattr(parser, "ParserProcess", start)
    return started


def crawl(redis_client, site, **options):
    submitted = Coordinator(redis_client).submit(site.url(), **options)
    Worker(redis_client).run(burst=True)
    return {page.url.removeprefix(site.origin): page for page in submitted.pages()}


def start_children_with(program, monkeypatch, folder):
    (folder / "sitecustomize.py").write_text(program)
    path = f"{folder}{os.pathsep}{_interpreter._IMPORT_PATH}"
    monkeypatch.setattr(_interpreter, "_IMPORT_PATH", path)


def large(number):
    return Answer(f"<title>Page {number}</title>{PADDING * 20}<p>Text {number}<a href=/end></a>")


def test_a_few_small_pages_need_no_child(redis_client, serve, children, monkeypatch):
    monkeypatch.setattr(parser, "_SECONDS_UNTIL_SHARING", 60)  # however slow the machine is
    assert len(crawl(redis_client, serve({"/": html("/a"), "*": html()}))) == 2
    assert children == []


def test_a_large_page_gets_the_record_that_a_small_one_would(redis_client, serve, children):
    markup = "<title>T</title><h1 id=a>Tides</h1><p hidden>h<p>é <a href=/x rel=nofollow>x</a>"
    site = serve({"/": html("/s", "/l"), "/s": Answer(markup), "/l": Answer(PADDING + markup)})
    options = {"content": ["markdown", "html"], "audit": True, "extract": "h=h1", "nofollow": True}
    pages = crawl(redis_client, site, **options)

    fields = "title", "links", "nofollow", "text_hash", "markdown", "html", "audit", "extracted"
    small, big = ([getattr(pages[path], field) for field in fields] for path in ("/s", "/l"))
    assert big == small
    assert all(big)
    assert [child.returncode is not None for child in children] == [True]


@pytest.mark.parametrize(
    ("markup", "status"),
    [(DECOY + REOPENED, limits.OUT_OF_MEMORY), (DECOY + "<div>" * 300_000, -signal.SIGPROF)],
    ids=["memory", "time"],
)
def test_a_page_past_a_limit_is_cut_and_keeps_its_links(
    redis_client, serve, children, markup, status
):
    costly = Answer(f"<title>Costly</title><a href=/before>Words</a>{markup}<a href=/after>")
    routes = {f"/{n}": large(n) for n in range(6)}
    site = serve({"/": html("/costly", *routes), "/costly": costly, **routes, "*": html()})
    pages = crawl(redis_client, site, content="text", audit=True)

    page = pages["/costly"]
    assert (page.cut, page.title, page.error) == ("too_complex", "Costly", None)
    assert page.links == [site.url("/before"), site.url("/after")]
    assert page.text.startswith("Words")
    assert [(pages[f"/{n}"].text, pages[f"/{n}"].cut) for n in range(6)] == [
        (f"Text {n}", None) for n in range(6)
    ]
    assert len(children) == 2
    assert children[0].returncode in (status, -signal.SIGPROF)  # a slow machine runs out of time


@pytest.mark.parametrize(("losses", "markdown"), [(1, "# Tidé"), (2, None)])
def test_a_page_whose_content_passes_a_limit_keeps_its_start(
    redis_client, serve, monkeypatch, children, losses, markdown
):
    receive = ParserProcess.receive

    def run_out_after_the_links(process):
        for frame in receive(process):
            if len(children) == 1:
                yield frame
            if len(children) <= losses:
                raise EOFError
            yield frame

    monkeypatch.setattr(ParserProcess, "receive", run_out_after_the_links)
    monkeypatch.setattr(parser, "_AT_A_LIMIT", {-signal.SIGKILL, -signal.SIGPIPE, 0})
    site = serve({"/": Answer(f"<title>T</title><h1>Tidé</h1>{PADDING}<p>End<a href=/end></a>")})
    page = crawl(redis_client, site, content="markdown")["/"]
    assert (page.title, len(page.links), page.markdown) == ("T", 1, markdown)
    assert page.cut == "too_much_content"
    assert page.text_hash


def test_a_page_with_which_two_children_are_killed_is_read_flat(
    redis_client, serve, monkeypatch, children
):
    send = ParserProcess.send

    def kill_and_send(process, *frames):
        if len(children) <= 2:
            process._child.kill()
        send(process, *frames)

    monkeypatch.setattr(ParserProcess, "send", kill_and_send)
    page = crawl(redis_client, serve({"/": large(1)}))["/"]
    assert (page.error, page.cut, len(page.links)) == (None, "too_complex", 1)


def test_a_child_is_not_disturbed_by_what_loads_with_the_interpreter(
    redis_client, serve, monkeypatch, tmp_path
):
    program = "import mmap; print('Hello', flush=True); unused = mmap.mmap(-1, 400 * 2**20)"
    start_children_with(program, monkeypatch, tmp_path)
    page = crawl(redis_client, serve({"/": large(1)}), content="text")["/"]
    assert (page.text, page.cut) == ("Text 1", None)


def test_a_folder_that_joins_the_path_hides_no_module_from_a_child(
    redis_client, serve, monkeypatch, tmp_path
):
    (tmp_path / "signal.py").write_text("raise SystemExit")
    monkeypatch.syspath_prepend(tmp_path)
    assert crawl(redis_client, serve({"/": large(1)}))["/"].title == "Page 1"


def test_a_child_that_has_grown_makes_way_for_a_new_one(
    redis_client, serve, monkeypatch, tmp_path, children
):
    program = "from dcrawl._parsing import limits; limits.MOST_BYTES_BETWEEN_JOBS = 0"
    start_children_with(program, monkeypatch, tmp_path)
    routes = {f"/{n}": large(n) for n in range(3)}
    pages = crawl(redis_client, serve({"/": html(*routes), **routes}))
    assert [(pages[path].title, pages[path].cut) for path in routes] == [
        (f"Page {n}", None) for n in range(3)
    ]
    assert [child.returncode for child in children][:2] == [limits.RETIRED] * 2


def test_a_child_that_is_killed_costs_no_page(redis_client, serve, children):
    def kill_the_child(hit):
        children[0].kill()
        return large(2)

    site = serve({"/": large(1), "/end": kill_the_child})
    pages = crawl(redis_client, site)
    assert [(page.title, page.cut) for page in pages.values()] == [
        ("Page 1", None),
        ("Page 2", None),
    ]
    assert len(children) == 2


@pytest.mark.parametrize("python", ["false", "/no/such/python"])
def test_a_child_that_cannot_start_fails_the_page(redis_client, serve, monkeypatch, python):
    monkeypatch.setattr(sys, "executable", python)
    page = crawl(redis_client, serve({"/": large(1)}))["/"]
    assert (page.error, page.cut) == ("unreadable", None)
    assert python in page.error_detail or "ended with status" in page.error_detail


def test_a_child_ends_with_its_worker():
    process = ParserProcess()
    process._socket.close()
    assert process._child.wait() == 0


def test_the_memory_watch_ends_a_process_in_the_middle_of_a_tree():
    program = (
        "import sys; from dcrawl._parsing import limits; from dcrawl._web.html import tree_of;"
        "limits.MemoryWatch(); tree_of(sys.stdin.buffer.read())"
    )
    markup = REOPENED[:36_000].encode()  # 1 GB if nothing stops it
    ended = subprocess.run([sys.executable, "-c", program], input=markup)
    assert ended.returncode == limits.OUT_OF_MEMORY


@pytest.fixture
def always_busy(monkeypatch):
    monkeypatch.setattr(parser, "_SECONDS_UNTIL_SHARING", 0)
    monkeypatch.setattr(parser, "_SHARED_PAGES", 2)
    monkeypatch.setattr(os, "cpu_count", lambda: 2)


def titles_of_small_pages(redis_client, serve):
    routes = {f"/{n}": Answer(f"<title>{n}</title>") for n in range(20)}
    pages = crawl(redis_client, serve({"/": html(*routes), **routes}))
    return [pages[path].title for path in routes]


def test_a_busy_worker_shares_small_pages_with_its_child(
    redis_client, serve, children, always_busy
):
    assert titles_of_small_pages(redis_client, serve) == list(map(str, range(20)))
    assert len(children) == 1


def test_small_pages_do_not_fail_with_a_child_that_cannot_start(
    redis_client, serve, monkeypatch, always_busy
):
    monkeypatch.setattr(sys, "executable", "/nowhere/python")
    assert titles_of_small_pages(redis_client, serve) == list(map(str, range(20)))
