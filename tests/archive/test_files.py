"""Whatever happens to the writer or the store, what was called safe is in a whole file."""

import errno
import os
import random
import shutil
import sys
import threading
from pathlib import Path

import pytest
from fsspec.implementations.local import LocalFileSystem
from fsspec.registry import _registry

from dcrawl import DcrawlError
from dcrawl._archive import Archive, check_writable, records, segment_writer
from tests.archive.support import ids_in, names_in, records_in, response
from tests.support.waiting import eventually


def new_archive(location):
    return Archive(str(location), "docs", "worker", {})


def add_safely(archive, body=b"hello"):
    receipt = archive.add(response(body))
    receipt.safe.result()
    return receipt.record_id


@pytest.fixture
def small_merges(monkeypatch):
    monkeypatch.setattr(segment_writer, "MERGED_AT_ONCE", 3)
    monkeypatch.setattr(segment_writer, "_READ_BYTES", 2000)


def test_workers_share_a_location_and_leave_a_file_each(location, small_merges):
    check_writable(location)
    assert names_in(location) == []
    archives = [new_archive(location), new_archive(location)]
    ids = [add_safely(archive) for archive in archives]
    assert sorted(ids_in(location)) == sorted(ids)

    ids += [add_safely(archives[0]) for _ in range(4)]
    last = archives[1].add(response())
    for archive in archives:
        archive.close()

    assert last.safe.done()
    assert sorted(ids_in(location)) == sorted([*ids, last.record_id])
    assert len(names_in(location)) == 2


def test_files_roll_over(location, monkeypatch):
    monkeypatch.setattr(records, "FILE_BYTES", 25_000)
    archive = new_archive(location)
    bodies = [random.Random(n).randbytes(10_000) for n in range(5)]
    for body in bodies:
        add_safely(archive, body)
    archive.close()
    assert sorted(record.content for record in records_in(location)) == sorted(bodies)
    assert len(names_in(location)) == 3


def test_an_archive_that_was_given_nothing_leaves_nothing(tmp_path):
    new_archive(tmp_path).close()
    assert names_in(tmp_path) == []


def test_segments_are_merged_while_the_archive_is_open(tmp_path, no_hard_links, small_merges):
    archive = new_archive(tmp_path)
    for _ in range(9 + 3 + 1):
        add_safely(archive)
    eventually(lambda: len(list(tmp_path.iterdir())) == 3)
    archive.close()
    assert len(ids_in(tmp_path)) == 13


def test_a_failed_merge_leaves_the_segments(tmp_path, no_hard_links, monkeypatch, caplog):
    archive = new_archive(tmp_path)
    ids = [add_safely(archive) for _ in range(2)]
    monkeypatch.setattr(LocalFileSystem, "cat_file", lambda *args, **options: b"short")
    archive.close()
    monkeypatch.undo()
    assert ids_in(tmp_path) == ids
    assert len(names_in(tmp_path)) == 2
    assert "not merged" in caplog.text


def test_nothing_is_safe_before_its_sync_and_those_who_wait_share_the_next(tmp_path, monkeypatch):
    syncs, may_sync = [], threading.Event()
    monkeypatch.setattr(os, "fsync", lambda fd: (syncs.append(fd), may_sync.wait()))
    archive = new_archive(tmp_path)
    receipts = [archive.add(response())]
    eventually(lambda: syncs)
    receipts += [archive.add(response(bytes(1000))) for _ in range(20)]
    assert not any(receipt.safe.done() for receipt in receipts)
    assert archive.waiting_bytes > 20_000

    may_sync.set()
    archive.close()
    assert len(syncs) == 4  # the file and the folder, for each of two batches
    assert archive.waiting_bytes == 0
    assert ids_in(tmp_path) == [receipt.record_id for receipt in receipts]


@pytest.mark.parametrize("has_links", [True, False])
def test_a_kill_at_any_step_leaves_whole_files_with_all_that_was_safe(
    tmp_path, request, small_merges, monkeypatch, has_links
):
    """The folder is copied before each sync, rename and removal, with unsynced files torn."""
    if not has_links:
        request.getfixturevalue("no_hard_links")
    folder, safe, copies, lock = tmp_path / "live", [], [], threading.Lock()

    def copying(name):
        real = getattr(os, name)

        def step(*arguments):
            with lock:
                copy = tmp_path / str(len(copies))
                copy.mkdir()
                copies.append((copy, set(safe)))
                for path in folder.glob("*.warc.gz"):
                    is_unsynced = name == "fsync" and path.stat() == os.fstat(arguments[0])
                    (copy / path.name).write_bytes(path.read_bytes()[: -5 if is_unsynced else None])
                real(*arguments)

        return step

    with monkeypatch.context() as patch:
        for name in ("fsync", "rename", "replace", "remove", "unlink"):
            patch.setattr(os, name, copying(name))
        archive = new_archive(folder)
        safe.extend(add_safely(archive) for _ in range(5))
        archive.close()

    assert len(copies) > 15
    for copy, was_safe in copies:
        assert was_safe <= set(ids_in(copy))


def test_a_full_disk_fails_its_batch_and_no_other(tmp_path, monkeypatch):
    def full(fd):
        raise OSError(errno.ENOSPC, "No space left on device")

    archive = new_archive(tmp_path)
    ids = [add_safely(archive)]
    with monkeypatch.context() as patch:
        patch.setattr(os, "fsync", full)
        with pytest.raises(DcrawlError, match=f"archive to {tmp_path}: No space left on device"):
            add_safely(archive)
    assert archive.waiting_bytes == 0
    ids.append(add_safely(archive))
    archive.close()
    assert ids_in(tmp_path) == ids
    assert len(names_in(tmp_path)) == 2


def test_temporary_files_may_be_removed_under_a_live_worker(tmp_path):
    archive = new_archive(tmp_path)
    ids = [add_safely(archive) for _ in range(3)]
    for path in tmp_path.glob(".*.tmp"):
        path.unlink()
    ids += [add_safely(archive) for _ in range(2)]
    archive.close()
    assert ids_in(tmp_path) == ids


def test_the_loss_of_the_folder_is_not_passed_over(tmp_path):
    archive = new_archive(tmp_path / "warc")
    add_safely(archive)
    shutil.rmtree(tmp_path / "warc")
    with pytest.raises(DcrawlError, match="No such file or directory"):
        add_safely(archive)
    archive.close()


@pytest.mark.parametrize(
    ("location", "cause"),
    [
        ("{file}", "it is a file, not a folder"),
        ("{file}/warc", "Not a directory"),
        ("simplecache::file://{file}", "chained"),
        ("memory://a::memory://b", "chained"),
        ("memory://a*", "pattern"),
        ("http://127.0.0.1:1/", "web address"),
        ("nosuch://me:secret@127.0.0.1/", r"me:\*\*\*@127.0.0.1/: fsspec knows no protocol nosuch"),
    ],
)
def test_a_bad_location_is_explained(location, cause):
    with pytest.raises(DcrawlError, match=f"^cannot archive to .*{cause}"):
        check_writable(location.format(file=Path(__file__)))


def test_a_missing_bucket_is_explained_and_not_made(bucket):
    for _ in range(2):
        with pytest.raises(DcrawlError, match="bucket does not exist"):
            check_writable(f"{bucket}-not/warc")


def test_a_missing_s3fs_is_explained(bucket, monkeypatch):
    monkeypatch.setitem(sys.modules, "s3fs", None)
    monkeypatch.delitem(_registry, "s3", raising=False)
    with pytest.raises(DcrawlError, match=r"pip install '\.\[s3\]'"):
        check_writable(bucket)
