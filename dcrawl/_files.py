"""Reads users' files within a size limit, and flushes dcrawl's own to disk."""

import os
from pathlib import Path
from typing import BinaryIO

from dcrawl._model.errors import InvalidInput


def looks_like_path(given: str) -> bool:
    """Whether a word that may name a result file or a crawl must mean a file."""
    return "/" in given or given.endswith((".jsonl", ".gz"))


PART_NUMBER = "{n}"  # in the name of an output, it asks for numbered parts


def is_url(location: str) -> bool:
    return "://" in location


def read_file(path: str, max_bytes: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return read_stream(file, path, max_bytes)
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {str(error.strerror).lower()}") from None


def read_stream(file: BinaryIO, name: str, max_bytes: int) -> bytes:
    data = file.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise InvalidInput(f"{name} is larger than the limit of {max_bytes // 2**20} MiB")
    return data


def sync(path: Path) -> None:
    """Flush a file's contents, or a folder's entries, to disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
