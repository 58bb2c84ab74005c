"""Writing a source's records in the format that a path's extension names."""

import contextlib
import dataclasses
import tempfile
from collections.abc import Callable, Iterator
from pathlib import Path

from msgspec.structs import replace

from dcrawl._model.page import Page
from dcrawl._results.earlier import digest_of, has_lasting_content
from dcrawl._results.files import is_stream, writing
from dcrawl._results.formats import lines, sitemap, spreadsheet
from dcrawl._results.formats.records import Records, Written
from dcrawl._results.source import FileSource, Source
from dcrawl._results.target import Format, Target

# The writers of the other formats go through the records more than once.
_READ_ONCE = Format.JSONL, Format.GZIP, Format.URLS, Format.SITEMAP


def export_to(source: Source, path: Path, wanted: Callable[[Page], bool] | None = None) -> int:
    """Write the records, or those that are `wanted`, and return their number.

    If that fails, the earlier file stays whole. No metadata file is written. A large sitemap puts
    its parts beside `path`.
    """

    def batches(content: bool) -> Iterator[list[Page]]:
        return filter(None, (list(filter(wanted, batch)) for batch in source.batches(content)))

    return write(dataclasses.replace(records_of(source), batches=batches), Target.of(path)).records


def records_of(source: Source) -> Records:
    metadata = source.metadata()  # read first, so that it never claims more than the records hold
    return Records(
        source.batches,
        metadata,
        match_options=source.is_crawl,
        is_pipe=isinstance(source, FileSource) and is_stream(source.path),
    )


def write_described(records: Records, target: Target, *, overwrite: bool) -> Written:
    """Write the records and their metadata file."""
    with_content = 0

    def counting(content: bool) -> Iterator[list[Page]]:
        nonlocal with_content
        count = 0
        for batch in records.batches(content):
            count += sum(map(has_lasting_content, batch))
            yield batch
        with_content = max(with_content, count)

    written = write(dataclasses.replace(records, batches=counting), target, overwrite=overwrite)
    with writing(target):
        digest = None if target.format is Format.FOLDER else digest_of(target)
    metadata = records.metadata
    target.describe(
        metadata
        and replace(metadata, digest=digest, records_with_content=with_content, items=target.items)
    )
    return written


def write(records: Records, target: Target, *, overwrite: bool = False) -> Written:
    """Write the records, or their items. `overwrite` replaces a folder's edited files."""
    with target.prepared(), writing(target), contextlib.ExitStack() as stack:
        if target.items:
            from dcrawl._results import items

            return Written(items.write(records, target, target.items))
        if records.is_pipe and target.format not in _READ_ONCE:
            records = stack.enter_context(_spooled(records))
        if target.format is Format.FOLDER:
            from dcrawl._results import folder

            return folder.write(records, target, overwrite)
        return Written(_writer(target.format)(records, target.path))


def _writer(format: Format) -> Callable[[Records, Path], int]:
    if format is Format.PARQUET:
        from dcrawl._results.formats import parquet  # pyarrow is an extra, and slow to load

        return parquet.write
    if format is Format.XLSX:
        from dcrawl._results.formats import workbook  # XlsxWriter is an extra

        return workbook.write
    if format is Format.SQLITE:
        from dcrawl._results.formats import sqlite

        return sqlite.write
    if format in (Format.MARKDOWN, Format.LLMS_INDEX):
        from dcrawl._results import book

        return book.write_pages if format is Format.MARKDOWN else book.write_index
    return {
        Format.JSONL: lines.write_jsonl,
        Format.GZIP: lines.write_gzip,
        Format.URLS: lines.write_urls,
        Format.CSV: spreadsheet.write,
        Format.SITEMAP: sitemap.write,
    }[format]


@contextlib.contextmanager
def _spooled(records: Records) -> Iterator[Records]:
    """Copy the records to a temporary file, from which they can be read again."""
    with tempfile.TemporaryDirectory(prefix="dcrawl-") as scratch:
        spool = Path(scratch, "records.jsonl")
        lines.write_jsonl(records, spool)
        yield Records(FileSource(spool).batches, records.metadata)
