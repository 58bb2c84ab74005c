"""Where a result goes, and in which format."""

import contextlib
import enum
import importlib.util
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path, PosixPath
from typing import Any, Self

from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.validators import checked, texts
from dcrawl._results.files import WriteFailed, draft_for, is_stream, writing
from dcrawl._results.metadata import ItemChoice, Metadata
from dcrawl._words import needs_extra

BOOKKEEPING = ".dcrawl"  # dcrawl's own folder among the pages; no URL's file begins with a dot
PARTS_BOOKKEEPING = "_dcrawl"  # and among numbered parts
_WORKING_SUFFIX = ".partial.jsonl"


def is_result(path: Path) -> bool:
    """Whether there is a file or a folder of dcrawl's at the path, or a working file for one."""
    has_working_file = Path(f"{path}{_WORKING_SUFFIX}").is_file()
    return path.is_file() or has_working_file or (path / BOOKKEEPING).is_dir()


def is_wacz(path: Path) -> bool:
    """Whether it names a packed archive, which is made from WARC files and not from records."""
    return path.suffix.lower() == ".wacz" and not isinstance(path, Folder)


class Folder(PosixPath):
    """A path that was typed with a slash at its end, which a plain `Path` forgets."""


def staging_folder() -> Path:
    """Return where results at URLs are worked on: see staging.py."""
    return Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache", "dcrawl").expanduser()


def local_path(typed: str) -> Path:
    return Folder(typed) if typed.endswith("/") else Path(typed)


class Format(enum.Enum):
    JSONL = ".jsonl"
    GZIP = ".jsonl.gz"
    CSV = ".csv"
    XLSX = ".xlsx"
    SQLITE = ".sqlite"
    PARQUET = ".parquet"
    SITEMAP = ".xml"
    URLS = ".txt"
    MARKDOWN = ".md"
    LLMS_INDEX = "llms.txt"
    FOLDER = "DIR/"


ITEM_FORMATS = Format.JSONL, Format.GZIP, Format.CSV, Format.XLSX, Format.SQLITE, Format.PARQUET
_BY_SUFFIX = {format.value: format for format in Format}
_BY_SUFFIX |= {".gz": Format.GZIP, ".db": Format.SQLITE, ".sqlite3": Format.SQLITE}
_BY_NAME = {"llms.txt": Format.LLMS_INDEX, "llms-full.txt": Format.MARKDOWN}
# JSON Lines under one of these names would be a surprise.
_NOT_OFFERED = re.compile(
    r"\.(?:html?|tsv|xls|zip|zst|bz2|xz|(?:csv|xml|txt|tar|sqlite|parquet)\.gz)\Z"
)


def require_library_for(format: Format) -> None:
    if format is Format.PARQUET and not importlib.util.find_spec("pyarrow"):
        raise DcrawlError(needs_extra("Parquet", "parquet", "pyarrow"))
    if format is Format.XLSX and not all(map(importlib.util.find_spec, ("xlsxwriter", "openpyxl"))):
        raise DcrawlError(needs_extra("a workbook", "xlsx", "xlsxwriter openpyxl"))


@dataclass(frozen=True)
class Target:
    path: Path
    format: Format
    prune: bool = False  # a folder follows its site even where most of that has gone at once
    items: ItemChoice | None = None

    def __post_init__(self) -> None:
        if self.items and self.format not in ITEM_FORMATS:
            offered = ", ".join(format.value for format in ITEM_FORMATS)
            raise InvalidInput(f"cannot write {self}: the formats for --items are {offered}")

    @classmethod
    def of(cls, path: Path, prune: bool = False, items: ItemChoice | None = None) -> Self:
        with writing(path):
            if isinstance(path, Folder) or (path / BOOKKEEPING).is_dir():
                return cls(Path(path), Format.FOLDER, prune, items)
            if path.is_dir():
                hint = f"for a file per page, write {path}/"
                raise WriteFailed(f"cannot write {path}: it is a directory; {hint}")
        name = path.name.lower()
        if name.endswith((".warc", ".warc.gz")):
            raise InvalidInput(f"cannot write {path}: an archive comes from a crawl's --warc DIR")
        if is_wacz(path):
            raise InvalidInput(
                f"cannot write {path}: crawl with --warc DIR and -o FILE.jsonl, and then run"
                f" `dcrawl export FILE.jsonl -o {path.name}`"
            )
        if _NOT_OFFERED.search(name):
            offered = ", ".join(format.value for format in Format)
            raise InvalidInput(f"cannot write {path}: the formats are {offered}")
        format = _BY_NAME.get(name) or _BY_SUFFIX.get(path.suffix.lower(), Format.JSONL)
        if format is not Format.JSONL and is_stream(path):
            raise InvalidInput(f"cannot write {path}: a pipe or a device takes JSON Lines only")
        return cls(path, format, items=items)

    def __str__(self) -> str:
        return f"{self.path}/" if self.format is Format.FOLDER else str(self.path)

    @property
    def described(self) -> Path:
        """The path after which the metadata file is named."""
        return self.path / BOOKKEEPING / "pages" if self.format is Format.FOLDER else self.path

    @property
    def working_file(self) -> Path:
        """The file that takes records during a crawl: JSON Lines, which can be appended to."""
        if not self.is_converted:
            return self.path
        return self.described.with_name(f"{self.described.name}{_WORKING_SUFFIX}")

    @property
    def is_converted(self) -> bool:
        """Whether a crawl's records go to a working file, from which this is made at the end."""
        return self.format is not Format.JSONL or bool(self.items and not is_stream(self.path))

    @property
    def is_read_back(self) -> bool:
        """Whether dcrawl can read the records from it again."""
        return self.format in (Format.JSONL, Format.GZIP) and not self.items

    def can_go_on(self, has_spider: bool) -> bool:
        """Whether its finished crawl can be given more to do. No table holds all of a Follow."""
        is_table = self.format in (Format.CSV, Format.XLSX, Format.SQLITE, Format.PARQUET)
        return self.is_read_back or (is_table and not (has_spider or self.items))

    @property
    def is_on_disk(self) -> bool:
        """Whether what has been written and synced is safe in its final place."""
        return not (is_stream(self.path) or self.path.is_relative_to(staging_folder()))

    @property
    def holds_content(self) -> bool:
        return self.format not in (Format.SITEMAP, Format.URLS, Format.LLMS_INDEX)

    def with_implied(self, given: Mapping[str, Any]) -> Mapping[str, Any]:
        """Add to a crawl's options those that the format needs."""
        if self.format is Format.SITEMAP:
            return {**given, "audit": True}  # for canonical URLs and `noindex`
        if self.format not in (Format.MARKDOWN, Format.LLMS_INDEX):
            return given
        formats = checked("content", given.get("content", ()), texts)
        implied: dict[str, Any] = {"content": (*formats, "markdown")}
        if self.format is Format.LLMS_INDEX:
            implied["metadata"] = True  # for the descriptions
        return {**given, **implied}

    def describe(self, metadata: Metadata | None) -> None:
        """Write the metadata file, or remove it if there is no metadata."""
        with writing(self):
            if metadata is None:
                Metadata.path_for(self.described).unlink(missing_ok=True)
            else:
                metadata.write(self.described)

    @contextlib.contextmanager
    def prepared(self) -> Iterator[None]:
        """Check early that the target can be written. Folders made here and left empty go again."""
        require_library_for(self.format)
        made = []
        try:
            if self.format is Format.FOLDER:
                own_folder = self.path / BOOKKEEPING
                if own_folder.is_symlink():
                    raise WriteFailed(f"cannot write {self}: {own_folder} is a symbolic link")
                made = [
                    folder for folder in (own_folder, *own_folder.parents) if not folder.exists()
                ]
                with writing(self):
                    own_folder.mkdir(parents=True, exist_ok=True)
            if self.is_converted:
                with draft_for(self.described):
                    pass
            yield
        finally:
            for folder in made:
                with contextlib.suppress(OSError):  # it is not empty
                    folder.rmdir()
