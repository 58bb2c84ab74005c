import codecs
import json
import os
import resource
import shlex
import signal
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

import pytest
import redis

from tests.support.waiting import eventually
from tests.support.website import Answer, html, in_turn, moved, plain

SIZE = 120


def tree(until=None):
    """A binary tree of pages with a redirect in it. The later half is held back `until` set."""
    routes = {"/robots.txt": plain("User-agent: *\nDisallow: /no"), "/": moved("/1")}
    for n in range(1, SIZE):
        children = [f"/{child}" for child in (2 * n, 2 * n + 1) if child < SIZE]
        routes[f"/{n}"] = html(
            *children, "/no", "/1", title=n, until=until if n >= SIZE // 2 else None
        )
    return routes


@pytest.fixture
def half_done(dcrawl_cli, serve, tmp_path):
    """Starts a crawl and sends it a signal halfway. Gives the site and the process."""

    def run(number, *options):
        release, result = threading.Event(), tmp_path / "out.jsonl"
        site = serve(tree(release))
        process = dcrawl_cli.start("crawl", site.url(), "-o", result.name, *options)
        eventually(lambda: result.exists() and result.read_text().count("\n") >= 20 and site.open)
        process.send_signal(number)
        process.wait()
        release.set()
        return site, process

    return run


def resume(dcrawl_cli, site, *options):
    """Checks that no recorded page is requested again, and gives the paths in the file."""
    lines = (dcrawl_cli.folder / "out.jsonl").read_text(encoding="utf-8-sig").splitlines()
    recorded = {json.loads(line)["url"] for line in lines if line.endswith("}")}
    site.log.clear()
    done = dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", *options)
    assert not recorded & set(map(site.url, site.page_hits()))
    text = (dcrawl_cli.folder / "out.jsonl").read_text(encoding="utf-8-sig")
    paths = [json.loads(line)["url"].removeprefix(site.origin) for line in text.splitlines()]
    assert len(paths) == len(set(paths))
    assert f"Crawled {len(paths)} URLs" in done.stderr
    return paths


def test_ctrl_c_prints_the_command_that_resumes(dcrawl_cli, half_done):
    site, process = half_done(signal.SIGINT)
    assert process.returncode == 130
    command = process.log.read_text().splitlines()[-1].removeprefix("To go on: ")
    assert shlex.split(command) == ["dcrawl", "crawl", "-o", "out.jsonl", "--resume"]
    assert len(resume(dcrawl_cli, site)) == SIZE


@pytest.mark.parametrize(
    "damage",
    [
        lambda data: data,
        lambda data: data[:-40],
        lambda data: data[:-1],
        lambda data: data + b"\0" * 100,
        lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
    ],
    ids=["whole", "torn", "no newline", "zeros", "saved on Windows"],
)
def test_after_kill_9(dcrawl_cli, half_done, tmp_path, damage):
    site, _ = half_done(signal.SIGKILL)
    result = tmp_path / "out.jsonl"
    result.write_bytes(damage(result.read_bytes()))
    assert len(resume(dcrawl_cli, site)) == SIZE


def test_after_a_full_disk(dcrawl_cli, serve):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    # Python would keep a .pyc that the limit has cut short, and fail on it ever after.
    dcrawl_cli.env["PYTHONDONTWRITEBYTECODE"] = "1"
    site = serve(tree())
    done = dcrawl_cli("crawl", site.url(), "-o", "out.jsonl", code=1, preexec_fn=small_disk)
    assert "cannot write out.jsonl" in done.stderr
    assert "--resume" in done.stderr
    assert len(resume(dcrawl_cli, site)) == SIZE


@pytest.mark.parametrize(("limit", "pages"), [("--max-pages=70", 70), ("--max-depth=5", 64)])
def test_limits_count_over_both_runs(dcrawl_cli, half_done, limit, pages):
    site, _ = half_done(signal.SIGKILL, limit)
    assert len(resume(dcrawl_cli, site)) == pages
    assert len(resume(dcrawl_cli, site, limit)) == pages
    assert site.page_hits() == {}


def test_max_time_counts_over_both_runs(dcrawl_cli, serve):
    site = serve({"*": lambda hit: html(f"{hit.target}0", f"{hit.target}1", delay=0.2)})
    # The time includes the worker's start, and a run that gets no page in it fails.
    dcrawl_cli("crawl", site.url(), "-o", "out.jsonl", "--max-time", "8")
    resume(dcrawl_cli, site)
    assert site.log == []


def test_a_crawl_that_was_killed_on_a_redis_server_is_cleared_away(fleet, real_redis, half_done):
    site, _ = half_done(signal.SIGKILL)
    assert len(resume(fleet, site)) == SIZE
    assert json.loads(fleet("status", "--json").stdout)["crawls"] == []


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        (["-H", "A: b", "--max-pages", "4"], "--max-pages can only be raised, and the crawl has 5"),
        (["-H", "A: b", "--scope", "prefix"], "--scope contradicts the first run"),
        (["-H", "A: b", "http://other.test/"], "other seeds"),
        ([], "--header must be given again"),
    ],
)
def test_what_contradicts_the_first_run_is_refused(dcrawl_cli, serve, options, cause):
    dcrawl_cli("crawl", serve(tree()).url(), "-o", "out.jsonl", "--max-pages", "5", "-H", "A: b")
    before = dcrawl_cli.records("out.jsonl")
    assert cause in dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", *options, code=2).stderr
    assert dcrawl_cli.records("out.jsonl") == before


def test_with_no_first_run_resume_starts_one_if_it_has_a_url(dcrawl_cli, serve):
    assert "nothing to resume" in dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", code=2).stderr
    dcrawl_cli("crawl", serve(tree()).url(), "-o", "out.jsonl", "--resume")
    assert len(dcrawl_cli.records("out.jsonl")) == SIZE


def test_two_runs_cannot_write_one_file(dcrawl_cli, serve):
    site = serve({"/": html(until=threading.Event())})
    dcrawl_cli.start("crawl", site.url(), "-o", "out.jsonl")
    eventually(site.page_hits)
    assert "another dcrawl" in dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", code=1).stderr


def test_an_unrecorded_seed_keeps_its_place_under_max_pages(dcrawl_cli, serve, tmp_path):
    release = threading.Event()
    site = serve({"/a": html("/1", "/2", "/3"), "/b": html(until=release)})
    process = dcrawl_cli.start(
        "crawl", site.url("/a"), site.url("/b"), "--max-pages=4", "-o", "out.jsonl"
    )
    eventually(lambda: site.log and (tmp_path / "out.jsonl").read_text().count("\n") == 3)
    process.kill()
    process.wait()
    release.set()
    assert sorted(resume(dcrawl_cli, site)) == ["/1", "/2", "/a", "/b"]


def test_resuming_an_export_leaves_the_fleets_crawl_alone(fleet, serve):
    fleet("submit", serve(tree()).url(), "--name", "theirs")
    fleet("export", "theirs", "-o", "out.jsonl")
    fleet("crawl", "-o", "out.jsonl", "--resume")
    assert len(fleet.records("out.jsonl")) == SIZE
    assert fleet.status("theirs")["state"] == "running"


def test_ctrl_c_is_heard_while_redis_is_down(fleet, real_redis, serve):
    site = serve({"/": html(until=threading.Event())})
    process = fleet.start("crawl", site.url(), "-o", "out.jsonl")
    eventually(site.page_hits)
    real_redis.kill()
    eventually(lambda: "waiting for it" in process.log.read_text())
    process.send_signal(signal.SIGINT)
    assert process.wait() == 130
    assert "--resume" in process.log.read_text()


def test_a_twin_that_came_in_on_a_detour_is_still_part_of_the_site(dcrawl_cli, serve, tmp_path):
    home, www = "http://site.test/", "http://www.site.test/"
    gate = Answer(status=302, headers={"Location": home, "Set-Cookie": "a=1; Domain=site.test"})
    start = in_turn(moved(f"{www}gate", 302), html(f"{www}a"))
    proxy = serve({home: start, f"{www}gate": gate, f"{www}a": html()})
    dcrawl_cli("crawl", home, "--proxy", proxy.origin, "-o", "out.jsonl")
    lines = (tmp_path / "out.jsonl").read_text().splitlines(keepends=True)
    (tmp_path / "out.jsonl").write_text("".join(lines[:2]))
    dcrawl_cli("crawl", "-o", "out.jsonl", "--resume")
    assert dcrawl_cli.records("out.jsonl")[-1]["url"] == f"{www}a"


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
def test_adjustments_are_kept(fleet, serve, tmp_path, number):
    release = threading.Event()
    site = serve({"/": html("/cart/", "/a", "/b", until=release), "*": html()})
    command = "crawl", site.url(), "-o", "out.jsonl", "--exclude=/b", "--resume"
    process = fleet.start(*command, "--name=x")
    eventually(site.page_hits)
    fleet("adjust", "x", "--exclude=/cart/", "--rate=50")
    metadata = tmp_path / "out.jsonl.dcrawl.json"
    eventually(lambda: number == signal.SIGINT or "/cart/" in metadata.read_text())
    process.send_signal(number)
    process.wait()
    release.set()
    fleet.env.clear()
    fleet(*command)
    assert set(site.page_hits()) == {"/", "/a"}
    assert json.loads(metadata.read_text())["options"]["rate"] == 50


def test_a_restored_crawl_knows_that_it_lacks_the_content(fleet, serve, tmp_path):
    site = serve({"/": Answer("<p>The only copy")})
    for _ in range(2):
        fleet("crawl", site.url(), "--name=x", "--content=text", "-o", "out.jsonl", "--resume")
    assert fleet.status("x")["drained"] == 1
    assert "may hold content" in fleet("export", "x", "-o", "out.jsonl", code=2).stderr
    assert "The only copy" in (tmp_path / "out.jsonl").read_text()


def test_a_cookie_from_a_round_trip_is_fetched_again_and_never_saved(dcrawl_cli, serve, tmp_path):
    def guarded(*links):
        return lambda hit: html(*links) if hit.headers["Cookie"] else moved("/gate", 302)

    gate = Answer(status=302, headers={"Location": "/a", "Set-Cookie": "pass=s3cret"})
    release = threading.Event()
    routes = {"/": html("/a"), "/a": guarded("/b"), "/b": html(until=release), "/gate": gate}
    site = serve(routes)
    process = dcrawl_cli.start("crawl", site.url(), "-o", "out.jsonl")
    eventually(lambda: site.log and (tmp_path / "out.jsonl").read_text().count("\n") == 3)
    process.kill()
    process.wait()
    routes["/b"] = guarded()
    # The site is also away for a moment, as the cookie is asked for.
    routes["/a"] = in_turn(Answer(status=503), moved("/gate", 302), html("/b"))
    dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", "--retries=0")
    assert [record["status"] for record in dcrawl_cli.records("out.jsonl")] == [200, 302, 200, 200]
    assert not any("s3cret" in path.read_text() for path in tmp_path.iterdir())


def test_a_crawl_ends_at_once_if_its_private_redis_dies(dcrawl_cli, serve, start_redis):
    site = serve({"/": html(until=threading.Event())})
    options = "-o", "out.jsonl", "--processes=2", "--on-done=builtins.len"
    with tempfile.TemporaryDirectory(dir="/tmp") as scratch:  # short enough for a socket's path
        dcrawl_cli.env["TMPDIR"] = scratch
        process = dcrawl_cli.start("crawl", site.url(), *options)
        eventually(site.page_hits)
        with redis.Redis(unix_socket_path=str(next(Path(scratch).glob("*/socket")))) as server:
            os.kill(server.info()["process_id"], signal.SIGKILL)
        assert process.wait(60) == 1
    assert "private Redis server has died. To go on: dcrawl crawl" in process.log.read_text()
    assert "Traceback" not in process.log.read_text()


def test_sigterm_leaves_no_draft(dcrawl_cli, tmp_path):
    process = dcrawl_cli.start("export", "/dev/stdin", "-o", "out.jsonl", stdin=subprocess.PIPE)
    eventually(lambda: list(tmp_path.glob(".dcrawl-*")))
    process.terminate()
    assert process.wait() == -signal.SIGTERM
    process.stdin.close()
    assert list(tmp_path.iterdir()) == [process.log]


def test_sitemaps_are_missed_if_robots_txt_fails_with_no_page_left(dcrawl_cli, serve, tmp_path):
    site = serve({"/": html(), "/listed": html()})
    site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    dcrawl_cli("crawl", site.url(), "--sitemaps", "--retries=0", "-o", "out.jsonl")
    result = tmp_path / "out.jsonl"
    result.write_text(result.read_text().splitlines(keepends=True)[0])
    site.routes["/robots.txt"] = Answer(status=500)
    done = dcrawl_cli("crawl", "-o", "out.jsonl", "--resume", "--strict", code=3)
    assert "dcrawl retry out.jsonl" in done.stderr
    del site.routes["/robots.txt"]
    dcrawl_cli("retry", "out.jsonl", "--strict")
    assert dcrawl_cli.records("out.jsonl")[-1]["url"] == site.url("/listed")


def test_a_second_signal_leaves_no_draft(tmp_path):
    program = (
        "import pathlib, signal\n"
        "from dcrawl._cli.signals import Interruption\n"
        "from dcrawl._results.files import replacing\n"
        "Interruption(lambda: print('stopping', flush=True))\n"
        "with replacing(pathlib.Path('out.csv')):\n"
        "    signal.raise_signal(signal.SIGTERM)\n"
        "    signal.raise_signal(signal.SIGTERM)\n"
    )
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True)
    assert done.stdout == b"stopping\n"
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("number", "stand_in"), [(signal.SIGINT, html()), (signal.SIGKILL, Answer(status=404))]
)
def test_a_sitemap_that_has_vanished_is_a_gap(dcrawl_cli, serve, tmp_path, number, stand_in):
    release = threading.Event()
    site = serve({"/": html(), "/listed": html(until=release)})
    sitemap = site.routes["/sitemap.xml"] = plain(site.url("/listed"))
    process = dcrawl_cli.start("crawl", site.url(), "--sitemaps", "--strict", "-o", "out.csv")
    metadata = tmp_path / "out.csv.partial.jsonl.dcrawl.json"
    eventually(lambda: metadata.exists() and "sitemaps_read" in metadata.read_text())
    process.send_signal(number)
    process.wait()
    assert ("--resume --strict" in process.log.read_text()) == (number == signal.SIGINT)
    release.set()

    site.routes["/sitemap.xml"] = stand_in
    assert "vanished: 1" in dcrawl_cli("crawl", "-o", "out.csv", "--resume").stderr
    dcrawl_cli("retry", "out.csv", "--strict", code=3)
    site.routes["/sitemap.xml"] = sitemap
    dcrawl_cli("retry", "out.csv", "--strict")
    assert site.url("/listed") in (tmp_path / "out.csv").read_text()


def test_only_the_file_that_overwrite_was_given_for_is_replaced(dcrawl_cli, serve, tmp_path):
    release, result = threading.Event(), tmp_path / "out.csv"
    site = serve({"/": html(until=release)})
    result.write_text("old")
    process = dcrawl_cli.start("crawl", site.url(), "-o", "out.csv", "--overwrite")
    eventually(site.page_hits)
    process.kill()
    process.wait()
    release.set()

    result.write_text("mine")
    assert "rename it first" in dcrawl_cli("crawl", "-o", "out.csv", "--resume", code=2).stderr
    result.write_text("old")
    dcrawl_cli("crawl", "-o", "out.csv", "--resume")
    assert site.url() in result.read_text()
