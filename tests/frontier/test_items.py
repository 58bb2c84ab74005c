"""A record's items in Redis: they are kept with it, and counted exactly."""

from dcrawl._frontier.codec import pack_content
from dcrawl._frontier.commits import Redirect
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._frontier.tasks import Task
from dcrawl._model.page import Page
from tests.support.frontier import HOME, Site, finished

A, B = HOME + "a", HOME + "b"


def with_items(lease, count, *links, **details):
    commit, record = finished(lease, links, **details)
    content = pack_content(Page(Task.of_lease(lease).url, items=[{"n": n} for n in range(count)]))
    commit.content_size, commit.items = len(content), count
    return commit, record + content


def items_by_url(site):
    pages = RecordCursor(site.frontier, follows=False, content=True).read()
    counts = {page.url: len(page.items) for page in pages}
    assert site.check().tallies["content:items"] == sum(counts.values())
    return counts


def test_a_duplicate_keeps_its_items(redis_client):
    site = Site(redis_client, [A, B], content_limit=10**6, skip_duplicates=True)
    same = {"body_id": "same", "may_be_original": True}
    first, second = site.lease(2)
    reply = site.exchange(with_items(first, 1, **same), with_items(second, 2, **same))
    assert reply.acks == ["accepted", "duplicate"]
    assert items_by_url(site) == {A: 1, B: 2}


def test_a_redirect_that_is_held_back_keeps_its_items(redis_client):
    site = Site(redis_client, [A], content_limit=10**6)
    commit, payload = with_items(site.lease()[0], 2, B, status=302)
    commit.redirect = Redirect(target=B, next_try=None, cookies_sent="", cookies_now="")
    site.exchange((commit, payload))
    assert site.records() == []
    site.exchange(with_items(site.lease()[0], 1))
    assert items_by_url(site) == {A: 2, B: 1}
