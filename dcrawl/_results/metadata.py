"""The file beside a result that says which crawl it came from, and how that ended."""

from pathlib import Path
from typing import Any, Self

import msgspec

from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.options import Options
from dcrawl._model.status import SiteInfo, SiteStatus, Status
from dcrawl._results.files import replacing

FORMAT_VERSION = 1


class _Versioned(msgspec.Struct):
    format: int


class Metadata(msgspec.Struct, kw_only=True):
    format: int = FORMAT_VERSION  # of this file and of the records
    seeds: list[str]
    options: dict[str, Any]
    secrets: list[str] = []  # the names of options that were given, but are not saved
    status: Status | None = None  # its `drained` counts the records here that lack their content
    sites: list[SiteStatus] = []
    # By hostname, also for hosts that were only checked.
    site_info: dict[str, SiteInfo] = msgspec.field(default_factory=dict, name="facts")
    is_scratch: bool = False  # its crawl was to be removed from Redis at the end

    @classmethod
    def of(cls, seeds: list[str], options: Options, status: Status | None = None) -> Self:
        return cls(
            seeds=seeds, options=options.without_secrets(), secrets=options.secrets(), status=status
        )

    def lacking_content(self, records: int) -> Self:
        """Set how many records of this result lack content: it may have what Redis has dropped."""
        status = self.status and msgspec.structs.replace(self.status, drained=records)
        return msgspec.structs.replace(self, status=status)

    def is_of(self, crawl: Status | None) -> bool:
        return bool(self.status and crawl and self.status.id == crawl.id)

    @property
    def records_without_content(self) -> int:
        return self.status.drained if self.status else 0

    @staticmethod
    def path_for(result: Path) -> Path:
        return result.with_name(f"{result.name}.dcrawl.json")

    @classmethod
    def read(cls, result: Path) -> Self | None:
        path = cls.path_for(result)
        if not path.exists():
            return None
        try:
            stored = path.read_bytes().decode("utf-8-sig")
            version = msgspec.json.decode(stored, type=_Versioned).format
            if version > FORMAT_VERSION:
                raise DcrawlError(
                    f"{result} is in format {version}, and this dcrawl reads format"
                    f" {FORMAT_VERSION}: upgrade dcrawl"
                )
            return msgspec.json.decode(stored, type=cls)
        except (msgspec.DecodeError, UnicodeDecodeError) as error:
            raise InvalidInput(f"{path} is damaged: {error}") from None

    def write(self, result: Path) -> None:
        path, text = self.path_for(result), msgspec.json.format(msgspec.json.encode(self)) + b"\n"
        if not (path.is_file() and path.read_bytes() == text):
            with replacing(path) as file:
                file.write(text)
