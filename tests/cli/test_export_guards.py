"""`export` replaces nothing of value, and gives each URL once with its content, or says why not."""

import json
import sqlite3
from contextlib import closing

import pytest

from dcrawl import Coordinator, CrawlBusy, InvalidInput, Page, Worker
from dcrawl._cli.exporting import export_records
from dcrawl._cli.following import follow
from dcrawl._coordinator import draining
from dcrawl._coordinator.draining import DrainLock
from dcrawl._results.formats import sitemap
from dcrawl._results.jsonl import read_pages, to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Target
from tests.results.sources import HOME, Given, metadata
from tests.support.website import Answer, html, in_turn

PAGES = [Page(HOME + name, 200, markdown=f"text {name}") for name in "abc"]


def export(path, pages=PAGES, overwrite=False):
    described = metadata(len(pages), content=["markdown"])
    export_records(Given(pages, described), Target.of(path), overwrite)


def forget_digest(path):
    """Leave the metadata as the first release, or a command that appends, writes it."""
    described = Metadata.path_for(path)
    fields = json.loads(described.read_text())
    del fields["digest"], fields["records_with_content"]
    described.write_text(json.dumps(fields))


def assert_refused(path, cause, *arguments, **options):
    before = path.read_bytes()
    with pytest.raises(InvalidInput, match=cause):
        export(path, *arguments, **options)
    assert path.read_bytes() == before


@pytest.mark.parametrize("has_digest", [True, False])
@pytest.mark.parametrize("name", ["o.jsonl", "o.jsonl.gz", "o.csv", "o.sqlite", "o.xml", "o.txt"])
def test_only_an_untouched_export_is_replaced(tmp_path, name, has_digest):
    path = tmp_path / name
    for _ in range(2):
        export(path)
        if not has_digest:
            forget_digest(path)
    described = Metadata.path_for(path).stat().st_mtime_ns
    while path.stat().st_ctime_ns <= described:  # the file system's clock is coarse
        path.write_text("my notes\n")
    path.write_text("my notes\n")
    assert_refused(path, "--overwrite")
    export(path, overwrite=True)
    assert b"my notes" not in path.read_bytes()


def test_an_edited_part_of_a_sitemap_stays(tmp_path, monkeypatch):
    monkeypatch.setattr(sitemap, "MOST_URLS", 2)
    for _ in range(2):
        export(path := tmp_path / "o.xml")
    part = tmp_path / "o-2.xml"
    part.write_text(part.read_text().replace("</loc>", "</loc><priority>1</priority>"))
    assert_refused(path, "--overwrite")


def test_a_table_that_was_added_to_a_database_stays(tmp_path):
    export(path := tmp_path / "o.sqlite")
    with closing(sqlite3.connect(path)) as database:
        database.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine (note)")
        assert_refused(path, "--overwrite")


@pytest.mark.parametrize(
    "edit",
    [
        lambda text: text.replace("text a", "better text"),
        lambda text: text.replace("{", '{"note":1,', 1),
        lambda text: text.partition("\n")[2],
    ],
)
def test_an_edit_shows_in_records_without_a_digest(tmp_path, edit):
    export(path := tmp_path / "o.jsonl")
    forget_digest(path)
    path.write_text(edit(path.read_text()))
    assert_refused(path, "--overwrite")


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("name", ["o.jsonl", "o.csv"])
def test_content_is_kept_whatever_the_counts_of_drained_records_say(tmp_path, name, overwrite):
    export(path := tmp_path / name)
    if name == "o.jsonl":
        forget_digest(path)
    assert_refused(path, "another file", [Page(PAGES[0].url, 200), *PAGES[1:]], overwrite)


def test_a_failure_may_give_way_to_its_retry(tmp_path):
    export(path := tmp_path / "o.jsonl", [Page(PAGES[0].url, 503), *PAGES[1:]])
    export(path)
    assert path.read_bytes() == to_lines(PAGES)


@pytest.fixture
def failed_once(real_redis, serve):
    site = serve({"/": html("/a"), "/a": in_turn(Answer(status=500), html())})
    crawl = Coordinator(real_redis.url).submit(site.url(), retries=0)
    Worker(real_redis.url).run(burst=True)
    return crawl


def test_a_crawl_that_is_being_retried_is_read_only_by_following_it(real_redis, failed_once):
    failed_once.retry()
    with pytest.raises(CrawlBusy, match="is being retried"):
        list(failed_once.pages())
    pages = failed_once.pages(follow=True)
    first = next(pages)
    Worker(real_redis.url).run(burst=True)
    assert [page.status for page in (first, *pages)] == [200, 200]


@pytest.mark.parametrize("follows", [False, True])
def test_a_retry_in_the_middle_of_reading_is_an_error(real_redis, failed_once, follows):
    pages = failed_once.pages(follow=follows)
    next(pages)
    failed_once.retry()
    Worker(real_redis.url).run(burst=True)
    with pytest.raises(CrawlBusy, match="began while it was being read"):
        list(pages)


def test_a_follower_gets_a_failure_that_the_retry_never_reached(failed_once):
    crawl = failed_once._crawl
    crawl.registry.add_to_next_round(crawl.entry, ["127.0.0.1"])
    crawl.registry.retry(crawl.entry, None)
    pages = failed_once.pages(follow=True)
    first = next(pages)
    failed_once.cancel()
    assert [page.status for page in (first, *pages)] == [200, 500]


@pytest.fixture
def with_content(real_redis, serve, monkeypatch):
    monkeypatch.setattr(draining, "_RENEWAL_INTERVAL", 0.02)
    return Coordinator(real_redis.url).submit(serve({"/": html()}).url(), content=["text"])


def test_a_second_reader_that_drains_is_refused_before_it_writes(with_content, tmp_path):
    (path := tmp_path / "o.jsonl").write_bytes(to_lines(PAGES))
    with DrainLock(with_content._crawl):
        with pytest.raises(CrawlBusy, match="another reader is draining"):
            follow(with_content._crawl, Target.of(path), overwrite=True)
        with pytest.raises(CrawlBusy, match="another reader is draining"):
            list(with_content.pages(drain=True))
    assert list(read_pages(path)) == PAGES
    assert list(with_content.pages(drain=True)) == []


def test_a_reader_that_died_is_replaced(with_content):
    crawl = with_content._crawl
    for reader, ms in ("same", 3_600_000), ("another", 50):
        dead = crawl.registry.lease_drain(crawl.entry, "same", None, ms)
        with DrainLock(crawl, reader) as lock:
            lock.confirm()
    assert crawl.registry.lease_drain(crawl.entry, "same", dead.since, 50).reader == "another"
