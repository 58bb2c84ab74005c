"""Where a command's records go as they come: a file, a stream or standard output."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from dcrawl._cli.console import above_live_line, printable
from dcrawl._errors import DcrawlError, InvalidInput
from dcrawl._page import Page
from dcrawl._results.companion import Companion
from dcrawl._results.files import check_format, holds_something, is_stream, open_to_append
from dcrawl._results.jsonl import to_lines


class WriteFailed(DcrawlError):
    pass


class Output:
    def __init__(self, file: BinaryIO, path: Path | None, as_table: bool = False) -> None:
        self.file = file
        self.path = path if path and not is_stream(path) else None  # only of a real file
        self._name = path or "standard output"
        self._is_terminal = file.isatty()
        self._format = _table_rows if as_table and self._is_terminal else to_lines

    def write(self, pages: Sequence[Page]) -> None:
        """Flushed at once, so that a kill loses nothing that was given here."""
        if pages:
            shared = above_live_line() if self._is_terminal else contextlib.nullcontext()
            with shared, self._writing():
                self.file.write(self._format(pages))
                self.file.flush()

    def describe(self, companion: Companion) -> None:
        if self.path:
            with self._writing():
                companion.write(self.path)

    def empty(self) -> None:
        if self.path:
            self.file.truncate(0)

    @contextlib.contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except BrokenPipeError:
            raise
        except OSError as error:
            raise WriteFailed(f"cannot write {self._name}: {str(error.strerror).lower()}") from None


@contextlib.contextmanager
def open_output(path: Path | None, as_table: bool = False) -> Iterator[Output]:
    """What the file holds stays until `empty` is called. A file made in vain is removed."""
    if path is None:
        with _closing_quietly(open(sys.stdout.fileno(), "wb", closefd=False)) as file:
            yield Output(file, None, as_table)
        return
    check_format(path)
    is_new = not path.exists()
    with _closing_quietly(open_to_append(path)) as file:
        try:
            yield Output(file, path)
        except DcrawlError:
            if is_new and not holds_something(path) and not Companion.path_for(path).exists():
                path.unlink(missing_ok=True)
            raise


def refuse_to_overwrite(path: Path | None, remedy: str) -> None:
    if path and holds_something(path):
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
