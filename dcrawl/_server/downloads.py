"""Which files can be made of a crawl, so that a display offers none that would fail."""

import contextlib

from msgspec import Struct

from dcrawl._model.errors import DcrawlError
from dcrawl._model.options import Options
from dcrawl._model.status import Status
from dcrawl._results.target import ITEM_FORMATS, Format, require_library_for
from dcrawl._words import counted


class Download(Struct):
    label: str
    paths: dict[str, str]  # by format, relative to the crawl's own path


class Downloads(Struct):
    downloads: list[Download]
    note: str | None  # what they lack


def list_downloads(status: Status, options: Options) -> Downloads:
    tables = _installed(*ITEM_FORMATS)
    sheets = _installed(Format.CSV, Format.XLSX)
    has_spider, has_markdown = options.spider is not None, "markdown" in options.content
    offers = [
        ("Records", "download?", [*tables, "md"] if has_markdown else tables),
        ("Items", "items/download?", tables if has_spider and not status.drained else []),
        ("Spider errors", "download?status=spider&", ["jsonl", *sheets] if has_spider else []),
        ("Seeds", "seeds/download?", ["jsonl", *sheets]),
        ("Sites", "sites/download?", ["jsonl", *sheets]),
        ("Report", "report/download?", ["html", *sheets, "xml"]),
    ]
    downloads = [
        Download(label, {format: f"{route}format={format}" for format in formats})
        for label, route, formats in offers
        if formats
    ]
    drained = (
        f"The content and items of {counted(status.drained, 'record')} have been drained, and are"
        " only in the file of that export."
    )
    return Downloads(downloads, drained if status.drained else None)


def _installed(*formats: Format) -> list[str]:
    names = []
    for format in formats:
        with contextlib.suppress(DcrawlError):
            require_library_for(format)
            names.append(format.value.removeprefix("."))
    return names
