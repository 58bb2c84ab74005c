"""What the commands call a SOURCE: a result file, a folder of parts, or a crawl in Redis."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING

from dcrawl._files import is_url, looks_like_path
from dcrawl._model.errors import InvalidInput, hide_password
from dcrawl._model.page import Page
from dcrawl._results.files import is_stream
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import FileSource, Source, open_parts

if TYPE_CHECKING:
    from dcrawl._coordinator.crawl import CrawlClient


class CrawlSource:
    is_crawl = True

    def __init__(self, crawl: "CrawlClient") -> None:
        self.crawl = crawl
        self.name = crawl.name

    def metadata(self) -> Metadata:
        crawl = self.crawl
        metadata = Metadata.of(crawl.seeds(), crawl.options(), crawl.status())
        metadata.sites, metadata.site_info = crawl.sites(), crawl.site_info()
        metadata.rows = crawl.packed_rows()
        metadata.has_changed_spider = crawl.store.retrying(crawl.read_entry).has_changed_spider
        return metadata

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        from dcrawl._coordinator.reader import read_whole  # a file needs no Redis client

        return read_whole(self.crawl, content)


def open_source(given: str, redis_url: str) -> Source:
    """Return the file or the parts of that name if there are any, and otherwise the crawl."""
    path = Path(given)
    if path.is_file() or is_stream(path):
        return FileSource(path)
    if parts := open_parts(given):
        return parts
    if is_url(given):
        from dcrawl._results.staging import RemoteSource

        return RemoteSource(given)
    if looks_like_path(given):
        if path.is_dir():
            raise InvalidInput(f"{given} is a folder: only .jsonl and .jsonl.gz are read back")
        raise InvalidInput(f"there is no file {hide_password(given)}")
    from dcrawl._coordinator.client import Client

    return CrawlSource(Client(redis_url).get(given))
