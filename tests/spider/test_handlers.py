"""Which responses reach a handler, in a real crawl, and what becomes of their records."""

import asyncio
import subprocess
import sys
import threading

import pytest

import dcrawl
from dcrawl._cli.progress import progress_line
from dcrawl._cli.summary import summary
from dcrawl._results.work_left import has_failures
from tests.spider.support import crawl
from tests.support.waiting import eventually
from tests.support.website import Answer, html, moved, plain
from tests.support.workers import working

JSON = {"Content-Type": "application/json"}


def test_a_body_of_another_type_is_downloaded_only_for_a_handler(serve, spider):
    data = Answer('{"price": 4}', headers=JSON)
    site = serve({"/": html("/api/1", "/other"), "/api/1": data, "/other": data})

    @spider.on_response("^/api/")
    def api(response):
        yield response.json() | response.args

    pages, status = crawl(site, spider, args={"shop": "tea"})

    assert pages["/api/1"].items == [{"price": 4, "shop": "tea"}]
    assert pages["/other"].content_hash is None
    assert [path for path, page in pages.items() if page.handled] == ["/api/1"]
    assert status.is_complete


def test_handlers_get_no_checks_robots_txt_or_sitemaps(serve, spider):
    other = serve({"*": html()}, address="127.0.0.2")
    home = Answer(f'<a href="{other.url()}">x</a><img src="/logo.png"><a href="/sitemap.xml">')
    site = serve({"/": home, "/robots.txt": plain(""), "/logo.png": plain("x"), "/a": html()})
    listed = f"<urlset><url><loc>{site.url('/a')}</loc></url></urlset>"
    site.routes["/sitemap.xml"] = Answer(listed, headers={"Content-Type": "application/xml"})
    seen = []

    @spider.on_response
    def everything(response):
        seen.append(response.url)

    crawl(site, spider, sitemaps=True, assets=True, check_external=True)

    assert sorted(seen) == [site.url(), site.url("/a")]


def test_a_status_that_was_handled_is_no_gap(serve, spider):
    forbidden = {f"/no/{n}": plain("no", status=403) for n in range(8)}
    routes = forbidden | {"/404": plain("gone", status=404), "/500": plain("oops", status=500)}
    routes["/301"] = Answer("moved", 301, {"Location": "/target"})
    site = serve({"/": html(*routes), "/target": html(), **routes})

    @spider.on_response(statuses=[301, 403, 404, 500])
    def odd(response):
        yield {response.text: response.status}

    pages, status = crawl(site, spider, retries=1)

    assert [pages[path].items for path in ("/301", "/404", "/500")] == [
        [{"moved": 301}],
        [{"gone": 404}],
        [{"oops": 500}],
    ]
    assert site.page_hits()["/500"] == 2
    assert "/target" in pages
    assert status.handled == {"403": 8, "404": 1, "500": 1}
    assert status.is_complete
    assert not has_failures(status)
    answers = ": 2 OK, 1 redirect, 10 handled by the spider (403: 8, 404: 1, 500: 1)."
    assert summary(status, None)[0].endswith(answers)
    assert "0 errors" in progress_line(status, 0).split(", ")


def test_a_challenge_stays_a_failure(serve, spider):
    site = serve({"/": Answer("wait", 403, {"cf-mitigated": "challenge"})})

    @spider.on_response(statuses=[200, 403])
    def everything(response):
        yield {"text": response.text}

    pages, _ = crawl(site, spider)

    assert (pages["/"].error, pages["/"].items) == ("challenge", None)


def test_the_handler_decides_whether_a_login_is_needed(serve, spider):
    paths = "/p/fine", "/p/expired", "/other"
    site = serve({"/": html(*paths), "/login": html(), "*": moved("/login", 302)})

    @spider.on_response("^/p/", statuses=[200, 302])
    def product(response):
        if response.url.endswith("expired"):
            raise dcrawl.LoginExpired

    pages, _ = crawl(site, spider, headers={"Cookie": "session=1"}, ignore_robots=True)

    assert [pages[path].error for path in paths] == [None, "login_required", "login_required"]
    assert pages["/p/expired"].error_detail == "product raised LoginExpired"


def test_a_login_form_that_the_handler_can_make_nothing_of_needs_a_login(serve, spider):
    form = '<title>Log in</title><form><input name="user"><input type="password"></form>'
    site = serve({"/": html("/p/1"), "/p/1": Answer(form)})

    @spider.on_response("^/p/")
    def product(response):
        for name in response.css("h1::text").getall():
            yield {"name": name}

    pages, _ = crawl(site, spider, headers={"Cookie": "session=1"})

    assert pages["/p/1"].error == "login_required"


def test_cookies_reach_the_requests_that_a_handler_goes_on_to(serve, spider):
    def setting(cookie):
        return Answer("{}", headers=JSON | {"Set-Cookie": f"{cookie}; Path=/"})

    routes = {"/form": setting("token=a1"), "/api": setting("search=b2"), "/rows": html()}
    site = serve({"/": html("/form"), **routes})

    @spider.on_response("^/(form|api)")
    def step(response):
        yield dcrawl.Follow("/api" if response.url.endswith("form") else "/rows")

    crawl(site, spider)

    sent = {hit.target: hit.headers["Cookie"] for hit in site.log}
    assert (sent["/api"], sent["/rows"]) == ("token=a1", "token=a1; search=b2")


@pytest.mark.parametrize("is_async", [False, True])
def test_handlers_that_wait_overlap(serve, spider, is_async):
    site = serve({"/": html(*(f"/p/{n}" for n in range(40))), "*": html()})
    threads, tasks = threading.Barrier(40), asyncio.Barrier(40)

    def blocking(response):
        return {"turn": threads.wait(timeout=30)}

    async def awaiting(response):
        yield {"turn": await tasks.wait()}

    spider.on_response("^/p/")(awaiting if is_async else blocking)
    _, status = crawl(site, spider, ignore_robots=True)

    assert status.items == 40


def test_async_handlers_of_one_crawl_after_another_share_their_loop(serve, spider):
    site, loops = serve({"/": html()}), []

    @spider.on_response
    async def home(response):
        loops.append(asyncio.get_running_loop())

    crawl(site, spider)
    crawl(site, spider)

    assert loops[0] is loops[1]


def test_leasing_waits_for_handlers_that_lag_and_their_leases_last(serve, spider, redis_client):

    site = serve({"/": html(*(f"/p/{n}" for n in range(200))), "*": html()})
    release = threading.Event()

    @spider.on_response("^/p/")
    def product(response):
        release.wait(30)
        yield {"url": response.url}

    submitted = dcrawl.Coordinator(redis_client).submit(site.url(), spider=spider)
    with working(redis_client, spider=spider, lease_timeout=1):
        eventually(lambda: submitted.status().in_flight >= 96)
        assert not release.wait(1.2)  # longer than a lease
        assert len(site.log) < 120
        release.set()
        assert submitted.wait(30).items == 200
    assert set(site.page_hits().values()) == {1}


def test_a_crawl_with_no_spider_loads_none_of_this(serve):
    code = "import dcrawl, sys; list(dcrawl.crawl(sys.argv[1])); print(*sys.modules)"
    command = [sys.executable, "-c", code, serve({"/": html()}).url()]
    loaded = subprocess.run(command, capture_output=True, text=True, check=True).stdout.split()

    assert "dcrawl._worker.processor" in loaded
    assert [name for name in loaded if "spider" in name] == []


def test_a_follow_gets_its_method_body_and_headers(serve, spider):
    site = serve({"/": html(), "/api": lambda hit: Answer(hit.body, headers=JSON)})

    @spider.on_response("^/$")
    def home(response):
        headers = {"x-key": "new"}
        yield dcrawl.Follow("/api", to=api, json={"n": 1}, headers=headers, meta={"rank": 2})

    @spider.on_follow
    def api(response):
        yield response.json() | response.meta

    pages, _ = crawl(site, spider, headers={"X-Key": "old"})

    page, hit = pages["/api"], site.log[-1]
    assert (page.method, page.meta, page.items) == ("POST", {"rank": 2}, [{"n": 1, "rank": 2}])
    assert page.request_hash
    assert hit.headers.get_all("X-Key") == ["new"]


@pytest.mark.parametrize("target", ["/form", "/send"])
def test_a_post_is_not_repeated_for_a_cookie(serve, spider, target):
    form = html("/other", headers={"Content-Type": "text/html", "Set-Cookie": "lang=de"})
    done = Answer(status=303, headers={"Location": target, "Set-Cookie": "sent=1"})
    site = serve({"/": html("/form"), "/form": form, "*": lambda hit: done if hit.body else html()})

    @spider.on_response("^/other")
    def other(response):
        yield dcrawl.Follow("/send", data={"a": 1})

    crawl(site, spider)

    assert [hit.body for hit in site.log if hit.body] == [b"a=1"]
