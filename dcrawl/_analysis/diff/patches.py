"""`diff --patch`: how each changed page's content differs, as a unified diff of its file."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

from msgspec import json
from msgspec.structs import replace

from dcrawl._analysis.diff.comparison import Diff, compare
from dcrawl._analysis.diff.lines import hunks
from dcrawl._model.errors import DcrawlError, InvalidInput
from dcrawl._model.page import Page, key_of
from dcrawl._results.folder.document import essence_of, text_of
from dcrawl._results.metadata import Metadata
from dcrawl._results.source import Source
from dcrawl._web.sessions import without_session_id

_FORMATS = "markdown", "html", "text"  # the first that both records have is shown


class Patch(NamedTuple):
    url: str
    lines: list[str]


@contextmanager
def compare_with_patches(old: Source, new: Source) -> Iterator[tuple[Diff, Iterator[Patch]]]:
    """Give the comparison and its patches, which are made one at a time as they are read."""
    try:
        with closing(_SpooledSource(old)) as before, closing(_SpooledSource(new)) as after:
            found = compare(before, after)
            before.require_content(found.changed)
            after.require_content(found.changed)
            _require_common_format(before, after)
            yield found, _patches(before, after, found.changed)
    except sqlite3.Error as error:
        raise DcrawlError(f"cannot write a temporary file for --patch: {error}") from None


class _SpooledSource:
    """Keeps a source's content in a temporary file as it is read, since a pipe is read once."""

    def __init__(self, source: Source) -> None:
        self.name, self.is_crawl = source.name, source.is_crawl
        self._source, self._metadata = source, source.metadata()
        options = self._metadata.options if self._metadata else {}
        self.formats = set(options.get("content", ()))
        self.ignore_param: list[str] = options.get("ignore_param", [])
        if self._metadata and not self.formats:
            raise self._has_no_content()
        self._database = sqlite3.connect("")
        self._database.execute("CREATE TABLE pages (url PRIMARY KEY, record)")

    def close(self) -> None:
        self._database.close()

    def metadata(self) -> Metadata | None:
        return self._metadata

    def batches(self, content: bool = True) -> Iterator[list[Page]]:
        for batch in self._source.batches(content=True):
            for page in batch:
                self._keep(page)
            yield batch

    def get(self, url: str) -> Page | None:
        found = self._database.execute("SELECT record FROM pages WHERE url = ?", (url,)).fetchone()
        return json.decode(found[0], type=Page) if found and found[0] else None

    def require_content(self, urls: list[str]) -> None:
        if not self.formats:
            raise self._has_no_content()
        query = "SELECT 1 FROM pages WHERE url = ? AND record IS NULL"
        for url in urls:
            if self._database.execute(query, (url,)).fetchone():
                raise InvalidInput(
                    f"--patch needs the content of {url}, which has been drained from {self.name}:"
                    " give the file that it was exported to"
                )

    def _keep(self, page: Page) -> None:
        """Store a record that has content, or note that its content is gone."""
        formats = _formats_of(page)
        self.formats.update(formats)
        if formats or page.hashes or (page.text_hash and page.status == 200 and not page.cut):
            url = without_session_id(key_of(page))
            record = json.encode(replace(page, url=url, links=[])) if formats else None
            self._database.execute("INSERT OR REPLACE INTO pages VALUES (?, ?)", (url, record))

    def _has_no_content(self) -> InvalidInput:
        return InvalidInput(
            f"--patch needs content, and {self.name} has none: crawl with --content markdown"
        )


def _formats_of(page: Page) -> list[str]:
    return [name for name in _FORMATS if getattr(page, name) is not None]


def _require_common_format(old: _SpooledSource, new: _SpooledSource) -> None:
    if old.formats.isdisjoint(new.formats):
        has = (f"{side.name} has {' and '.join(sorted(side.formats))}" for side in (old, new))
        raise InvalidInput(f"--patch needs content in one format, but {', and '.join(has)}")


def _patches(old: _SpooledSource, new: _SpooledSource, urls: list[str]) -> Iterator[Patch]:
    ignore_param = [*old.ignore_param, *new.ignore_param]
    for url in urls:
        before, after = old.get(url), new.get(url)
        if before and after and (lines := _hunks_of(before, after, ignore_param)):
            yield Patch(url, [f"--- {url}\t{old.name}", f"+++ {url}\t{new.name}", *lines])


def _hunks_of(before: Page, after: Page, ignore_param: list[str]) -> list[str]:
    common = [name for name in _formats_of(before) if name in _formats_of(after)]
    if not common:
        return []
    texts = [text_of(page, common[0]).removesuffix("\n") for page in (before, after)]
    keys = [essence_of(text, ignore_param) for text in texts]
    return list(hunks(*(text.split("\n") for text in (*texts, *keys))))
