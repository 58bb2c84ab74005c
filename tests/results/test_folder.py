"""A file per page."""

import unicodedata
from pathlib import Path, PurePosixPath, PureWindowsPath

import pytest
import yaml
from hypothesis import given
from hypothesis import strategies as st

from dcrawl import DcrawlError, InvalidInput, Page
from dcrawl._results import export
from dcrawl._results.folder.document import document_of
from dcrawl._results.folder.names import stem_of
from dcrawl._results.target import Folder, Target
from tests.results.sources import HOME, Given, metadata, snapshot

AWKWARD = [
    *("", "a", "a/", "a/b", "A", "A/b", "a.md", "a.md/b", "index", "index/", "index.html"),
    *("a?", "a?x=1", "a?X=1", "?a", "?a/../..", "a//b", "/", "a%2Fb", "a%2fb", "%61", "a.", "a./b"),
    *("..", "../../up", "%2e%2e/%2e%2e/up", "..%2F..%2Fup", "..\\..\\up", ".dcrawl/files", "-rf"),
    *("con", "NUL.txt", "com1/a", "a:b", "a*", "%00", "\x00", "%C3%A9", "e%CC%81", "%FF", "~"),
    *("x" * 5000, "x" * 5001, "%E8%AA%9E" * 300, "d/" * 2000, "d/" * 2001),
]
ORIGINS = ["http://site.test/", "https://site.test:8443/", "https://site.test./", "https://[::1]/"]
ORIGINS += ["https://../", "https://site.test", "https://con/", "/etc/passwd", "..", ""]


def page(path, text="text", links=(), **fields):
    links = [HOME + link for link in links]
    return Page(HOME + path, **{"status": 200, "markdown": text, "links": links} | fields)


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def update(folder):
    """Exports a crawl, complete unless told otherwise, and gives the names of the site's files."""

    def run(*pages, overwrite=False, prune=False, **crawl):
        described = metadata(**{"finished": len(pages), "content": ["markdown"]} | crawl)
        records = export.records_of(Given(pages, described))
        export.write(records, Target.of(Folder(folder), prune), overwrite=overwrite)
        return sorted(snapshot(folder / "site.test"))

    return run


def parsed(document):
    _, front_matter, body = document.split("---", 2)
    return yaml.safe_load(front_matter), body


@pytest.mark.parametrize(
    ("url", "stem"),
    [
        ("https://site.test/", "site.test/index"),
        ("https://site.test/guide/", "site.test/guide/index"),
        ("https://site.test/3.11/os.path.html", "site.test/3.11/os.path.html"),
        ("http://site.test:8000/a", "site.test+http+8000/a"),
        ("https://site.test/wiki/Caf%C3%A9?v=2", "site.test/wiki/Café-v-2~36cd8f2e9a4273f7"),
    ],
)
def test_names_are_readable_and_stay_the_same_for_ever(url, stem):
    assert stem_of(url) == stem


def test_no_url_leaves_the_folder_or_meets_another(tmp_path, folder):
    urls = [HOME + path for path in AWKWARD] + ORIGINS
    export.export_to(Given([Page(url, 200, markdown="text") for url in urls]), Folder(folder))
    files = [path for path in tmp_path.rglob("*.md") if path.is_file()]
    assert sorted(parsed(file.read_text())[0]["url"] for file in files) == sorted(urls)
    assert list(tmp_path.iterdir()) == [folder]
    everything = [str(path.relative_to(folder)) for path in folder.rglob("*")]
    folded = {unicodedata.normalize("NFD", name).casefold() for name in everything}
    assert len(folded) == len(everything)
    assert max(map(len, everything)) < 500
    assert not any(PureWindowsPath(name).is_reserved() for name in everything)


@given(st.sets(st.lists(st.sampled_from([*"aA/.?~%+", ".md", "index"]), max_size=5).map("".join)))
def test_no_file_is_another_file_or_a_folder(paths):
    files = [PurePosixPath(f"{stem_of(HOME + path)}.md".lower()) for path in paths]
    assert len(set(files) - {parent for file in files for parent in file.parents}) == len(paths)
    assert not any(part.startswith(".") for file in files for part in file.parts)


@given(st.text() | st.sampled_from(["no", "1", "\n---\nurl: x", "-----", "\x85\u2028\ufffe\x7f"]))
def test_any_text_stays_text_in_the_front_matter(text):
    _, document = document_of(page("", "\x1b[2J", title=text, extracted={text[:64]: [text]}))
    expected = {"url": HOME, "title": text, "extracted": {text[:64]: [text]}}
    assert parsed(document.decode()) == (expected, "\n\n\ufffd[2J\n")


def test_only_pages_with_content_get_a_file_and_markdown_comes_first(update):
    assert update(
        page("a", html="<p>"),
        Page(f"{HOME}b", 200, text="", html="<p>"),
        Page(f"{HOME}c", 200, html="<p>"),
        page("image", None),
        page("missing", status=404),
        page("checked", checked_as="asset"),
    ) == ["a.md", "b.txt", "c.html"]


def test_without_content_the_option_is_named(tmp_path):
    with pytest.raises(InvalidInput, match="--content markdown"):
        export.export_to(Given([Page(HOME, 200)]), Folder(tmp_path / "a" / "b"))
    assert list(tmp_path.iterdir()) == []


def test_only_files_that_changed_are_touched(update, folder):
    update(page("a"), page("b"))
    before = snapshot(folder)
    update(page("b", depth=3, fetched_at="later", etag="new"), page("a", parent=HOME))
    assert snapshot(folder) == before
    update(page("a"), page("b", "new"))
    touched = {name for name, file in snapshot(folder).items() if file != before[name]}
    assert touched == {"site.test/b.md", ".dcrawl/files.jsonl"}


@pytest.mark.parametrize(
    "now",
    [[page("a/b", None, status=410)], [page("a/b", None, status=301)], []],
    ids=["gone", "moved", "no longer linked"],
)
def test_the_file_of_a_page_that_is_gone_is_removed(update, folder, now):
    update(page("", links=["a/b"]), page("a/b"))
    assert update(page(""), *now) == ["index.md"]
    assert not (folder / "site.test/a").exists()


@pytest.mark.parametrize(
    ("now", "crawl"),
    [
        ([page("b", None, status=None, error="timeout")], {}),
        ([page("b", None, status=503)], {}),
        ([page("b", None, status=403)], {}),
        ([page("b", None, status=302)], {}),
        ([page("b", script_shell=True)], {}),
        ([page("b", cut="links")], {}),
        ([page("", links=["b"])], {}),  # and robots.txt now forbids it
        ([], {"verdict": "cut"}),
        ([], {"state": "running"}),
        ([], {"finished": 3}),
        ([], {"exclude": ["b"]}),
        ([], {"seeds": [f"{HOME}other/"]}),
        ([], {"seeds": ["https://other.test/"]}),
    ],
)
def test_a_page_that_was_only_missed_keeps_its_file(update, now, crawl):
    files = update(page("", links=["b"]), page("b", links=["behind"]), page("behind"))
    now = [page("other"), *now]
    assert update(*now, **crawl) == update(*now, **crawl) == [*files, "other.md"]
    assert update(page(""), page("other")) == ["index.md", "other.md"]


@pytest.mark.parametrize(("status", "kept"), [(408, ["b.md"]), (503, ["b.md"]), (403, [])])
def test_a_url_without_a_file_casts_doubt_only_if_the_server_failed(update, status, kept):
    update(page("", links=["b"]), page("b"))
    assert update(page("", links=["a"]), page("a", None, status=status)) == [*kept, "index.md"]


def test_the_ledger_has_the_hash_of_seeds_and_options_that_the_first_release_wrote(update, folder):
    choices = {"scope": "prefix", "include": "a", "exclude": "b", "ignore_param": "c"}
    update(page("a"), **choices, sitemaps=True, ignore_robots=True, render="auto")
    assert '"reach":"252e518f790c96b0"' in (folder / ".dcrawl/files.jsonl").read_text()


def test_a_site_whose_seed_leads_away_keeps_its_other_files(update):
    update(page("", links=["a"]), page("a"))
    assert update(page("", None, status=301, redirect_to="https://other.test/")) == ["a.md"]


def test_a_record_whose_content_was_drained_keeps_its_file(update):
    assert update(page("a")) == update(page("a", None)) == ["a.md"]


def test_the_users_files_are_never_touched(update, folder, caplog):
    update(page("edited"), page("edited-and-gone"))
    for name in "edited.md", "edited-and-gone.md", "mine.md", "notes.md", "file":
        (folder / "site.test" / name).write_text("mine")
    before = snapshot(folder / "site.test")
    now = page("edited", "new"), page("mine"), page("file/a"), page("notes", None, status=404)
    update(*now)
    assert snapshot(folder / "site.test") == before
    assert "edited.md is not written: it has been edited" in caplog.text
    assert "mine.md is not written" in caplog.text
    update(*now, overwrite=True)
    after = snapshot(folder / "site.test")
    assert [name for name in before if after[name] != before[name]] == ["edited.md"]


def test_no_symbolic_link_is_followed(update, folder, tmp_path):
    update(page("a/gone"), page("a/changed"), page("b"))
    outside = tmp_path / "outside"
    (folder / "site.test/a").rename(outside)
    (folder / "site.test/b.md").rename(outside / "b.md")
    for name, goal in ("a", outside), ("b.md", outside / "b.md"), ("c.md", outside / "c.md"):
        (folder / "site.test" / name).symlink_to(goal)
    before = snapshot(outside)
    update(page("a/changed", "new"), page("a/new"), page("b", "new"), page("c"), overwrite=True)
    assert snapshot(outside) == before

    (folder / ".dcrawl").rename(outside / "books")
    (folder / ".dcrawl").symlink_to(outside / "books")
    with pytest.raises(DcrawlError, match="symbolic link"):
        update(page(""))


def test_an_export_that_stopped_halfway_is_mended_by_the_next(update, folder, monkeypatch):
    update(page("a", "1"), page("b", "1"))
    replace = Path.replace

    def stop_at_b(path, goal):
        if goal.name == "b.md":
            raise KeyboardInterrupt
        replace(path, goal)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "replace", stop_at_b)
        with pytest.raises(KeyboardInterrupt):
            update(page("a", "2"), page("b", "2"))
    for name in update(page("a", "3"), page("b", "3")):
        assert (folder / "site.test" / name).read_text().endswith("\n3\n")


def test_a_rendered_app_loses_its_unlinked_pages_and_keeps_its_good_files(update, folder):
    app = {"script_shell": True, "rendered": True}
    update(page("", links=["a", "b"], **app), page("a", **app), page("b", **app))
    assert update(page("", links=["a"], **app), page("a", **app)) == ["a.md", "index.md"]

    update(page("", links=["a"], **app), page("a", "Error", cut="failed_request", **app))
    front_matter, body = parsed((folder / "site.test/a.md").read_text())
    assert (body.strip(), "script_shell" in front_matter) == ("text", False)


NAMES = [f"p{n}" for n in range(8)]
ESSAY = "Ferns like shade and damp soil, and seldom need to be fed at all."


def essay(name, **fields):
    return page(name, f"{ESSAY} This is part {name or 'one'}.", **fields)


def moved(name, to, status=301):
    return page(name, None, status=status, redirect_to=to)


def texts(folder):
    return {name: file[0] for name, file in snapshot(folder / "site.test").items()}


@pytest.mark.parametrize(
    "now",
    [
        [page("", "Back soon")],
        [page("", "", status=202)],
        [page("", None, status=404)],
        [page(name, "Back soon") for name in ["", *NAMES]],
        [page(name, f"No access to /{name}. Id: 7f3a9c{n}") for n, name in enumerate(["", *NAMES])],
        [page(name, None, status=410) for name in ["", *NAMES]],
        [moved(name, "https://status.test/down") for name in ["", *NAMES]],
        [page("", "Back soon", links=["status"]), page("status", "Working on it")],
        [
            *(moved(name, f"{HOME}check?next={name}") for name in ["", *NAMES]),
            *(page(f"check?next={name}", "One moment") for name in ["", *NAMES]),
        ],
    ],
)
def test_what_answers_for_a_whole_site_costs_no_file_without_prune(update, folder, caplog, now):
    update(essay("", links=NAMES), *map(essay, NAMES))
    before = texts(folder)
    for _ in range(2):
        caplog.clear()
        update(*now)
        assert before.items() <= texts(folder).items()
        assert "add --prune" in caplog.text
    update(*now, prune=True)
    assert not before.items() & texts(folder).items()


@pytest.mark.parametrize(
    ("names", "now"),
    [
        ([], [page("", "")]),
        ([], [page("", None, status=404)]),
        (["a"], [page("", "Back soon")]),
        (["a"], [moved("", f"{HOME}down"), page("down", "Back soon")]),
    ],
)
def test_a_tiny_site_outlasts_a_stand_in(update, folder, names, now):
    update(essay("", links=names), *map(essay, names))
    before = texts(folder)
    update(*now)
    assert texts(folder) == before


@pytest.mark.parametrize(
    ("names", "now"),
    [
        ([], [page("", "All new")]),
        (["a"], [page("", "All new", links=["a"]), page("a", "New too")]),
        (["a"], [essay("")]),
        (["a"], [page("", "All new", links=["a"]), page("a", None, status=404)]),
        (NAMES, [page(name, f"Rewritten {n}") for n, name in enumerate(["", *NAMES])]),
        (NAMES, [essay(""), *(essay(f"v2/{name}") for name in NAMES)]),
        (NAMES, [essay(""), *(moved(name, f"https://new.test/{name}") for name in NAMES)]),
    ],
)
def test_small_rewritten_and_moved_sites_are_followed(update, folder, caplog, names, now):
    update(essay("", links=names), *map(essay, names))
    update(*now)
    assert sorted(texts(folder).values()) == sorted(document_of(p)[1] for p in now if p.markdown)
    assert "--prune" not in caplog.text


@pytest.mark.parametrize("status", [403, 408])
def test_pages_behind_a_redirect_that_is_refused_keep_their_files(update, status):
    rest = essay("", links=["latest", *NAMES]), *map(essay, NAMES)
    files = update(*rest, moved("latest", f"{HOME}v2", 302), essay("v2"))
    for prune in False, False, True:
        assert update(*rest, page("latest", None, status=status), prune=prune) == files
    assert "v2.md" not in update(*rest, page("latest", None, status=404))


@pytest.mark.parametrize(("status", "left"), [(403, 1), (503, 9)])
def test_prune_overrules_a_refusal_but_no_failure(update, status, left):
    update(essay("", links=["latest"]), moved("latest", f"{HOME}p0", 302), *map(essay, NAMES))
    now = essay("", links=["latest"]), page("latest", None, status=status)
    assert len(update(*now)) == 9
    assert len(update(*now, prune=True)) == left


def test_a_partial_site_still_loses_a_page_that_answers_404(update):
    update(essay(""), essay("a"), essay("b"))
    now = essay(""), page("a", None, status=404), page("b", None, status=500)
    assert update(*now, verdict="partial") == ["b.md", "index.md"]


TOPICS = ["fern", "moss", "palm", "reed", "rose", "sage", "vine", "yew"]
SORRY = "Sorry, we are down for maintenance."


def article(path, topic, links=()):
    """A page that shares no word with those on other topics."""
    return page(path, " ".join(topic + letter for letter in "abcdefghijklmnop"), links)


def section(name, folder=None):
    folder = folder or f"{name}/"
    paths = {folder + topic: name + topic for topic in TOPICS[:4]}
    return [article(folder, name, paths), *(article(*item) for item in paths.items())]


FRONT = article("", "home", ["a/", "b/", "c/"])
A, B, C = map(section, "abc")
MENU = [f"help/{topic}" for topic in TOPICS]


def sorry(paths, text=SORRY):
    return [page(path, text.format(n=n, path=path)) for n, path in enumerate(paths)]


def paths_of(pages):
    return [record.url.removeprefix(HOME) for record in pages]


@pytest.mark.parametrize(
    ("now", "crawl"),
    [
        (sorry(["", *MENU]), {}),
        (sorry(["", *MENU], SORRY + " [Status](/x{path}y) Wait {n} s."), {}),
        (sorry(["", *MENU]), {"verdict": "cut"}),
        ([moved("", f"{HOME}help/fern"), *sorry(MENU, SORRY + " Visitor {n}.")], {}),
        ([FRONT, *sorry(paths_of(A + B + C), "You are number {n} in the queue.")], {}),
        ([FRONT, *A, *B, *C[:2], *sorry(paths_of(C[2:]))], {}),
        ([FRONT, *A, *B, *sorry(["c/"])], {}),
    ],
    ids=["menu", "varying menu", "endless menu", "parked", "counter", "late", "section"],
)
def test_a_stand_in_changes_nothing_without_prune(update, folder, caplog, now, crawl):
    update(FRONT, *A, *B, *C)
    before = texts(folder)
    for _ in range(2):
        caplog.clear()
        update(*now, **crawl)
        assert texts(folder) == before
        assert "add --prune" in caplog.text
    update(*now, **crawl, prune=True)
    assert document_of(now[-1])[1] in texts(folder).values()


def test_a_stand_in_for_a_hub_costs_none_of_the_pages_to_which_its_file_links(update):
    hub = article("archive", "archive")
    hub.markdown += "".join(f" [more]({record.url})" for record in C)
    assert update(FRONT, *A, *B, hub, *C) == update(FRONT, *A, *B, *sorry(["archive"]))


def test_pages_behind_a_hub_that_gives_no_document_keep_their_files(update):
    assert update(FRONT, *A, *B, *C) == update(FRONT, *A, *B, page("c/", None))


def numbered(folder, text):
    return [page(f"{folder}/{n}", text.format(n=n, id=n + 10**6)) for n in range(20)]


ALIASES = [article(path, "old") for path in ("x", "x/", "x.html")]
OTHER_ESSAY = "Cacti want sun and grit, so water them rarely during cold months."


@pytest.mark.parametrize(
    ("earlier", "now"),
    [
        (A + B + C, section("a", "x/") + section("b", "y/") + section("c", "z/")),
        (A + B, section("a", "x/") + section("b", "y/") + sorry(paths_of(A + B), "Moved")),
        (A + B + C, [*A, *B, article("c/", "c")]),
        (A + B + C, [article("a/", "new"), *A[1:], *B]),
        (A + B, [*A, article("b/", "new"), *section("d", "b/d/")]),
        (numbered("a", "{n}"), numbered("a", "0")),
        (numbered("a", ESSAY + " {n}"), numbered("a", OTHER_ESSAY + " {n}")),
        (numbered("a", ESSAY + " {n}"), numbered("b", OTHER_ESSAY + " {n}")),
        (numbered("a", ESSAY + " {id}"), numbered("b", ESSAY + " {id}")),
        (ALIASES, [article(path, "new") for path in paths_of(ALIASES)]),
    ],
    ids=[
        *("moved", "moved with signposts", "deleted", "rewritten and deleted", "new entries"),
        *("numbers change", "numbered rewritten", "numbered replaced", "ids moved", "aliases"),
    ],
)
def test_a_healthy_update_is_followed(update, folder, caplog, earlier, now):
    update(page(""), *earlier)
    update(page(""), *now)
    assert sorted(texts(folder).values()) == sorted(document_of(p)[1] for p in [page(""), *now])
    assert "--prune" not in caplog.text
