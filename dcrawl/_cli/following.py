"""`dcrawl export --follow`. It drains content from Redis, so its file may be the only copy."""

import contextlib
import os
import socket
from collections.abc import Iterator
from pathlib import Path

from xxhash import xxh32_hexdigest

from dcrawl._cli.console import Exit
from dcrawl._cli.exporting import print_count, warn_of_drained
from dcrawl._cli.output import Output, open_output, refuse_to_overwrite, unpack_to_resume
from dcrawl._cli.signals import Interruption
from dcrawl._cli.summary import exit_status
from dcrawl._coordinator.batches import in_batches
from dcrawl._coordinator.consumer import Consumer
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.draining import DrainLock
from dcrawl._coordinator.reader import Drain, read_batches
from dcrawl._model.errors import DcrawlError, RedisUnavailable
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

_RECORDS_PER_SYNC = 1000


def follow(
    crawl: CrawlClient,
    target: Target | None,
    overwrite: bool,
    items: ItemChoice | None = None,
    forget: bool = False,
) -> Exit:
    consumer = _consumer_for(crawl, target) if target and forget else None
    if crawl.entry.may_have_forgotten and not consumer:
        crawl.require_all_records()
    status = crawl.status()
    metadata = Metadata.of(crawl.seeds(), crawl.options(), status)
    metadata.rows = crawl.packed_rows()
    earlier = _own_earlier_output(target, metadata, overwrite) if target else None
    with open_output(target, items=items) as output, _drain_lock(crawl, output) as lock:
        status = crawl.status()  # until now, another reader could drain
        written = _Written(remembers_new=forget)
        if earlier and output.path:
            written.load(output, output.path)
        lacking = earlier.records_without_content if earlier else 0
        metadata = metadata.lacking_content(max(lacking, status.drained - written.count))
        if items:
            require_items(metadata)
        if consumer:
            _register(consumer, output, written.count)
        if not earlier:
            output.empty()
        output.write_metadata(metadata)
        warn_of_drained(metadata, target)

        interruption = Interruption(crawl.store.stop_retrying)
        try:
            if consumer:
                batches = _acknowledging(consumer, output, written)
            else:
                batches = read_batches(crawl, follow=True, drain=Drain(output.sync, lock=lock))
            for batch in batches:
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
            has_drained=forget or status.drained > 0,
        )

    remark = "" if status.state == "done" else f"; the crawl is {status.state}"
    count, noun = (output.item_count, "item") if items else (written.count, "record")
    print_count(count, target, noun, remark)
    return Exit.INTERRUPTED if interruption.signal else exit_status(status)


def _consumer_for(crawl: CrawlClient, target: Target) -> Consumer:
    name = f"file-{xxh32_hexdigest(os.fsencode(target.path.resolve()))}"
    return Consumer(crawl, name, forgets=True)


def _register(consumer: Consumer, output: Output, count: int) -> None:
    """Register the file's consumer. Its bookmarks say how many records the file must have."""
    assert output.path
    if any(cursor.bookmark.version > count for cursor in consumer.cursors.values()):
        raise DcrawlError(f"{output.path} lacks records that have left Redis for it: put it back")
    consumer.register(str(output.path.resolve()))


def _acknowledging(consumer: Consumer, output: Output, written: "_Written") -> Iterator[list[Page]]:
    """Yield batches for the output, and acknowledge each once it is on the disk."""
    for pages, marks in in_batches(consumer, _RECORDS_PER_SYNC, follow=True):
        yield pages
        if pages:
            output.sync()
            consumer.ack(marks, written.count)
    consumer.release()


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
    if target.format is Format.MARKDOWN:
        from dcrawl._results.book import require_markdown

        require_markdown(target.path, "markdown" in new.options["content"])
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

    def __init__(self, remembers_new: bool) -> None:
        """With `remembers_new`, records of this run may come again too."""
        self._remembers_new = remembers_new
        self.count = 0
        self.has_repeats = False
        self._fetched_at: dict[str, str] = {}  # by key

    def load(self, output: Output, path: Path) -> None:
        for page in read_pages(path):
            self.has_repeats |= key_of(page) in self._fetched_at
            self._fetched_at[key_of(page)] = page.fetched_at
        self.count = len(self._fetched_at)
        mend_last_line(output.file, path)

    def new_records(self, batch: list[Page]) -> list[Page]:
        """A check is remembered, since an added seed may bring the page of its URL."""
        new = []
        for page in batch:
            earlier = self._fetched_at.get(key := key_of(page))
            if earlier != page.fetched_at:
                new.append(page)
                self.count += earlier is None
                self.has_repeats |= earlier is not None
                if earlier is not None or self._remembers_new or page.checked_as:
                    self._fetched_at[key] = page.fetched_at
        return new

    def drop_superseded(self, path: Path) -> None:
        with writing(path), replacing(path) as file:
            for page, line in read_lines(path):
                if self._fetched_at.get(key_of(page), page.fetched_at) == page.fetched_at:
                    file.write(line)
