"""A same-host web crawler that runs on a laptop and, unchanged, on a fleet sharing Redis."""

import importlib
from typing import TYPE_CHECKING

from dcrawl._model.errors import (
    CrawlBusy,
    CrawlExists,
    DcrawlError,
    InvalidInput,
    RecordsForgotten,
    RedisUnavailable,
    UnknownCrawl,
    UnsupportedCrawl,
    WaitTimeout,
)
from dcrawl._version import __version__

if TYPE_CHECKING:
    from dcrawl import local, testing
    from dcrawl._acrawl import acrawl
    from dcrawl._api import Coordinator, Crawl
    from dcrawl._coordinator.batches import Batch
    from dcrawl._model.page import Audit, Page, PageMetadata
    from dcrawl._model.parser import HtmlParser
    from dcrawl._model.status import SiteStatus, Status, WorkerStatus
    from dcrawl._solo import crawl
    from dcrawl._spider import Follow, LoginExpired, Response, Retry, Spider
    from dcrawl._worker import Worker

__all__ = [
    "Audit",
    "Batch",
    "Coordinator",
    "Crawl",
    "CrawlBusy",
    "CrawlExists",
    "DcrawlError",
    "Follow",
    "HtmlParser",
    "InvalidInput",
    "LoginExpired",
    "Page",
    "PageMetadata",
    "RecordsForgotten",
    "RedisUnavailable",
    "Response",
    "Retry",
    "SiteStatus",
    "Spider",
    "Status",
    "UnknownCrawl",
    "UnsupportedCrawl",
    "WaitTimeout",
    "Worker",
    "WorkerStatus",
    "__version__",
    "acrawl",
    "crawl",
    "local",
    "testing",
]

# Imported on first use, so that `dcrawl --help` and `dcrawl.local` load no Redis or HTTP client.
_HOMES = {
    "Audit": "_model.page",
    "Batch": "_coordinator.batches",
    "Coordinator": "_api",
    "Crawl": "_api",
    "Follow": "_spider",
    "HtmlParser": "_model.parser",
    "LoginExpired": "_spider",
    "Page": "_model.page",
    "PageMetadata": "_model.page",
    "Response": "_spider",
    "Retry": "_spider",
    "SiteStatus": "_model.status",
    "Spider": "_spider",
    "Status": "_model.status",
    "Worker": "_worker",
    "WorkerStatus": "_model.status",
    "acrawl": "_acrawl",
    "crawl": "_solo",
}

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name in ("local", "testing"):
            return importlib.import_module(f"dcrawl.{name}")
        if name not in _HOMES:
            raise AttributeError(f"module 'dcrawl' has no attribute {name!r}")
        return getattr(importlib.import_module(f"dcrawl.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
