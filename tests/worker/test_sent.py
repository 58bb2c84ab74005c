import weakref

from dcrawl._worker.sent import SentLinks


def urls(name, count):
    return [f"http://site.test/{name}/{n}" for n in range(count)]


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
