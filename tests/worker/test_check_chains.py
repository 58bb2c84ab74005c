"""Checks that lead to further checks."""

import csv
import json
import threading

import pytest

from dcrawl import Coordinator, Worker
from dcrawl._frontier.commits import HandOn, Requeue
from dcrawl._frontier.registry import Registry
from dcrawl._frontier.tasks import Task, Trail
from dcrawl._model.page import as_it_ended
from dcrawl._web.asset_headers import asset_headers
from dcrawl._worker.extensions.link_checks import LinkChecks
from tests.support.website import Answer, html, in_turn, moved, plain
from tests.support.workers import working
from tests.worker.test_checks import checks_of, crawled, sender_of_a_public_site


@pytest.fixture
def hosts(serve):
    """The site, and two other hosts."""
    return [serve({}, address=f"127.0.0.{n}") for n in (1, 2, 3)]


def setting(cookie, location):
    return Answer(status=302, headers={"Location": location, "Set-Cookie": cookie})


def with_cookie(cookie, answer, otherwise):
    return lambda hit: answer if cookie in hit.headers.get("Cookie", "") else otherwise


def records_of(crawl):
    pages = [page for page in crawl.pages() if page.checked_as]
    assert len(pages) == len({page.url for page in pages}) == sum(crawl.status().checks.values())
    return {page.url: page for page in pages}


def test_each_hop_is_requested_once_under_the_rules_of_its_host(redis_client, hosts):
    site, old, new = hosts
    new.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /closed"),
        "/back": moved(site.url()),
    }
    ends = {"/a": "/gone", "/b": "/gone", "/c": "/closed", "/d": "/excluded", "/e": "/back"}
    old.routes = {path: moved(new.url(end)) for path, end in ends.items()}
    old.routes |= {"/ping": moved("/pong"), "/pong": moved("/ping")}
    site.routes = {"/": html(*map(old.url, [*ends, "/ping"]))}
    crawl = crawled(redis_client, site.url(), check_external=True, exclude="excluded")

    assert new.page_hits() == {"/gone": 1, "/back": 1}
    assert old.page_hits() == dict.fromkeys(old.routes, 1)
    assert site.page_hits() == {"/": 1}
    gone = records_of(crawl)[new.url("/gone")]
    assert (gone.status, gone.parent, gone.depth) == (404, site.url(), 1)
    status = crawl.status()
    assert (status.state, status.scheduled, status.skipped["check_robots"]) == ("done", 10, 1)


@pytest.mark.parametrize("cookie", ["", "id=1"])
def test_a_chain_ends_at_max_redirects(redis_client, hosts, cookie):
    site, other, _ = hosts
    other.routes = {f"/{n}": setting(cookie, f"/{n + 1}") for n in range(9)}
    site.routes = {"/": html(other.url("/0"))}
    crawl = crawled(redis_client, site.url(), check_external=True, max_redirects=3)
    assert other.page_hits() == {"/0": 1, "/1": 1, "/2": 1, "/3": 1}
    assert other.url("/4") in {as_it_ended(p).redirect_to for p in records_of(crawl).values()}


def test_a_hop_does_not_wait_for_the_other_checks(real_redis, hosts):
    site, old, new = hosts
    has_come = threading.Event()
    old.routes = {"/slow": html(until=has_come), "/a": moved(new.url("/a"))}
    new.routes = {"/a": lambda hit: has_come.set() or html()}
    site.routes = {"/": html(old.url("/slow"), old.url("/a"))}
    crawl = Coordinator(real_redis.url).submit(site.url(), check_external=True, retries=0)
    with working(real_redis.url, 2):
        assert crawl.wait(60).checks == {"200": 2, "301": 1}


def test_a_hop_is_made_though_its_site_has_left_the_agenda(redis_client, hosts, monkeypatch):
    add = Registry.add_to_next_round
    monkeypatch.setattr(Registry, "add_to_next_round", lambda *given: add(*given[:3]))
    site, old, new = hosts
    old.routes = {"/a": moved(new.url("/b")), "/c": html()}
    new.routes = {"/b": moved(old.url("/c"))}
    site.routes = {"/": html(old.url("/a"))}
    crawl = crawled(redis_client, site.url(), check_external=True)
    assert (crawl.status().state, crawl.status().checks) == ("done", {"200": 1, "301": 2})


def test_cookies_go_along_their_own_chain_and_no_other(redis_client, hosts):
    site, journal, login = hosts
    journal.routes = {
        "/paper": with_cookie("for=paper", html(), setting("for=paper", login.url("/enter"))),
        "/lost": with_cookie(
            "for=lost", html(status=404), setting("for=lost", login.url("/enter"))
        ),
        "/self": with_cookie("seen=1", html(), setting("seen=1", "/self")),
        "/closed": setting("x=1", login.url("/closed")),
        "/back": lambda hit: moved("/" + hit.headers["Cookie"].removeprefix("for=")),
        "/plain": html(),
    }
    login.routes = {
        "/robots.txt": plain("User-agent: *\nDisallow: /closed"),
        "/enter": moved(journal.url("/back")),
    }
    site.routes = {"/": html(*(journal.url(path) for path in journal.routes if path != "/back"))}
    records = records_of(crawled(redis_client, site.url(), check_external=True, concurrency=1))

    way = [login.url("/enter"), journal.url("/back")]
    own = {(p.status, p.redirect_to) for p in records.values() if p.redirect_chain}
    assert own == {(302, login.url("/enter")), (302, journal.url("/self"))}
    ended = map(as_it_ended, records.values())
    assert {p.url: (p.status, p.redirect_chain, p.redirect_to) for p in ended} == {
        journal.url("/paper"): (200, [*way, journal.url("/paper")], None),
        journal.url("/lost"): (404, [*way, journal.url("/lost")], None),
        journal.url("/self"): (200, [journal.url("/self")], None),
        journal.url("/closed"): (302, None, login.url("/closed")),
        journal.url("/plain"): (200, None, None),
    }
    cookieless = [*login.log, *(hit for hit in journal.log if hit.target == "/plain")]
    assert not any("Cookie" in hit.headers for hit in cookieless)


def test_a_chain_has_one_record_though_its_hand_over_is_repeated(redis_client, hosts, monkeypatch):
    """The first time, the next step is enqueued and the commit is not made, as if by a kill."""
    send, lost = LinkChecks.before_exchange, []

    def losing_a_commit(self, site, exchange, outcomes):
        send(self, site, exchange, outcomes)
        for place, commit in enumerate(exchange.commits):
            if isinstance(commit, HandOn) and not lost:
                lost.append(commit)
                exchange.commits[place] = Requeue(commit.lease)

    monkeypatch.setattr(LinkChecks, "before_exchange", losing_a_commit)
    site, old, new = hosts
    old.routes = {"/a": in_turn(setting("id=1", new.url("/gone")), html())}
    site.routes = {"/": html(old.url("/a"))}
    [page] = records_of(crawled(redis_client, site.url(), check_external=True)).values()
    assert (len(lost), page.status, page.final_status) == (1, 302, 404)
    assert (old.page_hits(), new.page_hits()) == ({"/a": 1}, {"/gone": 1})


def test_a_chain_with_cookies_is_retried_and_reported_by_its_end(dcrawl_cli, hosts):
    site, old, new = hosts
    old.routes = {"/a": setting("id=1", new.url("/b"))}
    new.routes = {"/b": in_turn(Answer(status=500), Answer(status=404))}
    site.routes = {"/": html(old.url("/a"))}
    dcrawl_cli("crawl", site.url(), "--check-external", "--retries", 0, "-o", "a.jsonl")
    dcrawl_cli("retry", "a.jsonl")
    [row] = json.loads(dcrawl_cli("report", "a.jsonl", "--json").stdout)["broken"]
    assert (row["url"], row["redirects_to"], row["status"]) == (old.url("/a"), [new.url("/b")], 404)
    dcrawl_cli("export", "a.jsonl", "-o", "a.csv")
    _, check = csv.DictReader((dcrawl_cli.folder / "a.csv").read_text().splitlines())
    assert (check["status"], check["final_status"]) == ("302", "404")


def test_a_public_host_cannot_redirect_to_a_private_one(redis_client, hosts):
    site, other, _ = hosts
    site.routes = {"/": html()}
    crawl = Coordinator(redis_client).submit(site.url(), check_external=True)
    guarded = Trail(urls=("http://public.test/",), statuses=(302,), is_guarded=True)
    tasks = [
        Task("page:external", other.url("/plain"), parent=site.url()),
        Task("page:external", site.url("/plain"), parent=site.url()),
        Task("page:external", site.url("/with-cookies"), parent=site.url(), trail=guarded),
    ]
    sender_of_a_public_site(redis_client, crawl).enqueue_further(tasks, "public")
    Worker(redis_client).run(burst=True)
    refused = "external", "private_address"
    assert checks_of(crawl) == dict.fromkeys([other.url("/plain"), "http://public.test/"], refused)
    assert (site.page_hits(), other.log) == ({"/": 1}, [])


def test_a_link_that_a_later_page_loads_is_checked_as_an_asset(redis_client, hosts):
    site, cdn, _ = hosts
    site.routes = {
        "/": html(cdn.url("/x.png"), "/a"),
        "/a": Answer(f"<img src={cdn.url('/x.png')}>"),
    }
    crawl = crawled(redis_client, site.url(), assets=True, check_external=True)
    assert checks_of(crawl) == {cdn.url("/x.png"): ("asset", 404)}


def test_a_link_that_a_style_sheet_names_is_checked_as_an_asset(redis_client, hosts):
    site, linked, cdn = hosts
    sheet = {"Content-Type": "text/css"}
    cdn.routes = {"/a.css": moved("/b.css")}
    cdn.routes["/b.css"] = Answer(f"@import '{linked.url('/c.css')}';", headers=sheet)
    linked.routes = {"/c.css": Answer("p{b:url(d.png)}", headers=sheet), "/page": html()}
    links = html(*map(linked.url, ["/c.css", "/d.png", "/page"])).body
    site.routes = {"/": Answer(f"{links}<link rel=stylesheet href={cdn.url('/a.css')}>")}
    crawl = crawled(redis_client, site.url(), assets=True, check_external=True)
    kinds = {url: page.checked_as for url, page in records_of(crawl).items()}
    assert [kinds[linked.url(path)] for path in ("/c.css", "/d.png", "/page")] == [
        *("asset", "asset", "external")
    ]
    assert linked.page_hits() == {"/c.css": 1, "/d.png": 1, "/page": 1}
    assert crawl.status().is_complete


def test_a_retry_goes_on_along_the_chain(redis_client, hosts):
    site, old, new = hosts
    old.routes = {"/a": in_turn(Answer(status=500), moved(new.url("/gone")))}
    site.routes = {"/": html(old.url("/a"))}
    crawl = crawled(redis_client, site.url(), check_external=True, retries=0)
    crawl.retry()
    Worker(redis_client).run(burst=True)
    assert crawl.status().checks == {"301": 1, "404": 1}


def test_a_file_goes_on_along_the_chain(dcrawl_cli, hosts):
    site, old, new = hosts
    old.routes = {"/a": moved("/b"), "/b": moved(new.url("/c"))}
    new.routes = {"/c": in_turn(html(), Answer(status=500), moved("/d")), "/d": moved("/too-far")}
    site.routes = {"/": html(old.url("/a"))}
    options = "--check-external", "--max-redirects", 3, "--retries", 0
    dcrawl_cli("crawl", site.url(), *options, "-o", "pages.jsonl")
    file = dcrawl_cli.folder / "pages.jsonl"
    lines = file.read_text().splitlines(keepends=True)
    file.write_text("".join(line for line in lines if json.loads(line)["url"] != new.url("/c")))

    dcrawl_cli("crawl", "-o", "pages.jsonl", "--resume")
    dcrawl_cli("retry", "pages.jsonl")
    assert [record["status"] for record in dcrawl_cli.records("pages.jsonl")] == [200, *[301] * 4]
    assert (old.page_hits(), new.page_hits()) == ({"/a": 1, "/b": 1}, {"/c": 3, "/d": 1})


@pytest.mark.parametrize(
    ("page", "asset", "referer"),
    [
        ("https://a.test/p?key=1", "https://a.test/x.png", "https://a.test/p?key=1"),
        ("https://a.test/p?key=1", "https://cdn.a.test/x.png", "https://a.test/"),
        ("http://a.test:81/p", "http://a.test/x.png", "http://a.test:81/"),
        ("https://a.test/p", "http://a.test/x.png", None),
    ],
)
def test_the_referer_tells_other_origins_only_the_origin(page, asset, referer):
    assert asset_headers(asset, page).get("Referer") == referer


@pytest.mark.parametrize(
    ("path", "first"), [("/a.css?v=1", "text/css"), ("/a.js", "*/*"), ("/avatar", "image/webp")]
)
def test_an_asset_is_asked_for_by_its_kind(path, first):
    assert asset_headers(f"http://a.test{path}", "http://a.test/")["Accept"].split(",")[0] == first
