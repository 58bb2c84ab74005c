"""Where a command's records go as they come: standard output, a stream, or a working file.

The working file is JSON Lines. If another format was asked for, it is converted at the end.
"""

import contextlib
import os
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from dcrawl._cli.console import above_live_line, print_stderr, printable
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.page import Page
from dcrawl._results import export
from dcrawl._results.files import holds_something, is_stream, open_to_append, writing
from dcrawl._results.formats.records import Records
from dcrawl._results.jsonl import to_lines
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import FileSource
from dcrawl._results.target import Format, Target


class Output:
    def __init__(self, file: BinaryIO, target: Target | None, as_table: bool = False) -> None:
        self.file = file
        self._name = target.working_file if target else "standard output"
        self._target = target if target and not is_stream(target.path) else None
        self.path = self._target.working_file if self._target else None  # only of a real file
        self.is_spent = False  # the working file has been converted for good
        self._is_terminal = file.isatty()
        self._format = _table_rows if as_table and self._is_terminal else to_lines

    def write(self, pages: Sequence[Page]) -> None:
        """Flushed at once, so that a kill loses nothing that was given here."""
        if pages:
            shared = above_live_line() if self._is_terminal else contextlib.nullcontext()
            with shared, writing(self._name):
                self.file.write(self._format(pages))
                self.file.flush()

    def sync(self) -> None:
        """From a power cut too."""
        if self.path:
            with writing(self._name):
                os.fsync(self.file.fileno())

    def describe(self, metadata: Metadata) -> None:
        if self.path:
            with writing(self._name):
                metadata.write(self.path)

    def empty(self) -> None:
        if self.path:
            self.file.truncate(0)

    def deliver(
        self, metadata: Metadata, *, overwrite: bool, is_over: bool, has_drained: bool
    ) -> None:
        """`has_drained` is of a crawl that stays in Redis, where it now lacks content."""
        self.describe(metadata)
        target = self._target
        if target is None or target.format is Format.JSONL:
            return
        records = Records(FileSource(target.working_file).batches, metadata)
        export.write(records, target, overwrite=overwrite)
        target.describe(metadata)
        if has_drained and target.format is not Format.GZIP:
            print_stderr(
                f"Content has left Redis, so the whole records are kept in {target.working_file}."
            )
        else:
            self.is_spent = is_over


@contextlib.contextmanager
def open_output(target: Target | None, as_table: bool = False) -> Iterator[Output]:
    """What the file holds stays until `empty` is called. A file made in vain is removed.

    So is a spent one, but only as the block ends: until then a handler may lack its records.
    """
    if target is None:
        with _closing_quietly(open(sys.stdout.fileno(), "wb", closefd=False)) as file:
            yield Output(file, None, as_table)
        return
    path = target.working_file
    is_new = not os.path.lexists(path)
    with target.prepared(), _closing_quietly(open_to_append(path)) as file:
        output = Output(file, target)
        try:
            yield output
        except DcrawlError:
            if is_new and not holds_something(path) and not Metadata.path_for(path).exists():
                path.unlink(missing_ok=True)
            raise
        if output.is_spent:
            path.unlink()
            Metadata.path_for(path).unlink()


def unpack_to_go_on(target: Target) -> None:
    """A gzipped result, alone of the converted ones, can become a working file again."""
    if target.format is not Format.GZIP or target.working_file.exists():
        return
    if holds_something(target.path) and (metadata := Metadata.read(target.path)):
        working = Target(target.working_file, Format.JSONL)
        working.describe(metadata)
        export.write(Records(FileSource(target.path).batches, metadata), working)


def refuse_to_overwrite(path: Path, remedy: str) -> None:
    if holds_something(path):
        raise InvalidInput(f"{path} exists: {remedy}")


@contextlib.contextmanager
def _closing_quietly(file: BinaryIO) -> Iterator[BinaryIO]:
    """Every write was flushed, so closing can only repeat an error that has been reported."""
    try:
        yield file
    finally:
        with contextlib.suppress(OSError):
            file.close()


def _table_rows(pages: Sequence[Page]) -> bytes:
    rows = (
        f"{page.error or page.status}  {page.url:<42}  {page.title or page.redirect_to or ''}"
        for page in pages
    )
    return "".join(f"{printable(row)}\n" for row in rows).encode()
