"""With --content, `diff` and a folder's update go by the content, and agree."""

import json
import logging
import random

import pytest
from msgspec.structs import replace

from dcrawl import InvalidInput
from dcrawl._analysis.diff import compare
from dcrawl._analysis.diff.lines import hunks
from dcrawl._analysis.diff.patches import compare_with_patches
from dcrawl._frontier.cursor import RecordCursor
from dcrawl._model.options import Options
from dcrawl._results import export
from dcrawl._results.target import Folder
from dcrawl._web import changes
from dcrawl._web.changes import changed_parts
from dcrawl._web.content_hash import without_noise
from tests.content.support import PROSE
from tests.explain.support import crawled, page, result
from tests.support.pdf import line, pdf
from tests.support.website import Answer

PAGE = """<title>{title}</title><meta name=description content="{description}">
<meta property=article:modified_time content="2026-03-02T{clock}Z">
<nav><a href=/>Home</a><a href=https://other.test/{menu}>{menu}</a></nav>
<main><h1>Tides</h1><p>{prose} See <a href="https://other.test/{target}?x=1&utm={utm}#a">this</a>,
<a href="https://other.test/b;jsessionid={session}">that</a> and
<a href="https://other.test/c?sid={session}">more</a>.</p><img src=/{image}.png alt=Chart>
<pre>if high:\n{indent}swim()</pre><p>It costs <b>{price}</b>. {prose}</p></main>
<footer>Served at {clock}</footer>"""
USUAL = {"title": "Tides", "description": "Of tides", "clock": "08:00:00", "menu": "shop"}
USUAL |= {"prose": PROSE, "target": "a", "utm": "1", "session": "a1" * 16, "image": "one"}
USUAL |= {"indent": "  ", "price": "5"}
NOISE = {"clock": "09:30:17", "menu": "blog", "utm": "2", "session": "b2" * 16}
CHANGES = {
    "/noise": ({}, None),
    "/image": ({"image": "two"}, "content"),
    "/target": ({"target": "z"}, "content"),
    "/indent": ({"indent": "    "}, "content"),
    "/price": ({"price": "6"}, "extracted, content"),
    "/title": ({"title": "Ebb"}, "title"),
    "/description": ({"description": "Of ebb"}, "metadata"),
}


@pytest.fixture
def site(serve):
    site = serve({"*": lambda hit: site.answers.get(hit.target, Answer(status=404))})

    def crawl(pages, **options):
        site.answers = {
            path: Answer(PAGE.format(**USUAL | fields)) if isinstance(fields, dict) else fields
            for path, fields in pages.items()
        }
        return crawled([site.url(path) for path in pages], **{"ignore_param": "utm"} | options)

    site.crawl = crawl
    return site


def update(folder, source):
    """Export into the folder, and return the names of the files that differ afterwards."""
    before = {path: path.read_bytes() for path in folder.glob("127*/*")}
    export.export_to(source, Folder(folder))
    return {f"/{path.stem}" for path, text in before.items() if path.read_bytes() != text}


def details(found):
    return {"/" + url.rpartition("/")[2]: what for url, what in found.details.items()}


def patches(old, new):
    with compare_with_patches(old, new) as (_, found):
        return {"/" + url.rpartition("/")[2]: lines for url, lines in found}


def edits(lines):
    return [text for text in lines[2:] if text[0] in "+-"]


@pytest.mark.parametrize("kind", ["markdown", "text", "html"])
def test_diff_the_folder_and_the_patch_agree(site, tmp_path, caplog, kind):
    options = {"content": kind, "metadata": True, "extract": "price=b"}
    old = site.crawl({path: {} for path in CHANGES}, **options)
    new = site.crawl({path: NOISE | edit for path, (edit, _) in CHANGES.items()}, **options)
    expected = {path: what for path, (_, what) in CHANGES.items() if what}
    found = compare(old, new)
    assert (details(found), found.unchanged, found.notes) == (expected, 1, [])

    update(tmp_path, old)
    with caplog.at_level(logging.INFO, "dcrawl"):
        assert update(tmp_path, new) == expected.keys()
    assert "6 changed" in caplog.text
    assert update(tmp_path, new) == set()

    shown = patches(old, new)
    assert shown.keys() == expected.keys()
    assert edits(shown["/title"]) == ['-title: "Tides"', '+title: "Ebb"']
    assert any(text.startswith("+    swim()") for text in shown["/indent"])


def test_results_with_different_formats_or_drained_content_are_compared(site):
    old = site.crawl({"/a": {}, "/b": {}}, content="text")
    new = site.crawl({"/a": NOISE, "/b": {"image": "two"}}, content="html")
    with pytest.raises(InvalidInput, match=r"one format, but .* has text, and .* has html"):
        patches(old, new)
    cursor = RecordCursor(old.crawl.frontier("127.0.0.1"), follows=False, content=True)
    cursor.read()
    cursor.drain(old.crawl.entry.limits())
    assert details(compare(old, new)) == {"/b": "content"}
    with pytest.raises(InvalidInput, match="/b, which has been drained"):
        patches(old, new)


def test_a_document_is_compared_by_its_text(site):
    def document(text, stamp):
        return Answer(pdf(line(text), trailer=stamp), headers={"Content-Type": "application/pdf"})

    options = {"content": "markdown", "documents": True}
    old = site.crawl({"/a": document("Ebb", b""), "/b": document("Ebb", b"")}, **options)
    new = site.crawl({"/a": document("Ebb", b"/Day 2"), "/b": document("Flow", b"")}, **options)
    assert details(compare(old, new)) == {"/b": "content"}


def test_the_same_pdf_has_not_changed_however_it_was_read():
    old = {"method": "m", "file": "1", "content": "a"}
    assert changed_parts(old, old | {"content": "b"}) == []
    assert changed_parts(old, old | {"content": "b", "file": "2"}) == ["content"]


def test_against_a_crawl_without_content_the_whole_page_counts(site):
    old = site.crawl({"/a": {}, "/b": {}})
    new = site.crawl({"/a": {}, "/b": {"price": "6"}}, content="markdown")
    found = compare(old, new)
    assert details(found) == {"/b": "text"}
    assert "crawled without --content, so the whole page was compared" in found.notes[0]
    with pytest.raises(InvalidInput, match="--patch needs content, and"):
        patches(old, new)


def test_another_selector_is_not_the_sites_change(site, tmp_path, caplog):
    old = site.crawl({"/a": {}, "/b": {}}, content="markdown")
    new = site.crawl({"/a": {}, "/b": {"price": "6"}}, content="markdown", content_drop="pre")
    found = compare(old, new)
    assert details(found) == {"/b": "text"}
    assert "another --content-drop" in found.notes[-1]
    update(tmp_path, old)
    with caplog.at_level(logging.INFO, "dcrawl"):
        assert update(tmp_path, new) == {"/a", "/b"}
    assert "2 rewritten" in caplog.text
    assert "2 changed" not in caplog.text


def test_another_version_of_dcrawl_is_not_the_sites_change(site, tmp_path, caplog):
    new = site.crawl({"/a": {}}, content="markdown")
    records = [replace(p, hashes=None, markdown="Tides") for b in new.batches() for p in b]
    old = result(tmp_path / "old.jsonl", records, content="markdown", ignore_param="utm")
    found = compare(old, new)
    assert (found.changed, found.unchanged) == ([], 1)
    assert "different versions of dcrawl" in found.notes[0]
    update(tmp_path / "out", old)
    assert update(tmp_path / "out", new) == {"/a"}
    assert "their pages may not have changed" in caplog.text


def test_the_same_markdown_is_no_change_whichever_version_took_it(site, tmp_path):
    first = site.crawl({"/a": {}}, content="markdown")
    records = [replace(page, hashes=None) for batch in first.batches() for page in batch]
    old = result(tmp_path / "old.jsonl", records, content="markdown", ignore_param="utm")
    found = compare(old, site.crawl({"/a": NOISE}, content="markdown"))
    assert (found.changed, found.unchanged, found.notes) == ([], 1, [])


def test_a_crawl_in_redis_without_hashes_is_compared_by_its_markdown(site, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr("dcrawl._worker.extensions.content.hashes_of", lambda *_: None)
        old = site.crawl({"/a": {}}, content="markdown")
    found = compare(old, site.crawl({"/a": NOISE}, content="markdown"))
    assert (found.changed, found.unchanged, found.notes) == ([], 1, [])


def test_the_method_follows_the_extractors_code(monkeypatch, tmp_path):
    assert all(any(changes._PACKAGE.glob(pattern)) for pattern in changes._EXTRACTOR)
    monkeypatch.setattr(changes, "_PACKAGE", tmp_path)
    monkeypatch.setattr(changes, "_extractor", changes._extractor.__wrapped__)
    (tmp_path / "_content").mkdir()
    methods = []
    for name in "_content/tables.py", "_version.py", "_content/model.json":
        (tmp_path / name).write_text("new")
        methods.append(changes.method_of(Options()))
    assert methods[0] == methods[1] != methods[2]


def test_reused_content_keeps_the_method_that_took_it(site, tmp_path, monkeypatch):
    tagged = {"Content-Type": "text/html", "ETag": '"1"'}
    first = site.crawl({"/a": Answer("<p>Ebb", headers=tagged)}, content="markdown")
    [[record]] = filter(None, first.batches())
    old = result(tmp_path / "old.jsonl", [record], content="markdown", ignore_param="utm")
    monkeypatch.setattr("dcrawl._worker.extensions.content.method_of", lambda _: "a newer one")
    new = site.crawl({"/a": Answer(status=304)}, content="markdown", since=old.path)
    [[reused]] = filter(None, new.batches())
    assert (reused.not_modified, reused.hashes) == (True, record.hashes)


@pytest.mark.parametrize(
    ("text", "tidied"),
    [
        ("[a](https://a.test/x_(y)?utm=1&b=2#c).", "[a](https://a.test/x_(y)?b=2#c)."),
        ('<a href="https://a.test/?b=2&amp;utm=1">', '<a href="https://a.test/?b=2">'),
        (f"[a](https://a.test/(S({'a' * 24}))/x)", "[a](https://a.test/x)"),
        ("[https://a.test/?utm=1](https://a.test/b)", "[https://a.test/](https://a.test/b)"),
        ("/cdn-cgi/l/email-protection#016041)", "/cdn-cgi/l/email-protection#6140)"),
        ("/cdn-cgi/l/email-protection#107150)", "/cdn-cgi/l/email-protection#6140)"),
        ("https://a.test/?utm=1を見る", "https://a.test/を見る"),
    ],
)
def test_only_the_noise_is_taken_out_of_a_text(text, tidied):
    assert without_noise(text, ["utm"]) == tidied


def applied(old, patch):
    new, place = [], 0
    for text in patch:
        if text.startswith("@@"):
            start, length = map(int, text.split()[1][1:].split(","))
            start -= length > 0
            new, place = new + old[place:start], start
            continue
        if text[0] != "+":
            assert old[place] == text[1:]
            place += 1
        if text[0] != "-":
            new.append(text[1:])
    return new + old[place:]


def test_a_patch_turns_the_old_lines_into_the_new():
    chance = random.Random(1)
    for _ in range(500):
        letters = "abcdefghijklmnop"[: chance.randint(1, 16)]
        old, new = (chance.choices(letters, k=chance.randint(0, 30)) for _ in range(2))
        assert applied(old, hunks(old, new, old, new)) == new


def test_a_patch_of_a_long_page_of_repeated_lines_is_short():
    old = ["a", "b", ""] * 20_000
    new = ["first", *old[:30_000], "middle", *old[30_000:], "last"]
    assert edits(["", "", *hunks(old, new, old, new)]) == ["+first", "+middle", "+last"]


def test_the_command_prints_patches_without_control_characters(dcrawl_cli):
    for name, text in ("old", "one\n\tcode"), ("new", "one\n\tcode\x1b[2J\r\u202e"):
        record = page("/", markdown=text, hashes={"method": "m", "content": name})
        result(dcrawl_cli.folder / f"{name}.jsonl", [record], content="markdown")
    shown = dcrawl_cli("diff", "old.jsonl", "new.jsonl", "--patch").stdout
    assert shown.startswith("--- https://site.test/\told.jsonl\n+++ https://site.test/\tnew.jsonl")
    assert " one\n-\tcode\n+\tcode\ufffd[2J\\r\\u202e\n" in shown
    found = json.loads(dcrawl_cli("diff", "old.jsonl", "new.jsonl", "--patch", "--json").stdout)
    assert found["changed"] == list(found["patches"]) == ["https://site.test/"]
    assert " one\n-\tcode\n+\tcode" in found["patches"]["https://site.test/"]
