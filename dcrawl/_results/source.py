"""Records to read, wherever they come from."""

from collections.abc import Iterator
from pathlib import Path
from typing import Protocol

from dcrawl._model.page import Page
from dcrawl._results.jsonl import read_batches
from dcrawl._results.metadata import Metadata

_PAGES_PER_BATCH = 500


class Source(Protocol):
    is_crawl: bool

    @property
    def name(self) -> str: ...

    def metadata(self) -> Metadata | None:
        """Return the metadata, or None for a result without its metadata file."""

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        """Yield all records from the start. Without `content`, its fields may be missing."""


class FileSource:
    is_crawl = False

    def __init__(self, path: Path) -> None:
        self.path = path
        self.name = path.name

    def metadata(self) -> Metadata | None:
        return Metadata.read_for_records(self.path)

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        return read_batches(self.path, _PAGES_PER_BATCH)
