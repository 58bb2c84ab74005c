"""`dcrawl export --follow`. It drains content from Redis, so its file may be the only copy."""

import contextlib
import socket
from pathlib import Path

from dcrawl._cli.console import Exit
from dcrawl._cli.exporting import print_count, warn_of_drained
from dcrawl._cli.output import Output, open_output, refuse_to_overwrite, unpack_to_resume
from dcrawl._cli.signals import Interruption
from dcrawl._cli.summary import exit_status
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.draining import DrainLock
from dcrawl._coordinator.reader import Drain, read_batches
from dcrawl._model.errors import RedisUnavailable
from dcrawl._model.page import Page, key_of
from dcrawl._results import folder
from dcrawl._results.earlier import EarlierResult
from dcrawl._results.files import holds_something, replacing, writing
from dcrawl._results.items import require_items
from dcrawl._results.jsonl import mend_last_line, read_lines, read_pages
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.source import FileSource
from dcrawl._results.target import Format, Target
from dcrawl._results.work_left import is_kept_only_for_retry
from dcrawl._sources import CrawlSource


def follow(
    crawl: CrawlClient, target: Target | None, overwrite: bool, items: ItemChoice | None = None
) -> Exit:
    status = crawl.status()
    metadata = Metadata.of(crawl.seeds(), crawl.options(), status)
    metadata.rows = crawl.packed_rows()
    earlier = _own_earlier_output(target, metadata, overwrite) if target else None
    with open_output(target, items=items) as output, _drain_lock(crawl, output) as lock:
        status = crawl.status()  # until now, another reader could drain
        written = _Written()
        if earlier and output.path:
            written.load(output, output.path)
        lacking = earlier.records_without_content if earlier else 0
        metadata = metadata.lacking_content(max(lacking, status.drained - written.count))
        if items:
            require_items(metadata)
        if not earlier:
            output.empty()
        output.write_metadata(metadata)
        warn_of_drained(metadata, target)

        interruption = Interruption(crawl.store.stop_retrying)
        try:
            for batch in read_batches(crawl, follow=True, drain=Drain(output.sync, lock=lock)):
                output.write(written.new_records(batch))
                if interruption.signal:
                    break
            last = CrawlSource(crawl).metadata()
        except RedisUnavailable:
            if interruption.signal is None:
                raise
            last = metadata
        status = last.status or status
        if output.path and written.has_repeats:
            written.drop_superseded(output.path)
        if target and output.path and target.is_converted:
            _check_before_converting(target, last, overwrite)
        output.finish(
            last.lacking_content(metadata.records_without_content),
            overwrite=overwrite,
            is_over=status.has_ended and not interruption.signal,
            has_drained=status.drained > 0,
        )

    remark = "" if status.state == "done" else f"; the crawl is {status.state}"
    count, noun = (output.item_count, "item") if items else (written.count, "record")
    print_count(count, target, noun, remark)
    return Exit.INTERRUPTED if interruption.signal else exit_status(status)


def _drain_lock(
    crawl: CrawlClient, output: Output
) -> contextlib.AbstractContextManager[DrainLock | None]:
    """A file has a lock of its own, so an earlier reader with the same file has surely ended."""
    if not crawl.options().keeps_content:
        return contextlib.nullcontext()
    file = output.path and output.path.stat()
    return DrainLock(crawl, f"{socket.gethostname()} {file.st_dev} {file.st_ino}" if file else None)


def _check_before_converting(target: Target, new: Metadata, overwrite: bool) -> None:
    """Raise if the target was edited meanwhile, or has more than the working file."""
    earlier = EarlierResult(target, new, overwrite)
    earlier.check_untouched()
    if holds_something(target.path):
        for _ in earlier.checking(FileSource(target.working_file).batches()):
            pass


def _own_earlier_output(target: Target, new: Metadata, overwrite: bool) -> Metadata | None:
    """Return the metadata of an export to continue. Raise if a new one would destroy a file."""
    if target.format is Format.FOLDER:
        folder.require_content(target.path, new.options["content"])
    result = EarlierResult(target, new, overwrite)
    if target.is_converted:  # any other is continued, so an edit stays
        result.check_untouched()
    if _of_same_crawl(target.path, new):
        unpack_to_resume(target)
    if earlier := _of_same_crawl(target.working_file, new):
        return earlier
    result.check_drained()
    if not (overwrite or is_kept_only_for_retry(target)):
        refuse_to_overwrite(target.working_file)
    return None


def _of_same_crawl(path: Path, new: Metadata) -> Metadata | None:
    earlier = Metadata.read(path) if holds_something(path) else None
    return earlier if earlier and earlier.is_of(new.status) and not earlier.holds_items else None


class _Written:
    """Tracks what the output holds. A URL that was retried since an earlier run comes again."""

    def __init__(self) -> None:
        self.count = 0
        self.has_repeats = False
        self._fetched_at: dict[str, str] = {}  # by key, of the earlier runs' records only

    def load(self, output: Output, path: Path) -> None:
        for page in read_pages(path):
            self.has_repeats |= key_of(page) in self._fetched_at
            self._fetched_at[key_of(page)] = page.fetched_at
        self.count = len(self._fetched_at)
        mend_last_line(output.file, path)

    def new_records(self, batch: list[Page]) -> list[Page]:
        new = [page for page in batch if self._fetched_at.get(key_of(page)) != page.fetched_at]
        for page in new:
            if key_of(page) in self._fetched_at:
                self._fetched_at[key_of(page)], self.has_repeats = page.fetched_at, True
            else:
                self.count += 1
        return new

    def drop_superseded(self, path: Path) -> None:
        with writing(path), replacing(path) as file:
            for page, line in read_lines(path):
                if self._fetched_at.get(key_of(page), page.fetched_at) == page.fetched_at:
                    file.write(line)
