"""Exporting a source to a file, for the command line and for `Crawl.export`."""

import contextlib
import dataclasses
from collections.abc import Iterator
from pathlib import Path

from dcrawl._files import is_url
from dcrawl._model.errors import InvalidInput
from dcrawl._model.page import Page
from dcrawl._results import export
from dcrawl._results.earlier import EarlierResult
from dcrawl._results.files import holds_something, locked_if_there
from dcrawl._results.formats.records import Records
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.source import Source
from dcrawl._results.target import Target, is_wacz, local_path
from dcrawl._results.work_left import is_kept_only_for_retry
from dcrawl._sources import CrawlSource


def export_file(source: Source, output: str, overwrite: bool, items: ItemChoice | None) -> int:
    """Write to a path or URL as it was typed, and return the number of rows."""
    with contextlib.ExitStack() as stack:
        if is_url(output):
            from dcrawl._results.staging import staged

            path = stack.enter_context(staged(output))
        else:
            path = local_path(output)
        if is_wacz(path) and not items:
            return pack_archive(source, path, overwrite)
        records = records_of(source)
        if items:
            from dcrawl._results.items import require_items

            require_items(records.metadata)
        return write_file(records, Target.of(path, items=items), overwrite)


def pack_archive(source: Source, path: Path, overwrite: bool, location: str | None = None) -> int:
    """Write a WACZ file, and return the number of its pages."""
    from dcrawl._archive.wacz import write_wacz

    if holds_something(path) and not overwrite:
        raise InvalidInput(f"{path} exists: add --overwrite to replace it")
    return write_wacz(source, path, location)


def records_of(source: Source) -> Records:
    """Count a crawl's drained records again after reading, since a follower may be at work."""
    records = export.records_of(source)

    def batches(content: bool) -> Iterator[list[Page]]:
        yield from records.batches(content)
        if isinstance(source, CrawlSource) and records.metadata and records.metadata.status:
            records.metadata.status.drained = source.crawl.status().drained

    return dataclasses.replace(records, batches=batches)


def write_file(records: Records, target: Target, overwrite: bool) -> int:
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
