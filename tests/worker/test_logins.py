"""Cookies, credentials and certificates: they work, and they go only to their site."""

import ssl
import threading

import pytest
import requests
import trustme

import dcrawl
from dcrawl import Coordinator
from dcrawl._frontier.tasks import Task
from dcrawl._model.options import Options
from dcrawl._worker.cookies import Jar
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working


def sets_cookie(location, cookie="visit=1"):
    return Answer(status=302, headers={"Location": location, "Set-Cookie": cookie})


def behind_cookie(page, otherwise):
    return lambda hit: page if "visit=1" in hit.headers.get("Cookie", "") else otherwise


def test_a_cookie_set_by_a_redirect_to_itself_serves_the_whole_fleet(redis_client, serve):
    paths = [f"/{n}" for n in range(40)]
    routes = {path: behind_cookie(html(delay=0.01), Answer(status=403)) for path in paths}
    site = serve({"/": behind_cookie(html(*paths), sets_cookie("/")), **routes})
    crawl = Coordinator(redis_client).submit(site.url())
    with working(redis_client, 3, slots=2):
        assert crawl.wait(timeout=60).statuses == {"200": 41}
    assert next(crawl.pages()).attempts == site.page_hits()["/"] == 2


def test_a_seed_that_goes_round_by_a_page_that_sets_the_cookie(serve, crawl):
    site = serve(
        {
            "/": behind_cookie(html("/a"), moved("/gate", 302)),
            "/gate": sets_cookie("/"),
            "/a": html(),
        }
    )
    assert {path: page.status for path, page in crawl(site).items()} == {
        "/": 200,
        "/gate": 302,
        "/a": 200,
    }
    assert site.page_hits() == {"/": 2, "/gate": 1, "/a": 1}


def test_so_may_any_page(serve, crawl):
    gated = behind_cookie(html("/behind"), moved("/gate?to=a", 302))
    site = serve({"/": html("/a"), "/a": gated, "/gate?to=a": sets_cookie("/a"), "/behind": html()})
    pages = crawl(site)
    assert (pages["/a"].status, pages["/a"].attempts, pages["/behind"].status) == (200, 2, 200)


def test_also_after_a_failed_try(serve, crawl):
    start = in_turn(Answer(status=500), moved("/gate", 302), html())
    assert crawl(serve({"/": start, "/gate": sets_cookie("/")}))["/"].status == 200


def test_a_detour_does_not_make_a_pages_links_shallower(serve, crawl):
    """/a is found at depth 2, and only after it has been read, at depth 1."""
    has_been_read = threading.Event()
    site = serve(
        {
            "/": html("/by", "/slow"),
            "/by": html("/a"),
            "/slow": Answer(status=302, headers={"Location": "/a"}, until=has_been_read),
            "/a": behind_cookie(html("/b"), moved("/gate", 302)),
            "/gate": sets_cookie("/a"),
            "/b": lambda hit: has_been_read.set() or html("/c"),
            "/c": html("/too-deep"),
        }
    )
    assert crawl(site, max_depth=3).keys() == site.routes.keys()


def test_a_seed_that_sets_a_cookie_and_moves_on_is_requested_once(serve, crawl):
    site = serve({"/": sets_cookie("/en"), "/en": html("/")})
    assert list(crawl(site)) == ["/", "/en"]
    assert site.page_hits() == {"/": 1, "/en": 1}


@pytest.mark.parametrize("loop", [{"/": "/"}, {"/": "/b", "/b": "/"}], ids=["one", "two"])
def test_cookies_do_not_make_a_redirect_loop_endless(serve, crawl, loop):
    site = serve({a: lambda hit, b=b: sets_cookie(b, f"t={hit.time}") for a, b in loop.items()})
    assert crawl(site).keys() == loop.keys()
    assert max(site.page_hits().values()) <= 3


def test_logins_reach_the_site_and_nobody_else(serve, crawl, tmp_path):
    cookies = tmp_path / "cookies.txt"
    cookies.write_text(
        "127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tmine\nbank.test\tFALSE\t/\tFALSE\t0\tid\tother\n"
    )
    other = serve({"*": plain("")}, address="127.0.0.2")
    site = serve({"/robots.txt": plain(f"Sitemap: {other.url('/map.txt')}"), "/": html()})
    crawl(site, user="ann:pw", header="X-Key: k", cookies=cookies, sitemaps=True)

    def logins(hit):
        return [hit.headers[name] for name in ("Authorization", "X-Key", "Cookie")]

    assert [logins(hit) for hit in site.log] == [["Basic YW5uOnB3", "k", "id=mine"]] * 2
    assert [logins(hit) for hit in other.log] == [[None] * 3]


def test_a_sessions_login_does_not_follow_robots_txt_off_the_site(serve):
    other = serve({"*": plain("")}, address="127.0.0.2")
    site = serve({"/robots.txt": moved(other.url("/rules")), "/": html()})
    with requests.Session() as session:
        session.auth, session.headers["X-Key"] = ("ann", "pw"), "k"
        list(dcrawl.crawl(site.url(), session=session))
    assert [(hit.headers["Authorization"], hit.headers["X-Key"]) for hit in other.log] == [
        (None, None)
    ]


def test_a_login_for_https_is_not_sent_in_the_clear(serve, crawl):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    trustme.CA().issue_cert("127.0.0.1").configure_cert(tls)
    clear = serve({"/": html()})
    site = serve({"/": html(clear.url())}, tls=tls)
    assert len(crawl(site, user="ann:pw", insecure=True)) == 2
    assert all(hit.headers["Authorization"] for hit in site.log)
    assert [hit.headers["Authorization"] for hit in clear.log] == [None, None]


def test_a_private_authority_is_trusted_only_when_named(serve, crawl, tmp_path):
    authority, tls = trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    authority.issue_cert("127.0.0.1").configure_cert(tls)
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    site = serve({"/": html()}, tls=tls)
    assert crawl(site, retries=0)["/"].error == "tls"
    assert crawl(site, cacert=tmp_path / "ca.pem")["/"].status == 200
    assert crawl(site, insecure=True)["/"].status == 200


def test_scripts_are_not_shown_a_cookie_that_is_only_for_http():
    jar, local = Jar(Options()), {}
    jar.take(
        "session=secret; HttpOnly\ntheme=dark", Task("page", "http://site.test/"), local, False
    )
    assert jar.header_for("http://site.test/", local) == "session=secret; theme=dark"
    assert jar.for_scripts("http://site.test/", local) == [("theme", "dark")]
