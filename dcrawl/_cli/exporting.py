"""What `dcrawl export` does without --follow: it writes all records, items, sites or seeds."""

import contextlib
import dataclasses
from collections.abc import Iterator

from dcrawl._cli.console import print_stderr
from dcrawl._cli.output import open_output, refuse_to_overwrite
from dcrawl._model.errors import InvalidInput
from dcrawl._model.page import Page
from dcrawl._results import export
from dcrawl._results.earlier import EarlierResult
from dcrawl._results.files import is_stream, locked_if_there
from dcrawl._results.formats.records import Records
from dcrawl._results.jsonl import json_lines
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.sites import write_sites
from dcrawl._results.source import FileSource
from dcrawl._results.target import Format, Target
from dcrawl._results.work_left import is_kept_only_for_retry
from dcrawl._sources import CrawlSource
from dcrawl._words import counted

_NOUNS = {Format.SITEMAP: "URL", Format.URLS: "URL", Format.FOLDER: "page"}


def export_records(
    source: FileSource | CrawlSource, target: Target | None, overwrite: bool
) -> None:
    records = _records_of(source)
    metadata = records.metadata
    if target is None or is_stream(target.path):
        count = _stream(records, target)
    else:
        count = _write_file(records, target, overwrite)

    status = metadata.status if metadata and isinstance(source, CrawlSource) else None
    remark = f"; the crawl is still {status.state}" if status and not status.has_ended else ""
    print_count(count, target, _NOUNS.get(target.format, "record") if target else "record", remark)
    warn_of_drained(metadata, target)


def export_items(
    source: FileSource | CrawlSource, target: Target | None, overwrite: bool, choice: ItemChoice
) -> None:
    from dcrawl._results.items import require_items

    records = _records_of(source)
    require_items(records.metadata)
    if target is None or is_stream(target.path):
        with open_output(target, items=choice) as output:
            for batch in records.batches(True):
                output.write(batch)
            count = output.check_items(records.metadata)
    else:
        count = _write_file(records, target, overwrite)

    status = records.metadata.status if records.metadata else None
    is_whole = status is None or status.is_complete
    print_count(count, target, "item", "" if is_whole else "; the crawl is not complete")


def export_sites(source: FileSource | CrawlSource, target: Target | None, overwrite: bool) -> None:
    sites = source.crawl.sites() if isinstance(source, CrawlSource) else _with_sites(source).sites
    if target is None or is_stream(target.path):
        with open_output(target) as output:
            output.file.write(json_lines(sites))
            output.file.flush()
        return
    _check_is_free(target, overwrite, "sites")
    write_sites(sites, target)
    print_count(len(sites), target, "site")


def export_seeds(source: FileSource | CrawlSource, target: Target | None, overwrite: bool) -> None:
    from dcrawl._results.seeds import SeedTable

    if isinstance(source, CrawlSource):
        crawl = source.crawl
        rows = crawl.packed_rows()
        metadata = Metadata.of([] if rows else crawl.seeds(), crawl.options())
        metadata.rows, metadata.sites = rows, crawl.sites()
    else:
        metadata = _with_sites(source)
    table = SeedTable(metadata)
    if target is None or is_stream(target.path):
        with open_output(target) as output:
            table.write_lines(output.file)
            output.file.flush()
        return
    _check_is_free(target, overwrite, "seeds")
    table.write(target)
    print_count(table.count, target, "row")


def _with_sites(source: FileSource) -> Metadata:
    """Return the file's metadata, or raise if that has no table of sites."""
    if (metadata := Metadata.read(source.path)) and metadata.sites:
        return metadata
    raise InvalidInput(
        f"{source.path} has no table of sites: a crawl or an export that runs to its end"
        f" leaves one in {Metadata.path_for(source.path)}"
    )


def _check_is_free(target: Target, overwrite: bool, table: str) -> None:
    if Metadata.path_for(target.path).exists():
        raise InvalidInput(f"{target} holds a crawl's records: give the {table} another file")
    if not overwrite:
        refuse_to_overwrite(target.path)


def print_count(count: int, target: Target | None, noun: str, remark: str = "") -> None:
    if target or remark:
        print_stderr(f"Wrote {counted(count, noun)}{f' to {target}' if target else ''}{remark}.")


def warn_of_drained(metadata: Metadata | None, target: Target | None) -> None:
    count = metadata.records_without_content if metadata else 0
    if count and (target is None or target.holds_content):
        print_stderr(
            f"dcrawl: content is missing from {counted(count, 'record')}:"
            " it was drained into the file of an earlier `export --follow` or `crawl`"
        )


@contextlib.contextmanager
def _ending_retries(target: Target) -> Iterator[None]:
    """Remove a working file that was kept for `retry`, if the block replaces that crawl's result.

    A retry would otherwise bring the older crawl back.
    """
    if not is_kept_only_for_retry(target):
        yield
        return
    with locked_if_there(target.working_file):
        yield
        if not is_kept_only_for_retry(target):
            target.working_file.unlink()
            Metadata.path_for(target.working_file).unlink()


def _stream(records: Records, target: Target | None) -> int:
    count = 0
    with open_output(target) as output:
        for batch in records.batches(True):
            output.write(batch)
            count += len(batch)
    return count


def _records_of(source: FileSource | CrawlSource) -> Records:
    """Count a crawl's drained records again after reading, since a follower may be at work."""
    records = export.records_of(source)

    def batches(content: bool) -> Iterator[list[Page]]:
        yield from records.batches(content)
        if isinstance(source, CrawlSource) and records.metadata and records.metadata.status:
            records.metadata.status.drained = source.crawl.status().drained

    return dataclasses.replace(records, batches=batches)


def _write_file(records: Records, target: Target, overwrite: bool) -> int:
    """Check the earlier result first, and again just before it is replaced.

    Meanwhile a user may have edited it, or a follower may have drained content.
    """
    earlier = EarlierResult(target, records.metadata, overwrite)

    def batches(content: bool) -> Iterator[list[Page]]:
        yield from earlier.checking(records.batches(content))
        earlier.check_drained()
        earlier.check_untouched()

    earlier.check_untouched()
    earlier.check_drained()
    with locked_if_there(target.path), _ending_retries(target):
        checked = dataclasses.replace(records, batches=batches)
        return export.write_described(checked, target, overwrite=overwrite).records
