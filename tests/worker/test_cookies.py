"""Which of a site's cookies are sent back."""

import pytest
import requests

import dcrawl
from tests.support.website import Answer, html


def sets(cookie, *links):
    return html(*links, headers={"Content-Type": "text/html", "Set-Cookie": cookie})


def redirects(location, cookie=None):
    return Answer(
        status=302, headers={"Location": location} | ({"Set-Cookie": cookie} if cookie else {})
    )


def sent_to(site, target):
    return [hit.headers["Cookie"] for hit in site.log if hit.target == target]


def crawl(site, **options):
    return {
        page.url.removeprefix(site.origin): page for page in dcrawl.crawl(site.url(), **options)
    }


@pytest.mark.parametrize(
    ("policy", "expected"),
    [("needed", "lang=en"), ("all", "lang=de; seen=1"), ("none", None)],
)
def test_a_link_does_not_change_what_other_pages_get(serve, policy, expected):
    routes = {"/": sets("lang=en", "/deutsch"), "/deutsch": sets("lang=de", "/next")}
    site = serve(routes | {"/next": sets("seen=1", "/last"), "/last": html()})
    crawl(site, keep_cookies=policy)
    assert sent_to(site, "/last") == [expected]


@pytest.mark.parametrize("given_by", ["file", "header", "session"])
def test_the_users_cookies_are_renewed_but_not_chosen_or_deleted_by_a_link(
    serve, tmp_path, given_by
):
    routes = {
        "/": html("/a"),
        "/a": sets("id=second", "/?id=third"),
        "/?id=third": sets("id=third", "/b"),
        "/b": sets("id=; Max-Age=0", "/last"),
    }
    site = serve(routes)
    (tmp_path / "jar").write_text("127.0.0.1\tFALSE\t/\tFALSE\t0\tid\tfirst\n")
    with requests.Session() as session:
        session.cookies.set("id", "first")
        ways = {"file": {"cookies": tmp_path / "jar"}, "header": {"header": "Cookie: id=first"}}
        crawl(site, **ways.get(given_by, {"session": session}))
    assert sent_to(site, "/a") + sent_to(site, "/last") == ["id=first", "id=second"]


def test_a_link_does_not_change_the_users_language(serve):
    site = serve({"/": html("/de/"), "/de/": sets("locale=de_DE; Path=/", "/last")})
    crawl(site, header="Cookie: locale=en_US")
    assert sent_to(site, "/last") == ["locale=en_US"]


@pytest.mark.parametrize("refusal", [redirects("/shop"), Answer(status=403)])
@pytest.mark.parametrize("concurrency", [1, 8])
def test_pages_that_need_their_entry_pages_cookie_get_it_and_no_others_do(
    serve, refusal, concurrency
):
    def gated(hit):
        return html("/free") if hit.headers["Cookie"] == "in=1" else refusal

    routes = {"/": html("/deutsch"), "/deutsch": sets("lang=de", "/shop"), "/free": html()}
    site = serve(routes | {"/shop": sets("in=1", "/1", "/2"), "/1": gated, "/2": gated})
    assert {page.status for page in crawl(site, concurrency=concurrency).values()} == {200}
    assert sent_to(site, "/1") + sent_to(site, "/free") == [None, "in=1", None]


def test_a_redirects_cookie_reaches_its_target_and_nothing_else(serve):
    routes = {"/": html("/go"), "/go": redirects("/there", "via=go"), "/there": html("/last")}
    site = serve(routes)
    crawl(site)
    assert sent_to(site, "/there") + sent_to(site, "/last") == ["via=go", None]


def test_the_cookies_of_redirects_that_come_back_are_kept(serve):
    def gated(hit):
        has_both = hit.headers["Cookie"] == "first=1; second=2"
        return html("/last") if has_both else redirects("/one", "first=1")

    routes = {"/": html("/a"), "/a": gated, "/one": redirects("/two")}
    site = serve(routes | {"/two": redirects("/a", "second=2")})
    assert crawl(site)["/a"].status == 200
    assert sent_to(site, "/two") + sent_to(site, "/last") == ["first=1", "first=1; second=2"]


@pytest.mark.parametrize("options", [{}, {"keep_cookies": "all"}])
@pytest.mark.parametrize("by_way_of", ["/{}", "/gate/{}"])
def test_cookies_do_not_pile_up_past_what_servers_take(serve, options, by_way_of):
    def gated(hit):
        n = hit.target.rpartition("/")[2]
        if hit.target.startswith("/gate/"):
            return redirects(f"/{n}")
        is_in = f"nonce{n}=" in (hit.headers["Cookie"] or "")
        return html() if is_in else redirects(by_way_of.format(n), f"nonce{n}={'x' * 350}; Path=/")

    site = serve({"/": sets("seed=1", *range(40)), "/robots.txt": Answer(status=404), "*": gated})
    pages = crawl(site, concurrency=1, **options)
    assert {pages[f"/{n}"].status for n in range(40)} == {200}
    assert max(len(hit.headers["Cookie"] or "") for hit in site.log) < 8000
    assert "seed=1" in site.log[-1].headers["Cookie"]
