"""What a spider's `on_request` sees and changes."""

import time

import pytest

from tests.spider.support import crawl
from tests.support.website import Answer, html, in_turn


def test_it_signs_each_try_and_probe_but_nothing_for_other_hosts(serve, spider):
    other = serve({"*": html()}, address="127.0.0.2")
    site = serve({"/": html("/a", other.url()), "/a": in_turn(Answer(status=500), html())})
    seen = []

    @spider.on_request
    def sign(request):
        seen.append(request.url)
        request.headers["X-Key"] = f"{request.url} {request.attempt}"

    crawl(site, spider, check_external=True)

    tries = [("/robots.txt", 1), ("/", 1), ("/a", 1), ("/robots.txt", 1), ("/a", 2)]
    assert [hit.headers["X-Key"] for hit in site.log] == [f"{site.url(p)} {n}" for p, n in tries]
    assert len(seen) == len(tries)
    assert other.page_hits() == {"/": 1}


def test_it_chooses_a_proxy(serve, spider):
    site, proxy = serve({"/": html("/a")}), serve({"*": html(title="proxied")})

    @spider.on_request
    def route(request):
        if request.url.endswith("/a"):
            request.proxy = proxy.origin

    pages, _ = crawl(site, spider)

    assert (pages["/a"].title, site.page_hits()) == ("proxied", {"/": 1})


@pytest.mark.parametrize(
    ("name", "value", "cause"),
    [
        ("headers", {"X-Key": "secret\r\nX: 1"}, "the header X-Key has a line break"),
        ("headers", {"X-Key": None}, "the header X-Key must be a string"),
        ("proxy", "gopher://me:secret@127.0.0.1", "the request's proxy"),
    ],
)
@pytest.mark.parametrize("ignore_robots", [False, True])
def test_a_bad_value_fails_the_page_unsent(serve, spider, name, value, cause, ignore_robots):
    site = serve({"/": html()})

    @spider.on_request
    def sign(request):
        setattr(request, name, value)

    pages, status = crawl(site, spider, ignore_robots=ignore_robots)

    detail = pages["/"].error_detail
    assert detail.startswith("sign raised Invalid")
    assert cause in detail
    assert "secret" not in detail
    assert (site.log, status.verdicts) == ([], {"partial": 1})


def test_requests_that_it_has_held_up_still_keep_the_pace(serve, spider):
    site = serve({"/": html("/0", "/1", "/2", "/3"), "*": html()})
    released_at = []

    @spider.on_request
    def wait_for_a_token(request):
        if not request.url.endswith("/"):
            released_at.append(time.monotonic() + 0.6)
            time.sleep(max(0, released_at[0] - time.monotonic()))

    crawl(site, spider, rate=10, ignore_robots=True)

    assert site.log[-1].time - released_at[0] >= 0.25
