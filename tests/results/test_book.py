import random
import re

import pytest

from dcrawl._model.errors import InvalidInput
from dcrawl._model.options import Options
from dcrawl._model.page import Page, PageMetadata
from dcrawl._model.status import Status
from dcrawl._results.export import write
from dcrawl._results.formats.records import Records
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Format, Target
from tests.support.website import Answer

ORIGIN = "https://a.example"


def page(path, links="", origin=ORIGIN, **fields):
    defaults = {"status": 200, "title": path, "markdown": f"Text of {path}.", "encoding": "utf-8"}
    defaults |= {"parent": None if path == "/" else origin + "/", "site": origin[8:]}
    return Page(origin + path, links=[origin + link for link in links.split()], **defaults | fields)


@pytest.fixture
def written(tmp_path):
    def export(pages, name="all.md", metadata=None):
        """Return the file, which must not depend on the order of the records."""
        texts = set()
        for records in pages, pages[::-1], random.Random(1).sample(pages, len(pages)):
            write(Records(lambda _, r=records: iter([r]), metadata), Target.of(tmp_path / name))
            texts.add((tmp_path / name).read_text())
        [text] = texts
        return text

    return export


def order(text):
    return " ".join(re.findall(rf"(?m)^Source: (?:{ORIGIN})?(\S+)", text))


def test_sections_keep_their_pages_whoever_else_mentions_them(written):
    menu = "/ /z/ /b/"
    pages = [page("/", f"{menu} /b/2"), page("/z/", f"{menu} /b/1 /z/2 /z/1")]
    pages += [page("/b/", f"{menu} /b/1 /b/2"), page("/orphan")]
    pages += [page(path, menu) for path in ("/z/1", "/z/2", "/b/1", "/b/2")]
    assert order(written(pages)) == "/ /z/ /z/2 /z/1 /b/ /b/1 /b/2 /orphan"


def test_the_menu_counts_for_more_than_a_mention_before_it(written):
    menu = "/ /c /a /d /b"
    pages = [page("/", f"/b {menu}"), *(page(path, menu) for path in menu.split()[1:])]
    assert order(written(pages)) == menu


def test_pages_that_name_the_next_one_come_in_that_order_also_in_a_ring(written):
    pages = [page("/", "/index /a /b /c"), page("/index")]
    pages += [page(f"/{one}", next_page=f"{ORIGIN}/{other}") for one, other in ("ac", "cb", "ba")]
    assert order(written(pages)) == "/ /a /c /b /index"


def test_each_page_comes_once_in_the_place_of_its_first_link(written):
    pages = [
        page("/", "/old /b?x /gone /stub /loop /a /b /c"),
        page("/old", status=301, redirect_to=f"{ORIGIN}/c", markdown=None),
        page("/loop", status=301, redirect_to=f"{ORIGIN}/loop", markdown=None),
        page("/stub", refresh_to=f"{ORIGIN}/a"),
        page("/gone", status=404),
        page("/index.html", title="/", markdown="Text of /."),
        page("/b?x", content_hash="1"),
        page("/b", content_hash="1"),
        page("/a", content_hash="2", rendered=True),
        page("/c", content_hash="2", rendered=True),
    ]
    assert order(written(pages)) == "/ /c /b /a"


def test_a_page_has_its_title_once_and_as_text(written):
    pages = [
        page("/", "/a", title="Tides", markdown="# Tides\n\nHigh."),
        page("/a", title="<i>\x1b"),
    ]
    assert written(pages, "llms-full.txt") == (
        f"# Tides\n\nSource: {ORIGIN}/\n\nHigh.\n\n---\n\n"
        f"# \\<i>\ufffd\n\nSource: {ORIGIN}/a\n\nText of /a.\n"
    )


@pytest.mark.parametrize(("headline", "count"), [("Tides", 1), ("Sea docs", 1), ("Tide", 2)])
def test_a_headline_that_the_title_holds_is_not_repeated(written, headline, count):
    text = written([page("/", title="Tides | Sea docs", markdown=f"# {headline}\n\nHigh.")])
    assert text.count("# ") == count
    assert text.endswith("\n\nHigh.\n")


def test_the_index(written):
    pages = [page("/", "/g/ /a(1)", title="Tides", metadata=PageMetadata("All about\ntides"))]
    pages += [page("/g/", "/g/1", title="Optional"), page("/g/1", markdown="# A\n\nSee [b](c).")]
    assert written([*pages, page("/a(1)", title="[x]", markdown=None)], "llms.txt") == (
        f"# Tides\n\n> All about tides\n\n## Pages\n\n- [Tides]({ORIGIN}/): All about tides\n\n"
        f"## Optional (2)\n\n- [Optional]({ORIGIN}/g/): Text of /g/.\n"
        f"- [/g/1]({ORIGIN}/g/1): See b.\n\n## Pages (2)\n\n- [(x)]({ORIGIN}/a%281%29)\n"
    )


def test_sites_come_in_the_order_of_their_seeds(written):
    other = "https://z.example"
    pages = [page("/", "/a"), page("/a"), page("/", origin=other)]
    metadata = Metadata.of([f"{other}/", f"{ORIGIN}/"], Options())
    assert order(written(pages, metadata=metadata)) == f"{other}/ / /a"
    assert re.findall("## (.*)", written(pages, "llms.txt", metadata)) == ["z.example", "a.example"]


@pytest.mark.parametrize("name", ["all.md", "llms.txt"])
@pytest.mark.parametrize(
    ("verdict", "finished", "warns"),
    [("complete", 1, False), ("cut", 1, True), ("complete", 2, True)],
)
def test_an_incomplete_file_says_so(written, name, verdict, finished, warns):
    status = Status(name="a", id="1", state="done", finished=finished, verdicts={verdict: 1})
    text = written([page("/")], name, Metadata.of([f"{ORIGIN}/"], Options(), status))
    assert ("This file is incomplete." in text) == warns


def test_records_without_markdown_are_refused(written, tmp_path):
    with pytest.raises(InvalidInput, match="--content markdown"):
        written([page("/", markdown=None)])
    assert list(tmp_path.iterdir()) == []


def test_other_text_files_are_lists_of_urls(tmp_path):
    assert Target.of(tmp_path / "my-llms.txt").format is Format.URLS


def test_a_crawl_needs_no_content_option(dcrawl_cli, serve):
    home = Answer('<link rel="next" href="/b"><nav><a href="/a">A</a></nav><p>Home')
    site = serve({"/": home, "/a": Answer("<p>Ebb"), "/b": Answer("<p>Flood")})
    dcrawl_cli("crawl", site.url(), "-o", "all.md")
    text = (dcrawl_cli.folder / "all.md").read_text()
    assert re.findall("Home|Ebb|Flood", text) == ["Home", "Flood", "Ebb"]
