"""A spider's login: when it runs, when it runs again, and when it is given up."""

import asyncio
import logging
import threading
import time

import pytest

import dcrawl
from dcrawl import Coordinator
from tests.spider.support import crawl
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working


@pytest.fixture(autouse=True)
def _short_pauses(monkeypatch):
    monkeypatch.setattr("dcrawl._worker.extensions.spider.login._FIRST_PAUSE_MS", 10)


class Club:
    """A site whose home page is open, and whose sessions last for so many requests."""

    def __init__(self, serve, size=5, lasts=10**6, closed=(), refusal=None):
        self.paths = [f"/p/{n}" for n in range(size)]
        self.lasts, self.closed = lasts, closed
        self.refusal = refusal or Answer(status=302, headers={"Location": "/login"})
        self.left = {}  # requests, by session
        self.lock = threading.Lock()
        routes = {"/": html(*self.paths, "/logout"), "/robots.txt": plain(""), "/login": html()}
        self.site = serve(routes | {"/in": self.log_in, "*": self.page})

    @property
    def logins(self):
        return self.site.page_hits()["/in"]

    def log_in(self, hit):
        with self.lock:
            self.left[session := f"sid=token{len(self.left)}"] = self.lasts
        return Answer(headers={"Set-Cookie": session})

    def page(self, hit):
        session = hit.headers.get("Cookie")
        with self.lock:
            if self.left.get(session, 0) <= 0 or hit.target in self.closed:
                return self.refusal
            self.left[session] -= 1
        return html(title=hit.target)


def post(session, origin):
    session.post(f"{origin}/in", data={"password": "hunter2"}).raise_for_status()


@pytest.fixture
def member(spider):
    spider.login(post)

    @spider.on_response("^/p/", statuses=[200, 302])
    def page(response):
        if response.status == 302:
            raise dcrawl.LoginExpired
        yield {"url": response.url}

    return spider


def errors(pages):
    return {path: page.error for path, page in pages.items() if page.error}


@pytest.mark.parametrize("keep_cookies", ["needed", "none"])
def test_it_runs_once_between_robots_txt_and_the_first_page(serve, member, keep_cookies):
    club = Club(serve)
    pages, status = crawl(club.site, member, keep_cookies=keep_cookies)
    assert [hit.target for hit in club.site.log[:3]] == ["/robots.txt", "/in", "/"]
    assert (club.logins, status.items, status.skipped) == (1, 5, {"sign_out": 1})
    assert status.is_complete
    assert len(pages) == 6


@pytest.mark.parametrize(("lasts", "concurrency"), [(1, 4), (10, 1), (10, 32)])
def test_sessions_that_keep_expiring_cost_no_page_a_try(
    serve, member, real_redis, lasts, concurrency
):
    club = Club(serve, size=4 * lasts + 1, lasts=lasts)
    options = {"spider": member, "concurrency": concurrency, "retries": 0}
    running = Coordinator(real_redis.client).submit(club.site.url(), **options)
    with working(real_redis.client, 2, spider=member):
        status = running.wait(timeout=60)
    assert (status.is_complete, status.items, club.logins) == (True, len(club.paths), 5)
    assert {page.attempts for page in running.pages()} == {1}


def test_few_requests_are_open_when_a_session_is_likely_to_end(serve, member):
    club = Club(serve, size=200, lasts=10)
    _, status = crawl(club.site, member, concurrency=32)
    requests = sum(club.site.page_hits()[path] for path in club.paths)
    assert status.items == 200
    assert requests < 400


FORM = Answer('<title>Log in</title><input name="user"><input type="password">')


@pytest.mark.parametrize("refusal", [None, Answer(status=401), FORM], ids=["302", "401", "form"])
def test_pages_without_a_handler_renew_it_too(serve, spider, refusal):
    club = Club(serve, lasts=3, refusal=refusal)
    spider.login(post)
    pages, status = crawl(club.site, spider)
    assert [pages[path].title for path in club.paths] == club.paths
    assert (status.is_complete, club.logins) == (True, 2)


def test_so_does_a_sitemap(serve, member):
    club = Club(serve, size=1)
    listing = plain(f"{club.site.url('/p/listed')}\n")
    club.site.routes["/sitemap.xml"] = in_turn(club.refusal, listing)
    pages, status = crawl(club.site, member, sitemaps=True)
    assert (status.is_complete, club.logins, "/p/listed" in pages) == (True, 2, True)


def test_a_late_answer_to_the_old_session_cannot_undo_the_new_one(serve, member):
    club, has_new_session = Club(serve, size=3), threading.Event()
    late = Answer(status=302, headers={"Set-Cookie": "sid=gone"}, until=has_new_session)

    def with_new_session(hit):
        has_new_session.set()
        return club.page(hit)

    club.site.routes["/p/0"] = in_turn(late, html())
    club.site.routes["/p/1"] = lambda hit: (
        with_new_session(hit) if club.logins > 1 else club.refusal
    )
    _, status = crawl(club.site, member, keep_cookies="all")
    assert (status.is_complete, club.logins) == (True, 2)
    assert club.site.log[-1].headers["Cookie"] == "sid=token1"


@pytest.mark.parametrize("keep_cookies", ["needed", "none"])
def test_the_site_may_renew_its_cookie(serve, member, keep_cookies):
    club = Club(serve, size=3)
    club.left["sid=renewed"] = 10
    club.site.routes["/p/0"] = Answer(headers={"Set-Cookie": "sid=renewed; Path=/"})
    crawl(club.site, member, keep_cookies=keep_cookies, concurrency=1)
    assert club.site.log[-1].headers["Cookie"] == "sid=renewed"


@pytest.mark.parametrize("closed", [["/p/0"], ["/p/7", "/p/8", "/p/20"]])
@pytest.mark.parametrize("lasts", [10, 1000])
def test_pages_that_no_login_opens_fail_alone(serve, member, closed, lasts):
    club = Club(serve, size=30, lasts=lasts, closed=closed)
    pages, status = crawl(club.site, member)
    assert errors(pages) == dict.fromkeys(closed, "login_required")
    assert (status.verdicts, status.items) == ({"partial": 1}, 30 - len(closed))
    assert club.logins <= 12


def test_even_if_they_end_the_session(serve, member):
    club = Club(serve, size=12)

    def ends_sessions(hit):
        club.left.update(dict.fromkeys(club.left, 0))
        return Answer(status=302, headers={"Location": "/login", "Set-Cookie": "sid=gone"})

    club.site.routes["/p/2"] = ends_sessions
    pages, _ = crawl(club.site, member)
    assert errors(pages) == {"/p/2": "login_required"}


def test_a_login_that_opens_nothing_ends_the_site_until_a_retry(serve, member, redis_client):
    club = Club(serve, size=60, lasts=0)
    running = Coordinator(redis_client).submit(club.site.url(), spider=member, concurrency=4)
    with working(redis_client, spider=member):
        status = running.wait(timeout=60)
        assert (status.verdicts, status.errors) == ({"blocked": 1}, {"login_failed": 60})
        assert "still ask for a login after it: page raised" in status.gaps["127.0.0.1"]
        assert club.logins == 4
        club.lasts = 100
        running.retry()
        status = running.wait(timeout=60)
    assert (status.is_complete, status.items, club.logins) == (True, 60, 5)


def test_a_login_that_raises_ends_the_site_and_gives_no_secret_away(serve, spider, caplog):
    club = Club(serve)

    @spider.login
    def login(session, origin):
        sent = session.post(f"{origin}/in", data={"password": "hunter 2"}).request.body
        raise ValueError(f"refused {sent} as {session.cookies['sid']}")

    with caplog.at_level(logging.DEBUG):
        pages, status = crawl(club.site, spider)
    assert (club.site.page_hits(), errors(pages)) == ({"/in": 3}, {"/": "login_failed"})
    assert "it raised ValueError at test_login.py" in status.gaps["127.0.0.1"]
    assert "refused password=*** as ***" in status.gaps["127.0.0.1"]
    for secret in "hunter", "token":
        assert secret not in f"{pages} {status} {caplog.text}"


def test_nor_does_an_on_request_that_raises_for_it(serve, spider, caplog):
    club = Club(serve)
    spider.login(lambda session, origin: session.get(f"{origin}/in?key=hunter%20a%2Fb"))

    @spider.on_request
    def sign(request):
        if "/in" in request.url:
            raise KeyError(request.url)

    with caplog.at_level(logging.DEBUG):
        pages, status = crawl(club.site, spider)
    assert "sign raised KeyError at test_login.py" in status.gaps["127.0.0.1"]
    assert "hunter" not in f"{pages} {status} {caplog.text}"


def test_a_login_has_a_time_limit(serve, spider):
    club = Club(serve)
    club.site.routes["/in"] = Answer(until=threading.Event())
    spider.login(post)
    _, status = crawl(club.site, spider, handler_timeout=0.1)
    assert "it ran past --handler-timeout" in status.gaps["127.0.0.1"]


def test_it_keeps_the_hosts_pace_at_no_cost_to_its_time_limit(serve, spider):
    club = Club(serve, size=0)
    spider.login(lambda session, origin: [post(session, origin) for _ in range(6)])
    started = time.monotonic()
    _, status = crawl(club.site, spider, rate=8, handler_timeout=0.5)
    assert (status.is_complete, club.logins) == (True, 6)
    assert club.site.log[6].time - started >= 5 / 8


@pytest.mark.parametrize("checks_status", [True, False])
def test_an_outage_of_the_login_is_waited_out(serve, member, checks_status):
    club = Club(serve)
    club.site.routes["/in"] = lambda hit: (
        Answer(status=503) if club.logins < 8 else club.log_in(hit)
    )
    if not checks_status:
        member.login_hook = lambda session, origin: session.post(f"{origin}/in")
    _, status = crawl(club.site, member)
    assert (status.is_complete, status.items, club.logins) == (True, 5, 8)


def test_but_only_with_patience(serve, member):
    club = Club(serve)
    club.site.routes["/in"] = Answer(status=503)
    _, status = crawl(club.site, member, patience=0.1)
    assert "503 Server Error" in status.gaps["127.0.0.1"]


def test_no_page_is_leased_during_it_and_a_stopped_worker_hands_it_back(serve, member, real_redis):
    club, client = Club(serve), real_redis.client
    club.site.routes["/in"] = Answer(until=threading.Event())
    running = Coordinator(client).submit(club.site.url(), spider=member)
    with working(client, 2, spider=member):
        eventually(lambda: club.logins)
    assert club.site.page_hits() == {"/in": 1}
    club.site.routes["/in"] = club.log_in
    with working(client, spider=member):
        assert running.wait(timeout=60).items == 5


def test_it_may_be_async_and_set_a_token(serve, spider):
    site = serve({"/": html("/a"), "*": html()})

    @spider.login
    async def login(session, origin):
        await asyncio.sleep(0)
        session.headers["Authorization"] = "Bearer abc"
        session.cookies.set("by", "hand")

    crawl(site, spider, user="me:pw")
    assert [hit.headers.get_all("Authorization") for hit in site.log[1:]] == [["Bearer abc"]] * 2
    assert site.log[-1].headers["Cookie"] == "by=hand"


def test_a_site_that_only_gets_checks_has_no_login(serve, spider):
    origins = []
    proxy = serve({"http://shop.test/": html("http://other.test/"), "*": html()})
    spider.login(lambda session, origin: origins.append(origin))
    options = {"spider": spider, "proxy": proxy.origin, "check_external": True}
    assert len(list(dcrawl.crawl("http://shop.test/", **options))) == 2
    assert origins == ["http://shop.test"]


def test_a_sign_on_host_gets_none_of_the_sites_secrets(serve, spider, tmp_path):
    shop, sso = "http://shop.test", "http://sso.shop.test"
    (cookies := tmp_path / "cookies.txt").write_text("shop.test\tFALSE\t/\tFALSE\t0\tgiven\t1\n")
    back = {"Location": f"{shop}/back", "Set-Cookie": "sso=1"}
    proxy = serve(
        {
            f"{shop}/in": moved(f"{sso}/form", 302),
            f"{sso}/check": Answer(status=302, headers=back),
            f"{shop}/back": Answer(headers={"Set-Cookie": "sid=1"}),
            "*": html(),
        }
    )

    @spider.login
    def login(session, origin):
        session.headers["X-Token"] = "t"
        session.get(f"{origin}/in", headers={"X-Once": "o"})
        session.post(f"{sso}/check", data={"user": "me"})

    options = {"header": ["X-Key: k"], "user": "me:pw", "user_agent": "bot", "cookies": cookies}
    list(dcrawl.crawl(shop, spider=spider, proxy=proxy.origin, **options))
    sent = {hit.target: hit.headers for hit in proxy.log}
    secrets = {"X-Token", "X-Key", "Authorization", "Cookie"}
    for path in "/form", "/check":
        assert not set(sent[sso + path]) & {*secrets, "X-Once"}
    for path in "/in", "/back", "/":
        assert secrets < set(sent[shop + path])
    assert {headers["User-Agent"] for headers in sent.values()} == {"bot"}
    assert sorted(sent[f"{shop}/"]["Cookie"].split("; ")) == ["given=1", "sid=1"]


def test_a_form_is_posted_on_to_the_www_twin(serve, spider):
    shop, www = "http://shop.test", "http://www.shop.test"
    routes = {f"{www}/in": Answer(headers={"Set-Cookie": "sid=1"}), f"{www}/": html()}
    proxy = serve(routes | {f"{shop}{path}": moved(www + path) for path in ("/", "/in")})
    spider.login(post)
    list(dcrawl.crawl(shop, spider=spider, proxy=proxy.origin))
    hits = {hit.target: hit for hit in proxy.log}
    assert hits[f"{www}/in"].body == b"password=hunter2"
    assert hits[f"{www}/"].headers["Cookie"] == "sid=1"


def test_a_public_site_cannot_send_its_login_to_a_private_address(network, spider):
    inside = network.serve({}, "127.0.0.1")
    site = network.serve({"/in": moved(inside.url(), 307)})
    spider.login(post)
    _, status = crawl(site, spider)
    assert "the host has no public address" in status.gaps["127.0.0.2"]
    assert inside.connections == 0
