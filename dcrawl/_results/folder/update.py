"""Bringing a folder up to date: changed files are staged, and moved in once all are read."""

import contextlib
import logging
import os
import shutil
import sqlite3
import stat
from collections import Counter
from collections.abc import Iterator
from pathlib import Path

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from dcrawl._files import sync
from dcrawl._model.errors import InvalidInput
from dcrawl._model.outcomes import is_half_rendered, is_ok
from dcrawl._model.page import Page
from dcrawl._results.absence import is_gone_for_good, may_hide_links
from dcrawl._results.files import WriteFailed, lock
from dcrawl._results.folder.coverage import Coverage
from dcrawl._results.folder.document import document_of
from dcrawl._results.folder.ledger import Ledger, LedgerEntry
from dcrawl._results.formats.records import Records
from dcrawl._results.target import BOOKKEEPING

log = logging.getLogger("dcrawl")

_MOST_WARNINGS = 10
_IN_THE_WAY = "in the way"  # stands for a digest where something other than a file is found


def require_content(folder: Path, has_content: object) -> None:
    if not has_content:
        remedy = "crawl with --content markdown, text or html"
        raise InvalidInput(f"{folder}/ would get a file per page, which needs content: {remedy}")


def write(records: Records, folder: Path, overwrite: bool) -> int:
    own_folder = folder / BOOKKEEPING
    try:
        with (
            _staging(own_folder) as stage,
            contextlib.closing(Ledger(own_folder / "files.jsonl")) as ledger,
        ):
            ledger.load()
            update = _Update(records, folder, stage, ledger, overwrite)
            update.stage()
            update.find_unlinked()
            update.apply()
    except sqlite3.Error as error:
        raise WriteFailed(f"cannot write a temporary file for {folder}/: {error}") from None
    counts = update.counts
    if summary := ", ".join(f"{count:,} {what}" for what, count in counts.items()):
        log.info("files in %s/: %s", folder, summary)
    return counts["new"] + counts["changed"] + counts["unchanged"]


@contextlib.contextmanager
def _staging(own_folder: Path) -> Iterator[Path]:
    stage = own_folder / "staged"
    with contextlib.ExitStack() as stack:
        descriptor = os.open(own_folder, os.O_RDONLY)
        stack.callback(os.close, descriptor)
        lock(descriptor, own_folder.parent)
        shutil.rmtree(stage, ignore_errors=True)  # left by an export that was killed
        stage.mkdir()
        stack.callback(shutil.rmtree, stage, ignore_errors=True)
        yield stage


class _Update:
    def __init__(
        self, records: Records, folder: Path, stage: Path, ledger: Ledger, overwrite: bool
    ) -> None:
        self.counts: Counter[str] = Counter()
        self._records = records
        self._folder = folder
        self._stage = stage
        self._ledger = ledger
        self._overwrite = overwrite
        self._coverage = Coverage(records.metadata)

    def stage(self) -> None:
        """Go through the records, and write the new and changed files to the staging folder."""
        count = 0
        for page in self._records.pages():
            count += 1
            if not page.checked_as:
                self._take_record(page)
        self._coverage.check_record_count(count)
        require_content(self._folder, self.counts or self._records.option("content"))

    def find_unlinked(self) -> None:
        """Mark as gone the files of pages that have no record, and to which nothing links."""
        if not any(self._surely_absent()):
            return
        for page in self._records.pages(content=False):
            # A page that is linked and has no record was skipped, and so may be pages behind it.
            if self._ledger.mark(filter(None, (*page.links, page.redirect_to)), "present"):
                self._coverage.doubt(page.url)
        self._ledger.mark(self._surely_absent(), "gone")

    def apply(self) -> None:
        """Remove and replace files, in an order that keeps the ledger true after a kill."""
        for entry in self._ledger.entries("staged"):
            sync(self._staged(entry))
        for entry in self._ledger.entries("gone"):
            if self._digest_at(entry.name) in (entry.digest, entry.earlier_digest):
                self._remove(entry.name)
        self._ledger.save()
        for entry in self._ledger.entries("staged"):
            path = self._folder / entry.name
            path.parent.mkdir(parents=True, exist_ok=True)
            self._staged(entry).replace(path)

    def _take_record(self, page: Page) -> None:
        if is_gone_for_good(page):
            self._ledger.mark([page.url], "gone")
            return
        had_file = self._ledger.mark([page.url], "present") > 0
        is_fine = is_ok(page) and not (had_file and is_half_rendered(page))
        if may_hide_links(page, had_file) or (had_file and not is_fine):
            self._coverage.doubt(page.url)
        if is_fine and (document := document_of(page)):
            self._coverage.note_page(page.url)
            suffix, content = document
            reach = self._coverage.reach(page.url)
            self._stage_if_changed(
                LedgerEntry(page.url, suffix, xxh3_128_hexdigest(content), reach), content
            )

    def _stage_if_changed(self, entry: LedgerEntry, content: bytes) -> None:
        """Stage the content, unless the file has it already or is not ours to replace."""
        known, found = self._ledger.get(entry.url, entry.suffix), self._digest_at(entry.name)
        if found == entry.digest:
            earlier_digest = known.earlier_digest if known else ""
            self._ledger.put(replace(entry, earlier_digest=earlier_digest), "present")
            self.counts["unchanged"] += 1
        elif found and (known is None or found == _IN_THE_WAY):
            self._leave_out(entry, "something that dcrawl did not write is in its way")
        elif found and known and not self._may_replace(known, found):
            self._leave_out(entry, "it has been edited (--overwrite replaces it)")
        else:
            self._staged(entry).write_bytes(content)
            self._ledger.put(replace(entry, earlier_digest=found or ""), "staged")
            self.counts["changed" if found else "new"] += 1

    def _may_replace(self, known: LedgerEntry, found: str) -> bool:
        return self._overwrite or found in (known.digest, known.earlier_digest)

    def _leave_out(self, entry: LedgerEntry, reason: str) -> None:
        self.counts["not written"] += 1
        if self.counts["not written"] <= _MOST_WARNINGS:
            log.warning("%s is not written: %s", self._folder / entry.name, reason)

    def _surely_absent(self) -> Iterator[str]:
        for entry in self._ledger.entries("absent"):
            if self._coverage.would_have_found(entry.url, entry.reach):
                yield entry.url

    def _staged(self, entry: LedgerEntry) -> Path:
        return self._stage / xxh3_128_hexdigest(f"{entry.suffix} {entry.url}".encode())

    def _digest_at(self, name: str) -> str | None:
        """Return the file's digest, or None if there is none. Symbolic links are not followed."""
        *folders, last = name.split("/")
        path = self._folder
        try:
            for folder in folders:
                path /= folder
                if not stat.S_ISDIR(path.lstat().st_mode):
                    return _IN_THE_WAY
            path /= last
            is_file = stat.S_ISREG(path.lstat().st_mode)
            return xxh3_128_hexdigest(path.read_bytes()) if is_file else _IN_THE_WAY
        except FileNotFoundError:
            return None

    def _remove(self, name: str) -> None:
        (self._folder / name).unlink()
        self.counts["removed"] += 1
        with contextlib.suppress(OSError):  # stops at the first folder that is not empty
            for parent in Path(name).parents[:-1]:
                (self._folder / parent).rmdir()
