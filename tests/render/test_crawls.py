"""Rendering, in whole crawls."""

import os
import signal
import threading

import msgspec
import pytest

import dcrawl
from tests.render import shop
from tests.render.support import browsers_of, descendants, needs_browser, needs_proc, processes
from tests.support.addresses import PRIVATE, PUBLIC
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved

pytestmark = [needs_browser, pytest.mark.usefixtures("warm_browser")]


def crawl_paths(site, *paths, **options):
    """Return the records by path."""
    pages = dcrawl.crawl([site.url(path) for path in paths], **options)
    return {page.url.removeprefix(site.origin): msgspec.to_builtins(page) for page in pages}


def test_a_single_page_app_is_crawled_within_the_rules(serve):
    other = serve({"*": shop.data("off the site")})
    off_site = f"http://localhost:{other.server_port}/"
    allowed = [f"/api/stock/{n}" for n in range(3)]
    forbidden = ["/private/cost", "/api/tracking", off_site, "/api/to-private", "/api/to-other"]
    site = serve(
        shop.routes(extras=allowed + forbidden)
        | {path: shop.data("in stock", delay=0.05) for path in allowed}
        | {"/api/to-private": moved("/private/cost"), "/api/to-other": moved(off_site)}
    )
    options = {"content": ["markdown"], "exclude": ["tracking"], "concurrency": 1}
    pages = crawl_paths(site, "/", render="auto", render_site_only=True, **options)

    assert {path: (page["title"], page.get("rendered", False)) for path, page in pages.items()} == {
        "/": ("Teas", True),
        "/teas/assam": ("Assam", True),
        "/teas/sencha": ("Sencha", True),
        "/about": ("About", False),
    }
    assert pages["/"]["links"] == [*map(site.url, ["/teas/assam", "/teas/sencha", "/about"])]
    markdown = pages["/teas/sencha"]["markdown"]
    assert "Steamed, not roasted: 煎茶." in markdown
    assert (markdown.count("in stock"), markdown.count("unavailable")) == (3, 5)
    assert "JavaScript" not in markdown
    assert pages["/teas/sencha"]["cut"] == "refused_request"
    assert {(m["url"], m["reason"]) for m in pages["/teas/sencha"]["missing_resources"]} == {
        (site.url("/private/cost"), "robots"),
        (site.url("/api/tracking"), "exclude"),
        (off_site, "site_only"),
    }

    # Each once: no image or font, nothing forbidden, and one script for all three pages.
    assert site.page_hits() == dict.fromkeys(site.routes.keys() - {"/robots.txt"}, 1)
    assert other.log == []
    assert site.most_open == 1


def test_a_rendered_link_has_its_query_in_the_encoding_of_the_page(serve):
    page = '<meta charset=windows-1252><a href="/find?q=é">é</a>'.encode("cp1252")
    site = serve({"/": Answer(page, headers={"Content-Type": "text/html"})})
    [record] = crawl_paths(site, "/", render="always", content=["markdown"], max_pages=1).values()
    assert record["rendered"]
    assert record["links"] == [site.url("/find?q=%E9")]
    assert record["markdown"] == f"[é]({site.url('/find?q=%E9')})"


def test_the_rate_holds_for_what_a_page_requests(serve):
    extras = [f"/api/stock/{n}" for n in range(8)]
    site = serve(shop.routes(extras) | dict.fromkeys(extras, shop.data("in stock")))
    [page] = crawl_paths(site, "/teas/sencha", render="always", content=["text"], rate=8).values()

    assert page["text"].count("in stock") == 8
    # The page asks for all eight at once, and only when it has this.
    [began] = [hit.time for hit in site.log if hit.target == "/api/sencha"]
    assert site.log[-1].time - began >= 7 / 8


def test_the_address_guard_holds_for_what_a_page_requests(network):
    public, private = network.serve_both({}, {"*": shop.open_data("secret")})
    site, outer, inner = (f"http://{sub}site.test:{public.server_port}" for sub in ("", "a.", "b."))
    for name, address in ("site.test", PUBLIC), ("a.site.test", PUBLIC), ("b.site.test", PRIVATE):
        network.point(name, address)
    public.routes |= shop.routes(extras=[f"{outer}/stock", f"{inner}/stock", "/lure"])
    public.routes |= {"/stock": shop.open_data("in stock"), "/lure": moved(f"{inner}/stock")}
    # Neither the scope nor a robots.txt that cannot be had is in the way: only the guard is.
    options = {"scope": "subdomains", "ignore_robots": True, "content": ["text"]}
    [page] = dcrawl.crawl(f"{site}/teas/sencha", render="auto", **options)

    assert (page.text.count("in stock"), page.text.count("unavailable")) == (1, 2)
    assert private.connections == 0


def test_auto_starts_no_browser_for_a_static_site(dcrawl_cli, serve, tmp_path):
    browser = tmp_path / "browser"
    browser.write_text(f"#!/bin/sh\ntouch {tmp_path}/started\n")
    browser.chmod(0o755)
    dcrawl_cli.env["DCRAWL_CHROMIUM"] = str(browser)
    article = Answer("<script src=/menu.js></script><p>" + "Tea is made from leaves. " * 20)
    site = serve({"/": html("/article"), "/article": article})
    pages = records_in(dcrawl_cli("crawl", site.url(), "--render", "auto").stdout)

    assert [page.get("rendered", False) for page in pages] == [False, False]
    assert site.page_hits() == {"/": 1, "/article": 1}
    assert not (tmp_path / "started").exists()


@needs_proc
def test_a_killed_browser_costs_a_retry(dcrawl_cli, serve):
    killed = threading.Event()
    answers = in_turn(shop.view("Lost", until=killed), shop.view("Sencha"))
    site = serve(shop.routes() | {"/api/sencha": answers})
    url = site.url("/teas/sencha")
    crawl = dcrawl_cli.start("crawl", url, "--render", "always", "-o", "pages.jsonl")
    eventually(lambda: site.page_hits()["/api/sencha"])
    family = descendants(crawl.pid)
    [browser] = browsers_of(crawl.pid)
    os.kill(browser, signal.SIGKILL)
    killed.set()

    assert crawl.wait() == 0
    [page] = dcrawl_cli.records("pages.jsonl")
    assert (page["title"], page["rendered"], page["attempts"]) == ("Sencha", True, 2)
    assert "Traceback" not in crawl.log.read_text()
    eventually(lambda: not family & processes().keys())


def test_a_worker_with_no_browser_leaves_the_work_to_one_that_has(fleet, serve):
    site = serve({"/": Answer("<script>document.title = 'Ran'</script>"), "/plain": html()})
    fleet("submit", site.url(), "--render", "always", "--name", "shop")
    fleet("submit", site.url("/plain"), "--name", "plain")
    fleet.env["DCRAWL_CHROMIUM"] = "/no/such/browser"
    fleet.start("worker")
    del fleet.env["DCRAWL_CHROMIUM"]

    fleet("wait", "plain")
    eventually(lambda: fleet.status("shop")["limited_by"] == "no_browser")
    assert "browser" in fleet("status", "shop").stdout
    assert fleet.status("shop")["finished"] == 0

    fleet("worker", "--burst")
    [page] = records_in(fleet("export", "shop").stdout)
    assert (page["title"], page["rendered"], page["attempts"]) == ("Ran", True, 1)


def test_a_request_of_a_page_is_retried_and_its_failure_shows(serve):
    flaky = in_turn(Answer(status=500), shop.view("Sencha"))
    locked_out = Answer("<div id=app></div><script src=/private/app.js></script>")
    site = serve(
        shop.routes()
        | {"/api/sencha": flaky, "/api/assam": Answer(status=500), "/locked-out": locked_out}
    )
    seeds = "/teas/sencha", "/teas/assam", "/locked-out"
    pages = crawl_paths(site, *seeds, render="auto", max_depth=0)

    assert (pages["/teas/sencha"]["title"], pages["/teas/sencha"].get("cut")) == ("Sencha", None)
    assert pages["/teas/assam"]["cut"] == "failed_request"
    assert site.page_hits()["/api/assam"] == 3
    assert pages["/locked-out"]["cut"] == "refused_request"


def test_a_lone_crawl_whose_browser_will_not_start_fails(dcrawl_cli, serve):
    dcrawl_cli.env["DCRAWL_CHROMIUM"] = "false"
    done = dcrawl_cli("crawl", serve(shop.routes()).url(), "--render", "auto", code=1)
    assert "could not be started" in done.stderr
