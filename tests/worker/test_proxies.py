"""Several proxies, their failures, and `adjust` of proxies and headers.

Each proxy here is a Website that answers for the site itself.
"""

import json
import threading

import pytest

import dcrawl
from dcrawl._model.options import Options
from tests.support.redis_server import free_port
from tests.support.waiting import eventually
from tests.support.website import Answer, Raw, html, plain
from tests.support.workers import working
from tests.transport.support import Socks5, Tunnel

SITE = "http://site.test/"
PAGES = 12
WEB = {SITE: html(*range(PAGES)), f"{SITE}robots.txt": plain(""), "*": html()}

both_transports = pytest.mark.parametrize("transport", ["curl", "requests"])


class RefusingSocks(Socks5):
    """Refuses the login, or else reports that the site has refused the connection."""

    def __init__(self, refuses_login):
        self.refuses_login = refuses_login
        super().__init__(None)

    def greet(self, client):
        client.recv(256)
        client.sendall(b"\5\xff" if self.refuses_login else b"\5\0")
        client.recv(256)
        client.sendall(b"\5\5\0\1" + bytes(6))


def run(redis, seeds=SITE, **options):
    crawl = dcrawl.Coordinator(redis.url).submit(seeds, **options)
    dcrawl.Worker(redis.url).run(burst=True)
    return crawl


def assert_cost_nothing(crawl):
    assert crawl.wait(60).is_complete
    assert [(page.status, page.attempts) for page in crawl.pages()] == [(200, 1)] * (PAGES + 1)


def test_one_proxy_is_stored_as_version_1_stores_it():
    for given in "p.test:1", ["p.test:1"], ["p.test:1", "http://p.test:1"]:
        options = Options.parse({"proxy": given})
        assert json.loads(options.to_stored())["proxy"] == "http://p.test:1"
        assert options.crawl_version == 1
    several = Options.parse({"proxy": ["p.test:1", "a:b@p.test:2"]})
    assert (several.crawl_version, several.secrets()) == (2, ["proxy"])
    assert Options.from_stored(several.to_stored()) == several


def test_proxies_take_turns(fleet, real_redis, serve):
    proxies = serve(WEB), serve(WEB)
    fleet("submit", SITE, *(f"--proxy={proxy.origin}" for proxy in proxies))
    dcrawl.Worker(real_redis.url).run(burst=True)
    assert [len(proxy.log) for proxy in proxies] == [7, 7]


@both_transports
def test_failing_proxies_rest_and_cost_the_site_nothing(real_redis, serve, transport, caplog):
    answers = Answer(status=407), Answer(status=502), Raw([]), html(until=threading.Event())
    bad = [serve({"*": answer}) for answer in answers]
    urls = [f"http://me:hush@127.0.0.1:{free_port()}", *(proxy.origin for proxy in bad)]
    with RefusingSocks(refuses_login=True) as socks:
        urls += [f"socks5://{socks.address}", serve(WEB).origin]
        crawl = run(real_redis, proxy=urls, transport=transport, retries=0, timeout=1)
    assert_cost_nothing(crawl)
    assert [len(proxy.log) for proxy in bad] == [1, 1, 1, 1]
    assert caplog.text.count("resting the proxy") == 6
    assert "hush" not in caplog.text


@both_transports
def test_a_dead_site_rests_no_proxy(real_redis, transport, caplog):
    with (
        Tunnel(None, b"HTTP/1.1 502 No\r\n\r\n") as tunnel,
        RefusingSocks(refuses_login=False) as socks,
    ):
        urls = [tunnel.url, f"socks5://{socks.address}"]
        crawl = run(real_redis, "https://dead.test/", proxy=urls, transport=transport, retries=0)
    assert crawl.sites()[0].verdict == "unreachable"
    assert "resting" not in caplog.text


def test_a_pages_own_502_is_recorded(real_redis, serve, caplog):
    urls = [serve(WEB | {f"{SITE}3": Answer(status=502)}).origin for _ in range(2)]
    assert run(real_redis, proxy=urls, retries=0).status().statuses == {"200": PAGES, "502": 1}
    assert "resting" not in caplog.text


@pytest.mark.parametrize("count", [2, 8])
def test_a_broken_page_gets_one_request_more_than_its_tries(real_redis, serve, count, caplog):
    proxies = [serve(WEB | {f"{SITE}3": Answer(status=502)}) for _ in range(count)]
    crawl = run(real_redis, proxy=[proxy.origin for proxy in proxies], retries=1)
    assert crawl.status().statuses == {"200": PAGES, "502": 1}
    assert sum(proxy.page_hits()[f"{SITE}3"] for proxy in proxies) == 3
    assert "resting" not in caplog.text


def test_proxies_that_never_work_fail_the_crawl_without_going_direct(real_redis, serve):
    site = serve({"*": html()})
    urls = [f"127.0.0.1:{free_port()}" for _ in range(2)]
    [status] = run(real_redis, site.url(), proxy=urls, retries=0).sites()
    assert "could not connect to the proxy" in status.detail
    assert not site.log


@pytest.fixture
def lapsing(serve):
    """A proxy whose login lapses after the first page."""

    def last_answer(hit):
        proxy.routes = {"*": Answer(status=407)}
        return WEB[SITE]

    proxy = serve(WEB | {SITE: last_answer})
    return proxy


def test_proxies_that_stay_away_are_named_as_the_cause(real_redis, lapsing):
    crawl = run(real_redis, proxy=lapsing.origin, patience=0.2)
    assert crawl.status().errors == {"proxy": PAGES}
    assert crawl.sites()[0].detail.startswith("every proxy failed (the proxy answered 407")


def test_a_crawl_waits_for_new_proxies(fleet, real_redis, serve, lapsing):
    crawl = dcrawl.Coordinator(real_redis.url).submit(SITE, proxy=lapsing.origin, retries=0)
    new = serve(WEB), serve(WEB)
    with working(real_redis.url):
        eventually(lambda: crawl.status().limited_by == "proxies")
        assert "407" in crawl.status().limited_because
        fleet("adjust", crawl.name, *(f"--proxy={proxy.origin}" for proxy in new))
        assert_cost_nothing(crawl)
    assert all(proxy.log for proxy in new)


def test_new_headers_reach_only_the_site(real_redis, serve):
    release = threading.Event()
    renews = {"Content-Type": "text/html", "Set-Cookie": "session=old-renewed"}
    web = {
        SITE: html("slow", headers=renews),
        f"{SITE}slow": html("last", "logout", "http://other.test/", until=release, headers=renews),
    }
    proxy = serve(WEB | web)
    options = {"proxy": proxy.origin, "check_external": True}
    headers = {"Cookie": "session=old", "X-Old": "1"}
    crawl = dcrawl.Coordinator(real_redis.url).submit(SITE, headers=headers, **options)
    with working(real_redis.url) as [worker]:
        eventually(lambda: f"{SITE}slow" in proxy.page_hits())
        with pytest.raises(dcrawl.InvalidInput, match="cannot change the User-Agent"):
            crawl.adjust(headers={"User-Agent": "other"})
        crawl.adjust(headers={"Cookie": "session=new"})
        [joined] = worker._loop._scheduler.crawls()
        eventually(lambda: joined.context.options.header == ("Cookie: session=new",))
        release.set()
        crawl.wait(60)
    sent = {hit.target: (hit.headers["Cookie"], hit.headers["X-Old"]) for hit in proxy.log}
    assert sent[f"{SITE}slow"] == ("session=old-renewed", "1")
    assert sent[f"{SITE}last"] == ("session=new", None)
    assert sent["http://other.test/"] == (None, None)
    assert f"{SITE}logout" not in sent


def test_a_queued_sign_out_link_is_held_back_by_a_new_login(real_redis, serve):
    release = threading.Event()
    proxy = serve(WEB | {SITE: html("slow", "logout", "last"), f"{SITE}slow": html(until=release)})
    crawl = dcrawl.Coordinator(real_redis.url).submit(SITE, proxy=proxy.origin, concurrency=1)
    with working(real_redis.url) as [worker]:
        eventually(lambda: f"{SITE}slow" in proxy.page_hits())
        crawl.adjust(headers={"Cookie": "session=new"})
        [joined] = worker._loop._scheduler.crawls()
        eventually(lambda: joined.context.options.header)
        release.set()
        crawl.wait(60)

    assert (crawl.status().finished, crawl.status().skipped) == (3, {"sign_out": 1})
    assert f"{SITE}logout" not in proxy.page_hits()


def test_a_login_gets_past_a_failing_proxy(real_redis, serve):
    spider = dcrawl.Spider("shop")
    spider.login(lambda session, origin: session.post(f"{origin}/login").raise_for_status())
    good, bad = serve(WEB), serve(WEB | {f"{SITE}login": Answer(status=407)})
    coordinator = dcrawl.Coordinator(real_redis.url)
    for urls in [good.origin, bad.origin], [bad.origin, good.origin]:
        crawl = coordinator.submit(SITE, spider=spider, proxy=urls, retries=0)
        dcrawl.Worker(real_redis.url, spider=spider).run(burst=True)
        assert_cost_nothing(crawl)
    assert [proxy.page_hits()[f"{SITE}login"] for proxy in (good, bad)] == [2, 1]
