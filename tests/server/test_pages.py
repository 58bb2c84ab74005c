import json

from dcrawl import Page
from dcrawl._coordinator import pagination
from dcrawl._model.follow import FollowRequest
from dcrawl._results.jsonl import as_shown, to_lines
from tests.support.website import Answer, html, in_turn


def slices(api, name="shop", **query):
    found, cursor = [], ""
    while cursor is not None:
        answer = api.get(f"/api/crawls/{name}/pages", cursor=cursor, **query)
        found.append(answer["pages"])
        cursor = answer["next"]
    return found


def urls(found):
    return [page["url"] for pages in found for page in pages]


def test_the_cursor_gives_every_record_once_as_a_file_has_it(api, crawled):
    found = slices(api, limit=10)
    assert list(map(len, found)) == [10, 10, 10, 6]
    lines = to_lines(list(crawled.pages())).splitlines()
    assert [page for pages in found for page in pages] == list(map(json.loads, lines))


def test_search_and_status_narrow_it_down(api, crawled, shop):
    def paths(**query):
        return sorted(url.removeprefix(shop.origin) for url in urls(slices(api, **query)))

    assert paths(search="your BASKET") == paths(search="/cart") == ["/cart"]
    assert paths(status="404") == paths(status="4xx") == ["/gone"]
    assert paths(status="error") == ["/torn"]
    assert paths(status="broken") == ["/gone", "/torn"]
    assert paths(status="3xx", search="item") == []
    items = [page.url for page in crawled.pages() if "/item/" in page.url]
    for limit in 1, 7, 30:
        found = slices(api, search="item", limit=limit)
        assert (urls(found), max(map(len, found))) == (items, limit)


def test_a_call_looks_at_a_bounded_part(api, crawled, monkeypatch):
    monkeypatch.setattr(pagination, "_RECORDS_PER_READ", 5)
    monkeypatch.setattr(pagination, "MAX_RECORDS", 10)
    assert slices(api, search="in no page") == [[], [], [], []]


def test_it_goes_from_site_to_site_and_over_the_gaps_of_a_retry(api, coordinator, serve, work):
    flaky = {f"/{n}": in_turn(Answer(status=500), html()) for n in range(2)}
    first = serve({"/": html("/0", "/a", "/1", "/b"), "*": html()} | flaky)
    second = serve({"/": html("/a"), "/a": html()}, address="127.0.0.2")
    crawl = coordinator.submit([first.url(), second.url()], name="two", retries=0, concurrency=1)
    work()
    assert crawl.retry() == 2
    work()
    everything = [page.url for page in crawl.pages()]
    assert len(everything) == 7
    for limit in 1, 2, 3, 100:
        assert urls(slices(api, "two", limit=limit)) == everything
        assert urls(slices(api, "two", limit=limit, status="200")) == everything


def test_content_comes_unless_it_is_declined(api, coordinator, serve, work):
    site = serve({"/": Answer("<title>A</title><main><p>Some words</p></main>")})
    coordinator.submit(site.url(), name="a", content="text")
    work()
    assert slices(api, "a")[0][0]["text"] == "Some words"
    assert "text" not in slices(api, "a", content="false")[0][0]


def test_a_cursor_does_not_outlive_its_crawl(api, crawled, coordinator, shop):
    cursor = api.get("/api/crawls/shop/pages", limit=1)["next"]
    crawled.delete()
    coordinator.submit(shop.url(), name="shop")
    problem = api.get("/api/crawls/shop/pages", cursor=cursor, code=422)
    assert problem == {"error": "cursor belongs to another crawl", "field": "cursor"}


def test_a_record_is_shown_without_the_headers_and_bodies_of_its_follows():
    follow = FollowRequest("https://site.test/api", "POST", b"hush", {"X-Key": "hush"})
    [shown] = as_shown(Page("https://site.test/", follows=[follow])).follows
    assert shown.keys().isdisjoint({"headers", "body"})
    assert (shown["url"], shown["request_hash"]) == (follow.url, follow.request_hash)
