"""Reading the files that users bring, and making those that dcrawl writes last."""

import os
from pathlib import Path
from typing import BinaryIO

from dcrawl._model.errors import InvalidInput


def read_file(path: str, most_bytes: int) -> bytes:
    try:
        with Path(path).expanduser().open("rb") as file:
            return read_stream(file, path, most_bytes)
    except OSError as error:
        raise InvalidInput(f"cannot read {path}: {str(error.strerror).lower()}") from None


def read_stream(file: BinaryIO, name: str, most_bytes: int) -> bytes:
    data = file.read(most_bytes + 1)
    if len(data) > most_bytes:
        raise InvalidInput(f"{name} is larger than the limit of {most_bytes // 2**20} MiB")
    return data


def sync(path: Path) -> None:
    """Of a file, its bytes; of a folder, its names."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
