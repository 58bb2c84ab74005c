"""`--warc`, from the command line."""

import gzip
import threading

import pytest
from warcio.cli import main as warcio

from dcrawl import Coordinator, Worker
from tests.archive.support import ids_in, names_in, records_in
from tests.support.waiting import eventually
from tests.support.website import Answer, Raw, html, in_turn, moved, plain

IMAGE = bytes(range(256)) * 400


@pytest.mark.parametrize("transport", ["curl", "requests"])
def test_every_response_is_archived(serve, dcrawl_cli, tmp_path, transport):
    home = html("packed", "chunked", "old", "image", "gone", "shaky")
    head = b"HTTP/1.1 200 OK\r\nConnection: close\r\n"
    packed = {"Content-Type": "text/html", "Content-Encoding": "gzip"}
    site = serve(
        {
            "/robots.txt": plain("User-agent: *"),
            "/": home,
            "/packed": Answer(gzip.compress(b"<p>packed"), headers=packed),
            "/chunked": Raw([head, b"Transfer-Encoding: chunked\r\n\r\n2\r\nab\r\n0\r\n\r\n"]),
            "/old": moved("/"),
            "/image": Answer(IMAGE, headers={"Content-Type": "image/png"}),
            "/shaky": in_turn(Raw([head, b"Content-Length: 5\r\n\r\nwh"]), plain("whole")),
        }
    )
    login = ("--user", "me:secret", "-H", "X-Key: secret")
    dcrawl_cli(
        "crawl", site.url(), "--warc", "warc", "-o", "a.jsonl", "--transport", transport, *login
    )

    folder = tmp_path / "warc"
    whole = {
        record.fields["WARC-Target-URI"].removeprefix(site.origin): record
        for record in records_in(folder)
        if "WARC-Truncated" not in record.fields
    }
    assert {path: record.content for path, record in whole.items()} == {
        "/robots.txt": b"User-agent: *",
        "/": home.body.encode(),
        "/packed": b"<p>packed",
        "/chunked": b"ab",
        "/old": b"",
        "/image": IMAGE,
        "/gone": b"missing",
        "/shaky": b"whole",
    }
    assert {page["url"]: page["warc_id"] for page in dcrawl_cli.records("a.jsonl")} == {
        site.url(path): record.fields["WARC-Record-ID"]
        for path, record in whole.items()
        if path != "/robots.txt"
    }
    assert len(records_in(folder, "request")) == len(site.log)
    [name] = names_in(folder)
    everything = gzip.decompress((folder / name).read_bytes())
    assert b"secret" not in everything
    assert site.log[0].headers["Authorization"].encode() not in everything
    with pytest.raises(SystemExit, match=r"^0$"):
        warcio(["check", str(folder / name)])


@pytest.mark.parametrize("location", ["folder", "bucket"], indirect=True)
def test_a_killed_worker_leaves_no_record_without_its_body(serve, fleet, location):
    paths = [f"/{number}" for number in range(30)]
    released = threading.Event()
    pages = {path: html(title=path, until=released if path == "/20" else None) for path in paths}
    site = serve({"/": html(*paths), **pages})
    fleet("submit", site.url(), "--name", "docs", "--warc", location, "--timeout", 600)
    victim = fleet.start("worker", "--lease-timeout", 2)
    eventually(lambda: site.page_hits()["/20"])

    victim.kill()
    victim.wait()
    assert ids_in(location)
    released.set()
    fleet("worker", "--burst")

    fleet("export", "docs", "-o", "a.jsonl")
    bodies = {record.fields["WARC-Record-ID"]: record.content for record in records_in(location)}
    assert {page["url"]: bodies[page["warc_id"]] for page in fleet.records("a.jsonl")} == {
        site.url(path): answer.body.encode() for path, answer in site.routes.items()
    }


def test_a_location_that_cannot_be_written_is_refused_before_any_request(serve, dcrawl_cli):
    site = serve({"/": html()})
    done = dcrawl_cli("crawl", site.url(), "--warc", f"{__file__}/warc", code=1)
    assert f"cannot archive to {__file__}/warc: Not a directory" in done.stderr
    assert site.log == []


@pytest.mark.parametrize("redis_client", ["redis-server"], indirect=True)
def test_a_worker_holds_back_until_the_location_can_be_written(serve, redis_client, tmp_path):
    site = serve({"/": html()})
    folder = tmp_path / "warc"
    folder.write_text("in the way")
    crawl = Coordinator(redis_client).submit(site.url(), warc=folder)
    worker = threading.Thread(target=Worker(redis_client).run, kwargs={"burst": True}, daemon=True)
    worker.start()
    eventually(lambda: crawl.status().limited_by == "archive")
    assert site.log == []

    folder.unlink()
    worker.join()
    [page] = crawl.pages()
    assert page.warc_id in ids_in(folder)
