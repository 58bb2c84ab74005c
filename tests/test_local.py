import runpy
import signal
import threading
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dcrawl._model.errors import InvalidInput
from dcrawl.local import crawl, crawl_concurrent, crawl_sequential
from tests.support.graphs import HOME, Graph, GraphParser, breadth_first, graphs

A, B, C, D, E = (HOME + name for name in "abcde")
PATIENCE = 30  # seconds; only a failing test waits this long

depth_limits = st.sampled_from([3, 4, 5, 2, 1, 0, None])
pool_sizes = st.sampled_from([4, 8, 2, 1])


@pytest.fixture(params=[crawl_sequential, partial(crawl_concurrent, max_workers=4)], ids=["1", "4"])
def either_crawl(request):
    return request.param


@pytest.fixture(autouse=True)
def _no_thread_is_left_behind():
    yield
    assert not [t for t in threading.enumerate() if t.name.startswith("dcrawl-local")]


def parser_of(links, **details):
    return GraphParser(Graph(links, **details))


def ignore(url, error):
    pass


@given(graphs(max_delay=0), depth_limits, st.none() | st.integers(1, 20))
def test_the_sequential_crawl_is_a_breadth_first_search(graph, max_depth, max_pages):
    parser = GraphParser(graph)
    urls = crawl_sequential(HOME, parser, max_depth=max_depth, max_pages=max_pages, on_error=ignore)
    assert urls == parser.calls == list(breadth_first(graph, max_depth))[:max_pages]


@given(graphs(), depth_limits, pool_sizes)
def test_threads_find_the_breadth_first_set_and_look_each_page_up_once(graph, max_depth, workers):
    parser, failed = GraphParser(graph), {}
    urls = crawl_concurrent(
        HOME, parser, max_workers=workers, max_depth=max_depth, on_error=failed.__setitem__
    )
    expected = breadth_first(graph, max_depth)
    assert sorted(urls) == sorted(parser.calls) == sorted(expected)
    assert failed.keys() == graph.broken & expected.keys()


@given(graphs(), depth_limits, st.integers(1, 20), pool_sizes)
def test_threads_meet_the_page_limit_exactly(graph, max_depth, max_pages, workers):
    parser = GraphParser(graph)
    urls = crawl_concurrent(
        HOME, parser, max_workers=workers, max_depth=max_depth, max_pages=max_pages, on_error=ignore
    )
    reachable = breadth_first(graph, max_depth)
    assert len(set(urls)) == len(urls) == min(max_pages, len(reachable))
    assert sorted(parser.calls) == sorted(urls)
    assert set(urls) <= reachable.keys()


def test_a_diamond_gives_its_four_corners():
    start, x, y, z = (f"https://a.com/{name}" for name in ("", "x", "y", "z"))
    assert sorted(crawl(start, 10, 4, {start: [x, y], x: [z], y: [z]})) == [start, x, y, z]


@pytest.mark.parametrize(
    ("workers", "targets"),
    [
        (1, lambda n: (n + 1, n // 2)),
        (64, lambda n: (n + 1, n // 2)),
        (64, lambda n: (2 * n + 1, 2 * n + 2)),
    ],
    ids=["chain on 1", "chain on 64", "tree on 64"],
)
def test_a_hundred_thousand_pages(workers, targets):
    urls = [f"{HOME}{n}" for n in range(100_000)]
    links = {url: [urls[t % len(urls)] for t in targets(n)] for n, url in enumerate(urls)}
    assert sorted(crawl(urls[0], len(urls), workers, links)) == sorted(urls)


def test_a_short_path_found_late_brings_more_pages_within_reach():
    slow, beyond, too_far = HOME + "slow", HOME + "beyond", HOME + "too-far"
    parser = parser_of(
        {HOME: [slow, A], slow: [C], A: [B], B: [C], C: [D, E], D: [beyond], beyond: [too_far]}
    )
    long_path_is_done = threading.Event()

    def get_urls(url):
        if url == slow:
            # The one other thread has to run four levels ahead, and finish D before it takes E.
            assert long_path_is_done.wait(PATIENCE)
        links = parser.get_urls(url)
        if url == E:
            long_path_is_done.set()
        return links

    urls = crawl_concurrent(HOME, SimpleNamespace(get_urls=get_urls), max_workers=2, max_depth=4)
    assert sorted(urls) == sorted(parser.calls) == sorted([HOME, slow, A, B, C, D, E, beyond])
    assert parser.calls.index(E) < parser.calls.index(slow)


def test_every_thread_of_the_pool_is_put_to_work():
    all_busy, threads = threading.Barrier(5, timeout=PATIENCE), set()

    def get_urls(url):
        threads.add(threading.get_ident())
        if url != HOME:
            all_busy.wait()
        return [f"/{n}" for n in range(20)]

    assert len(crawl_concurrent(HOME, SimpleNamespace(get_urls=get_urls), max_workers=5)) == 21
    assert len(threads) == 5
    assert not all_busy.broken


def test_only_the_hostname_decides_what_is_on_the_site(either_crawl):
    inside = ["http://site.test/", "https://SITE.test:8443/a"]
    outside = ["https://www.site.test/", "https://site.test.evil.test/", "//site.test@evil.test"]
    assert either_crawl(HOME, parser_of({HOME: outside + inside})) == [HOME, *inside]


def test_urls_are_passed_on_and_returned_as_first_spelled(either_crawl):
    start, first = "https://site.test", "HTTPS://Site.test:443/a"
    parser = parser_of({start: [f"{first}#top", A, HOME], first: [B]})
    assert either_crawl(f"{start}#intro", parser) == parser.calls == [start, first, B]


def test_relative_links_resolve_against_their_page(either_crawl):
    parser = parser_of(
        {HOME: ["d/e"], f"{D}/e": ["../a", "?q", "#top", "//site.test/b", "https:c"]}
    )
    assert either_crawl(HOME, parser) == [HOME, f"{D}/e", A, f"{D}/e?q", B, f"{D}/c"]


def test_unparsable_links_are_ignored(either_crawl):
    parser = parser_of({HOME: ["http://[", "mailto:a@site.test", "\ud800", None, A]})
    assert either_crawl(HOME, parser) == [HOME, A]


def test_a_failed_look_up_is_reported_and_the_crawl_goes_on(either_crawl):
    parser, failed = parser_of({HOME: [A, B], A: [D], B: [C]}, broken={A}), {}
    assert either_crawl(HOME, parser, on_error=failed.__setitem__) == [HOME, A, B, C]
    assert {url: type(error) for url, error in failed.items()} == {A: ConnectionError}


def test_a_failed_look_up_is_logged_if_nobody_asks_to_be_told(either_crawl, caplog):
    assert either_crawl(HOME, parser_of({}, broken={HOME})) == [HOME]
    assert f"could not look up {HOME}" in caplog.text


def endless_site(at_page_fifty):
    def get_urls(url):
        if url == f"{HOME}50":
            at_page_fifty()
        n = int(url.removeprefix(HOME) or 0)
        return [f"/{n + 1}", f"/{n + 2}"]

    return SimpleNamespace(get_urls=get_urls)


def test_an_exception_from_on_error_ends_the_crawl(either_crawl):
    def give_up(url, error):
        raise RuntimeError(url)

    with pytest.raises(RuntimeError, match=f"{HOME}50"):
        either_crawl(HOME, endless_site(lambda: 1 / 0), on_error=give_up)


def test_an_exit_from_a_look_up_ends_the_crawl(either_crawl):
    def leave():
        raise SystemExit

    with pytest.raises(SystemExit):
        either_crawl(HOME, endless_site(leave), on_error=ignore)


def test_ctrl_c_ends_the_crawl(either_crawl):
    press_ctrl_c = partial(signal.pthread_kill, threading.main_thread().ident, signal.SIGINT)
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)  # background jobs ignore it
    try:
        with pytest.raises(KeyboardInterrupt):
            either_crawl(HOME, endless_site(press_ctrl_c))
    finally:
        signal.signal(signal.SIGINT, previous)


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"start_url": "site.test"}, "start URL 'site.test'"),
        ({"start_url": "ftp://me:secret@site.test/"}, r"me:\*\*\*@"),
        ({"start_url": None}, "start URL None"),
        ({"html_parser": {}}, "html_parser"),
        ({"max_pages": 0}, "max_pages"),
        ({"max_pages": 2.5}, "max_pages"),
        ({"max_depth": -1}, "max_depth"),
        ({"max_depth": True}, "max_depth"),
        ({"on_error": "ignore"}, "on_error"),
    ],
)
def test_a_bad_argument_is_named(either_crawl, arguments, cause):
    with pytest.raises(InvalidInput, match=cause):
        either_crawl(**{"start_url": HOME, "html_parser": parser_of({})} | arguments)


def test_a_pool_needs_a_thread():
    with pytest.raises(InvalidInput, match="max_workers"):
        crawl_concurrent(HOME, parser_of({}), max_workers=0)


@pytest.mark.parametrize("bad", [{"maxPages": 0}, {"maxWorkers": "4"}, {"urlMap": []}], ids=str)
def test_crawl_names_a_bad_argument_in_its_own_spelling(bad):
    with pytest.raises(InvalidInput, match=next(iter(bad))):
        crawl(**{"startUrl": HOME, "maxPages": 1, "maxWorkers": 1, "urlMap": {}} | bad)


def test_the_example_stays_on_its_host_and_within_three_clicks(capsys):
    runpy.run_path(str(Path(__file__).parents[1] / "examples/five_threads.py"), run_name="__main__")
    paths = capsys.readouterr().out.replace("https://example.com/", "/").split()
    assert " ".join(paths) == (
        "/ /about /blog/ /blog/hello /docs/ /docs/guide/ /docs/guide/queues /docs/install"
    )
