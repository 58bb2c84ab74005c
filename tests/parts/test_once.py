"""Each record gets into the parts exactly once."""

import contextlib
import itertools

import pyarrow.parquet as pq
import pytest

from dcrawl import CrawlBusy, DcrawlError, InvalidInput
from dcrawl._frontier.site import SiteFrontier
from dcrawl._results.parts.store import PartStore
from tests.parts.support import Killed, rows_by_part, rows_in, urls_in
from tests.support.waiting import eventually

STEPS = (PartStore, "create"), (PartStore, "move"), (PartStore, "remove"), (SiteFrontier, "ack")


@contextlib.contextmanager
def before_step(number, action):
    """Call `action` before the export's step of that number, among those that change anything."""
    count = itertools.count()

    def counted(step):
        def call(*arguments, **keywords):
            if next(count) == number:
                action()
            return step(*arguments, **keywords)

        return call

    with pytest.MonkeyPatch.context() as patch:
        for owner, name in STEPS:
            patch.setattr(owner, name, counted(getattr(owner, name)))
        yield


def kill():
    raise Killed


@pytest.fixture
def export(tmp_path):
    def run(tree, format="jsonl", **options):
        options = {"forget": True, "rows": 8} | options
        return tree.crawl.export(tmp_path / f"out/part-{{n}}.{format}", **options)

    run.folder = tmp_path / "out"
    return run


@pytest.mark.parametrize("format", ["parquet", "jsonl", "jsonl.gz", "csv"])
def test_a_retried_url_has_one_row_which_is_its_latest(tree, export, format):
    tree = tree(12)
    tree.broken = {4, 6, 11}
    tree.run()
    assert export(tree, format, rows=3) == 10
    assert [len(rows) for rows in rows_by_part(export.folder)] == [3, 3, 3, 1]
    assert tree.in_redis() == 0

    tree.broken = {6}
    assert tree.crawl.retry() == 3
    tree.run()
    assert export(tree, format, rows=3) == 12
    assert urls_in(export.folder) == tree.urls
    assert [row["url"] for row in rows_in(export.folder) if int(row["status"]) == 500] == [
        tree.site.url("/6")
    ]
    assert all(rows_by_part(export.folder))


def test_a_kill_before_any_step_loses_and_doubles_nothing(tree, export, tmp_path):
    tree = tree(12)
    tree.broken = {9}
    tree.run()
    failed = tree.snapshot()
    tree.broken = set()
    for step in itertools.count():
        tree.roll_back(failed)
        with contextlib.suppress(Killed), before_step(step, kill):
            export(tree, rows=5)
            break
        assert len(set(urls_in(export.folder))) == len(urls_in(export.folder))
        assert sorted(page.url for page in tree.crawl.pages()) == tree.urls
        export(tree, rows=5)
        assert urls_in(export.folder) == tree.urls
        assert tree.in_redis() == 0
        export.folder.rename(tmp_path / str(step))
    assert step > 10


@pytest.mark.parametrize("step", range(2, 6))
def test_a_kill_while_a_part_is_rewritten_loses_and_doubles_nothing(tree, export, step):
    tree = tree(7)
    tree.broken = {5}
    tree.run()
    export(tree)
    tree.broken = set()
    tree.crawl.retry()
    tree.run()
    with pytest.raises(Killed), before_step(step, kill):
        export(tree)
    assert [page.status for page in tree.crawl.pages()] == [200] * 7
    export(tree)
    assert [row["status"] for row in rows_in(export.folder)] == [200] * 7
    assert urls_in(export.folder) == tree.urls


def test_records_that_redis_lost_and_makes_again_are_left_out(tree, export):
    tree = tree(40)
    tree.run(5)
    export(tree)
    early = tree.snapshot()
    tree.run(25)
    export(tree)

    tree.roll_back(early)
    for pages in 4, 9, 100:  # each run knows only from the bookmark what is still to come again
        tree.run(pages)
        export(tree)
    assert urls_in(export.folder) == tree.urls
    assert tree.in_redis() == 0


def test_a_url_that_fails_only_the_second_time_is_not_doubled_by_a_retry(tree, export):
    tree = tree(7)
    at_first = tree.snapshot()
    tree.run()
    export(tree)
    tree.roll_back(at_first)
    tree.broken = {5}
    tree.run()
    export(tree)
    tree.broken = set()
    tree.crawl.retry()
    tree.run()
    export(tree)
    assert urls_in(export.folder) == tree.urls


@pytest.mark.parametrize("step", [2, 5, 9])
def test_a_failover_in_the_middle_of_an_export(tree, export, step):
    tree = tree(40)
    tree.run(10)
    early = tree.snapshot()
    tree.run()

    def fail_over():
        tree.roll_back(early)
        tree.run()

    with before_step(step, fail_over):
        export(tree, follow=True)
    assert urls_in(export.folder) == tree.urls
    assert tree.in_redis() == 0


@pytest.mark.parametrize("step", range(1, 5))
def test_of_two_followers_one_gives_way(tree, export, step):
    tree = tree(20)
    tree.run()
    with before_step(step, lambda: export(tree)), pytest.raises(CrawlBusy, match="another dcrawl"):
        export(tree)
    assert urls_in(export.folder) == tree.urls
    assert [page.url for page in tree.crawl.pages()] == [r["url"] for r in rows_in(export.folder)]


def test_a_follower_goes_on_from_a_plain_export_and_in_a_folder_that_was_moved(tree, tmp_path):
    tree = tree()
    tree.run(8)
    tree.crawl.export(tmp_path / "here/part-{n}.csv", rows=5)
    tree.run(8)
    tree.crawl.export(tmp_path / "here/part-{n}.csv", forget=True)
    (tmp_path / "here").rename(tmp_path / "there")
    tree.run()
    tree.crawl.export(tmp_path / "there/part-{n}.csv", follow=True, forget=True)
    assert urls_in(tmp_path / "there") == tree.urls


def test_parts_that_may_be_the_only_copy_are_never_replaced(tree, export, tmp_path):
    tree = tree(5)
    tree.run()
    export(tree)
    with pytest.raises(InvalidInput, match="a folder is one table"):
        export(tree, "csv")
    tree.crawl = tree.coordinator.submit(tree.site.url("/0"))
    with pytest.raises(InvalidInput, match="only copy"):
        export(tree, overwrite=True)
    assert urls_in(export.folder) == tree.urls


def test_a_folder_that_lacks_commits_is_refused(tree, export):
    tree = tree(20)
    tree.run(5)
    export(tree)
    ledger = (export.folder / "_dcrawl/ledger").read_bytes()
    before = set(export.folder.glob("_dcrawl/commits/*"))
    tree.run()
    export(tree)
    (export.folder / "_dcrawl/ledger").write_bytes(ledger)
    for commit in set(export.folder.glob("_dcrawl/commits/*")) - before:
        commit.unlink()
    with pytest.raises(DcrawlError, match="older copy"):
        export(tree)


def test_a_stalled_crawl_gets_a_part_and_a_killed_follower_goes_on(tree, fleet, tmp_path):
    tree = tree(keep=["id"])
    command = "export", "tree", "-o", "out/part-{n}.parquet", "--follow", "--forget"
    follower = fleet.start(*command, "--part-seconds", 0.05)
    tree.run(5)
    eventually(lambda: len(rows_in(tmp_path / "out")) == tree.crawl.status().finished)
    follower.kill()
    follower.wait()
    tree.run()
    assert "out/ holds 30 records in" in fleet(*command).stderr
    assert sorted(pq.read_table(tmp_path / "out")["url"].to_pylist()) == tree.urls


def test_without_hard_links(tree, export, no_hard_links):
    tree = tree(10)
    tree.run()
    assert export(tree) == 10


def test_a_single_file_can_take_records_out_too(tree, fleet, tmp_path):
    tree = tree()
    tree.run(5)
    early = tree.snapshot()
    tree.run()
    command = "export", "tree", "-o", "pages.jsonl", "--follow", "--forget"
    fleet(*command)
    tree.roll_back(early)
    tree.run()
    fleet(*command)
    assert sorted(record["url"] for record in fleet.records("pages.jsonl")) == tree.urls
    assert tree.in_redis() == 0
    assert "pages.jsonl, where they were exported to" in fleet("report", "tree", code=1).stderr
    (tmp_path / "pages.jsonl").unlink()
    assert "lacks records that have left Redis" in fleet(*command, code=1).stderr
