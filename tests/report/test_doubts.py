"""Answers that are not what their status says, and chains that could not be followed."""

import json

import pytest

from dcrawl._web.document import read_document
from dcrawl._web.error_pages import is_error_page
from dcrawl._web.html import parse_html
from tests.report.support import audited, metadata, moved, page, report_on, save, url
from tests.support import website
from tests.support.website import Answer, Raw, html, plain

AWAY = "https://elsewhere.example/"
MENU = "<nav>" + "<a href=/x>Ferns and mosses</a>" * 300 + "</nav>"
ARTICLE = "<p>Ferns like shade and damp soil, and want little else in winter.</p>" * 60


def problems(rows):
    return {row["url"]: row["problem"] for row in rows}


@pytest.mark.parametrize(
    ("markup", "is_one"),
    [
        ("<title>404 - Page not found</title>", True),
        (f"<title>Not Found | Ferns</title>{MENU}", True),
        (f"<title>Ferns</title>{MENU}<h1>Oops! That page can&rsquo;t be found.</h1>", True),
        (f"<title>Ferns</title>{MENU}<h2>Error 404</h2>", True),
        (f"{MENU}<main><p>Sorry, we couldn't find the page you're looking for.</main>", True),
        ("The requested page does not exist", True),
        ("<title>Fehler 404: Seite nicht gefunden</title>", True),
        ("<h1>Page introuvable</h1>", True),
        ("<title>How to fix a page not found error</title>", False),
        ("<title>Room 404</title><h1>Lost and not found again</h1>", False),
        (f"<title>Error: file not found · Ticket 12</title><main>{ARTICLE}</main>", False),
        ("<h1>Search</h1><p>No results found.", False),
        ("<h1>Ferns</h1><div hidden><h1>Page not found</h1></div>", False),
        ("<h1>Ferns</h1><script>alert('x'); not found; </script>", False),
    ],
)
@pytest.mark.parametrize("keeps_tree", [False, True])
def test_an_error_page_is_told_by_what_it_says(markup, is_one, keeps_tree):
    parsed = parse_html("text/html; charset=utf-8", markup.encode(), False)
    assert is_error_page(read_document(url("/"), parsed, keeps_tree=keeps_tree), parsed) == is_one


@pytest.mark.parametrize(
    ("records", "is_in_doubt"),
    [
        ([page("/x", title="Page not found")], True),
        ([audited("/x", fields={"soft_404": True})], True),
        ([audited("/x", fields={"title": "Not found: a story"})], False),
        ([moved("/x", "/errors/404.html"), page("/errors/404.html")], True),
        ([moved("/x", "/error?code=404"), page("/error?code=404")], True),
        ([moved("/x", "/rooms/404"), page("/rooms/404")], False),
        ([page("/docs/status/404", title="404 Not Found")], False),
        ([page("/x.png", checked_as="asset")], True),
        ([page("/player", checked_as="asset")], False),
    ],
)
def test_a_link_that_ends_on_an_error_page_is_in_doubt(records, is_in_doubt):
    report = report_on(page("/", records[0].url), *records)
    expected = {records[0].url: "Looks like an error page"} if is_in_doubt else {}
    assert (problems(report["unverified"]), report["broken"]) == (expected, [])


@pytest.mark.parametrize(
    ("link", "end", "is_in_doubt"),
    [
        *((path, "/", True) for path in ("/blog/ferns", "/old-post", "/p/17", "/guide.pdf")),
        ("/de/blog/farne", "/de/", True),
        *((path, "/", False) for path in ("/home", "/index.html", "/en-us/", "/de/start.php")),
        *((path, "/", False) for path in ("/account/logout", "/user/sign-in", "/lang/de")),
        ("/blog/ferns", "/?p=17", False),
        ("/blog/ferns", "/ferns/", False),
        (AWAY + "x7Gq-2", "/", False),
    ],
)
def test_a_page_that_redirects_to_the_home_page_is_in_doubt(link, end, is_in_doubt):
    redirect = moved(link, end)
    report = report_on(page("/start", redirect.url), redirect, page(end))
    expected = {redirect.url: "Redirects to the home page"} if is_in_doubt else {}
    assert (problems(report["unverified"]), report["broken"]) == (expected, [])


def test_a_chain_that_was_not_followed_says_why():
    external = {"checked_as": "external"}
    with_cookies = {"redirect_chain": [AWAY + "jar"], "final_status": 302}
    with_cookies["final_redirect_to"] = AWAY + "end"
    records = [
        page("/", "/a", "/leaves", AWAY + "far", AWAY + "old", AWAY + "jar"),
        moved("/a", "/b"),
        moved("/b", "/c", parent=url("/a")),
        moved("/leaves", "/excluded"),
        moved(AWAY + "far", AWAY + "further", **external),
        moved(AWAY + "further", AWAY + "furthest", **external),
        moved(AWAY + "old", AWAY + "excluded", **external),
        moved(AWAY + "jar", AWAY + "jar", **with_cookies, **external),
    ]
    setup = metadata(check_external=True, max_redirects=1, exclude=["excluded"])
    assert problems(report_on(*records, metadata=setup)["unverified"]) == {
        url("/a"): "Not followed: --max-redirects",
        AWAY + "far": "Not followed: --max-redirects",
        AWAY + "jar": "Not followed: --max-redirects",
        AWAY + "old": "Not followed: matching --exclude",
    }


def test_a_link_that_max_time_left_unchecked_is_warned_of():
    setup = metadata(check_external=True, max_time=1, skipped={"max_time": 1})
    report = report_on(page("/", AWAY), metadata=setup)
    assert [row["reason"] for row in report["skipped"]] == ["max_time"]
    assert "went unvisited" in report["caveats"][0]


def test_an_asset_of_a_style_sheet_is_listed_under_it():
    sheet = page("/a.css", checked_as="asset", content_type="text/css", assets=[url("/f.woff")])
    font = page("/f.woff", checked_as="asset", status=404)
    [row] = report_on(page("/", assets=[sheet.url]), sheet, font)["broken"]
    assert (row["url"], row["sources"]) == (font.url, [sheet.url, url("/")])


def test_a_masked_address_is_no_link():
    hrefs = ["/cdn-cgi/l/email-protection#2a4e", "/cdn-cgi/l/email-protection", "/email-protection"]
    parsed = parse_html("text/html", html(*hrefs).body.encode(), False)
    assert read_document(url("/"), parsed).links == [url("/email-protection")]


@pytest.mark.parametrize(
    "seed",
    [
        moved("/", AWAY),
        page("/", content_type="application/pdf"),
        page("/", error="challenge"),
        page("/", title="Just a moment..."),
        page("/", title="Page not found"),
    ],
)
def test_no_run_passes_without_a_page(dcrawl_cli, tmp_path, seed):
    save(tmp_path / "pages.jsonl", seed, metadata=metadata())
    assert "no page" in dcrawl_cli("report", "pages.jsonl", "--fail-on=broken", code=1).stderr


def test_walls_error_pages_and_canonical_urls_of_a_real_crawl(dcrawl_cli, serve):
    cut_off = Raw([b"HTTP/1.1 200 OK\r\nContent-Type: text/html\r\nContent-Length: 99\r\n\r\n<p>"])
    challenge = "<title>Ferns</title><script>window._cf_chl_opt = {}</script>"
    routes = {
        "/wall-200": Answer(challenge),
        "/wall-404": Answer(challenge, 404),
        "/wall-503": Answer(status=503, headers={"Server": "cloudflare"}),
        "/wall-500": html(title="Checking your browser...", status=500),
        "/wall-406": Answer("<title>Shop</title><h1>Checking your browser first</h1>", 406),
        "/article": Answer(f"<h1>Checking your browser for leaks</h1>{ARTICLE}"),
        "/down": html(title="Service Unavailable", status=503),
        "/soft": website.moved("/sorry"),
        "/sorry": Answer("<title>Shop</title><h1>Page not found</h1>"),
        "/cut-off": cut_off,
        "/large": Answer("<script>captcha-delivery.com" + " " * 600_000),
    }
    other = serve(routes, address="127.0.0.2")
    closed = serve({"*": plain("", status=999)}, address="127.0.0.3")
    canonical = {"Content-Type": "text/html", "Link": f"<{other.url('/gone')}>; rel=canonical"}
    links = [other.url(path) for path in routes if path != "/sorry"]
    site = serve(
        {
            "/": html("/copy", "/soft", closed.url(), *links),
            "/copy": Answer("<p>Ferns", headers=canonical),
            "/soft": Answer("<title>Shop</title><p>This page does not exist."),
        }
    )
    options = "--audit", "--check-external", "--retries", 0
    dcrawl_cli("crawl", site.url(), *options, "-o", "pages.jsonl")
    report = json.loads(dcrawl_cli("report", "pages.jsonl", "--json").stdout)

    assert problems(report["broken"]).keys() == {other.url("/down"), other.url("/gone")}
    assert problems(report["unverified"]) == {
        **{other.url(f"/wall-{n}"): "Firewall challenge" for n in (200, 404, 406, 500, 503)},
        other.url("/soft"): "Looks like an error page",
        site.url("/soft"): "Looks like an error page",
        closed.url(): "robots.txt unavailable",
    }
    assert problems(report["indexing"]) == {site.url("/copy"): "canonical is broken"}
