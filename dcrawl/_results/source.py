"""Records to read, wherever they come from."""

from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Protocol

from dcrawl._files import PART_NUMBER, is_url
from dcrawl._model.page import Page
from dcrawl._results.jsonl import read_batches
from dcrawl._results.metadata import Metadata
from dcrawl._results.target import PARTS_BOOKKEEPING
from dcrawl._web.scope import group_into_sites, site_of_host
from dcrawl._web.urls import hostname_of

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
        for batch in read_batches(self.path, _PAGES_PER_BATCH):
            for page in batch:
                page.site = page.site or self._sites.site_of(page)
            yield batch

    @cached_property
    def _sites(self) -> "_SiteFinder":
        return _SiteFinder(self.metadata())


def open_parts(given: str) -> Source | None:
    """Return the parts that a folder, or the pattern of their names, leads to."""
    folder = given.rpartition("/")[0] or "." if PART_NUMBER in given else given
    if not (is_url(folder) or Path(folder, PARTS_BOOKKEEPING).is_dir()):
        return None
    from dcrawl._results.parts.source import PartsSource

    return PartsSource.at(folder)


class _SiteFinder:
    """Finds the site of a record that lacks it, as those that dcrawl 0.1.0 wrote do."""

    def __init__(self, metadata: Metadata | None) -> None:
        self._scope = metadata.options.get("scope", "host") if metadata else "host"
        sites = group_into_sites(metadata.seeds if metadata else (), self._scope)
        self._names = {site.hostname for site in sites}
        self._learns = metadata is None

    def site_of(self, page: Page) -> str | None:
        if not all("://" in url for url in (page.url, page.parent or page.url)):
            return None  # the file has been edited
        host = hostname_of(page.url)
        if self._learns and page.parent is None:  # a seed
            self._names.add(host)
        site = site_of_host(host, self._names, self._scope)
        if site is None and page.checked_as and page.parent:
            site = site_of_host(hostname_of(page.parent), self._names, self._scope)
        return site or host
