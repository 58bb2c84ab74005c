"""Opening files for results, so that none is lost by accident."""

import contextlib
import fcntl
import os
import secrets
import shutil
from collections.abc import Iterator
from pathlib import Path
from typing import BinaryIO

from dcrawl._files import sync
from dcrawl._model.errors import DcrawlError


class WriteFailed(DcrawlError):
    pass


def is_stream(path: Path) -> bool:
    """A pipe or a device, such as /dev/stdout, holds no earlier result and has no metadata file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def holds_something(path: Path) -> bool:
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def open_to_append(path: Path) -> BinaryIO:
    """Under a lock, which goes with the process: two runs on one file would double its records."""
    with writing(path):
        if is_stream(path):
            return path.open("ab")
        file = path.open("a+b")
    try:
        lock(file.fileno(), path)
    except DcrawlError:
        file.close()
        raise
    return file


def locked_if_there(path: Path) -> contextlib.AbstractContextManager[object]:
    """Before a file is replaced, under somebody who may be appending to it."""
    return open_to_append(path) if path.is_file() else contextlib.nullcontext()


def lock(descriptor: int, path: Path) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise DcrawlError(f"another dcrawl is writing {path}") from None
    except OSError:
        pass  # some network file systems have no locks


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """What is written takes the file's place only once it is whole."""
    with draft_for(path) as draft:
        with draft.open("wb") as file:
            yield file
        put_in_place(draft, path)


@contextlib.contextmanager
def draft_for(path: Path) -> Iterator[Path]:
    """An empty file beside it, which is removed unless it is put in place."""
    with writing(path):
        target = Path(os.path.realpath(path))
        if target.is_dir():
            raise IsADirectoryError(0, "Is a directory")
        draft = target.with_name(f".dcrawl-{secrets.token_hex(4)}.tmp")
        draft.touch(exist_ok=False)
    try:
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def put_in_place(draft: Path, path: Path) -> None:
    target = Path(os.path.realpath(path))
    sync(draft)
    with contextlib.suppress(OSError):  # there is no earlier file, or its system has no modes
        shutil.copymode(target, draft)
    draft.replace(target)
    with contextlib.suppress(OSError):  # not every file system can sync a folder
        sync(target.parent)


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    try:
        yield
    except (BrokenPipeError, DcrawlError):  # RedisUnavailable is an OSError too
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error.strerror or str(error)
        raise WriteFailed(f"cannot write {name}: {cause.lower()}") from None
