"""An exception while one response is read costs that response, and not the worker."""

import pytest

from dcrawl import Coordinator, Worker, _content
from dcrawl._parsing import page
from dcrawl._worker import link_filter, sitemaps
from tests.support.website import html, plain


def make_unlucky(patch, module, name, word):
    """Make a function raise if an argument holds the word."""
    function = getattr(module, name)

    def unlucky(*arguments, **named):
        if any(
            word in str(getattr(argument, "base", argument))
            for argument in arguments[:2]
            if not isinstance(argument, tuple)
        ):
            raise ValueError("no luck")
        return function(*arguments, **named)

    patch.setattr(module, name, unlucky)


@pytest.mark.parametrize("step", [(page, "read_document"), (_content, "content_of")])
def test_a_page_gets_one_failed_record_with_the_cause(
    redis_client, serve, monkeypatch, caplog, step
):
    site = serve({"/": html("/bad", "/good"), "/bad": html("/behind"), "*": html()})
    crawl = Coordinator(redis_client).submit(site.url(), content="text")
    with monkeypatch.context() as patch:
        make_unlucky(patch, *step, "/bad")
        Worker(redis_client).run(burst=True)

    failed = [(p.url, p.status, p.error, p.error_detail) for p in crawl.pages() if p.error]
    assert failed == [(site.url("/bad"), 200, "unreadable", "ValueError: no luck")]
    assert site.page_hits() == {"/": 1, "/bad": 1, "/good": 1}
    assert [record.exc_info[0] for record in caplog.records if record.exc_info] == [ValueError]

    assert crawl.retry() == 1
    Worker(redis_client).run(burst=True)
    assert (crawl.status().statuses, crawl.status().errors) == ({"200": 4}, {})


@pytest.mark.parametrize("others", [0, 2500], ids=["few links", "links sent in parts"])
def test_a_link_that_the_filter_raises_on_fails_only_its_page(
    redis_client, serve, monkeypatch, others
):
    make_unlucky(monkeypatch, link_filter, "trap_in", "/unlucky")
    elsewhere = [f"http://elsewhere.test/{n}" for n in range(others)]
    bad = html(*elsewhere[:1500], "/unlucky", *elsewhere[1500:])
    site = serve({"/": html("/bad", "/good"), "/bad": bad, "*": html()})
    crawl = Coordinator(redis_client).submit(site.url())
    Worker(redis_client).run(burst=True)

    failed = [(p.url, p.status, p.error, p.error_detail) for p in crawl.pages() if p.error]
    assert failed == [(site.url("/bad"), 200, "unreadable", "ValueError: no luck")]
    assert site.page_hits() == {"/": 1, "/bad": 1, "/good": 1}


def test_a_sitemap_is_counted_as_unread(redis_client, serve, monkeypatch):
    make_unlucky(monkeypatch, sitemaps, "read_sitemap", "sitemap")
    site = serve({"/": html(), "/sitemap.xml": plain("")})
    crawl = Coordinator(redis_client).submit(site.url(), sitemaps=True)
    Worker(redis_client).run(burst=True)
    assert (crawl.status().finished, crawl.status().sitemaps) == (1, {"unreadable": 1})


def test_a_robots_txt_allows_nothing(redis_client, serve, monkeypatch):
    make_unlucky(monkeypatch, link_filter, "Robots", "Disallow")
    site = serve({"/": html(), "/robots.txt": plain("Disallow: /x")})
    crawl = Coordinator(redis_client).submit(site.url())
    Worker(redis_client).run(burst=True)
    assert (crawl.status().errors, site.page_hits()) == ({"unreadable": 1}, {})
