"""What a rendered page gets from other hosts and by POST, and what is said of what it lacks."""

import json
import threading
from base64 import b64encode
from concurrent.futures import Future
from dataclasses import replace
from hashlib import sha256
from itertools import pairwise

import pytest

import dcrawl
from dcrawl._archive import Archive, Receipt
from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import Options
from tests.archive.support import records_in as archived
from tests.render.support import needs_browser
from tests.support.addresses import PRIVATE, PUBLIC
from tests.support.website import Answer, html, in_turn, moved, plain

pytestmark = [needs_browser, pytest.mark.usefixtures("warm_browser")]

OPEN = {"Access-Control-Allow-Origin": "*"}


def app(requests, head="", links=""):
    """A page that shows `name=answer;` for each of its requests, with `-` if one fails."""
    return Answer(f"""{head}<h1>Teas</h1><p>What we have in stock today.</p>{links}<p id=out></p>
    <script>for (const [name, request] of Object.entries({json.dumps(requests)}))
        fetch(...[request].flat()).then((answer) => answer.text()).catch(() => "-")
            .then((text) => out.append(`${{name}}=${{text}};`))</script>""")


def shown(page):
    return dict(pair.split("=") for pair in page.text.split()[-1].split(";")[:-1])


def data(text, status=200, **headers):
    named = {name.replace("_", "-"): value for name, value in headers.items()}
    return Answer(text, status, {"Content-Type": "text/plain", **OPEN, **named})


def javascript(source, **headers):
    return Answer(source, headers={"Content-Type": "text/javascript", **OPEN, **headers})


def post(url, body="{}", **more):
    return [url, {"method": "POST", "body": body, **more}]


def missing(page):
    return {(one.url, one.reason, one.is_gap) for one in page.missing_resources or ()}


@pytest.fixture
def host(network):
    """Serves a public host under a name of its own."""

    def start(name, routes, address=PUBLIC):
        site = network.serve(routes, address)
        network.point(name, address)
        site.origin = f"http://{name}:{site.server_port}"
        return site

    return start


def test_a_page_reads_from_any_host_as_in_a_browser_and_changes_nothing(host, tmp_path):
    def graphql(hit):
        if hit.method == "OPTIONS":
            return data("", 204, Access_Control_Allow_Headers="content-type, x-key")
        return data(f"{hit.headers['x-key']}:{len(hit.body)}", Set_Cookie="theirs=1")

    library = "import {word} from './word.js'; out.append(`module=${word};`)"
    digest = b64encode(sha256(library.encode()).digest()).decode()
    inner = host("inner.test", {"*": data("secret")}, PRIVATE)
    cdn = host(
        "cdn.test",
        {
            "/robots.txt": plain("User-agent: *\nDisallow: /closed"),
            "/lib.js": moved("/v2/lib.js"),
            "/v2/lib.js": javascript(library),
            "/v2/word.js": javascript("export const word = 'ran'"),
            "/graphql": graphql,
            "/ours": plain("secret"),
            "/no-preflight": plain("secret"),
            "/lure": data("", 302, Location=inner.url("/lured")),
        },
    )
    cdn.routes["/lib.js"].headers |= OPEN
    own = {"headers": {"Content-Type": "application/json", "X-Key": "k"}}
    requests = {
        "graphql": post(cdn.url("/graphql"), '{"query":"{a}"}', **own),
        "search": post("/search", "tea"),
        "kept": post("/search", "kept", keepalive=True),
        "moved": post("/old", "again"),
        "cors": cdn.url("/ours"),
        "preflight": post(cdn.url("/no-preflight"), **own),
        "robots": cdn.url("/closed?token=secret"),
        "private": inner.url("/direct"),
        "lure": cdn.url("/lure"),
        "delete": [cdn.url("/item"), {"method": "DELETE"}],
        "mutation": post("/graphql", '{"query":"mutation {a}"}'),
        "tracker": "http://www.google-analytics.com/g",
        "blocked": post(cdn.url("/chat"), **own),
        "gone": "/gone",
    }
    head = f"""<script type=module src={cdn.url("/lib.js")} integrity=sha256-{digest}></script>
        <form action=/form method=post></form><script>document.forms[0].submit();
        fetch("/parting", {{method: "POST", body: "bye", keepalive: true}})</script>"""
    home = app(requests, head, f"<a href={cdn.url('/page')}>there</a>")
    home.headers["Set-Cookie"] = "session=secret"
    site = host(
        "site.test",
        {
            "/": home,
            "/search": lambda hit: plain(hit.body),
            "/old": moved("/search", 307),
            "/gone": plain("none", status=404),
        },
    )
    [page] = dcrawl.crawl(
        site.url(),
        render="always",
        content=["text"],
        render_block=["/chat"],
        user="ann:secret",
        header=["X-Ours: secret"],
        warc=tmp_path,
    )

    served = {"module": "ran", "graphql": "k:15", "search": "tea", "kept": "kept"}
    served |= {"moved": "again", "gone": "none"}
    assert shown(page) == dict.fromkeys(requests, "-") | served
    assert missing(page) == {
        (cdn.url("/closed"), "robots", True),
        (inner.url("/direct"), "private_address", True),
        (inner.url("/lured"), "private_address", True),
        (cdn.url("/ours"), "browser", True),
        (cdn.url("/no-preflight"), "browser", True),
        (cdn.url("/item"), "write", True),
        (site.url("/graphql"), "write", True),
        (site.url("/gone"), "404", True),
    }
    assert page.cut == "refused_request"
    assert inner.connections == 0
    assert site.page_hits() == {"/": 1, "/search": 3, "/old": 1, "/gone": 1}
    assert sorted((hit.target, hit.method) for hit in cdn.log) == [
        ("/graphql", "OPTIONS"),
        ("/graphql", "POST"),
        ("/lib.js", "GET"),
        ("/lure", "GET"),
        ("/no-preflight", "OPTIONS"),
        ("/ours", "GET"),
        ("/robots.txt", "GET"),
        ("/v2/lib.js", "GET"),
        ("/v2/word.js", "GET"),
    ]
    names = {name.lower() for hit in cdn.log for name in hit.headers}
    assert names.isdisjoint({"authorization", "cookie", "x-ours"})
    assert {hit.headers["Origin"] for hit in cdn.log} == {site.origin, None}
    assert len(archived(tmp_path)) == len(site.log) + len(cdn.log)
    assert any(
        record.block.endswith(b'{"query":"{a}"}') for record in archived(tmp_path, "request")
    )


def test_whatever_a_page_lacks_is_listed_and_makes_a_gap_unless_it_is_not_missed(host, real_redis):
    def page(source, head=""):
        return app({}, f"{head}<script>onload = async () => {{{source}}}</script>")

    sorry = ".catch(() => out.append('We could not load the products'))"
    mutation = """fetch("/api", {method: "POST", body: '{"query": "mutation {a}"}'})"""
    beacon = "{method: 'POST', body: 'a', keepalive: true}"
    read = f"await (await fetch('/gone', {beacon})).text()"
    check = "<script>document.cookie = 'a=' + Math.random(); location.reload()</script>"
    cases = {
        "/check": (Answer(check), "/check", "cookie_check", True),
        "/404": (page(f"fetch('/gone').then((r) => r.json()){sorry}"), "/gone", "404", True),
        "/401": (page("fetch('/me')"), "/me", "401", True),
        "/hash": (
            page("", f"<script src=/a.js integrity=sha256-{'A' * 43}=></script>"),
            *("/a.js", "integrity", True),
        ),
        "/html": (page("", "<script src=/old.js></script>"), "/old.js", "wrong_type", True),
        "/type": (page("import('/text.js')"), "/text.js", "wrong_type", True),
        "/style": (page("", "<link rel=stylesheet href=/gone>"), "/gone", "404", False),
        "/shown": (page(mutation + sorry), "/api", "write", True),
        "/unseen": (
            page(f"{mutation}; out.append(await (await fetch('/text.js')).text())"),
            "/api",
            "write",
            False,
        ),
        "/kept": (page(f"fetch(new Request('/bye', {beacon})); {read}"), "/gone", "404", True),
        "/sse": (
            page("new EventSource('/live'); new EventSource('/chat')"),
            "/live",
            "stream",
            False,
        ),
        "/socket": (
            page("new WebSocket('/live'); new WebSocket('/chat')"),
            "/live",
            "stream",
            False,
        ),
    }
    files = {"/me": plain("", status=401), "/a.js": javascript(""), "/text.js": plain("0")}
    files["/old.js"] = Answer("\n<!doctype html>")
    site = host("site.test", {path: case[0] for path, case in cases.items()} | files)
    options = {"render": "always", "render_block": ["/chat"], "retries": 0, "timeout": 100}
    crawl = dcrawl.Coordinator(real_redis.client).submit(map(site.url, cases), **options)
    dcrawl.Worker(real_redis.client).run(burst=True)

    assert {one.url: (missing(one), bool(one.cut)) for one in crawl.pages()} == {
        site.url(path): ({(site.url(lacked), reason, is_gap)}, is_gap)
        for path, (_, lacked, reason, is_gap) in cases.items()
    }
    status = crawl.status()
    assert (status.verdicts, status.harmless_misses) == ({"partial": 1}, 4)
    assert (
        "6 pages lacked a script or data that is missing or was denied" in status.gaps["site.test"]
    )
    assert status.gaps["site.test"].count("--render-block") == 2
    assert site.page_hits().keys().isdisjoint({"/api", "/bye", "/live", "/chat"})


def test_cookies_of_scripts_go_to_the_site_alone_and_a_lost_login_is_named(host):
    def echo(hit):
        pairs = sorted((hit.headers["Cookie"] or "none").split("; "))
        return data(",".join(pairs).replace("=", ":").encode("latin-1"))

    def checked(hit):
        check = "<script>for (document.cookie of ['js=1', 'session=']); location.reload()</script>"
        has_passed = hit.headers["Cookie"] == "given=secret; session=secret; js=1"
        return html(title="Passed") if has_passed else Answer(check)

    other = host(
        "api.site.test",
        {"/echo": echo, "/back": lambda hit: data("", 307, Location=site.url("/echo"))},
    )
    sets = ("csrf=7; domain=site.test", "session=forged", "given=forged", "tea=é")
    head = f"<meta charset=utf-8><script>for (document.cookie of {json.dumps(sets)});</script>"
    requests = {
        "own": post("/echo"),
        "other": [other.url("/echo"), {"credentials": "include"}],
        "moved": post("/away"),
        "back": other.url("/back"),
    }
    home = app(requests, head, "<a href=/account></a>")
    home.headers["Set-Cookie"] = "session=secret; HttpOnly"
    routes = {"/": home, "/echo": echo, "/away": moved(other.url("/echo"), 307)}
    routes |= {"/account": app({"a": "/orders", "b": "/me"}, links="<a href=/checked></a>")}
    routes |= {"/checked": checked, "/orders": moved("/login", 302), "/login": html()}
    site = host("site.test", routes | {"/me": plain("", status=401)})
    login = {"user": "ann:secret", "header": ["Cookie: given=secret", "X-Ours: secret"]}
    home, account, passed = dcrawl.crawl(site.url(), render="always", content=["text"], **login)

    assert shown(home)["own"] == "csrf:7,given:secret,session:secret,tea:é"
    assert shown(home)["moved"] == "none"
    assert other.page_hits() == {"/echo": 2, "/back": 1}
    assert not [hit for hit in other.log if hit.headers["Cookie"] or hit.headers["Authorization"]]
    assert not [hit for hit in other.log if "secret" in str(hit.headers)]
    assert missing(account) == {(site.url(p), "login_required", True) for p in ("/orders", "/me")}
    assert (passed.title, passed.attempts) == ("Passed", 2)
    assert [hit.headers["Cookie"] for hit in site.log if hit.target == "/me"] == [
        "given=secret; session=secret"
    ]


def test_a_cached_script_stays_with_the_sites_that_may_have_it(host):
    def for_members(hit):
        return javascript(f"document.title += '{'member' if hit.headers['Cookie'] else 'guest'}'")

    inner = host("inner.test", {"/b.js": javascript("document.title += ' inner'")}, PRIVATE)
    club = host("club.test", {"/a.js": for_members})
    head = f"<script src={club.url('/a.js')}></script><script src={inner.url('/b.js')}></script>"
    home = app({}, head)
    home.headers["Set-Cookie"] = "member=1"
    office, public = host("office.test", {"/": home}, PRIVATE), host("public.test", {"/": home})
    for site in club, public:  # so that what they must not get is in the cache by then
        site.routes["/"] = replace(home, until=threading.Event())
    titles = []
    order = [club, public]
    for page in dcrawl.crawl(
        [office.url(), club.url(), public.url()], render="always", timeout=100
    ):
        titles.append(page.title)
        if order:
            order.pop(0).routes["/"].until.set()

    assert titles == ["guest inner", "member", "guest"]
    assert inner.page_hits() == {"/b.js": 1}


def test_sites_share_another_hosts_limiter_and_what_it_serves_to_all(host, real_redis):
    def for_origin(hit):
        return javascript("", **{"Access-Control-Allow-Origin": hit.headers["Origin"]})

    slow = data("ok")
    slow.delay = 0.05
    cdn = host(
        "cdn.test",
        {
            "/robots.txt": plain(""),
            "/all.js": javascript(""),
            "/private.js": javascript("", **{"Cache-Control": "private"}),
            "/origin.js": for_origin,
            "*": slow,
        },
    )
    head = "".join(
        f"<script crossorigin src={cdn.url(f'/{name}.js')}></script>"
        for name in ("all", "private", "origin")
    )
    home = app({f"n{n}": cdn.url(f"/{n}") for n in range(3)}, head)
    seeds = [host(name, {"/": home}).url() for name in ("a.test", "b.test")]
    crawl = dcrawl.Coordinator(real_redis.client).submit(seeds, render="always", concurrency=1)
    dcrawl.Worker(real_redis.client).run(burst=True)

    assert [page.missing_resources for page in crawl.pages()] == [None, None]
    assert crawl.status().is_complete
    per_site = dict.fromkeys(["/private.js", "/origin.js", "/0", "/1", "/2"], 2)
    assert cdn.page_hits() == {"/all.js": 1, **per_site}
    assert (len(cdn.log), cdn.most_open) == (12, 1)
    assert real_redis.client.keys("*cdn.test*") == []


def test_another_hosts_pause_is_kept_and_a_long_one_is_not_sat_out(host):
    answers = in_turn(data("", 429, Retry_After="1"), data("ok"))
    api = host("api.test", {"/robots.txt": plain("User-agent: *\nCrawl-delay: 0.2"), "/a": answers})
    shut = host("shut.test", {"/b": data("", 429, Retry_After="200")})
    site = host("site.test", {"/": app({"a": api.url("/a"), "b": shut.url("/b")})})
    [page] = dcrawl.crawl(site.url(), render="always", content=["text"])

    assert shown(page) == {"a": "ok", "b": "-"}
    delay, pause = (later.time - first.time for first, later in pairwise(api.log))
    assert (delay >= 0.19, pause >= 0.99) == (True, True)
    assert (missing(page), shut.page_hits()) == ({(shut.url("/b"), "retry_after", True)}, {"/b": 1})


def test_the_summary_names_what_failed_and_a_retry_mends_it(dcrawl_cli, serve):
    routes = {"/": app({"a": "/api?key=secret"}, "<link rel=stylesheet href=/gone>")}
    site = serve(routes | {"/api?key=secret": in_turn(data("", 500), data("ok"))})
    options = "--render", "always", "--retries", 0, "--strict"
    done = dcrawl_cli("crawl", site.url(), *options, "-o", "pages.csv", code=3)
    words = f"1 page lacked a script or data that could not be fetched, such as {site.url('/api')}"
    assert f"{words} (500): run `dcrawl retry pages.csv`" in " ".join(done.stderr.split())
    assert "secret" not in done.stderr
    assert "only in part" not in done.stderr

    assert "went without" in dcrawl_cli("retry", "pages.csv", "--strict").stderr
    [row] = (dcrawl_cli.folder / "pages.csv").read_text().splitlines()[1:]
    assert ("/gone" in row, "/api" in row) == (True, False)


def test_a_retry_in_redis_takes_back_all_that_the_page_was_counted_as(serve, real_redis):
    site = serve({"/": app({"a": "/api"}), "/api": in_turn(data("", 500), data("ok"))})
    options = {"render": "always", "retries": 0, "content": ["text"]}
    crawl = dcrawl.Coordinator(real_redis.client).submit(site.url(), **options)
    dcrawl.Worker(real_redis.client).run(burst=True)
    assert (crawl.status().verdicts, crawl.retry()) == ({"partial": 1}, 1)
    dcrawl.Worker(real_redis.client).run(burst=True)

    [page], status = crawl.pages(), crawl.status()
    assert (shown(page), page.cut, page.duplicate_of) == ({"a": "ok"}, None, None)
    assert (status.verdicts, status.cut, status.statuses) == ({"complete": 1}, {}, {"200": 1})


def test_a_page_is_not_finished_until_its_script_is_archived(serve, tmp_path, monkeypatch):
    add, lost = Archive.add, []

    def lose_the_script_once(archive, response):
        if lost or not response.request.url.endswith(".js"):
            return add(archive, response)
        lost.append(Future())
        lost[0].set_exception(DcrawlError("the disk is full"))
        return Receipt("lost", lost[0])

    monkeypatch.setattr(Archive, "add", lose_the_script_once)
    monkeypatch.setattr("dcrawl._worker.extensions.archive._PROBE_INTERVAL", 0.01)
    script = javascript("0")
    script.headers["Cache-Control"] = "max-age=600"  # a tab that is used again could keep it
    site = serve({"/": app({}, "<script src=/a.js></script>"), "/a.js": script})
    assert len(list(dcrawl.crawl(site.url(), render="always", warc=tmp_path))) == 1
    assert site.url("/a.js") in [record.fields["WARC-Target-URI"] for record in archived(tmp_path)]


def test_workers_of_the_first_release_do_not_see_a_crawl_that_renders():
    assert [Options(render=how).crawl_version for how in ("never", "auto")] == [1, 2]
