"""Opening files for results, so that none is lost by accident."""

import contextlib
import fcntl
import os
import secrets
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dcrawl._errors import DcrawlError, InvalidInput

_OTHER_FORMATS = {".csv", ".db", ".gz", ".html", ".parquet", ".sqlite", ".txt", ".xlsx", ".xml"}


def check_format(path: Path) -> None:
    if path.suffix.lower() in _OTHER_FORMATS:
        raise InvalidInput(f"cannot write {path}: results are JSON Lines, so name it .jsonl")


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, holds no earlier result and has no companion."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def holds_something(path: Path) -> bool:
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def open_to_append(path: Path) -> BinaryIO:
    """Under a lock, which goes with the process: two runs on one file would double its records."""
    with _opening(path):
        if is_stream(path):
            return path.open("ab")
        file = path.open("a+b")
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        file.close()
        raise DcrawlError(f"another dcrawl is writing {path}") from None
    except OSError:
        pass  # some network file systems have no locks
    return file


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the file's place only once it is whole."""
    target = path.resolve()
    draft = target.with_name(f".dcrawl-{secrets.token_hex(4)}.tmp")
    with _opening(path):
        if target.is_dir():
            raise IsADirectoryError(0, "Is a directory")
        file = draft.open("xb")
    try:
        with file:
            yield file
            file.flush()
            os.fsync(file.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextlib.contextmanager
def _opening(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DcrawlError(f"cannot write {path}: {str(error.strerror).lower()}") from None
