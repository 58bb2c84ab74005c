"""Routes after the `#`, from a page's links to the commands that read a result."""

import json

import pytest

import dcrawl
from dcrawl._model.errors import InvalidOption
from dcrawl._model.follow import split_key
from dcrawl._model.options import Options
from dcrawl._web.document import read_document
from dcrawl._web.html import parse_html
from dcrawl._web.robots import Robots
from dcrawl._web.scope import Scope, roots_of
from dcrawl._web.sessions import tidier_for
from dcrawl._web.urls import parse_seed
from tests.render.support import needs_browser
from tests.support.website import Answer, moved

HOME = "https://example.com/"
DOCSIFY = '<script src="docsify.js"></script><article class="markdown-section"></article>'
APP = """<!doctype html><main id=app></main><script>
    const pages = {
        "#/care": '<h1>Care</h1><p>Mist the fronds. <a href="#/soil?kind=peat">Soil</a></p>',
        "#/soil?kind=peat": '<h1>Soil</h1><p>Keep it damp. <a href="#/hidden">Hidden</a></p>',
    };
    app.innerHTML = pages[location.hash] ?? '<a href="/old#/care">Care</a>';
</script>"""


def read(markup, url=HOME, hash_routes=True):
    return read_document(url, parse_html("text/html", markup.encode()), hash_routes=hash_routes)


@pytest.mark.parametrize(
    ("href", "others", "expected"),
    [
        ("#/cart", "", "#/cart"),
        ("shop#!tea cups/é ", "", "shop#!tea%20cups/%C3%A9"),
        ("#/", "", ""),
        ("#!", "", ""),
        ("#top", "", "#/here"),
        ("/#top", "", ""),
        ("#/cart#total", "", "#/cart"),
        ("#/tea?id=7", "", "#/tea?id=7"),
        ("#/guide?id=install", DOCSIFY, "#/guide"),
        ("#/?id=install", DOCSIFY, ""),
        ("#/definitions/tea", '<p id="/definitions/tea">', "#/here"),
    ],
)
def test_where_a_link_on_a_route_leads(href, others, expected):
    assert read(f'<a href="{href}"></a>{others}', f"{HOME}#/here").links == [HOME + expected]


@pytest.mark.parametrize(
    ("href", "expected"),
    [("#/cart", True), ("/app#!cart", True), ("#!", False), ("https://other.test/#/a", False)],
)
def test_routes_that_are_not_followed_are_noticed(href, expected):
    document = read(f'<a href="{href}">a</a><script src=app.js></script>', hash_routes=False)
    assert document.has_unfollowed_routes is expected
    assert "#" not in document.links[0]


def test_a_seed_keeps_its_route_only_for_a_crawl_that_follows_routes():
    seed = parse_seed("example.com/?utm=1#/tea?utm=2&n=3")
    assert tidier_for(Options(ignore_param=("utm",)))(seed) == HOME
    routed = Options.parse({"ignore_param": ["utm"], "hash_routes": True})
    assert (tidier_for(routed)(seed), routed.render) == (f"{HOME}#/tea?n=3", "always")
    with pytest.raises(InvalidOption, match="needs a browser"):
        Options.parse({"hash_routes": True, "render": "never"})


def test_a_route_is_no_request_hash_and_no_part_of_the_path():
    assert split_key(f"{HOME}#/a") == (f"{HOME}#/a", None)
    assert split_key(f"{HOME}#0af3") == (HOME, "0af3")
    robots = Robots(b"User-agent: *\nDisallow: /*admin\nDisallow: /app$", "dcrawl")
    assert (robots.allows(f"{HOME}#/admin"), robots.allows(f"{HOME}app#/a")) == (True, False)


@pytest.mark.parametrize(
    ("seed", "path", "expected"),
    [("app", "app#/a", True), ("#/docs/", "#/docs/a", True), ("#/docs/", "#/blog", False)],
)
def test_the_prefix_scope(seed, path, expected):
    scope = Scope("example.com", roots_of([HOME + seed], "prefix"), False, Options(scope="prefix"))
    assert scope.has_root(HOME + path) is expected


def test_a_site_with_routes_is_not_complete_without_them(dcrawl_cli, serve):
    site = serve(
        {"/": Answer(b'<h1>Ferns</h1><a href="#/care">Care</a><script src=a.js></script>')}
    )
    done = dcrawl_cli("crawl", site.url("/#/soil"), "--strict", code=3)
    assert "#/soil is left out" in done.stderr
    assert "crawl with --hash-routes" in done.stderr


@needs_browser
def test_routes_are_pages_to_every_command(dcrawl_cli, serve, tmp_path):
    site = serve({"/": Answer(APP), "/old": moved("/")})
    result, folder = tmp_path / "pages.jsonl", tmp_path / "pages"
    options = "--hash-routes", "--content", "markdown", "--exclude", "hidden", "--max-pages", 3
    dcrawl_cli("crawl", site.url(), *options, "-o", result)
    dcrawl_cli("crawl", "--resume", "--max-pages", 9, "-o", result, "--strict")

    records = [json.loads(line) for line in result.read_text().splitlines()]
    soil = site.url("/#/soil?kind=peat")
    assert [r["url"] for r in records] == [*map(site.url, ["/", "/old#/care", "/#/care"]), soil]
    assert records[-1]["parent"] == site.url("/#/care")
    assert f"[Soil]({soil})" in records[2]["markdown"]
    assert site.page_hits() == {"/": 3, "/old": 1}
    assert "--exclude" in dcrawl_cli("why", result, "/#/hidden").stdout
    dcrawl_cli("export", result, "-o", f"{folder}/")
    assert "Mist the fronds." in next(folder.glob("*/routes~*/care.md")).read_text()


@needs_browser
@pytest.mark.usefixtures("warm_browser")
def test_sitemaps_and_follows_lead_to_routes(serve):
    entry = '<urlset xmlns="http://www.sitemaps.org/schemas/sitemap/0.9"><url><loc>{}</loc></url></urlset>'
    site = serve({"/": Answer("<main id=app></main><script>app.append(location.hash)</script>")})
    site.routes["/sitemap.xml"] = Answer(entry.format(site.url("/#/listed")))
    spider = dcrawl.Spider("routes")

    @spider.on_response
    def shown(response):
        yield {"shown": response.css("main::text").get("")}
        yield dcrawl.Follow("#/followed")

    pages = dcrawl.crawl(site.url(), spider=spider, hash_routes=True, sitemaps=True)
    assert {page.url: page.items for page in pages} == {
        site.url(f"/{route}"): [{"shown": route}] for route in ("", "#/listed", "#/followed")
    }
