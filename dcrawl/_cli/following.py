"""`dcrawl export --follow`. It drains content from Redis, so its file may be the only copy."""

from pathlib import Path

from dcrawl._cli.console import Exit
from dcrawl._cli.exporting import print_count, protect_earlier_result, warn_of_drained
from dcrawl._cli.output import Output, open_output, refuse_to_overwrite, unpack_to_resume
from dcrawl._cli.signals import Interruption
from dcrawl._cli.summary import exit_status
from dcrawl._coordinator.crawl import CrawlClient
from dcrawl._coordinator.reader import Drain, read_batches
from dcrawl._model.errors import RedisUnavailable
from dcrawl._model.page import Page
from dcrawl._results import folder
from dcrawl._results.files import holds_something, replacing, writing
from dcrawl._results.jsonl import mend_last_line, read_pages, to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import Format, Target
from dcrawl._sources import CrawlSource


def follow(crawl: CrawlClient, target: Target | None, overwrite: bool) -> Exit:
    status = crawl.status()
    metadata = Metadata.of(crawl.seeds(), crawl.options(), status)
    earlier = _own_earlier_output(target, metadata, overwrite) if target else None
    with open_output(target) as output:
        written = _Written()
        if earlier and output.path:
            written.load(output, output.path)
        else:
            output.empty()
        lacking = earlier.records_without_content if earlier else 0
        metadata = metadata.lacking_content(max(lacking, status.drained - written.count))
        output.write_metadata(metadata)
        warn_of_drained(metadata, target)

        interruption = Interruption(crawl.store.stop_retrying)
        try:
            for batch in read_batches(crawl, follow=True, drain=Drain(output.sync)):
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
        output.finish(
            last.lacking_content(metadata.records_without_content),
            overwrite=overwrite,
            is_over=status.has_ended and not interruption.signal,
            has_drained=status.drained > 0,
        )

    remark = "" if status.state == "done" else f"; the crawl is {status.state}"
    print_count(written.count, target, "record", remark)
    return Exit.INTERRUPTED if interruption.signal else exit_status(status)


def _own_earlier_output(target: Target, new: Metadata, overwrite: bool) -> Metadata | None:
    """Return the metadata of an export to continue. Raise if a new one would destroy a file."""
    if target.format is Format.FOLDER:
        folder.require_content(target.path, new.options["content"])
    if _of_same_crawl(target.path, new):
        unpack_to_resume(target)
    if earlier := _of_same_crawl(target.working_file, new):
        return earlier
    protect_earlier_result(target, new, overwrite)
    if not overwrite:
        refuse_to_overwrite(target.working_file)
    return None


def _of_same_crawl(path: Path, new: Metadata) -> Metadata | None:
    earlier = Metadata.read(path) if holds_something(path) else None
    return earlier if earlier and earlier.is_of(new.status) else None


class _Written:
    """Tracks what the output holds. A URL that was retried since an earlier run comes again."""

    def __init__(self) -> None:
        self.count = 0
        self.has_repeats = False
        self._fetched_at: dict[str, str] = {}  # by URL, of the earlier runs' records only

    def load(self, output: Output, path: Path) -> None:
        for page in read_pages(path):
            self.has_repeats |= page.url in self._fetched_at
            self._fetched_at[page.url] = page.fetched_at
        self.count = len(self._fetched_at)
        mend_last_line(output.file, path)

    def new_records(self, batch: list[Page]) -> list[Page]:
        new = [page for page in batch if self._fetched_at.get(page.url) != page.fetched_at]
        for page in new:
            if page.url in self._fetched_at:
                self._fetched_at[page.url], self.has_repeats = page.fetched_at, True
            else:
                self.count += 1
        return new

    def drop_superseded(self, path: Path) -> None:
        with writing(path), replacing(path) as file:
            for page in read_pages(path):
                if self._fetched_at.get(page.url, page.fetched_at) == page.fetched_at:
                    file.write(to_lines([page]))
