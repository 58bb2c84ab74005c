"""Assets that other assets name."""

import json

from dcrawl._model.gaps import conclusion
from tests.support.website import Answer, html, moved
from tests.worker.test_checks import checks_of, crawled

LINK = "<link rel=stylesheet href={}>".format


def typed(media_type, body, **headers):
    return Answer(body, headers={"Content-Type": media_type, **headers})


def css(body):
    return typed("text/css", body)


def test_imports_are_followed_across_hosts_redirects_and_loops(redis_client, serve):
    cdn = serve({"/old": moved("/v2/a.css")}, address="127.0.0.2")
    cdn.routes["/v2/a.css"] = css("@import 'b.css'; @import '/old';")
    cdn.routes["/v2/b.css"] = css("@import 'a.css'; p{b:url(я)}".encode("koi8-r"))
    site = serve({"/": typed("text/html; charset=koi8-r", LINK(cdn.url("/old")))})
    assert crawled(redis_client, site.url(), assets=True).status().is_complete
    assert cdn.page_hits() == dict.fromkeys(["/old", "/v2/a.css", "/v2/b.css", "/v2/%D1%8F"], 1)
    assert {hit.headers["Referer"] for hit in cdn.log[1:]} == {site.url()}


def test_frames_modules_manifests_and_headers_name_assets(redis_client, serve):
    routes = {
        "/frame": Answer("<img src=in-frame><a href=never></a>"),
        "/drawing": typed("image/svg+xml", "<svg><image href='in-drawing'/></svg>"),
        "/image": Answer("<img src=never>"),
        "/classic": typed("text/javascript", "import './never'"),
        "/module": typed("text/javascript", "import './second'"),
        "/second": typed("text/javascript", "export * from './third'"),
        "/manifest": typed("application/json", json.dumps({"icons": [{"src": "icon"}]})),
    }
    other = serve(routes, address="127.0.0.2")
    markup = f"""<base href={other.url()}><iframe src=frame></iframe><object data=drawing></object>
        <img src=image><script src=classic></script><script type=module src=module></script>
        <link rel=manifest href=manifest><svg><g fill="url(paint#a)" mask="url(#b)"/></svg>"""
    site = serve({"/": typed("text/html", markup, Link=f"<{other.url('/font')}>; rel=preload")})
    crawl = crawled(redis_client, site.url(), assets=True, content="markdown")
    missing = ["/in-frame", "/in-drawing", "/third", "/icon", "/font", "/paint"]
    assert other.page_hits() == dict.fromkeys([*routes, *missing], 1)
    assert not any(page.links or page.markdown for page in crawl.pages() if page.checked_as)


def test_a_sheet_that_is_crawled_as_a_page_is_read_too(redis_client, serve):
    site = serve({"/": Answer(LINK("s.css") + "<a href=s.css></a>"), "/s.css": css("p{b:url(a)}")})
    crawl = crawled(redis_client, site.url(), assets=True)
    assert checks_of(crawl) == {site.url("/a"): ("asset", 404)}


def test_made_up_imports_end_and_leave_the_crawl_incomplete(redis_client, serve, monkeypatch):
    monkeypatch.setattr("dcrawl._worker.extensions.assets.MAX_NESTING", 3)
    monkeypatch.setattr("dcrawl._worker.extensions.assets.MAX_FILES_PER_PAGE", 5)
    deep = serve({"/": Answer(LINK("x")), "*": lambda hit: css(f"@import '{hit.target}x';")})
    wide = serve({"/": Answer(LINK("x/")), "*": css("@import 'a/'; @import 'b/'; @import 'c/';")})
    for site, checks in (deep, 4), (wide, 1 + 5 * 3):
        status = crawled(redis_client, site.url(), assets=True).status()
        assert (status.checks, list(status.cut)) == ({"200": checks}, ["too_many_assets"])
        assert not status.is_complete


def test_a_sheet_past_max_bytes_is_read_in_part_and_is_not_broken(redis_client, serve):
    site = serve(
        {"/": Answer(LINK("s.css")), "/s.css": css(f"p{{b:url(a)}}q{{b:url({'n' * 2000})}}")}
    )
    crawl = crawled(redis_client, site.url(), assets=True, max_bytes=1024)
    assert checks_of(crawl) == {site.url("/s.css"): ("asset", 200), site.url("/a"): ("asset", 404)}
    assert crawl.status().cut == {"large_asset": 1}


def test_a_cut_sheet_on_another_host_leaves_the_crawl_incomplete(redis_client, serve):
    cdn = serve({"/s.css": css("p{}" * 1000)}, address="127.0.0.2")
    site = serve({"/": Answer(LINK(cdn.url("/s.css")))})
    status = crawled(redis_client, site.url(), assets=True, max_bytes=1024).status()
    assert not status.is_complete
    assert conclusion(status).startswith("The crawl has all its pages, but not all its checks: ")
    assert "1 asset on other hosts could be read only in part" in conclusion(status)


def test_the_report_names_the_sheet_and_each_page_that_uses_it(dcrawl_cli, serve):
    site = serve(
        {
            "/": html("a", "b", "c"),
            "/a": Answer(LINK("old.css")),
            "/b": Answer(LINK("theme.css") + "<img src=gone.png>"),
            "/c": html("theme.css"),
            "/old.css": moved("/main.css"),
            "/main.css": css("@import 'theme.css'; p{b:url(lost.png)}"),
            "/theme.css": css("@import 'main.css'; p{b:url(gone.png)}"),
        }
    )
    dcrawl_cli("crawl", site.url(), "--assets", "-o", "a.jsonl")
    broken = json.loads(dcrawl_cli("report", "a.jsonl", "--json").stdout)["broken"]
    assert {row["url"]: row["sources"] for row in broken} == {
        site.url("/gone.png"): [site.url(path) for path in ("/theme.css", "/a", "/b")],
        site.url("/lost.png"): [site.url(path) for path in ("/main.css", "/a", "/b")],
    }
