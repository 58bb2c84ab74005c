import pytest

from dcrawl import DcrawlError
from dcrawl._cli.getting import print_page
from dcrawl._transport import addresses
from tests.support.pdf import IMAGE, line, pdf
from tests.support.website import Answer, moved, plain

TIDES = Answer(
    '<title>T</title><meta name="author" content="Ann"><h1>Tides\x1b</h1><a href=/a>a</a>'
)
SHELL = Answer('<!doctype html><div id="root"></div><script src="/app.js"></script>')
WALL = Answer(status=403, headers={"Content-Type": "text/html", "cf-mitigated": "challenge"})


def as_pdf(*pages):
    return Answer(pdf(*pages), headers={"Content-Type": "application/pdf"})


def test_it_prints_the_page_and_nothing_else(dcrawl_cli, serve):
    site = serve({"/": TIDES})
    done = dcrawl_cli("get", site.url())
    assert (done.stdout, done.stderr) == (f"# Tides\n\n[a]({site.url('/a')})\n", "")
    assert [hit.target for hit in site.log] == ["/robots.txt", "/"]


def test_metadata_is_front_matter(dcrawl_cli, serve):
    site = serve({"/": TIDES})
    done = dcrawl_cli("get", site.url(), "--metadata", "--content", "text")
    assert (
        done.stdout == f'---\nurl: "{site.url()}"\ntitle: "T"\nauthor: "Ann"\n---\n\nTides\n\na\n'
    )


def test_it_follows_redirects_and_keeps_the_login_from_other_hosts(dcrawl_cli, serve):
    forward = Answer('<meta http-equiv="refresh" content="0; url=/new">Redirecting')
    other = serve({"/": forward, "/new": TIDES}, address="127.0.0.2")
    site = serve({"/": moved("/on"), "/on": moved(other.url())})
    assert dcrawl_cli("get", site.url(), "-u", "a:b", "-H", "X-Key: 1").stdout.startswith("# Tides")
    assert all(hit.headers["Authorization"] and hit.headers["X-Key"] for hit in site.log)
    assert not any(hit.headers["Authorization"] or hit.headers["X-Key"] for hit in other.log)


def forwarding(url, seconds=0):
    return Answer(f'<meta http-equiv="refresh" content="{seconds}; url={url}">Wait')


def test_it_follows_a_refresh_to_another_host_but_not_a_late_one(dcrawl_cli, serve):
    header = Answer("Moved", headers={"Content-Type": "text/html", "Refresh": "5; url=/new"})
    other = serve({"/": header, "/new": forwarding("/login", 900)}, address="127.0.0.2")
    site = serve({"/": forwarding(other.url())})
    assert dcrawl_cli("get", site.url(), "-u", "a:b").stdout == "Wait\n"
    assert list(other.page_hits()) == ["/", "/new"]
    assert not any(hit.headers["Authorization"] for hit in other.log)


def test_a_public_site_cannot_forward_to_a_private_address(serve, monkeypatch):
    other = serve({"/": TIDES}, address="127.0.0.2")
    site = serve({"/": forwarding(other.url())})
    monkeypatch.setattr(addresses, "is_public", lambda address: address == "127.0.0.1")
    with pytest.raises(DcrawlError, match="private"):
        print_page(site.url(), {})
    assert not other.log


def test_a_pdf_that_was_read_in_part_is_printed_with_a_warning(dcrawl_cli, serve):
    site = serve({"/": as_pdf(line("Ebb"), IMAGE, line("Flood"))})
    done = dcrawl_cli("get", site.url(), code=3)
    assert done.stdout == "Ebb\n\nFlood\n"
    assert "read only in part" in done.stderr


@pytest.mark.parametrize(
    ("routes", "words"),
    [
        ({"/": Answer("<p>No such page", status=404)}, "answered 404"),
        ({"/": Answer(status=429, headers={"Retry-After": "200"})}, "asks to try again in"),
        ({"/": SHELL}, "add --render auto"),
        ({"/": WALL}, "have the site allow this crawler"),
        ({"/": moved("/a"), "/a": moved("/")}, "redirects in a loop"),
        ({"/robots.txt": plain("User-agent: *\nDisallow: /")}, "--ignore-robots"),
        ({"/": Answer(headers={"Content-Type": "image/png"})}, "is image/png"),
        ({"/": as_pdf(IMAGE)}, "needs OCR"),
    ],
)
def test_a_failure_is_one_line_and_prints_no_content(dcrawl_cli, serve, routes, words):
    done = dcrawl_cli("get", serve(routes).url(), code=1)
    [message] = done.stderr.splitlines()
    assert words in message
    assert done.stdout == ""
