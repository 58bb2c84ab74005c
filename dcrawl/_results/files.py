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
    """Whether it is a pipe or a device, which has no earlier result and no metadata file."""
    is_descriptor = str(path).startswith(("/dev/std", "/dev/fd/"))
    return is_descriptor or (path.exists() and not path.is_file() and not path.is_dir())


def holds_something(path: Path) -> bool:
    return not is_stream(path) and path.is_file() and path.stat().st_size > 0


def open_to_append(path: Path) -> BinaryIO:
    """Open and lock the file, since two runs that append to it would double its records."""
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
    """Lock the file if it exists, so that it is not replaced while a run appends to it."""
    return open_to_append(path) if path.is_file() else contextlib.nullcontext()


def lock(descriptor: int, path: Path | str) -> None:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        raise DcrawlError(f"another dcrawl is writing {path}") from None
    except OSError:
        pass  # some network file systems have no locks


@contextlib.contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """Open a temporary file, which replaces `path` if the block ends without an error."""
    with draft_for(path) as draft:
        with draft.open("wb") as file:
            yield file
        put_in_place(draft, path)


@contextlib.contextmanager
def draft_for(path: Path) -> Iterator[Path]:
    """Make an empty file beside `path`. It is removed unless `put_in_place` is called."""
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
    """Sync the draft, and rename it to `path` with the earlier file's permissions."""
    target = Path(os.path.realpath(path))
    sync(draft)
    with contextlib.suppress(OSError):  # there is no earlier file, or its system has no modes
        shutil.copymode(target, draft)
    draft.replace(target)
    with contextlib.suppress(OSError):  # not every file system can sync a folder
        sync(target.parent)


@contextlib.contextmanager
def writing(name: object) -> Iterator[None]:
    """Turn an OSError in the block into a WriteFailed that names the file."""
    try:
        yield
    except (BrokenPipeError, DcrawlError):  # RedisUnavailable is an OSError too
        raise
    except OSError as error:
        cause = os.strerror(error.errno) if error.errno else error.strerror or str(error)
        raise WriteFailed(f"cannot write {name}: {cause.lower()}") from None
