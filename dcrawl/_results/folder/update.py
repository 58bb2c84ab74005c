"""Bringing a folder up to date: changed files are staged, and moved in once all are read."""

import contextlib
import logging
import os
import re
import shutil
import sqlite3
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator
from itertools import chain
from pathlib import Path

from msgspec.structs import replace
from xxhash import xxh3_128_hexdigest

from dcrawl._files import sync
from dcrawl._model.errors import InvalidInput
from dcrawl._model.outcomes import is_half_rendered, is_ok
from dcrawl._model.page import Page, followed_keys, is_empty_shell, key_of, links_and_declared
from dcrawl._results.absence import is_gone_for_good, may_hide_links
from dcrawl._results.files import WriteFailed, lock
from dcrawl._results.folder.coverage import Coverage
from dcrawl._results.folder.document import document_of, essence_of
from dcrawl._results.folder.ledger import FileState, Ledger, LedgerEntry
from dcrawl._results.folder.losses import Losses, has_moved
from dcrawl._results.folder.redirects import Redirects
from dcrawl._results.folder.texts import urls_in
from dcrawl._results.formats.records import Records, Written
from dcrawl._results.target import BOOKKEEPING, Target
from dcrawl._web.changes import changed_parts
from dcrawl._words import counted

log = logging.getLogger("dcrawl")

_MOST_WARNINGS = 10
_REWRITTEN = (
    "the rewritten files were made by another version of dcrawl, with other options or by an edit,"
    " so their pages may not have changed"
)
_IN_THE_WAY = "in the way"  # stands for a digest where something other than a file is found
_END_OF_HUB = re.compile(r"(/index)?\.\w+\Z")  # /a, /a.html and /a/index.html all head /a/


def require_content(folder: Path, has_content: object) -> None:
    if not has_content:
        remedy = "crawl with --content markdown, text or html"
        raise InvalidInput(f"{folder}/ would get a file per page, which needs content: {remedy}")


def write(records: Records, target: Target, overwrite: bool) -> Written:
    folder = target.path
    own_folder = folder / BOOKKEEPING
    try:
        with (
            _staging(own_folder) as stage,
            contextlib.closing(Ledger(own_folder / "files.jsonl")) as ledger,
        ):
            ledger.load()
            update = _Update(records, target, stage, ledger, overwrite)
            update.stage()
            update.find_unlinked()
            update.decide()
            update.apply()
    except sqlite3.Error as error:
        raise WriteFailed(f"cannot write a temporary file for {folder}/: {error}") from None
    counts = update.counts
    if summary := ", ".join(f"{count:,} {what}" for what, count in counts.items()):
        log.info("files in %s/: %s", folder, summary)
    if counts["rewritten"]:
        log.warning(_REWRITTEN)
    written = sum(counts[what] for what in ("new", "changed", "rewritten", "unchanged"))
    return Written(written, update.is_held_back)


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
        self, records: Records, target: Target, stage: Path, ledger: Ledger, overwrite: bool
    ) -> None:
        self.counts: Counter[str] = Counter()
        self.is_held_back = False
        self._records = records
        self._folder = target.path
        self._prune = target.prune
        self._stage = stage
        self._ledger = ledger
        self._overwrite = overwrite
        self._coverage = Coverage(records.metadata)
        self._redirects = Redirects(target.path / BOOKKEEPING / "redirects.txt")
        self._losses: dict[str, Losses] = defaultdict(Losses)  # by site
        self._rewritten: set[str] = set()  # files that change, though their pages may not have
        self._is_first = not any(ledger.entries("absent"))

    def stage(self) -> None:
        """Go through the records, and write the new and changed files to the staging folder."""
        count = 0
        for page in self._records.pages():
            count += 1
            if not page.checked_as:
                # The answer to a POST gets a file of its own, named after its key.
                self._take_record(replace(page, url=key_of(page)))
        self._coverage.check_record_count(count)
        require_content(self._folder, self.counts or self._records.option("content"))

    def find_unlinked(self) -> None:
        """Mark the files of pages that have no record, and to which nothing links."""
        if not any(self._looked_for()):
            return
        for page in self._records.pages(content=False):
            # A page that is linked and has no record was skipped, and so may be pages behind it.
            targets = filter(
                None, (*links_and_declared(page), *followed_keys(page), page.redirect_to)
            )
            if self._ledger.mark(targets, "present"):
                self._coverage.note_failure(self._coverage.site_of(page.url))
        self._ledger.mark(self._looked_for(), "unlinked")
        for entry in self._ledger.entries("unlinked"):
            self._losses[self._coverage.site_of(entry.url)].unlinked += 1

    def decide(self) -> None:
        """Settle which files go, and take back the changes that rest on too little."""
        site_of = self._coverage.site_of
        for entry in chain(self._ledger.entries("gone"), self._ledger.entries("unlinked")):
            if document := self._read(entry):
                self._losses[site_of(entry.url)].note_vanished_file(entry.url, document)
        emptied = {site for site, losses in self._losses.items() if losses.is_most_of_site()}
        spared = set() if self._prune else emptied
        doubted = Counter[str]() if self._prune else self._take_back(spared)

        def is_gone(url: str) -> bool:
            site = site_of(url)
            return site not in spared and self._coverage.saw_whole(
                site, trusts_site=site in emptied
            )

        self._ledger.mark(filter(is_gone, self._urls("unlinked")), "gone", was="unlinked")
        kept = doubted + Counter(map(site_of, self._urls("unlinked")))
        self.counts += Counter(kept=kept.total(), rewritten=len(self._rewritten))
        self.counts -= Counter(changed=len(self._rewritten))
        for site, losses in self._losses.items():
            if kept[site] and (site in emptied or site in doubted):
                is_blank = site not in emptied and doubted[site] == len(losses.blanked)
                self._warn_of_kept(site, kept[site], is_blank)

    def _take_back(self, spared: set[str]) -> Counter[str]:
        """Keep files whose pages came blank or as a stand-in, and all that spared sites would lose.

        Those sites get no new files either, which would make the same loss look smaller next time.
        Return the number of files that are kept from being replaced, by site.
        """
        site_of, kept, new = self._coverage.site_of, Counter[str](), list[str]()
        for site, losses in self._losses.items():
            if site in spared:
                replaced = losses.rewritten()
            else:
                replaced, new_urls = losses.stand_ins(self._count_orphans)
                new += new_urls
            for entry in losses.blanked + replaced:
                self._ledger.put(entry, "present")
                self._rewritten.discard(entry.name)
                self._coverage.note_refusal(site)
                kept[site] += 1
        gone = (url for url in self._urls("gone") if site_of(url) in spared)
        self._ledger.mark(gone, "unlinked", was="gone")
        staged = self._ledger.entries("staged") if spared else ()
        new += (e.url for e in staged if not e.earlier_digest and site_of(e.url) in spared)
        self._ledger.mark(new, "gone", was="staged")
        self.counts -= Counter(changed=kept.total(), new=len(new))
        return kept

    def _count_orphans(self, hub: LedgerEntry) -> int:
        """Count the unlinked pages that lie beneath the page, or to which its file links.

        None count if most pages beneath it are still there, since it has then cut no section off.
        """
        beneath = self._ledger.urls_beneath(_END_OF_HUB.sub("", hub.url).rstrip("/") + "/")
        linked = urls_in(self._read(hub))
        orphans = sum(self._ledger.has(url, "unlinked") for url in linked | beneath)
        return orphans if orphans * 2 > len(beneath) else 0

    def apply(self) -> None:
        """Remove and replace files, in an order that keeps the ledger true after a kill."""
        for entry in self._ledger.entries("staged"):
            sync(self._staged(entry))
        for entry in self._ledger.entries("gone"):
            if self._digest_at(entry.name) in (entry.digest, entry.earlier_digest):
                self._remove(entry.name)
        self._redirects.save(keep_earlier=any(self._urls("absent")) or self.counts["kept"] > 0)
        self._ledger.save()
        for entry in self._ledger.entries("staged"):
            path = self._folder / entry.name
            path.parent.mkdir(parents=True, exist_ok=True)
            self._staged(entry).replace(path)

    def _take_record(self, page: Page) -> None:
        site = self._coverage.site_of(page.url)
        losses = self._losses[site]
        is_gone = is_gone_for_good(page)
        files = self._ledger.mark([page.url], "gone" if is_gone else "present")
        losses.recorded += files
        if page.redirect_to:
            self._redirects.current.add(page.url)
        if is_gone:
            self._coverage.note_gone(site)
            if has_moved(page):
                losses.is_alive = True
            else:
                losses.gone += files
            return
        is_fine = is_ok(page) and not (files and is_half_rendered(page))
        document = document_of(page) if is_fine else None
        is_page = document and page.status == 200 and not is_empty_shell(page)
        has_redirected = page.url in self._redirects.earlier and not page.redirect_to
        if may_hide_links(page, had_content=False):
            self._coverage.note_failure(site)
        elif (files or has_redirected) and not is_page:
            self._coverage.note_refusal(site)
        if document:
            self._coverage.note_page(site)
            losses.is_alive = True
            suffix, content = document
            digest, reach = xxh3_128_hexdigest(content), self._coverage.reach(site)
            entry = LedgerEntry(page.url, suffix, digest, reach, hashes=page.hashes)
            self._stage_if_changed(page, site, entry, content)

    def _stage_if_changed(self, page: Page, site: str, entry: LedgerEntry, content: bytes) -> None:
        """Stage the content, unless the file has it already or is not ours to replace."""
        known, found = self._ledger.get(entry.url, entry.suffix), self._digest_at(entry.name)
        if found == entry.digest:
            earlier_digest = known.earlier_digest if known else ""
            self._ledger.put(replace(entry, earlier_digest=earlier_digest), "present")
            self.counts["unchanged"] += 1
        elif known and found == known.digest and self._is_as_good(known, entry, content):
            self._ledger.put(replace(known, reach=entry.reach, hashes=entry.hashes), "present")
            self.counts["unchanged"] += 1
        elif found and (known is None or found == _IN_THE_WAY):
            self._leave_out(entry, "something that dcrawl did not write is in its way")
        elif found and known and not self._may_replace(known, found):
            self._leave_out(entry, "it has been edited (--overwrite replaces it)")
        else:
            self._staged(entry).write_bytes(content)
            self._ledger.put(replace(entry, earlier_digest=found or ""), "staged")
            self.counts["changed" if found else "new"] += 1
            losses = self._losses[site]
            if known and found:
                old = (self._folder / entry.name).read_bytes()
                losses.note_replacement(page, known, old, content)
                if (known.hashes or entry.hashes) and not changed_parts(known.hashes, entry.hashes):
                    self._rewritten.add(entry.name)
            elif not known and not self._is_first:
                losses.note_new_file(page.url, content)

    def _is_as_good(self, known: LedgerEntry, entry: LedgerEntry, content: bytes) -> bool:
        """Whether the page has not changed, and its file would differ in nothing that counts."""
        if changed_parts(known.hashes, entry.hashes):
            return False
        ignore_param = self._records.option("ignore_param") or ()
        old, new = (
            essence_of(document.decode(errors="replace"), ignore_param)
            for document in ((self._folder / known.name).read_bytes(), content)
        )
        return old == new

    def _may_replace(self, known: LedgerEntry, found: str) -> bool:
        return self._overwrite or found in (known.digest, known.earlier_digest)

    def _leave_out(self, entry: LedgerEntry, reason: str) -> None:
        self.counts["not written"] += 1
        if self.counts["not written"] <= _MOST_WARNINGS:
            log.warning("%s is not written: %s", self._folder / entry.name, reason)

    def _warn_of_kept(self, site: str, count: int, is_blank: bool) -> None:
        self.is_held_back = True
        cause = (
            "came without their text" if is_blank else "vanished or turned into one text at once"
        )
        remedy = (
            "Even --prune keeps them while the site does not answer or a page of it fails"
            if self._prune
            else "If the site has really changed so, and no firewall or outage did it, add --prune"
        )
        files = counted(count, "file")
        log.warning("kept %s in %s/: pages of %s %s. %s", files, self._folder, site, cause, remedy)

    def _urls(self, state: FileState) -> Iterator[str]:
        return (entry.url for entry in self._ledger.entries(state))

    def _looked_for(self) -> Iterator[str]:
        absent = self._ledger.entries("absent")
        return (entry.url for entry in absent if self._coverage.has_looked_for(entry))

    def _staged(self, entry: LedgerEntry) -> Path:
        return self._stage / xxh3_128_hexdigest(f"{entry.suffix} {entry.url}".encode())

    def _read(self, entry: LedgerEntry) -> bytes:
        """Return what the file holds, or nothing if it is missing or is not a file."""
        is_file = self._digest_at(entry.name) not in (None, _IN_THE_WAY)
        return (self._folder / entry.name).read_bytes() if is_file else b""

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
