"""A browser that gets its answers from the archive alone. replay.py does the same with pywb."""

import io

from warcio.statusandheaders import StatusAndHeadersParser

import dcrawl
from tests.archive.support import records_in
from tests.support.browser import chromium
from tests.support.website import Answer, plain
from tests.worker.test_nested_assets import css, typed

SCRIPT = """
import "./imported.js";
document.querySelector("#placeholder").remove();
document.body.append(Object.assign(new Image(), { src: "added.png" }));
const sheet = new CSSStyleSheet();
sheet.insertRule("body { background: url(constructed.png) }");
document.adoptedStyleSheets = [sheet];
new FontFace("other", "url(scripted.woff2)").load();
fetch("data.json");
"""


def test_a_replay_gets_all_that_it_asks_for(serve, tmp_path):
    cdn = serve({"*": plain("file")}, address="127.0.0.2")
    cdn.routes["/theme.css"] = css("@font-face{font-family:f;src:url(f.woff2)} p{font-family:f}")
    cdn.routes["/frame"] = Answer("<img src=framed.png>")
    home = f"""<!doctype html><link rel=stylesheet href=main.css><img id=placeholder src=first.png>
        <p style="background:url(inline.png)">Text</p><iframe src={cdn.url("/frame")}></iframe>
        <script type=module src=app.js></script>"""
    routes = {
        "/": Answer(home),
        "/main.css": css(f"@import '{cdn.url('/theme.css')}';"),
        "/app.js": typed("text/javascript", SCRIPT),
        "/imported.js": typed("text/javascript", ""),
    }
    site = serve({**routes, "*": plain("file")})

    list(dcrawl.crawl(site.url(), assets=True, render="always", warc=tmp_path))
    archive = {record.fields["WARC-Target-URI"]: record for record in records_in(tmp_path)}
    asked = set()

    def answer(route):
        asked.add(route.request.url)
        if record := archive.get(route.request.url):
            head = StatusAndHeadersParser(["HTTP/1.1"]).parse(io.BytesIO(record.block))
            route.fulfill(headers=dict(head.headers), body=record.content)
        else:
            route.abort()

    with chromium() as browser:
        page = browser.new_page()
        page.route("**", answer)
        page.goto(site.url(), wait_until="networkidle")
    own = ["first.png", "inline.png", "added.png", "constructed.png", "scripted.woff2", "data.json"]
    expected = {*map(site.url, routes), *(site.url(f"/{name}") for name in own)}
    expected |= set(map(cdn.url, ["/theme.css", "/f.woff2", "/frame", "/framed.png"]))
    assert asked <= expected <= archive.keys()
    assert site.url("/app.js") in asked
