"""`dcrawl crawl` and `dcrawl demo`, which need no Redis."""

import json
import os
import pty
import re
import socket
import subprocess
import threading

import pytest

from dcrawl import Coordinator, Worker, __version__
from dcrawl._results.metadata import Metadata
from tests.support.commands import records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, html, moved, plain

SMALL = {"/": html("/a", "/b"), "/a": html("/"), "/b": html("/gone")}
PROGRESS = re.compile(r"[\d,]+ pages?, [\d,.]+/s, ")


@pytest.fixture
def closed_port():
    """It refuses connections, and is held so that no other test's server can be given it."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield held.getsockname()[1]


def test_records_go_to_standard_output_and_the_summary_to_standard_error(dcrawl_cli, serve):
    done = dcrawl_cli("crawl", serve(SMALL).origin.removeprefix("http://"))
    assert sorted(record["status"] for record in records_in(done.stdout)) == [200, 200, 200, 404]
    assert "3 OK, 1 broken (404: 1)" in done.stderr
    assert done.stderr.endswith("The site was crawled completely.\n")


def test_the_demo_needs_no_network_and_no_proxy(dcrawl_cli, closed_port):
    dcrawl_cli.env["http_proxy"] = f"http://127.0.0.1:{closed_port}"
    done = dcrawl_cli("demo")
    assert len(records_in(done.stdout)) == 9
    assert "was crawled completely" in done.stderr


def test_version(dcrawl_cli):
    assert dcrawl_cli("--version").stdout == f"dcrawl {__version__}\n"


@pytest.mark.parametrize(
    ("routes", "options", "code", "why"),
    [
        (SMALL, ["--max-pages", "2"], 0, "--max-pages kept out 1 URL"),
        (SMALL, ["--max-depth", "0"], 0, "--max-depth kept out 2 URLs"),
        ({"/": html("/a", "/b"), "*": Answer(status=403)}, [], 0, "it refused 2 of 3 URLs"),
        ({"/": Answer(status=403)}, [], 1, "answered 403"),
        ({"/": moved("http://other.test/")}, [], 0, "crawl http://other.test/ instead"),
        ({"/robots.txt": plain("User-agent: *\nDisallow: /")}, [], 1, "robots.txt forbids"),
        ({"/robots.txt": Answer(status=500)}, [], 1, "robots.txt answered 500"),
    ],
)
def test_the_summary_says_why_a_crawl_is_not_complete(
    dcrawl_cli, serve, routes, options, code, why
):
    done = dcrawl_cli("crawl", serve(routes).url(), "--retries", "0", *options, code=code)
    assert "not crawled completely" in done.stderr
    assert why in done.stderr


@pytest.mark.parametrize(
    ("answer", "remark"),
    [
        (Answer(status=500), "the server failed on 1 URL: run `dcrawl retry out.csv`"),
        (html(*"x" * 500), "(too_large: 1): crawl with a higher --max-bytes"),  # past --max-bytes
    ],
)
def test_a_url_that_fails_makes_its_site_partial(dcrawl_cli, serve, tmp_path, answer, remark):
    options = "--retries", "0", "--max-bytes", "1000", "-o", "out.csv", "--resume"
    seed = serve(SMALL | {"/a": answer}).url()
    for _ in range(2):  # the second run has only the companion to go by
        said = dcrawl_cli("crawl", seed, *options, "--strict", code=3).stderr
        assert "The site was not crawled completely" in said
        assert said.endswith(f"{remark}.\n")
    assert ("too_large" in said) == (answer.status == 200)
    assert [site.verdict for site in Metadata.read(tmp_path / "out.csv").sites] == ["partial"]


@pytest.mark.parametrize(
    ("others", "verdict", "ending"),
    [
        (Answer(status=500), "partial", "127.0.0.2: the server failed on 2 URLs"),
        (Answer(status=403), "blocked", "Not every site was crawled completely: 1 site was block"),
    ],
)
def test_the_summary_of_a_fleet_goes_by_the_verdicts(
    fleet, real_redis, serve, others, verdict, ending
):
    routes = {"/": html("/a", "/b"), "/a": others, "/b": others}
    seeds = serve(SMALL).url(), serve(routes, address="127.0.0.2").url()
    crawl = Coordinator(real_redis.url).submit(seeds, name="two", retries=0)
    Worker(real_redis.url).run(burst=True)
    assert [site.verdict for site in crawl.sites()] == ["complete", verdict]
    assert ending in fleet("wait", "two").stderr
    assert ending in fleet("status", "two", "--watch").stderr
    assert "`dcrawl retry two`" in fleet("wait", "two", "--strict", code=3).stderr
    assert f"1 complete, 1 {verdict}" in fleet("status", "two").stdout


def test_a_result_is_overwritten_only_when_asked(dcrawl_cli, serve, tmp_path, closed_port):
    site = serve(SMALL)
    (tmp_path / "out.jsonl").write_text("precious\n")
    assert "--overwrite" in dcrawl_cli("crawl", site.url(), "-o", "out.jsonl", code=2).stderr
    unreachable = f"redis://127.0.0.1:{closed_port}"
    dcrawl_cli(
        "crawl", site.url(), "-o", "out.jsonl", "--overwrite", "--redis", unreachable, code=1
    )
    assert ((tmp_path / "out.jsonl").read_text(), site.log) == ("precious\n", [])
    dcrawl_cli("crawl", site.url(), "-o", "out.jsonl", "--overwrite")
    assert len(dcrawl_cli.records("out.jsonl")) == 4


def test_the_companion_has_the_options_and_skips_but_no_secret(dcrawl_cli, serve, tmp_path):
    options = "-H", "X-Key: secret", "--max-depth", "0", "-o", "out.jsonl"
    dcrawl_cli("crawl", serve(SMALL).url(), *options)
    text = (tmp_path / "out.jsonl.dcrawl.json").read_text()
    companion = json.loads(text)
    assert (companion["format"], companion["options"]["max_depth"]) == (1, 0)
    assert companion["status"]["skipped"] == {"max_depth": 2}
    assert "X-Key" not in text


def test_a_reader_that_has_seen_enough_ends_an_endless_crawl_quietly(dcrawl_cli, serve):
    site = serve({"*": lambda hit: html(f"{hit.target}0", f"{hit.target}1")})
    process = dcrawl_cli.start("crawl", site.url(), stdout=subprocess.PIPE)
    process.stdout.readline()
    process.stdout.close()
    assert process.wait() == 0
    assert all(map(PROGRESS.match, process.log.read_text().splitlines()))


def test_a_terminal_gets_live_progress_and_no_raw_control_character(dcrawl_cli, serve):
    release = threading.Event()
    hostile = html("/slow", title="\x1b[31m\u009b31m")
    site = serve({"/": hostile, "/slow": html(until=release)})
    screen, terminal = pty.openpty()
    dcrawl_cli.env["TERM"] = "xterm"
    process = dcrawl_cli.start("crawl", site.url(), stdout=terminal, stderr=terminal)
    shown = b""
    while b"0 queued, 1 in flight, 0 errors" not in shown or b"1 page," not in shown:
        shown += os.read(screen, 4096)
    release.set()
    while b"completely" not in shown:
        shown += os.read(screen, 4096)
    assert process.wait() == 0
    os.close(screen)
    os.close(terminal)
    assert b"\x1b[31m" not in shown
    assert "\u009b".encode() not in shown


def test_elsewhere_progress_is_a_plain_line(dcrawl_cli, serve):
    process = dcrawl_cli.start("crawl", serve({"/": html(until=threading.Event())}).url())
    # On a busy machine, an earlier line may find the seed still queued.
    expected = b"0 pages, 0.0/s, 0 queued, 1 in flight, 0 errors\n"
    eventually(lambda: expected in process.log.read_bytes())
    lines = process.log.read_bytes().decode().removesuffix("\n").split("\n")
    assert all(PROGRESS.match(line) and line.isprintable() for line in lines)


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        ("crawl", 2, "no URL"),
        ("crawl http://[broken", 2, "not a valid http or https URL"),
        ("crawl ftp://ann:hunter2@site.test/", 2, "not a valid http or https URL"),
        ("crawl SITE --max-pages -1", 2, "--max-pages must be a whole number, 1 or more, not -1"),
        ("crawl SITE --max-pages many", 2, "'--max-pages'"),
        ("crawl SITE --slots 0", 2, "--slots must be"),
        ("crawl SITE -H hunter2", 2, "--header must have the form"),
        ("crawl SITE --user hunter2", 2, "--user must have the form USER:PASSWORD"),
        ("crawl SITE --cookies missing.txt -o out.jsonl", 2, "cannot read missing.txt"),
        ("crawl SITE --cacert /dev/null", 2, "--cacert must hold"),
        ("crawl -i /dev/null", 2, "there is no URL in"),
        ("crawl SITE --include a{99999999999999999999}", 2, "not a regular expression"),
        ("crawl SITE --name kept", 2, "--name needs a Redis"),
        ("status --redis DOWN?colour=red", 2, "is not a Redis URL"),
        ("status DOWN --redis DOWN", 1, "no crawl is named"),
        ("status --redis CLUSTER", 1, "cannot reach Redis"),
        ("crawl SITE --frobnicate", 2, "no such option"),
        (
            "crawl SITE -o no/such/folder.jsonl",
            1,
            "cannot write no/such/folder.jsonl: no such file",
        ),
        ("crawl SITE -o .", 1, "is a directory"),
        ("crawl SITE -o /dev/full", 1, "no space left"),
        ("crawl SITE -o out.jsonl --redis DOWN", 1, "cannot reach Redis"),
        ("submit SITE --redis DOWN", 1, "cannot reach Redis at redis://:***@127.0.0.1"),
        ("worker --redis DOWN", 1, "cannot reach Redis"),
        ("worker --processes 2 --redis DOWN", 1, "cannot reach Redis"),
        ("wait name --redis DOWN", 1, "cannot reach Redis"),
        ("status --redis DOWN", 1, "cannot reach Redis"),
        ("status name DOWN", 2, "unexpected extra argument"),
        ("status --redis http://ann:hunter2@host.test", 2, "is not a Redis URL"),
        ("export missing.jsonl", 2, "there is no file"),
    ],
)
def test_bad_input_gets_one_line_and_leaves_no_file(
    dcrawl_cli, serve, tmp_path, closed_port, arguments, code, cause
):
    arguments = arguments.replace("SITE", serve(SMALL).url())
    arguments = arguments.replace("CLUSTER", f"redis+cluster://:hunter2@127.0.0.1:{closed_port}")
    arguments = arguments.replace("DOWN", f"redis://:hunter2@127.0.0.1:{closed_port}")
    [line] = dcrawl_cli(*arguments.split(), code=code).stderr.splitlines()
    assert cause in line
    assert "hunter2" not in line
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("source", ["seeds.csv", "-"])
def test_a_seed_list_is_crawled_and_its_bad_line_named(dcrawl_cli, serve, tmp_path, source):
    site = serve(SMALL)
    text = f"Name;URL\r\nA;{site.url('/a')}\r\nB;http://[broken\r\n"
    (tmp_path / "seeds.csv").write_text(text, encoding="utf-16")
    with (tmp_path / "seeds.csv").open("rb") as file:
        done = dcrawl_cli("crawl", "-i", source, "--max-depth", "0", stdin=file)
    assert site.page_hits() == {"/a": 1}
    assert "line 3" in done.stderr


def test_url_column_chooses_between_two_columns_of_urls(dcrawl_cli, serve, tmp_path):
    site = serve(SMALL)
    (tmp_path / "seeds.csv").write_text(f"Old,New\n{site.url()},{site.url('/a')}\n")
    crawl = ("crawl", "-i", "seeds.csv", "--max-depth", "0")
    assert "--url-column: 'Old' (1), 'New' (2)" in dcrawl_cli(*crawl, code=2).stderr
    dcrawl_cli(*crawl, "--url-column", "New")
    assert site.page_hits() == {"/a": 1}


def test_an_endless_row_of_next_links_is_flagged_with_what_would_stop_it(dcrawl_cli, serve):
    site = serve({"*": lambda hit: html(f"/?page={len(site.log)}")})
    process = dcrawl_cli.start("crawl", site.url(), "-o", "out.jsonl")
    eventually(lambda: "--max-depth" in process.log.read_text())
