"""What becomes of Follows, `allow` and --prefer in a real crawl."""

import json

import pytest

import dcrawl
from dcrawl import Follow
from dcrawl._cli.summary import summary
from tests.spider.support import crawl
from tests.support.website import Answer, html, moved, plain


@pytest.fixture
def strict():
    """A spider that follows no links, with a handler that tells what it was given."""
    spider = dcrawl.Spider("shop", follow_links=False)

    @spider.on_follow
    def echo(response):
        yield {"text": response.text, **response.meta}

    return spider


def yielding(spider, *follows, path="/"):
    @spider.on_response(f"^{path}$")
    def start(response):
        return follows


def items_of(site, spider, **options):
    running = dcrawl.crawl(site.url(), spider=spider, **options)
    return [item for page in running for item in page.items or ()], running.status()


def test_follows_pass_the_rules_but_not_the_guards_on_queries(serve, strict):
    site = serve({"/": html("/link"), "/robots.txt": plain("User-agent: *\nDisallow: /no")})
    wanted = ["/api?cursor=" + "x" * 3000, "/api?" + "&".join(f"id={n}" for n in range(60))]
    others = ["/no", "/excluded", "/blog/1", "/a/b" * 9, "http://127.0.0.2:1/away"]
    yielding(strict, *map(Follow, wanted + others))
    strict.allow(lambda url: "/blog/" not in url and not url.endswith("/"))

    pages, status = crawl(site, strict, exclude="excluded")

    assert pages.keys() == {"/", *wanted}
    reasons = "robots", "exclude", "allow", "repeating_path", "follow_scope"
    assert status.skipped == dict.fromkeys(reasons, 1)
    assert "1 Follow left the scope, such as http://127.0.0.2:1/away" in summary(status, None)


def test_a_tidied_follow_keeps_its_meta_and_takes_over_the_link(serve, strict):
    site = serve({"/": html("/p?utm=1"), "/p": plain("tea")})
    strict.follow_links = True
    yielding(strict, Follow("/p?utm=2", to="echo", meta={"rank": 1}))
    assert items_of(site, strict, ignore_param="utm")[0] == [{"text": "tea", "rank": 1}]
    assert site.page_hits() == {"/": 1, "/p": 1}


def test_a_duplicate_page_keeps_its_follows(serve, strict):
    site = serve({"/": html(), "/copy": html(), "/end": plain("end")})

    @strict.on_response("^/(copy)?$")
    def same(response):
        yield Follow("/end", to="echo") if "copy" in response.url else Follow("/copy")

    assert items_of(site, strict, skip_duplicates=True)[0] == [{"text": "end"}]


def test_thousands_of_follows_go_before_the_links_and_preferred_ones_first(serve, spider):
    site = serve({"/": html("/link"), "*": html()})
    yielding(spider, *(Follow(f"/{n}", prefer=n == 2499) for n in range(2500)))
    pages, status = crawl(site, spider, max_pages=3)
    assert pages.keys() == {"/", "/2499", "/0"}
    assert status.skipped == {"max_pages": 2499}


@pytest.mark.parametrize(("status", "sent"), [(303, "GET "), (307, "POST q=tea")])
def test_a_redirect_carries_its_follow(serve, strict, status, sent):
    def describe(hit):
        return plain(f"{hit.method} {hit.body.decode()}|{hit.headers['X-Key']}")

    site = serve({"/": html(), "/old": moved("/new", status), "/new": describe})
    post = Follow("/old", to="echo", data={"q": "tea"}, meta={"n": 1}, headers={"X-Key": "k"})
    yielding(strict, post)
    assert items_of(site, strict)[0] == [{"text": f"{sent}|k", "n": 1}]
    assert site.page_hits() == {"/": 1, "/old": 1, "/new": 1}


@pytest.mark.parametrize("to", ["echo", None])
def test_a_post_may_redirect_to_its_own_form(serve, strict, to):
    def form(hit):
        if hit.method == "POST":
            return Answer(status=302, headers={"Location": "/", "Set-Cookie": "done=1"})
        return plain(hit.headers["Cookie"] or "form")

    site = serve({"/": form})

    @strict.on_response
    def start(response):
        yield {"text": response.text}
        yield Follow("/", to=to, data={"token": len(site.log)})

    items, status = items_of(site, strict)
    assert items == [{"text": "form"}, {"text": "done=1"}]
    assert status.is_complete


@pytest.mark.parametrize(
    ("late", "count", "is_complete"),
    [({}, 0, True), ({"meta": {"n": 1}}, 1, True), ({"to": "echo"}, 1, False)],
)
def test_a_late_follow_is_named_if_it_would_have_mattered(serve, strict, late, count, is_complete):
    site = serve({"*": html()})
    yielding(strict, Follow("/next"))

    @strict.on_response("next")
    def back(response):
        yield Follow("/", **late)

    _, status = crawl(site, strict)
    assert (status.late_follows, status.is_complete) == (count, is_complete)
    assert any("too late" in line and site.url() in line for line in summary(status, None)) == count
    assert site.page_hits() == {"/": 1, "/next": 1}


def test_an_item_that_lost_its_meta_to_a_plain_link_is_a_gap(serve):
    site = serve({"/": html("/product"), "/product": html("/list"), "/list": html()})
    spider = dcrawl.Spider("shop")

    @spider.on_response("product")
    def product(response):
        yield {"rank": response.meta.get("rank")}

    @spider.on_response("list")
    def listing(response):
        yield Follow("/product", meta={"rank": 1})

    items, status = items_of(site, spider)
    assert (items, status.verdicts) == ([{"rank": None}], {"partial": 1})


def test_a_page_fails_if_allow_raises_on_its_link(serve, spider, caplog):
    site = serve({"/": html(), "/a": html("/bad")})
    yielding(spider, Follow("/a", data="x", meta={"n": 1}))
    spider.allow(lambda url: 1 / ("bad" not in url))
    pages, status = crawl(site, spider)
    assert (pages["/a"].error, pages["/a"].method) == ("handler_failed", "POST")
    assert "/bad" in pages["/a"].error_detail
    assert "in <lambda>" in caplog.text
    assert status.verdicts == {"partial": 1}


def test_an_error_of_allow_is_made_fit_for_a_record(serve, spider, caplog):
    caplog.set_level("CRITICAL", "dcrawl")  # pytest-xdist cannot report a log with a surrogate

    @spider.allow
    def allow(url):
        raise ValueError("\ud800 at http://me:hunter2@db.test\n" + "x" * 5000)

    pages, _ = crawl(serve({"/": html("/a")}), spider)
    detail = pages["/"].error_detail
    assert "raised ValueError: ? at http://db.test xxx" in detail
    assert len(detail) < 600


def test_a_preferred_page_is_found_at_the_end_of_the_last_sitemap(serve):
    site = serve({"/": html(*(f"/link/{n}" for n in range(30))), "*": html()})

    def listing(tag, entry, paths):
        entries = "".join(f"<{entry}><loc>{site.url(path)}</loc></{entry}>" for path in paths)
        return Answer(f"<{tag}>{entries}</{tag}>", headers={"Content-Type": "application/xml"})

    site.routes |= {
        "/robots.txt": plain(""),
        "/sitemap.xml": listing("sitemapindex", "sitemap", ["/1.xml", "/2.xml"]),
        "/1.xml": listing("urlset", "url", [f"/p/{n}" for n in range(50)]),
        "/2.xml": listing("urlset", "url", [*(f"/q/{n}" for n in range(1100)), "/contact"]),
        "/contact": moved("/write-to-us"),
    }
    pages, _ = crawl(site, None, sitemaps=True, max_pages=20, prefer="contact", concurrency=1)
    assert len(pages) == 20
    assert {"/contact", "/write-to-us"} <= pages.keys()


SHOP = """
import dcrawl

spider = dcrawl.Spider("shop", follow_links=False)
spider.allow(lambda url: "blog" not in url)

@spider.on_response("^/$")
def home(response):
    yield dcrawl.Follow("/blog")
    for page in 1, 2:
        yield dcrawl.Follow("/list", json={"page": page}, to=listing)

@spider.on_follow
def listing(response):
    for path, rank in response.json().items():
        yield dcrawl.Follow(path, to=product, meta={"rank": rank}, prefer=path == "/c")

@spider.on_follow
def product(response):
    yield {"name": response.text, **response.meta}
"""


@pytest.fixture
def shop(serve, dcrawl_cli):
    def product(hit):
        is_known = hit.headers["If-None-Match"] == '"1"'
        headers = {"ETag": '"1"', "Content-Type": "text/plain"}
        return Answer(status=304) if is_known else Answer(hit.target, headers=headers)

    def listing(hit):
        assert not hit.headers["If-None-Match"]
        ranks = site.ranks[json.loads(hit.body)["page"]]
        return Answer(json.dumps(ranks), headers={"ETag": '"1"'})

    site = serve({"/list": listing, "/robots.txt": plain(""), "*": product})
    site.ranks = {1: {"/a": 1}, 2: {"/b": 2, "/c": 3}}
    (dcrawl_cli.folder / "shop.py").write_text(SHOP)
    site.run = lambda *more: dcrawl_cli(*more, "--spider", "shop.py", "--concurrency", 1)
    site.ranks_in = lambda name: sorted(
        (item["name"], item["rank"])
        for r in dcrawl_cli.records(name)
        for item in r.get("items", ())
    )
    return site


def test_resume_and_retry_bring_follows_back(shop, dcrawl_cli):
    listing = shop.routes["/list"]
    shop.routes["/list"] = lambda hit: plain("", status=501) if b"2" in hit.body else listing(hit)
    shop.run("crawl", shop.url(), "-o", "shop.jsonl")
    assert shop.ranks_in("shop.jsonl") == [("/a", 1)]

    shop.routes["/list"], shop.log = listing, []
    shop.run("retry", "shop.jsonl")
    assert [hit.target for hit in shop.log] == ["/robots.txt", "/list", "/c", "/b"]

    # As if it had been stopped before those two products.
    result, metadata = (dcrawl_cli.folder / f"shop.jsonl{end}" for end in ("", ".dcrawl.json"))
    result.write_text("".join(result.read_text().splitlines(keepends=True)[:-2]))
    metadata.write_text(metadata.read_text().replace('"done"', '"running"'))
    shop.log = []
    resumed = shop.run("crawl", "--resume", "-o", "shop.jsonl")
    assert [hit.target for hit in shop.log] == ["/robots.txt", "/c", "/b"]
    assert shop.ranks_in("shop.jsonl") == [("/a", 1), ("/b", 2), ("/c", 3)]
    assert "too late" not in resumed.stderr
    assert "`allow`" in dcrawl_cli("why", "shop.jsonl", shop.url("/blog"), code=0).stdout


def test_since_reuses_only_records_of_the_same_request(shop, dcrawl_cli):
    shop.run("crawl", shop.url(), "-o", "old.jsonl")
    shop.ranks[2]["/b"] = 7
    shop.run("crawl", shop.url(), "-o", "new.jsonl", "--since", "old.jsonl")
    assert shop.ranks_in("new.jsonl") == [("/a", 1), ("/b", 7), ("/c", 3)]
    reused = {r["url"] for r in dcrawl_cli.records("new.jsonl") if r.get("not_modified")}
    assert reused == set(map(shop.url, ["/", "/a", "/c"]))
