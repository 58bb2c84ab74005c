import weakref

from dcrawl import Coordinator, Worker
from dcrawl._frontier.sent import SentLinks
from dcrawl._worker.site import SiteWork
from tests.support.graphs import HOME, Graph, GraphParser


def urls(name, count):
    return [f"http://other.test/{name}/{n}" for n in range(count)]


def test_a_large_site_is_mostly_remembered_and_no_new_link_is_held_back():
    sent, known, new = SentLinks(), urls("known", 300_000), urls("new", 50_000)
    for start in range(0, len(known), 1000):
        sent.add(known[start : start + 1000])
    assert sent.unsent(new) == new
    assert len(sent.unsent(known)) < len(known) / 4


def test_clearing_forgets_the_older_links_too():
    sent, known = SentLinks(), urls("known", 40_000)
    sent.add(known)
    sent.clear()
    assert sent.unsent(known) == known


def test_long_links_are_remembered_without_being_kept():
    class Link(str):
        __slots__ = ("__weakref__",)

    sent, alive, path = SentLinks(), weakref.WeakSet(), "x" * 2000
    for page in range(10):
        links = list(map(Link, urls(f"{page}/{path}", 1000)))
        alive.update(links)
        sent.add(links)
    assert len(alive) <= 3000
    assert len(sent.unsent(urls(f"0/{path}", 1000))) < 100


def test_pages_with_many_links_do_not_pile_up_in_a_worker(real_redis, monkeypatch):
    pages = [f"{HOME}{n}" for n in range(8)]
    elsewhere = {page: urls(n, 4000) for n, page in enumerate(pages)}  # four exchanges for each
    settle, held = SiteWork.settle, []

    def counting(site, *arguments):
        settle(site, *arguments)
        held.append(len(site.context.leases))

    monkeypatch.setattr(SiteWork, "settle", counting)
    crawl = Coordinator(real_redis.url).submit(HOME, concurrency=2)
    Worker(real_redis.url, html_parser=GraphParser(Graph({HOME: pages, **elsewhere}))).run(
        burst=True
    )
    assert crawl.status().finished == 9
    assert max(held) <= 2
