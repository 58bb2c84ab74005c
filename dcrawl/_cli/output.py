"""Where a command's records go as they come: standard output, a stream, or a working file.

The working file is JSON Lines. If another format or --items was asked for, it is converted at the
end. A stream gets the items as they come.
"""

import contextlib
import os
import sys
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from msgspec.structs import replace

from dcrawl._cli.console import above_live_line, print_stderr, printable
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.page import Page
from dcrawl._results import export
from dcrawl._results.earlier import digest_of
from dcrawl._results.files import holds_something, is_stream, open_to_append, writing
from dcrawl._results.formats.records import Records
from dcrawl._results.jsonl import to_lines
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._results.replacements import Replacements
from dcrawl._results.source import FileSource
from dcrawl._results.target import Format, Target


class Output:
    def __init__(
        self,
        file: BinaryIO,
        target: Target | None,
        as_table: bool = False,
        items: ItemChoice | None = None,
    ) -> None:
        self.file = file
        self._name = target.working_file if target else "standard output"
        self._target = target if target and not is_stream(target.path) else None
        self.path = self._target.working_file if self._target else None  # only of a real file
        self._replacements = Replacements(self.path) if self.path else None
        self.is_converted = False  # the working file has been converted for good
        self.is_held_back = False  # see `Written`
        self._is_terminal = file.isatty()
        self._format = _table_rows if as_table and self._is_terminal else to_lines
        self._items = items
        self._picker = None  # only a stream has one
        self.item_count = 0  # known after `finish`
        if items and not self.path:
            from dcrawl._results.items import ItemPicker

            self._picker = ItemPicker(items)
            self._format = self._picker.to_lines

    def write(self, pages: Sequence[Page]) -> None:
        """Write and flush the records, so that a kill loses none of them."""
        if pages:
            shared = above_live_line() if self._is_terminal else contextlib.nullcontext()
            with shared, writing(self._name):
                self.file.write(self._format(pages))
                self.file.flush()

    def replace(self, pages: Sequence[Page]) -> None:
        """Write records that are to take the places of others in the file."""
        if pages and self._replacements is not None:
            self._replacements.add(pages)

    def merge_replacements(self, without: Collection[str] = ()) -> bool:
        """Bring the records of `replace` into the file, and drop those of the URLs `without`.

        Returns whether there were any of either.
        """
        if self.path is None or self._replacements is None or not (self._replacements or without):
            return False
        self.file.flush()
        self._replacements.merge(without)
        with self.file:  # the path leads to another file, so the lock must be taken anew
            self.file = open_to_append(self.path)
        return True

    def sync(self) -> None:
        """Make what has been written survive a power cut."""
        if self.path:
            with writing(self._name):
                os.fsync(self.file.fileno())
        if self._replacements:
            self._replacements.sync()

    def write_metadata(self, metadata: Metadata) -> None:
        if self.path:
            with writing(self._name):
                replace(metadata, items=self._items).write(self.path)

    def empty(self) -> None:
        if self.path:
            self.file.truncate(0)
        if self._replacements:
            self._replacements.discard()

    def check_items(self, metadata: Metadata | None) -> int:
        """Return how many items a stream has had. Raise if those were not all that were wanted."""
        if self._picker is None:
            return 0
        self._picker.check(metadata)
        return self._picker.count

    def finish(
        self, metadata: Metadata, *, overwrite: bool, is_over: bool, has_drained: bool
    ) -> None:
        """Write the metadata, and convert the working file to the target's format.

        The working file is kept unless the crawl `is_over`, and also if the crawl stays in Redis
        and `has_drained` content, since this file is then the only whole copy.
        """
        self.merge_replacements()
        self.write_metadata(metadata)
        self.item_count = self.check_items(metadata)
        target = self._target
        if target is None or not target.is_converted:
            return
        records = Records(FileSource(target.working_file).batches, metadata)
        written = export.write_described(records, target, overwrite=overwrite)
        self.is_held_back = written.is_held_back
        self.item_count = written.records if self._items else 0
        if has_drained and not target.is_read_back:
            print_stderr(
                f"Content has left Redis, so the whole records are kept in {target.working_file}."
            )
        else:
            self.is_converted = is_over


@contextlib.contextmanager
def open_output(
    target: Target | None, as_table: bool = False, items: ItemChoice | None = None
) -> Iterator[Output]:
    """Open the output, keeping what it holds until `empty` is called.

    A new file is removed if the block fails before writing to it. A converted working file is
    removed only as the block ends, since handlers may not have had its records before then.
    """
    if target is None:
        stdout = open(sys.stdout.fileno(), "wb", closefd=False)  # noqa: SIM115
        with _closing_quietly(Output(stdout, None, as_table, items)) as output:
            yield output
        return
    path = target.working_file
    is_new = not os.path.lexists(path)
    with (
        target.prepared(),
        _closing_quietly(Output(open_to_append(path), target, items=target.items)) as output,
    ):
        try:
            yield output
        except (DcrawlError, KeyboardInterrupt):
            if is_new and not holds_something(path) and not Metadata.path_for(path).exists():
                path.unlink(missing_ok=True)
            raise
        if output.is_converted:
            path.unlink()
            Metadata.path_for(path).unlink()


def unpack_to_resume(target: Target) -> None:
    """Turn a gzipped result back into a working file."""
    if not (target.is_converted and target.is_read_back) or target.working_file.exists():
        return
    if holds_something(target.path) and (metadata := Metadata.read_for_records(target.path)):
        _unpack(Records(FileSource(target.path).batches, metadata), target)


def unpack_to_go_on(target: Target, action: str) -> None:
    """Give a finished result a working file again, or say "cannot ACTION RESULT" and why."""
    unpack_to_resume(target)
    if target.working_file.exists():
        return
    metadata = Metadata.read(target.described)
    if not (metadata and metadata.digest and target.can_go_on(bool(metadata.spider))):
        raise InvalidInput(
            f"cannot {action} {target}: its records cannot be read back. Crawl again with"
            " --overwrite. A .jsonl or .jsonl.gz result can go on, and so can a crawl in Redis"
        )
    if metadata.digest != digest_of(target):
        raise InvalidInput(f"cannot {action} {target}: it has changed since dcrawl wrote it")
    from dcrawl._results.formats.read_back import read_table

    _unpack(Records(lambda _: read_table(target, metadata), metadata), target)


def _unpack(records: Records, target: Target) -> None:
    working = Target(target.working_file, Format.JSONL)
    working.describe(records.metadata)
    export.write(records, working)


def refuse_to_overwrite(path: Path, remedy: str = "add --overwrite to replace it") -> None:
    if holds_something(path):
        raise InvalidInput(f"{path} exists: {remedy}")


@contextlib.contextmanager
def _closing_quietly(output: Output) -> Iterator[Output]:
    """Ignore an error on closing: every write was flushed, so it has been reported already."""
    try:
        yield output
    finally:
        with contextlib.suppress(OSError):
            output.file.close()


def _table_rows(pages: Sequence[Page]) -> bytes:
    rows = (
        f"{page.error or page.status}  {page.url:<42}  {page.title or page.redirect_to or ''}"
        for page in pages
    )
    return "".join(f"{printable(row)}\n" for row in rows).encode()
