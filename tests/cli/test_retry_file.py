import contextlib
import gzip
import json
import signal
import sqlite3
import threading

import pytest

from tests.support.waiting import eventually
from tests.support.website import Answer, html, moved, plain

OOPS = Answer("oops", 500)


@pytest.fixture
def failed(dcrawl_cli, serve):
    """Crawls a site whose page /2 fails, and then mends that page. Gives the site."""

    def run(output, *options):
        site = serve({"/": html("/2", "/ok"), "/ok": html(), "/2": OOPS})
        dcrawl_cli("crawl", site.url(), "--retries=0", "-o", output, *options)
        site.routes |= {"/2": html("/3", "/4"), "/3": html(title="3"), "/4": html(title="4")}
        site.log.clear()
        return site

    return run


def answers(dcrawl_cli, site):
    records = dcrawl_cli.records("out.jsonl")
    return sorted((r["url"].removeprefix(site.origin), r["status"]) for r in records)


def test_failed_records_are_replaced_and_their_links_followed_within_limits(dcrawl_cli, failed):
    site = failed("out.jsonl", "--max-pages=4", "-H", "Key: secret")
    assert "--header must be given again" in dcrawl_cli("retry", "out.jsonl", code=2).stderr
    done = dcrawl_cli("retry", "out.jsonl", "-H", "Key: secret", "--strict", code=3)
    assert "Queued 1 URL again" in done.stderr
    assert answers(dcrawl_cli, site) == [("/", 200), ("/2", 200), ("/3", 200), ("/ok", 200)]
    assert site.page_hits() == {"/2": 1, "/3": 1}
    assert "No URL has failed" in dcrawl_cli("retry", "out.jsonl").stderr


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl.gz"])
def test_a_converted_result_can_be_mended(dcrawl_cli, failed, tmp_path, name):
    site = failed(name)
    dcrawl_cli("retry", name, "--strict")
    data = (tmp_path / name).read_bytes()
    assert site.url("/4").encode() in (gzip.decompress(data) if name.endswith(".gz") else data)
    assert {path.name for path in tmp_path.iterdir()} == {name, f"{name}.dcrawl.json"}


@pytest.mark.parametrize("command", [["retry", "out.db"], ["crawl", "--resume", "-o", "out.db"]])
def test_a_converted_result_that_the_user_has_changed_is_kept(
    dcrawl_cli, failed, tmp_path, command
):
    site = failed("out.db")
    with contextlib.closing(sqlite3.connect(tmp_path / "out.db")) as database:
        database.execute("CREATE TABLE notes (text)")
    edited = (tmp_path / "out.db").read_bytes()
    assert "rename it first" in dcrawl_cli(*command, code=2).stderr
    assert (tmp_path / "out.db").read_bytes() == edited

    (tmp_path / "out.db").rename(tmp_path / "mine.db")
    dcrawl_cli("retry", "out.db", "--strict")
    assert site.url("/4").encode() in (tmp_path / "out.db").read_bytes()


@pytest.mark.parametrize("options", [[], ["--resume"]])
def test_what_is_kept_for_a_retry_does_not_hinder_a_folders_update(dcrawl_cli, failed, options):
    site = failed("docs/", "--content=text")
    dcrawl_cli("crawl", site.url(), "--content=text", "-o", "docs/", *options)
    assert "/4" in site.page_hits()


@pytest.mark.parametrize("name", ["docs/", "out.csv"])
def test_no_retry_undoes_a_later_export(dcrawl_cli, failed, tmp_path, name):
    site = failed(name, "--content=text")
    [working_file] = tmp_path.rglob("*.partial.jsonl")
    dcrawl_cli("export", str(working_file), "-o", name)
    assert working_file.exists()
    dcrawl_cli("crawl", site.url(), "--content=text", "-o", "newer.jsonl")
    dcrawl_cli("export", "newer.jsonl", "-o", name, "--overwrite")
    assert not list(tmp_path.rglob("*.partial.*"))


def test_a_kill_loses_nothing_and_doubles_nothing(dcrawl_cli, failed, tmp_path):
    site, release = failed("out.jsonl"), threading.Event()
    site.routes["/4"].until = release
    process = dcrawl_cli.start("retry", "out.jsonl")
    eventually(lambda: (tmp_path / "out.jsonl").read_text().count("\n") == 4)
    process.send_signal(signal.SIGKILL)
    process.wait()
    assert [path for path, _ in answers(dcrawl_cli, site)] == ["/", "/2", "/3", "/ok"]
    release.set()
    dcrawl_cli("retry", "out.jsonl", "--strict")
    assert answers(dcrawl_cli, site) == [(p, 200) for p in ("/", "/2", "/3", "/4", "/ok")]
    assert site.page_hits() == {"/2": 1, "/3": 1, "/4": 2}
    assert not (tmp_path / "out.jsonl.retried").exists()


def test_sitemaps_and_checks_are_tried_again_and_a_page_replaces_its_check(dcrawl_cli, serve):
    home = html()
    home.body += '<img src="/both"><img src="/broken"><img src="/fine">'
    site = serve({"/": home, "/sitemap.xml": OOPS, "/broken": OOPS, "*": plain("fine")})
    dcrawl_cli("crawl", site.url(), "--sitemaps", "--assets", "--retries=0", "-o", "out.jsonl")
    site.routes |= {"/sitemap.xml": plain(site.url("/both")), "/broken": plain("mended")}
    site.log.clear()
    done = dcrawl_cli("retry", "out.jsonl", "--strict")
    assert answers(dcrawl_cli, site) == [(p, 200) for p in ("/", "/both", "/broken", "/fine")]
    assert site.page_hits() == {"/sitemap.xml": 1, "/both": 1, "/broken": 1}
    assert "Crawled 2 URLs" in done.stderr
    assert "Checked: 200: 2." in done.stderr


@pytest.mark.parametrize(("order", "exit_status"), [("abcd1234", 3), ("1234abcd", 0)])
def test_refusals_are_judged_by_their_order_in_the_first_run(dcrawl_cli, serve, order, exit_status):
    answers = {f"/{name}": Answer(status=403) if name.isdigit() else html() for name in order}
    site = serve({"/": html(*answers), **answers})
    dcrawl_cli("crawl", site.url(), "--concurrency", "1", "-o", "out.jsonl")
    dcrawl_cli("retry", "out.jsonl", "--strict", code=exit_status)


def test_an_unavailable_robots_txt_is_tried_again(dcrawl_cli, serve):
    site = serve({"/robots.txt": OOPS, "/": html()})
    dcrawl_cli("crawl", site.url(), "--retries=0", "-o", "out.jsonl", code=1)
    del site.routes["/robots.txt"]
    dcrawl_cli("retry", "out.jsonl", "--strict")
    assert answers(dcrawl_cli, site) == [("/", 200)]


def test_a_handler_gets_only_the_new_records(dcrawl_cli, failed, tmp_path):
    handler = "def save(page):\n    print(page['url'], file=open('handled', 'a'), flush=True)\n"
    (tmp_path / "handlers.py").write_text(handler)
    site = failed("out.jsonl", "--on-page=handlers.save")
    dcrawl_cli.folder = tmp_path / "elsewhere"
    dcrawl_cli.folder.mkdir()
    dcrawl_cli("retry", "../out.jsonl")
    handled = (dcrawl_cli.folder / "handled").read_text().split()
    assert sorted(handled) == [site.url(path) for path in ("/2", "/3", "/4")]


def test_what_cannot_be_retried_is_refused(dcrawl_cli, tmp_path):
    assert "there is no result" in dcrawl_cli("retry", "out.jsonl", code=2).stderr
    (tmp_path / "out.jsonl").write_text(json.dumps({"url": "http://site.test/"}))
    assert "dcrawl.json is missing" in dcrawl_cli("retry", "out.jsonl", code=2).stderr
    assert "--rate is only for a result file" in dcrawl_cli("retry", "x", "--rate=1", code=2).stderr


def test_a_failed_url_that_robots_txt_has_come_to_forbid_loses_its_record(dcrawl_cli, failed):
    site = failed("out.jsonl")
    site.routes["/robots.txt"] = plain("User-agent: *\nDisallow: /2")
    assert "Crawled 2 URLs" in dcrawl_cli("retry", "out.jsonl", "--strict").stderr
    assert answers(dcrawl_cli, site) == [("/", 200), ("/ok", 200)]


def test_a_sitemap_whose_pages_are_all_recorded_may_go(dcrawl_cli, serve):
    site = serve({"/": html(), "/listed": OOPS})
    site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    dcrawl_cli("crawl", site.url(), "--sitemaps", "--retries=0", "-o", "out.jsonl")
    site.routes |= {"/sitemap.xml": Answer(status=404), "/listed": html()}
    dcrawl_cli("retry", "out.jsonl", "--strict")
    assert answers(dcrawl_cli, site) == [("/", 200), ("/listed", 200)]


def test_the_pages_that_a_lost_login_led_to_are_dropped_unless_linked(dcrawl_cli, serve):
    lost = {"/a": moved("/login?next=/a", 302), "/b": moved("/login", 302)}
    site = serve({"/": html("/a", "/b"), **lost, "*": html()})
    login = "-H", "Cookie: id=1"
    done = dcrawl_cli("crawl", site.url(), *login, "-o", "out.jsonl")
    assert "a new login to `dcrawl retry out.jsonl`" in done.stderr
    site.routes |= {"/a": html(), "/b": html("/login")}
    assert "Crawled 4 URLs" in dcrawl_cli("retry", "out.jsonl", *login, "--strict").stderr
    assert answers(dcrawl_cli, site) == [(path, 200) for path in ("/", "/a", "/b", "/login")]


def test_the_only_copy_of_content_is_still_guarded_after_a_retry(fleet, serve):
    site = serve({"/": html("/2"), "/2": OOPS})
    for _ in range(2):
        options = "--name=z", "--content=html", "--retries=0", "--resume"
        fleet("crawl", site.url(), *options, "-o", "out.jsonl")
    fleet("retry", "out.jsonl")
    refused = fleet("export", "z", "-o", "out.jsonl", "--overwrite", code=2)
    assert "may hold content that this export lacks" in refused.stderr
