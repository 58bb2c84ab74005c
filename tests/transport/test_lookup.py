"""A Fetcher with the user's `get_urls` in place of HTTP."""

import threading
from types import SimpleNamespace

import pytest

from tests.transport.support import PATIENCE, fetch_one, gather, make_request

URL = "http://site.test/"


@pytest.fixture
def looking_up(new_fetcher):
    return lambda get_urls: new_fetcher(html_parser=SimpleNamespace(get_urls=get_urls))


def test_links_come_from_the_parser(looking_up, transport, serve):
    site = serve({})
    response = fetch_one(looking_up(lambda url: [url + "a"]), make_request(site.url(), transport))
    assert (response.links, response.status, response.failure) == ([site.url("/a")], None, None)
    assert not site.log


def test_look_ups_overlap(looking_up):
    together = threading.Barrier(50, timeout=PATIENCE)
    fetcher = looking_up(lambda url: [together.wait()])
    for _ in range(50):
        fetcher.start(make_request(URL, "curl"))
    assert sorted(response.links[0] for response in gather(fetcher, 50)) == list(range(50))


@pytest.mark.parametrize("kind", [KeyError, SystemExit])
def test_an_exception_is_logged_in_one_line(looking_up, caplog, kind):
    def get_urls(url):
        raise kind("two\nlines")

    response = fetch_one(looking_up(get_urls), make_request(URL, "curl"))
    assert (response.failure, response.links) == ("lookup", None)
    [record] = caplog.records
    assert (record.name, record.levelname) == ("dcrawl", "WARNING")
    assert record.message == f"get_urls('{URL}') raised {kind.__name__}('two\\nlines')"


def test_a_slow_look_up_times_out_once_and_holds_up_no_other(looking_up):
    release = threading.Event()
    fetcher = looking_up(lambda url: [] if url == URL else [release.wait(PATIENCE)])
    assert fetch_one(fetcher, make_request(URL + "slow", "curl", timeout=0.05)).failure == "timeout"
    assert fetch_one(fetcher, make_request(URL, "curl")).links == []
    release.set()
    assert fetcher.wait(0.05) == []
